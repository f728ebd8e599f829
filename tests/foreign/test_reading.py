from pathlib import Path

import pytest

from fleetgen.errors import UsageError
from fleetgen.foreign import files as foreign_files
from fleetgen.pipeline.linting import read_files
from tests.support.foreign import VALUES, application, faults, flux_release, found_releases, under, write


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / "repo/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")


def read(files, *paths, **variables):
    write(files)
    return read_files([Path(one) for one in paths or "."], variables)


def test_a_values_file_is_a_release_named_after_itself_or_its_folder():
    files = read({"a/values.yaml": VALUES, "b.yaml.tpl": VALUES, "c/b.yml": VALUES})
    found = found_releases(files, namespace="ci", chart_version="0.13.0")
    assert [(one.name, one.tool, one.namespace.data, one.version.data) for one in found] == [
        (name, "values", "ci", "0.13.0") for name in "abb"
    ]


def test_a_file_that_a_release_names_is_read_on_demand_and_is_no_release_itself():
    helmfile = """\
        repositories: [{name: arc, url: ghcr.io/actions/charts, oci: true}]
        releases:
          - {name: test, chart: arc/gha-runner-scale-set, values: [../v.yaml, ../open.yaml]}
          - {name: other, chart: arc/gha-runner-scale-set-controller, values: [../broken.yaml]}
        """
    files = {"v.yaml": VALUES, "open.yaml": "maxRunners: null", "broken.yaml": "a: [", "d/helmfile.yaml": helmfile}
    files = read(files | {"d/app.yaml": application("valueFiles: [$values/v.yaml]")}, "d")
    build, test = found_releases(files)
    assert (test.address, test.values.get("maxRunners")) == ("oci://ghcr.io/actions/charts/gha-runner-scale-set", None)
    assert (build.tool, build.holder.get("kind"), str(build.values.at("maxRunners"))) == (
        "argocd",
        "Application",
        "v.yaml:4",
    )
    assert not files.findings


def test_a_release_cannot_have_a_file_outside_its_repository_read():
    files = read({"../v.yaml": VALUES, "app.yaml": application("valueFiles: [$values/../v.yaml]")})
    assert [one.cause for one in found_releases(files)[0].unread] == ['the values in "$values/../v.yaml"']


def test_values_in_a_literal_block_have_their_own_lines():
    files = read({"app.yaml": application(under("values: |", f"\n# ü\n{VALUES}"))})
    origin = found_releases(files)[0].values.at("maxRunners")
    assert files.line(origin)[origin.column - 1 :] == "8"
    assert origin.path == "spec.source.helm.values.maxRunners"


def test_flux_takes_a_config_map_from_another_file_and_its_kustomizations_namespace():
    config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sizes}\ndata: {values.yaml: 'runnerGroup: big'}"
    release = flux_release(f"valuesFrom: [{{kind: ConfigMap, name: sizes}}]\n{under('values:', VALUES)}")
    kustomization = "namespace: tooling\nresources: [r.yaml, c.yaml]\npatches: [{path: patch.yaml}]"
    files = {"c.yaml": config_map, "r.yaml": release, "patch.yaml": release, "kustomization.yaml": kustomization}
    (found,) = found_releases(read(files))
    assert (found.namespace.data, found.values.get("runnerGroup")) == ("tooling", "big")


def test_unrelated_files_are_never_parsed(monkeypatch):
    monkeypatch.setattr(foreign_files, "read_manifests", None)
    unrelated = {"s.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}", "n.yaml": "a: [", "p.json": "{}"}
    chart = {"c/Chart.yaml": "name: c", "c/templates/x.yaml": VALUES}
    files = read(unrelated | chart | {".github/workflows/ci.yml": VALUES, "node_modules/v.yaml": VALUES})
    assert (files.objects, files.others, files.findings) == ([], {}, [])
    assert files.workflows == [Path(".github/workflows/ci.yml")]


def test_invalid_yaml_is_a_finding_only_if_it_was_named_or_looks_like_ours():
    broken = {"ours.yaml": f"{VALUES}a: [", "named.yaml": "a: [", "other.yaml": "# githubConfigUrl\na: ["}
    files = read(broken | {"t.yaml": f"{VALUES}{{{{- if .a }}}}\nb: [\n"}, ".", "named.yaml")
    assert [one.origin.file for one in files.findings] == ["named.yaml", "ours.yaml"]
    assert list(files.skipped) == ["t.yaml"]


def test_placeholders_are_told_from_shell_variables_and_filled_in():
    pod = """\
        runnerGroup: ${ group }
        template:
          spec:
            containers:
              - {name: runner, image: ${image}, args: ["echo ${HOME} ${ spaced }"], workingDir: "$${kept}"}
        """
    write({"pod.yaml": pod})
    files = read({"v.yaml": VALUES + Path("pod.yaml").read_text()}, "v.yaml")
    assert [(one.name, one.origin.line) for one in files.placeholders] == [("group", 5), ("image", 9), ("spaced", 9)]
    files = read({}, "v.yaml", group="g", image="i", spaced="s")
    assert not files.placeholders
    assert found_releases(files)[0].values.get("template", "spec", "containers") == [
        {"name": "runner", "image": "i", "args": ["echo ${HOME} s"], "workingDir": "${kept}"}
    ]


def test_a_path_that_does_not_exist_is_a_wrong_call():
    with pytest.raises(UsageError, match="nowhere does not exist"):
        read({}, "nowhere")


def test_past_a_limit_no_further_file_is_read(monkeypatch):
    monkeypatch.setattr("fleetgen.documents.tally.MAX_VALUES", 10)
    files = read({f"{name}.yaml": VALUES for name in "abc"})
    assert [(one.rule, one.origin.file) for one in files.findings] == [("input-limit", "b.yaml")]
    assert list(files.others) == ["a.yaml"]


def test_a_helm_release_takes_the_nearest_source_of_its_name():
    source = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {name: arc}\nspec:\n"
    source += "  url: oci://ghcr.io/actions/charts/gha-runner-scale-set\n  ref:\n    tag: "
    release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: build}\nspec:\n"
    release += "  chartRef: {kind: OCIRepository, name: arc}"
    versions = ["0.13.1", "0.14.2"]
    files = {
        f"{one}/{name}": text for one in versions for name, text in (("s.yaml", source + one), ("r.yaml", release))
    }
    assert [one.version.data for one in found_releases(read(files))] == versions


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Chart.yaml", "dependencies:\n\t- name: gha-runner-scale-set\n"),
        ("kustomization.yaml", "helmCharts:\n\t- name: gha-runner-scale-set\n"),
        ("cut-off.json", '{\n    "items": [\n        {\n            "kind": "Node",\n'),
    ],
)
def test_a_broken_file_of_ours_is_not_passed_over(name, text):
    assert [one.rule for one in read({name: text}).findings] == ["yaml-syntax"]


def an_object(version, kind):
    return read({"a.yaml": f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a}}\n"}, "a.yaml").findings


@pytest.mark.parametrize(
    ("version", "kind", "line", "meant"),
    [
        ("actions.github.com/v1alpha1", "AutoScalingRunnerSet", 2, "AutoscalingRunnerSet"),
        ("argoproj.io/v1alpha1", "Aplication", 2, "Application"),
        ("argoproj.io/v1alpha1", "ApplicationSets", 2, "ApplicationSet"),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelase", 2, "HelmRelease"),
        ("karpenter.sh/v1", "Nodepool", 2, "NodePool"),
        ("v1", "LimitRanges", 2, "LimitRange"),
        ("action.github.com/v1alpha1", "AutoscalingRunnerSet", 1, "actions.github.com/v1alpha1"),
        ("app/v1", "DaemonSet", 1, "apps/v1"),
        ("karpenter.sh/v1", "EC2NodeClass", 1, "karpenter.k8s.aws/v1"),
        ("karpenter.k8s.aws/v1", "NodePool", 1, "karpenter.sh/v1"),
        ("karpenter.sh", "NodePool", 1, "karpenter.sh/v1"),
        ("source.toolkit.fluxcd.io/v1", "HelmRelease", 1, "helm.toolkit.fluxcd.io/v2"),
        ("apps/v1", "ConfigMap", 1, "v1"),
    ],
)
def test_an_object_with_a_misspelt_kind_or_group_gets_a_warning(version, kind, line, meant):
    [found] = an_object(version, kind)
    assert (found.rule, found.is_error, found.origin.line) == ("ignored-file", False, line)
    assert found.hint == f'did you mean "{meant}"?'


@pytest.mark.parametrize(
    "real",
    [
        *(f"actions.github.com/v1alpha1 {kind}" for kind in ("AutoscalingListener", "EphemeralRunnerSet")),
        *(f"argoproj.io/v1alpha1 {kind}" for kind in ("AppProject", "Application", "ApplicationList")),
        *(f"karpenter.sh/v1 {kind}" for kind in ("NodeClaim", "NodeOverlay")),
        *("v1 Pod", "v1 Config", "apps/v1 ReplicaSet", "karpenter.k8s.aws/v1alpha1 AWSNodeTemplate"),
        *("app.k8s.io/v1beta1 Application", "helm.fluxcd.io/v1 HelmRelease", "apps.kruise.io/v1alpha1 DaemonSet"),
        *("hypershift.openshift.io/v1beta1 NodePool", "example.com/v1 Nodepool", "v2 Nodes"),
    ],
)
def test_a_real_kind_is_not_taken_for_a_mistake(real):
    assert an_object(*real.split()) == []


@pytest.mark.parametrize(
    ("keys", "reported"),
    [
        (["biuld"], ["biuld"]),
        (["gha-runner-scale-set"], ["gha-runner-scale-set"]),
        (["build"], []),
        (["build", "builds"], []),
        (["built", "build"], []),
        (["x-shared", "build"], []),
    ],
)
def test_values_under_a_misspelt_alias_get_a_warning(keys, reported):
    chart = "dependencies: [{name: gha-runner-scale-set, alias: build}, {name: other, alias: built}]"
    values = "".join(f"{key}: {{githubConfigUrl: 'https://github.com/o'}}\n" for key in keys)
    files = read({"ci/Chart.yaml": chart, "ci/values.yaml": values})
    found_releases(files)
    assert [(one.origin.path, one.hint) for one in files.findings] == [
        (key, 'did you mean "build"?') for key in reported
    ]


def test_lines_stay_right_after_a_crd_that_is_passed_over():
    definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {githubConfigUrl: [}\n"
    text = f"{definition}---\n" + flux_release(under("values:", VALUES + "minRunners: 9"))
    assert faults({"all.yaml": text}) == [("min-above-max", "all.yaml", "minRunners: 9")]
