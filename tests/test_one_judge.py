"""`validate`, and `lint` of the same output, name the same checks."""

import json
import random

import pytest

from fleetgen.foreign.repository import Repository
from fleetgen.pipeline.linting import lint, read_files
from tests.engines.defs import CLAIM, SIZE, define, fleet
from tests.support.foreign import VALUES
from tests.support.sandbox import CLUSTERS, Sandbox

DELIVERIES = ("helmfile", "argocd", "flux")
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


def sidecar(**fields):
    return {"initContainers": [{"name": "warm", "image": "a", **fields}]}


IN_THE_POD = [
    sidecar(resources={"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}),
    sidecar(volumeMounts=[{"name": "b", "mountPath": "/b"}]),
    sidecar(securityContext={"runAsUser": 0, "runAsNonRoot": True}),
    sidecar(ports=[{"containerPort": 70000}]),
    {"securityContext": {"runAsNonRoot": True}},
    {"securityContext": {"runAsUser": 0}},
    {"schedulerName": "default"},
    {"dnsPolicy": "None"},
    {"volumes": [{"name": "Cache_1", "emptyDir": {}}]},
]
ONLY_IN_TEMPLATES = [  # a def's own schema refuses these, or merging repairs them
    sidecar(resources={"requests": {"cpu": 0.5}}),
    sidecar(resources={"requests": {"memory": "512m"}}),
    sidecar(env=[{"name": "A", "value": "a"}, {"name": "A", "value": "b"}]),
    sidecar(env=[{"name": "A", "value": TOKEN}]),
    {"imagePullSecrets": [{"name": "a"}, {"name": "a"}]},
    {"nodeSelektor": {"a": "b"}},
    {"hostNetwork": "yes please"},
]
IN_THE_VALUES = [
    {"labels": {"1e3": "a"}},
    {"proxy": {"http": {"url": "http://proxy #1"}}},
    {"listenerTemplate": {"spec": {"containers": [{"name": "listener", "ports": [{"containerPort": 0}]}]}}},
]
IN_KEYS = [
    f"container_mode: kubernetes\ninstance_type: m7i.8xlarge\n{CLAIM}",
    "container_mode: none\nimage: ghcr.io/actions/actions-runner:2.300.0",
    f"scale_set_name: {'a' * 44}",
    "runner_group: 'gpu #1'",
    "container_mode: none\ncommand: []",
]
IN_FIELDS = {
    "helmfile": lambda namespace: {"namespace": namespace},
    "argocd": lambda namespace: {"spec": {"destination": {"namespace": namespace}}},
    "flux": lambda namespace: {"spec": {"targetNamespace": namespace}},
}
WRONG_FIELDS = {
    "helmfile": [{"wiat": True}, {"version": "0.12.0"}],
    "argocd": [{"spec": {"source": {"helm": {"values": "a: b"}}}}],
    "flux": [],
}


def project_for(root, delivery, *keys):
    project = fleet(root / "project", SIZE, *keys)
    return project.replace(CLUSTERS, "0.14.2}", f"0.14.2, delivery: {delivery}}}")


def verdicts(project, root):
    """What `validate` says of the project, and what `lint` says of its output and its controller."""
    built = project.build()
    files = {path: text.encode() for path, text in built.files["main"].items()}
    files["controller/helmfile.yaml"] = (
        b"releases: [{name: arc, chart: gha-runner-scale-set-controller, version: 0.14.2}]"
    )
    linted = lint(Repository(read_files([Sandbox(root / "out", files).root], {})))
    return [{finding.name for finding in found} for found in (built.findings, linted.findings)]


def planted(root, delivery, way, chance):
    if way == "keys":
        return project_for(root, delivery, chance.choice(IN_KEYS))
    if way == "pod block":
        return project_for(root, delivery, f"values: {json.dumps({'template': {'spec': chance.choice(IN_THE_POD)}})}")
    if way == "values block":
        return project_for(root, delivery, f"values: {json.dumps(chance.choice(IN_THE_VALUES))}")
    if way == "release_fields":
        fields = chance.choice([*map(IN_FIELDS[delivery], ("Team_A", "a" * 64, "no")), *WRONG_FIELDS[delivery]])
        return project_for(root, delivery, f"release_fields: {json.dumps(fields)}")
    ((key, value),) = chance.choice(IN_THE_POD + ONLY_IN_TEMPLATES).items()
    spec = f"{{{{ super() }}}}\n    {key}: {json.dumps(value, indent=0).replace(chr(10), ' ')}"
    return project_for(root, delivery).extend("arc/values.yaml.j2", spec=spec)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("way", ["keys", "pod block", "values block", "release_fields", "template"])
@pytest.mark.parametrize("delivery", DELIVERIES)
def test_a_planted_fault_gets_the_same_checks(tmp_path, delivery, way, seed):
    project = planted(tmp_path, delivery, way, random.Random(f"{delivery} {way} {seed}"))
    by_validate, by_lint = verdicts(project, tmp_path)
    if way == "template":  # there the rules of documents have one name, as the template is to blame
        by_lint = {
            name.replace(name.partition("/")[0], "invalid-output", 1) if blames(name) else name for name in by_lint
        }
    assert by_validate == by_lint != set()


def blames(name):
    return name.partition("/")[0] in ("invalid-value", "missing-key", "unknown-key")


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_release_fields_that_make_two_scale_sets_collide(tmp_path, delivery):
    project = project_for(tmp_path, delivery, "scale_set_name: build", "namespace: one")
    other = SIZE, "scale_set_name: build", "namespace: two", "github_config_url: https://github.com/other"
    assert verdicts(define(project, "s", *other), tmp_path / "valid") == [set(), set()]
    moved = f"release_fields: {json.dumps(IN_FIELDS[delivery]('one'))}"
    assert verdicts(define(project, "s", *other, moved), tmp_path) == [{"duplicate-name/shares-a-name"}] * 2


def test_a_values_file_that_a_site_renders(tmp_path):
    project = project_for(tmp_path, "helmfile").output(VALUES + "minRunners: 9\n", path="extra/more.yaml")
    assert verdicts(project, tmp_path) == [{"min-above-max"}] * 2
