"""`validate`, and `lint` of the same output, find the same faults."""

import pytest

from fleetgen.foreign.reading import read_files
from fleetgen.pipeline.linting import lint
from tests.engines.defs import SIZE, define, fleet, main, runner_pod
from tests.support.sandbox import CLUSTERS, Sandbox

DELIVERIES = ("helmfile", "argocd", "flux")
IN_SPEC = {
    "a fraction": "initContainers: [{name: warm, image: a, resources: {requests: {cpu: 0.5} } }]",
    "half a byte": "initContainers: [{name: warm, image: a, resources: {requests: {memory: 512m} } }]",
    "a variable twice": "initContainers: [{name: warm, image: a, env: [{name: A, value: a}, {name: A, value: b}] }]",
    "a Secret twice": "imagePullSecrets: [{name: a}, {name: a}]",
    "a mount without a volume": "initContainers: [{name: warm, image: a, volumeMounts: [{name: b, mountPath: /b}] }]",
}
MOVED = {
    "helmfile": "{namespace: %s}",
    "argocd": "{spec: {destination: {namespace: %s}}}",
    "flux": "{spec: {targetNamespace: %s}}",
}


def project_for(root, delivery, *keys):
    project = fleet(root / "project", SIZE, *keys)
    return project.replace(CLUSTERS, "0.14.2}", f"0.14.2, delivery: {delivery}}}")


def verdicts(project, root):
    built = project.build()
    out = Sandbox(root / "out", {path: text.encode() for path, text in built.files["main"].items()})
    linted = lint(read_files([out.root], {}), namespace=None, chart_version=None, region=None)
    return [sorted({(one.rule, one.message) for one in found}) for found in (built.findings, linted.findings)]


@pytest.mark.parametrize("delivery", DELIVERIES)
@pytest.mark.parametrize("fault", IN_SPEC)
def test_a_fault_in_a_template(tmp_path, delivery, fault):
    project = project_for(tmp_path, delivery)
    project.extend("arc/values.yaml.j2", spec=f"{{{{ super() }}}}\n    {IN_SPEC[fault]}")
    by_validate, by_lint = verdicts(project, tmp_path)
    assert len(by_validate) == len(by_lint) == 1
    assert by_lint[0][1] in by_validate[0][1]


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_a_fault_in_a_pass_through_block(tmp_path, delivery):
    fault = runner_pod(main("volumeMounts: [{name: b, mountPath: /b}]"))
    by_validate, by_lint = verdicts(project_for(tmp_path, delivery, fault), tmp_path)
    assert by_validate == by_lint != []


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_release_fields_that_name_no_namespace(tmp_path, delivery):
    project = project_for(tmp_path, delivery, f"release_fields: {MOVED[delivery] % 'Team_A'}")
    by_validate, by_lint = verdicts(project, tmp_path)
    assert by_validate == by_lint != []


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_release_fields_that_make_two_scale_sets_collide(tmp_path, delivery):
    project = project_for(tmp_path, delivery, "scale_set_name: build", "namespace: one")
    other = SIZE, "scale_set_name: build", "namespace: two", "github_config_url: https://github.com/other"
    assert verdicts(define(project, "s", *other), tmp_path / "valid") == [[], []]
    by_validate, by_lint = verdicts(
        define(project, "s", *other, f"release_fields: {MOVED[delivery] % 'one'}"), tmp_path
    )
    assert by_validate == by_lint
    assert [rule for rule, _ in by_lint] == ["duplicate-name"]
