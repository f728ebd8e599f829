import json
import random
import subprocess

import pytest
import yaml

from tests.support import needs
from tests.support.foreign import VALUES, faults, flux_release, releases, under, write

RELEASE = flux_release(under("values:", VALUES + "global: {a: {b: 1}, c: [{name: x, v: 1}, {name: z, v: 2}]}"))
HEAD = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease"}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def some_patch(chance, folder, number):
    value = chance.choice([3, "text", {"d": 4}, [{"name": "x", "w": 5}]])
    target = chance.choice([{"kind": "HelmRelease"}, {"name": "bu.*"}, {"name": "other"}, {"kind": "Helm"}])
    if chance.random() < 0.5:
        operation, path = chance.choice(
            [("add", "e"), ("replace", "a"), ("add", "c/-"), ("add", "c/0"), ("replace", "c/0")]
        )
        body, entry = [{"op": operation, "path": f"/spec/values/global/{path}", "value": value}], {"target": target}
    else:
        changes = {chance.choice("aef"): chance.choice([value, None]), "c": [{"name": "z", "w": number}]}
        body = HEAD | {"metadata": {"name": "build"}, "spec": {"values": {"global": changes}}}
        entry = chance.choice([{}, {"target": target}])
    if chance.random() < 0.5:
        write({f"{folder}/p{number}.yaml": yaml.safe_dump(body)})
        return f"  - {json.dumps(entry | {'path': f'p{number}.yaml'})}\n"
    stated = f"target: {json.dumps(entry['target'])}\n    " if entry else ""
    return f"  - {stated}patch: |\n      {json.dumps(body)}\n"


@pytest.mark.parametrize("seed", range(25))
def test_a_release_is_what_kustomize_builds(seed):
    needs.programs("kubectl")
    chance, below = random.Random(seed), "r.yaml"
    write({"k0/r.yaml": RELEASE})
    for level in range(chance.randint(1, 3)):
        text = f"resources: [{below}]\npatches:\n" + "".join(some_patch(chance, f"k{level}", n) for n in range(2))
        text += chance.choice(["", f"namespace: n{level}\n"])
        if chance.random() < 0.4:
            head = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches:\n"
            write({f"c{level}/kustomization.yaml": head + some_patch(chance, f"c{level}", 9)})
            text += f"components: [../c{level}]\n"
        write({f"k{level}/kustomization.yaml": text})
        below = f"../k{level}"
    done = subprocess.run(["kubectl", "kustomize", below[3:]], capture_output=True, check=False)
    [ours] = releases({})
    if done.returncode == 0:  # it refuses to merge a mapping into a list, for example
        built = yaml.safe_load(done.stdout)
        assert (ours.values.data, ours.namespace.data) == (built["spec"]["values"], built["metadata"].get("namespace"))
    assert done.returncode or not ours.unknown


def patch(path, value, target="{kind: HelmRelease}"):
    return f"patches:\n  - target: {target}\n    patch: |\n      - {{op: add, path: {path}, value: {value}}}\n"


def test_a_finding_points_at_the_patch():
    files = {"r.yaml": RELEASE, "kustomization.yaml": "resources: [r.yaml]\n" + patch("/spec/values/minRunners", 9)}
    assert faults(files) == [
        ("min-above-max", "kustomization.yaml", "- {op: add, path: /spec/values/minRunners, value: 9}")
    ]


@pytest.mark.parametrize(
    "files",
    [
        {name: "resources: [../base]\n" + patch("/spec/values/minRunners", 9) for name in "ab"},
        {"a": "resources: [../base]\n" + patch("/spec/values/minRunners", 9, "{labelSelector: a=b}")},
        {"a": "resources: [../base]\n" + patch("/spec/nothing/there", 9)},
    ],
)
def test_patches_that_cannot_be_followed_are_not_known(files):
    files = {f"{name}/kustomization.yaml": text for name, text in files.items()}
    [found] = releases(files | {"base/r.yaml": RELEASE, "base/kustomization.yaml": "resources: [r.yaml]"})
    assert (found.values.get("minRunners"), found.unknown[0].is_a_patch) == (None, True)


def flux(post_build):
    head = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}\n"
    return {"sync.yaml": f"{head}spec: {{path: ./apps, postBuild: {post_build}}}\n"}


def test_flux_fills_in_its_variables_without_their_quotes():
    release = flux_release(under("values:", VALUES.replace("8", '"${CAP}"') + "runnerGroup: ${A:=a}-${B}"))
    [found] = releases(flux("{substitute: {CAP: '5', A: ''}}") | {"apps/r.yaml": release})
    assert (found.values.get("maxRunners"), found.values.get("runnerGroup")) == (5, "a-${B}")


@pytest.mark.parametrize(
    ("variable", "more", "count"),
    [("${HOME}", "", 1), ("$HOME", "", 0), ("$${HOME}", "", 0), ("${HOME}", ", substituteFrom: [{name: a}]", 0)],
)
def test_flux_empties_a_shells_variable_that_it_has_no_value_for(variable, more, count):
    runner = f"{{name: runner, image: a.io/runner, command: [sh, -c, '{variable}/run.sh']}}"
    release = flux_release(under("values:", f"{VALUES}template: {{spec: {{containers: [{runner}]}}}}"))
    found = faults(flux(f"{{substitute: {{A: a}}{more}}}") | {"apps/r.yaml": release})
    assert [name for name, _, _ in found] == ["chart-ignores/emptied-by-flux"] * count
