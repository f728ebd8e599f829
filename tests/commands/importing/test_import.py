"""What `import` writes, what it keeps, and what it refuses."""

import os

import pytest
import yaml

from tests.support.sandbox import SMALL, Sandbox

VALUES = """\
githubConfigUrl: https://github.com/acme
githubConfigSecret: app
controllerServiceAccount: {name: arc, namespace: arc-systems}
maxRunners: 8
template:
  spec:
    nodeSelector: {pool: ci}
    containers:
      - name: runner
        image: a.io/runner:1
        command: [/home/runner/run.sh]
        env: [{name: CACHE, value: east}]
        resources: {requests: {cpu: 2, memory: 4Gi}, limits: {memory: 4Gi, nvidia.com/gpu: 1}}
"""
TOKEN = "ghp_" + "a1B2" * 9
REGISTRY = "ghcr.io/actions/actions-runner-controller-charts"
CHART = "gha-runner-scale-set"


def run_import(repository, *paths, cluster="east", status=0):
    return repository.run("import", *paths, "--cluster", cluster, "-C", "fleet", status=status)


def fleet(repository):
    return Sandbox(repository.root / "fleet")


def runner(repository, name, module="runners"):
    return yaml.safe_load(repository.read(f"fleet/defs/{module}/{name}.yaml"))["runner"]


def write_objects(repository, name, *objects):
    repository.write(name, yaml.safe_dump_all(objects, sort_keys=False).encode())


def application(**source):
    helm = {"releaseName": "build", "valuesObject": yaml.safe_load(VALUES)}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "runners-build", "namespace": "gitops", "annotations": {"a.io/wave": "2"}},
        "spec": {
            "project": "ci",
            "destination": {"name": "prod", "namespace": "ci"},
            "syncPolicy": {"automated": {"selfHeal": True}},
            "source": {"repoURL": REGISTRY, "chart": CHART, "targetRevision": "0.14.1", "helm": helm} | source,
        },
    }


def test_each_value_goes_to_its_own_key(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    assert runner(repository, "build") == {
        "name": "build",
        "release_name": "build",
        "max_runners": 8,
        "vcpu": 2,
        "memory": "4Gi",
        "gpu": 1,
        "limits": {"vcpu": "none"},
        "image": "a.io/runner:1",
        "env": {"CACHE": "east"},
        "node_selector": {"pool": "ci"},
    }
    assert sorted(fleet(repository).files("east")) == ["helmfile.yaml", "values/build.yaml"]


def test_a_second_cluster_merges_into_the_same_def_and_keeps_its_comments(repository):
    run_import(repository.write("east/build.yaml", VALUES).write("east/docs.yaml", VALUES), "east")
    project = fleet(repository).replace("defs/runners/build.yaml", "max_runners: 8", "max_runners: 8  # the budget")
    before = project.files("east")
    west = VALUES.replace("maxRunners: 8", "maxRunners: 30\nrunnerGroup: west").replace("east", "west")
    run_import(repository.write("west/build.yaml", west), "west", cluster="west")
    assert runner(repository, "build")["max_runners"] == {"default": 8, "west": 30}
    assert "# the budget" in project.read("defs/runners/build.yaml")
    assert project.files("east") == before
    assert sorted(project.files("west")) == ["helmfile.yaml", "values/build.yaml"]
    assert sorted(project.snapshot("defs")) == ["runners/build.yaml", "runners/docs.yaml"]


def test_the_same_import_again_changes_nothing(repository):
    run_import(repository.write("build.yaml", VALUES), ".")
    fleet(repository).run("generate")
    before = fleet(repository).snapshot()
    run_import(repository, ".")
    assert fleet(repository).snapshot() == before


def test_a_set_that_the_cluster_has_is_compared_and_not_replaced(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    before = fleet(repository).snapshot()
    said = run_import(repository.replace("build.yaml", "maxRunners: 8", "maxRunners: 9"), "build.yaml", status=1)
    assert "maxRunners" in said.stdout + said.stderr
    assert fleet(repository).snapshot() == before


@pytest.mark.parametrize("cluster", ["east", "north"])
def test_a_project_that_was_written_by_hand_keeps_its_output(repository, cluster):
    project = Sandbox(repository.root / "fleet", SMALL)
    before = {name: project.files(name) for name in ("east", "west")}
    run_import(repository.write("build.yaml", VALUES), "build.yaml", "--namespace", "ci", cluster=cluster)
    assert project.files("west") == before["west"]
    assert all(project.files("east")[name] == text for name, text in before["east"].items() if name != "helmfile.yaml")
    values = project.values(cluster, "build")
    assert ("containerMode" in values, "runnerScaleSetName" in values) == (False, False)


def test_an_application_keeps_its_name_its_place_and_its_policy(repository):
    write_objects(repository, "app.yaml", application())
    run_import(repository, "app.yaml")
    [ours] = fleet(repository).documents("east", "manifests/runners/release-build.yaml")
    theirs = application()
    for one in (ours, theirs):
        del one["spec"]["source"]["helm"]["valuesObject"]
    assert ours == theirs


def test_an_application_keeps_its_other_sources(repository):
    original, extra = application(), {"repoURL": "https://a.io/r.git", "path": "rbac", "targetRevision": "main"}
    original["spec"]["sources"] = [extra, original["spec"].pop("source")]
    write_objects(repository, "app.yaml", original)
    run_import(repository, "app.yaml")
    [ours] = fleet(repository).documents("east", "manifests/runners/release-build.yaml")
    assert "source" not in ours["spec"]
    assert [one.get("chart") or one for one in ours["spec"]["sources"]] == [CHART, extra]


def helm_release(**spec):
    metadata = {"name": "build", "namespace": "flux-system"}
    spec = {"interval": "1h", "targetNamespace": "ci", "values": yaml.safe_load(VALUES), **spec}
    return {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": metadata, "spec": spec}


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


def test_what_bears_on_room_becomes_existing(repository):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q", "namespace": "ci"}}
    write_objects(repository.write("in/build.yaml", VALUES), "in/quota.yaml", quota | {"spec": {"hard": {"pods": "4"}}})
    run_import(repository, "in", "--namespace", "ci", status=None)
    assert "oversubscribed" in fleet(repository).rules()
    repository.run("import", "in", "--cluster", "east", "--namespace", "ci", status=None)
    assert yaml.safe_load(repository.read("clusters.yaml"))["clusters"]["east"]["existing"] == ["in/quota.yaml"]


@pytest.mark.parametrize(
    ("old", "new", "secret"),
    [
        ("githubConfigSecret: app", f"githubConfigSecret: {{github_token: {TOKEN}}}", "build-github"),
        ("githubConfigSecret: app", 'githubConfigSecret: {github_token: "${token}"}', "build-github"),
        ("name: CACHE, value: east", f"name: CACHE, value: {TOKEN}", "build-env"),
        ("name: CACHE, value: east", "name: DB_PASSWORD, value: ghp_a1B2a1B2", "build-env"),
    ],
)
def test_a_credential_is_neither_copied_nor_printed(repository, old, new, secret):
    said = run_import(repository.write("build.yaml", VALUES.replace(old, new)), "build.yaml", status=1)
    assert f"Secret {secret}" in " ".join(said.stderr.split())
    assert "ghp_a1B2" not in said.stdout + said.stderr + repr(fleet(repository).snapshot())
    assert secret in fleet(repository).files("east")["values/build.yaml"]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("value: east", 'value: "${bucket}"', 12),
        ("maxRunners: 8", "proxy: {https: {url: 'http://me:hunter2@proxy'}}", 4),
        ("maxRunners: 8", "maxRunners: [8", 4),
    ],
)
def test_what_cannot_be_imported_is_refused_at_its_line_and_nothing_is_written(repository, old, new, line):
    repository.write("good.yaml", VALUES).write("build.yaml", VALUES.replace(old, new))
    said = run_import(repository, "good.yaml", "build.yaml", status=1)
    assert f"build.yaml:{line}:" in said.stdout
    assert "hunter2" not in said.stdout
    assert not (repository.root / "fleet").exists()


def test_a_variable_fills_in_a_placeholder(repository):
    repository.write("build.yaml", VALUES.replace("maxRunners: 8", "maxRunners: ${ cap }"))
    run_import(repository, "build.yaml", "--var", "cap=12")
    assert runner(repository, "build")["max_runners"] == 12


def test_a_cap_that_the_chart_ignores_is_reported_and_stays_without_effect(repository):
    said = run_import(repository.write("build.yaml", VALUES.replace(": 8", ': "8"')), "build.yaml")
    assert "build.yaml:4:" in said.stdout
    assert "maxRunners" not in fleet(repository).values("east", "build")
    assert 'maxRunners: "8"' in repository.read("fleet/defs/runners/build.yaml")


def test_a_key_that_the_chart_ignores_is_imported_and_reported(repository):
    said = run_import(repository.write("build.yaml", VALUES + "tolerations: [{key: ci}]\n"), "build.yaml", status=1)
    assert "build.yaml:14:" in said.stdout
    assert "unknown-key" in fleet(repository).rules()


def test_a_file_in_the_way_stops_the_whole_import(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    project = fleet(repository).write("defs/runners/docs.yaml", "# kept for later\n")
    before = project.snapshot()
    repository.write("west/build.yaml", VALUES.replace(": 8", ": 9")).write("west/docs.yaml", VALUES)
    assert "docs.yaml is there already" in run_import(repository, "west", cluster="west", status=2).stderr
    assert project.snapshot() == before


def test_new_files_are_taken_back_if_an_edit_cannot_be_saved(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    project = fleet(repository)
    os.chmod(project.root / "clusters.yaml", 0o444)
    before = sorted(project.root.rglob("*"))
    run_import(repository.write("docs.yaml", VALUES), "docs.yaml", cluster="west", status=3)
    assert sorted(project.root.rglob("*")) == before


@pytest.mark.parametrize(
    "arguments", [["--cluster", "a/b"], ["--cluster", "default"], ["--cluster", "a", "--namespace", "A"]]
)
def test_a_flag_that_no_project_can_hold_is_refused(repository, arguments):
    repository.write("build.yaml", VALUES).run("import", "build.yaml", *arguments, status=2)
    assert list(repository.snapshot()) == ["build.yaml"]
