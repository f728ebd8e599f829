"""An import keeps what installs the scale sets, and `diff --against` sees any change to that."""

import pytest
import yaml

from tests.importing.teams import (
    CHART,
    REGISTRY,
    VALUES,
    application,
    fleet,
    helm_release,
    imported,
    run_import,
    write_objects,
)
from tests.support.sandbox import CLUSTERS


def test_an_application_keeps_its_name_its_place_and_its_policy(repository):
    write_objects(repository, "app.yaml", application())
    run_import(repository, "app.yaml")
    [ours] = fleet(repository).documents("east", "manifests/runners/release-build.yaml")
    theirs = application()
    for one in (ours, theirs):
        del one["spec"]["source"]["helm"]["valuesObject"]
    assert ours == theirs


@pytest.mark.parametrize(
    "arc",
    [
        "delivery: helmfile",
        "delivery: argocd, argocd: {automated: true}",
        "delivery: argocd, argocd: {automated: false, server: 'https://east.example.com'}",
        "delivery: flux",
        "delivery: flux, flux: {source: {kind: HelmRepository, name: arc}}",
    ],
)
def test_what_the_built_in_templates_render_is_imported_without_further_fields(repository, project, arc):
    project.replace(CLUSTERS, "0.14.2}", f"0.14.2, {arc}}}").replace(CLUSTERS, "runner_fleet: control", "bare: true")
    for path, text in project.replace(CLUSTERS, "kubernetes-novolume", "none").files("east").items():
        if "/pool-" not in path:
            repository.write(path, text.encode())
    ours = imported(repository)
    written = [path.read_text() for path in ours.root.rglob("*.yaml")]
    assert len(written) == 3
    assert [text for text in written if "release_fields" in text or "source_fields" in text] == []


def test_an_application_keeps_its_other_sources(repository):
    original, extra = application(), {"repoURL": "https://a.io/r.git", "path": "rbac", "targetRevision": "main"}
    original["spec"]["sources"] = [extra, original["spec"].pop("source")]
    write_objects(repository, "app.yaml", original)
    run_import(repository, "app.yaml")
    [ours] = fleet(repository).documents("east", "manifests/runners/release-build.yaml")
    assert "source" not in ours["spec"]
    assert [one.get("chart") or one for one in ours["spec"]["sources"]] == [CHART, extra]


def test_a_helm_release_keeps_its_repository_and_where_helm_stores_it(repository):
    chart = {"spec": {"chart": CHART, "version": "0.14.2", "sourceRef": {"kind": "HelmRepository", "name": "arc"}}}
    write_objects(repository, "release.yaml", helm_release(chart=chart))
    run_import(repository, "release.yaml")
    project = fleet(repository)
    [path] = [name for name in project.files("east") if name.startswith("manifests/")]
    [ours] = project.documents("east", path)
    assert ours["metadata"] == {"name": "build", "namespace": "flux-system"}
    del ours["spec"]["values"]
    assert ours["spec"] == {
        "interval": "1h",
        "releaseName": "ci-build",
        "targetNamespace": "ci",
        "storageNamespace": "flux-system",
        "chart": chart,
    }


def test_an_oci_repository_stays_as_it_is(repository):
    source = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "OCIRepository"}
    source["metadata"] = {"name": "arc", "namespace": "flux-system"}
    source["spec"] = {"interval": "1h", "url": f"oci://mirror.io/{CHART}", "ref": {"tag": "0.13.1"}}
    source["spec"]["secretRef"] = {"name": "mirror"}
    write_objects(repository, "release.yaml", source, helm_release(chartRef={"kind": "OCIRepository", "name": "arc"}))
    run_import(repository, "release.yaml")
    [ours] = fleet(repository).documents("east", "manifests/default/arc-chart.yaml")
    assert ours == source


def test_a_helmfile_keeps_each_releases_version_and_options(repository):
    def release(name, namespace, **more):
        return {"name": name, "namespace": namespace, "chart": f"arc/{CHART}", "version": "0.14.2"} | more

    other = [{"githubConfigUrl": "https://github.com/other", "namespaceOverride": "c"}]
    releases = [
        release("build", "a", values=["v.yaml"], needs=["arc-systems/arc"]),
        release("build", "b", values=["v.yaml", *other], version="0.14.1", wait=True),
        release("old", "a", values=["v.yaml"], installed=False),
    ]
    repositories = [{"name": "arc", "url": REGISTRY, "oci": True}]
    write_objects(
        repository.write("v.yaml", VALUES), "helmfile.yaml", {"repositories": repositories, "releases": releases}
    )
    assert "needs" in run_import(repository, "helmfile.yaml").stderr
    project, chart = fleet(repository), f"oci://{REGISTRY}/{CHART}"
    assert project.documents("east", "helmfile.yaml")[0]["releases"] == [
        release("build", "a", chart=chart, values=["values/build-a.yaml"]),
        release("build", "b", chart=chart, values=["values/build-c.yaml"], version="0.14.1", wait=True),
    ]
    assert project.values("east", "build-c")["namespaceOverride"] == "c"
    assert "runnerScaleSetName" not in project.values("east", "build-a")


def release_of(project, name="build"):
    return project.documents("east", f"manifests/runners/release-{name}.yaml")[0]


def flux_source(kind, name, version="v1", **spec):
    metadata = {"name": name, "namespace": "flux-system"}
    return {"apiVersion": f"source.toolkit.fluxcd.io/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def oci_repository(name, version="v1"):
    return flux_source(
        "OCIRepository", name, version, interval="1h", url=f"oci://{REGISTRY}/{CHART}", ref={"tag": "0.14.2"}
    )


def by_reference(name, source):
    release = helm_release(releaseName=name, chartRef={"kind": "OCIRepository", "name": source})
    release["metadata"]["name"] = name
    return release


def by_template(kind, chart=CHART):
    return helm_release(
        chart={"spec": {"chart": chart, "version": "0.14.2", "sourceRef": {"kind": kind, "name": "arc"}}}
    )


HELM_REPOSITORY = flux_source("HelmRepository", "arc", type="oci", url=f"oci://{REGISTRY}")
BETA = {"apiVersion": "helm.toolkit.fluxcd.io/v2beta1"}
FLUX_LAYOUTS = {
    "a HelmRepository": ([by_template("HelmRepository"), HELM_REPOSITORY], []),
    "a GitRepository": ([by_template("GitRepository", f"./charts/{CHART}")], []),
    "a source that is out of sight": ([by_reference("a", CHART)], []),
    "a source for each": ([by_reference("a", "a"), by_reference("b", "b"), *map(oci_repository, "ab")], ["a"]),
    "both kinds": ([by_template("HelmRepository"), HELM_REPOSITORY, by_reference("a", "a"), oci_repository("a")], []),
    "betas": ([by_reference("a", "a") | BETA, oci_repository("a", "v1beta2")], ["a"]),
    "no namespaces": (
        [one | {"metadata": {"name": "a"}} for one in (by_reference("a", "a"), oci_repository("a"))],
        ["a"],
    ),
}


@pytest.mark.parametrize(("objects", "rendered"), FLUX_LAYOUTS.values(), ids=FLUX_LAYOUTS)
def test_fluxs_sources_stay_and_none_is_made_up(repository, objects, rendered):
    write_objects(repository, "flux.yaml", *objects)
    ours = [yaml.safe_load(text) for text in imported(repository).files("east").values()]
    assert [one["metadata"]["name"] for one in ours if one.get("kind") == "OCIRepository"] == rendered


def test_a_long_release_name_is_shortened_as_flux_does_it(repository):
    release = by_template("HelmRepository")
    release["spec"] |= {"targetNamespace": "n" * 50, "values": yaml.safe_load(VALUES) | {"runnerScaleSetName": "build"}}
    write_objects(repository, "flux.yaml", release)
    assert release_of(imported(repository))["spec"]["releaseName"] == "n" * 40 + "-2e394317aad8"


def test_flux_no_longer_puts_a_token_under_the_name_of_the_secret(repository):
    release = by_template("HelmRepository")
    del release["spec"]["values"]["githubConfigSecret"]
    release["spec"]["valuesFrom"] = [{"kind": "Secret", "name": "s", "targetPath": "githubConfigSecret.github_token"}]
    write_objects(repository, "flux.yaml", release)
    assert "valuesFrom" in run_import(repository, ".", status=1).stdout
    assert "valuesFrom" not in release_of(fleet(repository), "ci-build")["spec"]


@pytest.mark.parametrize("revision", ["master", f"{CHART}-0.14.2"])
def test_a_chart_from_git_keeps_its_revision(repository, revision):
    original = application(repoURL="https://a.io/arc.git", path=f"charts/{CHART}", targetRevision=revision)
    del original["spec"]["source"]["chart"]
    write_objects(repository, "app.yaml", original)
    source = release_of(imported(repository))["spec"]["source"]
    assert source | {"helm": None} == original["spec"]["source"] | {"helm": None}


def test_a_parameter_sets_one_field_in_a_list(repository):
    original = application()
    original["spec"]["source"]["helm"]["parameters"] = [
        {"name": "template.spec.containers[0].image", "value": "a.io/b:2"}
    ]
    write_objects(repository, "app.yaml", original)
    [container] = imported(repository).values("east", "build")["template"]["spec"]["containers"]
    assert (container["image"], container["command"]) == ("a.io/b:2", ["/home/runner/run.sh"])


@pytest.mark.parametrize("key", [CHART, None], ids=["a dependency", "a copy of its templates"])
def test_an_application_of_the_teams_own_chart_gives_the_release_its_name_and_place(repository, key):
    original, values = application(), yaml.safe_load(VALUES)
    original["spec"]["source"] = {"repoURL": "https://a.io/r.git", "path": "charts/linux", "targetRevision": "HEAD"}
    dependency = {"name": CHART, "version": "0.13.1", "repository": "oci://mirror.io/arc"}
    write_objects(repository, "apps/app.yaml", original)
    write_objects(repository, "charts/linux/Chart.yaml", {"name": "own", "dependencies": [dependency]})
    write_objects(repository, "charts/linux/values.yaml", {key: values} if key else values)
    if key is None:
        assert "does not pass these values on" in run_import(repository, ".", status=1).stdout
        repository.write("charts/linux/templates/autoscalingrunnerset.yaml", "")
    run_import(repository, ".", status=0 if key else 1)  # the team's templates may differ from ARC's
    spec = release_of(fleet(repository), "runners-build")["spec"]
    assert spec["destination"] == original["spec"]["destination"]
    assert [spec["source"][key] for key in ("repoURL", "chart", "targetRevision")] == ["mirror.io/arc", CHART, "0.13.1"]


def test_dependencies_go_by_their_aliases_and_conditions(repository):
    names = {"onX86": True, "onArm": False}
    needed = [{"name": CHART, "version": "0.14.2", "alias": one, "condition": f"{one}.enabled"} for one in names]
    write_objects(repository, "own/Chart.yaml", {"name": "own", "dependencies": needed})
    write_objects(repository, "own/values.yaml", {k: yaml.safe_load(VALUES) | {"enabled": v} for k, v in names.items()})
    assert "switched off: onarm" in run_import(repository, "own", status=1).stderr
    assert sorted(fleet(repository).files("east")) == ["helmfile.yaml", "values/onx86.yaml"]


def test_two_sets_in_one_application_each_get_their_own(repository):
    original = application()
    source = original["spec"].pop("source")
    original["spec"]["sources"] = [source | {"helm": source["helm"] | {"releaseName": name}} for name in "ab"]
    write_objects(repository, "app.yaml", original)
    assert "runners-build" in run_import(repository, ".", status=1).stdout
    assert [release_of(fleet(repository), name)["metadata"] for name in "ab"] == [
        {"name": name, "namespace": "gitops"} for name in "ab"
    ]


def test_a_runner_set_beside_the_application_that_renders_it_is_not_a_second_set(repository):
    rendered = {"apiVersion": "actions.github.com/v1alpha1", "kind": "AutoscalingRunnerSet"}
    spec = {key: value for key, value in yaml.safe_load(VALUES).items() if key != "controllerServiceAccount"}
    write_objects(
        repository,
        "dump.yaml",
        application(),
        rendered | {"metadata": {"name": "build", "namespace": "ci"}, "spec": spec},
    )
    assert release_of(imported(repository))["metadata"]["name"] == "runners-build"


def helmfile(top=(), **release):
    entry = {"name": "build", "namespace": "ci", "chart": f"oci://{REGISTRY}/{CHART}", "version": "0.14.2"}
    return dict(top) | {"releases": [entry | {"values": [yaml.safe_load(VALUES)]} | release]}


def test_a_release_keeps_what_its_helmfile_gave_it(repository):
    top = {"helmDefaults": {"kubeContext": "prod", "timeout": 60}, "templates": {"slow": {"timeout": 900}}}
    top["repositories"] = [{"name": "mirror", "url": "https://charts.a.io"}]
    write_objects(repository, "helmfile.yaml", helmfile(top, chart=f"mirror/{CHART}", inherit=[{"template": "slow"}]))
    [ours] = imported(repository).documents("east", "helmfile.yaml")[0]["releases"]
    assert [ours[key] for key in ("kubeContext", "timeout", "chart")] == ["prod", 900, f"mirror/{CHART}"]


def test_a_password_in_the_charts_address_is_not_copied(repository):
    write_objects(repository, "helmfile.yaml", helmfile(chart=f"oci://me:hunter2@a.io/{CHART}"))
    assert "Nothing was written" in run_import(repository, ".", status=1).stderr


HELM = application()["spec"]["source"]["helm"]
CHANGES = {
    "a file that is missing": (application(), application(helm=HELM | {"valueFiles": ["gone.yaml"]})),
    "a field in a list": (
        application(),
        application(helm=HELM | {"parameters": [{"name": "template.spec.containers[0].image", "value": "a"}]}),
    ),
    "a chart from git": (application(), application(chart=None, repoURL="https://a.io/r.git", path=CHART)),
    "a chart from a folder": (helmfile(), helmfile(chart=f"./{CHART}")),
    "another context": (helmfile(), helmfile({"helmDefaults": {"kubeContext": "lab"}})),
    "another folder in git": (by_template("GitRepository", f"a/{CHART}"), by_template("GitRepository", f"b/{CHART}")),
    "another source": (by_reference("a", CHART), by_reference("a", f"mirror/{CHART}")),
}


@pytest.mark.parametrize(("before", "after"), CHANGES.values(), ids=CHANGES)
def test_a_change_to_the_originals_does_not_pass(repository, before, after):
    write_objects(repository, "theirs.yaml", before)
    imported(repository)
    write_objects(repository, "theirs.yaml", after)
    said = repository.call("diff", "--against", "theirs.yaml", "-C", "fleet", "--fail-on", "any", status=1)
    assert "does not pass" in said.stderr


def test_an_application_is_still_an_application_after_its_import(repository):
    write_objects(repository, "app.yaml", application())
    run_import(repository, "app.yaml")
    files = fleet(repository).files("east")
    kinds = [one.get("kind") for text in files.values() for one in yaml.safe_load_all(text)]
    assert ("Application" in kinds, "helmfile.yaml" in files) == (True, False)
