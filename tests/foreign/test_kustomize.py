"""What kustomize, Flux and Argo CD make of a repository's objects."""

import json
import random
import subprocess
from pathlib import Path

import pytest
import yaml

from fleetgen.pipeline.linting import read_files
from tests.support import needs
from tests.support.foreign import VALUES, faults, flux_release, linted, releases, under, write

RELEASE = flux_release(under("values:", VALUES + "global: {a: {b: 1}, c: [{name: x, v: 1}, {name: z, v: 2}]}"))
HEAD = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease"}
TARGETS = [
    *({"kind": "HelmRelease"}, {"name": "bu.*", "kind": "HelmRelease"}, {"name": "other"}, {"kind": "Helm"}),
    *({"kind": "HelmRelease", "labelSelector": one} for one in ("a=b", "a notin (b, c)", "!a", "a in (c),d!=e")),
    {"group": "helm.toolkit.fluxcd.io", "annotationSelector": "f"},
]


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def some_patch(chance, folder, number):
    value, target = chance.choice([3, "text", True, {"d": 4}, [{"name": "x", "w": 5}]]), chance.choice(TARGETS)
    if chance.random() < 0.5:
        operation, path = chance.choice(
            [("add", "e"), ("add", "a"), ("add", "c/-"), ("add", "c/0"), ("replace", "c/0")]
        )
        body, entry = [{"op": operation, "path": f"/spec/values/global/{path}", "value": value}], {"target": target}
    else:
        changes = {chance.choice("aef"): chance.choice([value, None]), "c": [{"name": "z", "w": number}]}
        body = HEAD | {"metadata": {"name": "build"}, "spec": {"values": {"global": changes}}}
        entry = chance.choice([{}, {"target": target}])
    if (form := chance.randrange(3)) == 0:
        write({f"{folder}/p{number}.yaml": yaml.safe_dump(body)})
        return entry | {"path": f"p{number}.yaml"}
    return entry | {"patch": yaml.safe_dump(body) if form == 1 else json.dumps(body)}


def some_fields(chance, folder, level):
    write({f"{folder}/v.txt": f"level {level}\n", f"{folder}/e.env": f"# a note\nE{level}=x=y\n"})
    generator = {"name": "github-app", "literals": [f"L{level}='q'"], "files": ["k=v.txt"], "envs": ["e.env"]}
    copying = {
        "source": {"kind": "ConfigMap", "fieldPath": "data.k"},
        "targets": [
            {"select": {"kind": "HelmRelease"}, "fieldPaths": ["spec.values.global.g"], "options": {"create": True}}
        ],
    }
    image = chance.choice(
        [{"newTag": "2"}, {"newName": "b.io/r"}, {"digest": "sha256:ab"}, {"newName": "c", "newTag": "3"}]
    )
    optional = {
        "namespace": f"n{level}",
        "labels": [{"pairs": {chance.choice("ad"): chance.choice("bce")}}],
        "commonAnnotations": {chance.choice("fg"): "h"},
        "images": [{"name": "a.io/runner", **image}],
        "replacements": [copying],
    }
    fields = {key: value for key, value in optional.items() if chance.random() < 0.4}
    if level == 0 or chance.random() < 0.4:
        fields["configMapGenerator"] = [
            generator | ({"behavior": chance.choice(["merge", "replace"])} if level else {})
        ]
    patches = [some_patch(chance, folder, number) for number in range(2)]
    return fields | {"patches": patches, "generatorOptions": {"disableNameSuffixHash": True}}


def as_block(dumper, text):
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


class Blocks(yaml.SafeDumper):
    yaml_representers = yaml.SafeDumper.yaml_representers | {str: as_block}


@pytest.mark.parametrize("seed", range(60))
def test_the_objects_are_those_that_kustomize_builds(seed):
    needs.programs("kubectl")
    chance, below = random.Random(seed), "r.yaml"
    write({"k0/r.yaml": RELEASE + "\n    template: {spec: {containers: [{name: runner, image: 'a.io/runner:1'}]}}\n"})
    for level in range(chance.randint(1, 3)):
        fields = {"resources": [below], **some_fields(chance, f"k{level}", level)}
        if chance.random() < 0.4:
            head = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
            component = head | {"patches": [some_patch(chance, f"c{level}", 9)]}
            write({f"c{level}/kustomization.yaml": yaml.dump(component, Dumper=Blocks)})
            fields["components"] = [f"../c{level}"]
        write({f"k{level}/kustomization.yaml": yaml.dump(fields, Dumper=Blocks)})
        below = f"../k{level}"
    done = subprocess.run(["kubectl", "kustomize", below[3:]], capture_output=True, check=False)
    files = read_files([Path(below[3:])], {})
    if done.returncode:  # it refuses to merge a mapping into a list, for example
        assert b"wrong node kind" in done.stderr or b"operation does not apply" in done.stderr
        return
    ours = {one.data["kind"]: one.data for one in files.objects}
    assert ours == {one["kind"]: one for one in yaml.safe_load_all(done.stdout)}
    assert not any(files.doubts_about(document.root) for document in files.objects)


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
        {"a": "resources: [../base]\n" + patch("/spec/values/minRunners", 9, "{labelSelector: a>1}")},
        {"a": "resources: [../base]\n" + patch("/spec/nothing/there", 9)},
    ],
)
def test_patches_that_cannot_be_followed_are_not_known(files):
    files = {f"{name}/kustomization.yaml": text for name, text in files.items()}
    [found] = releases(files | {"base/r.yaml": RELEASE, "base/kustomization.yaml": "resources: [r.yaml]"})
    assert (found.values.get("minRunners"), found.unknown[0].is_a_patch) == (None, True)


def test_each_overlay_of_a_base_is_a_cluster_that_is_judged_alone():
    files = {
        f"{name}/kustomization.yaml": "resources: [../base]\n" + patch("/spec/values/minRunners", floor)
        for name, floor in (("east", 9), ("west", 2))
    }
    found = linted(files | {"base/r.yaml": RELEASE, "base/kustomization.yaml": "resources: [r.yaml]"})
    assert [one.release.deployed_from for one in found.installed] == ["east", "west"]
    assert [(one.name, one.origin.file) for one in found.findings] == [("min-above-max", "east/kustomization.yaml")]


def test_a_release_that_a_patch_deletes_is_not_deployed():
    deleting = json.dumps(HEAD | {"metadata": {"name": "build"}, "$patch": "delete"})
    assert (
        releases({"r.yaml": RELEASE, "kustomization.yaml": f"resources: [r.yaml]\npatches: [{{patch: '{deleting}'}}]"})
        == []
    )


def test_generated_values_keep_the_lines_of_their_file():
    release = flux_release("valuesFrom: [{kind: ConfigMap, name: mine}]")
    fields = (
        "resources: [r.yaml]\nconfigMapGenerator: [{name: mine, files: [values.yaml=v.yaml]}]\nconfigurations: [c.yaml]"
    )
    files = {"r.yaml": release, "v.yaml": VALUES + "minRunners: 9", "kustomization.yaml": fields}
    assert (len(releases(files)), faults(files)) == (1, [("min-above-max", "v.yaml", "minRunners: 9")])


def test_a_patch_that_flux_passes_down_points_at_its_own_line():
    inner = "apiVersion: a/v1\nkind: Kustomization\nmetadata: {name: any}\n" + under(
        "spec:", patch("/spec/values/minRunners", 9)
    )
    head = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: all}\n"
    outer = under(
        "spec:", "path: ./sync\npatches:\n" + under("- target: {kind: Kustomization}", under("patch: |", inner))
    )
    files = {"all.yaml": head + outer, "sync/a.yaml": flux("{}")["sync.yaml"], "apps/r.yaml": RELEASE}
    [found] = linted(files).findings
    line = Path(found.origin.file).read_text().split("\n")[found.origin.line - 1]
    assert (found.origin.file, line[found.origin.column - 1 :]) == ("all.yaml", "9}")


def test_each_cluster_fills_in_its_own_settings():
    files = {"apps/r.yaml": flux_release(under("values:", VALUES.replace("8", "${CAP}")))}
    for name, cap in (("east", 5), ("west", 7)):
        files[f"clusters/{name}/sync.yaml"] = flux("{substituteFrom: [{kind: ConfigMap, name: own}]}")["sync.yaml"]
        files[f"clusters/{name}/own.yaml"] = (
            f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: own\ndata: {{CAP: '{cap}'}}"
        )
    found = {release.deployed_from: release.values.get("maxRunners") for release in releases(files)}
    assert found == {"clusters/east": 5, "clusters/west": 7}


@pytest.mark.parametrize("inputs", ["[../k{}]", "[../k{0}, ../k{0}]"])
def test_endless_or_doubling_kustomizations_meet_a_limit(inputs):
    levels = 60 if "," not in inputs else 30
    files = {f"k{level:}/kustomization.yaml": f"resources: {inputs.format(level - 1)}" for level in range(1, levels)}
    found = faults(files | {"k0/r.yaml": RELEASE, "k0/kustomization.yaml": "resources: [r.yaml]"})
    assert [name for name, _, _ in found] == ["input-limit"]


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
