"""Public teams' fleets and random ones, imported. The real chart judges whether anything changed."""

import json
from pathlib import Path
from random import Random

import pytest

from fleetgen.documents.manifests import read_manifests
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.manifests import unrendered
from fleetgen.engines.arc.search import CHART
from tests.cluster.test_helm import run
from tests.importing.test_any_values import with_plain_amounts
from tests.support import chart_values, needs
from tests.support.pods import load_all
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.slow
TERRAFORM = {"runner_group_name": "premerge", "cache_gcs_bucket": "cache", "runner_image": "example.com/libcxx:1"}
FLEETS = {
    "cncf/ci/cluster/oci": {},
    "llvm": TERRAFORM,
    "cloud-native-ref": {"cluster_name": "mycluster", "environment": "dev", "region": "eu-west-3"},
}
CONTROLLER = {"controllerServiceAccount": {"name": "arc", "namespace": "arc-systems"}}
"""The chart looks it up in a live cluster, and has to be told offline."""


def imported(tmp_path, fleet):
    project = Sandbox(tmp_path / "project")
    flags = [word for name, value in FLEETS[fleet].items() for word in ("--var", f"{name}={value}")]
    arguments = [needs.shared(f"data/fleets/{fleet}"), "--cluster", "main", *flags]
    project.call("import", *arguments)
    return project, arguments


def objects(tmp_path, release, values):
    """By kind, without what tells the values' spelling."""
    file = Sandbox(tmp_path, {"values.json": json.dumps(CONTROLLER | values).encode()}).root / "values.json"
    command = [
        "helm",
        "template",
        release,
        needs.checkout("ARC_CHART"),
        "-n",
        "ci",
        "-f",
        file,
        "--kube-version",
        "1.34",
    ]
    found = load_all(run(tmp_path, *command))
    for one in found:
        (one["metadata"].get("annotations") or {}).pop("actions.github.com/values-hash", None)
    return {(one["kind"], one["metadata"]["name"]): with_plain_amounts(one) for one in found}


def runner_set(found):
    return next(one for (kind, _), one in found.items() if kind == "AutoscalingRunnerSet")


def originals(fleet, kind):
    files = sorted(needs.shared(f"data/fleets/{fleet}").rglob("*.yaml"))
    return [one for file in files for one in load_all(file.read_text()) if one and one.get("kind") == kind]


@pytest.mark.parametrize("fleet", FLEETS)
def test_nothing_differs_from_the_originals(tmp_path, fleet):
    project, arguments = imported(tmp_path, fleet)
    project.call("generate")
    project.call("diff", "--against", *arguments, "--fail-on", "any")


def test_cncfs_sets_take_a_fifth_of_their_lines_and_a_cap_changes_in_one(tmp_path):
    project, arguments = imported(tmp_path, "cncf/ci/cluster/oci")
    before = b"".join(project.snapshot().values()).splitlines()
    assert 5 * len(before) < sum(len(file.read_bytes().splitlines()) for file in arguments[0].rglob("*.yaml"))
    project.call("set", "cncf-ubuntu-2-8-x86", "max_runners", "51")
    after = b"".join(project.snapshot().values()).splitlines()
    assert [new for old, new in zip(before, after, strict=True) if old != new] == [b"  max_runners: 51"]


def test_the_dind_container_that_the_chart_drops_is_imported_and_reported(tmp_path):
    project = Sandbox(tmp_path)
    said = project.call("import", needs.shared("data/fleets/cncf/ci/cluster/equinix"), "--cluster", "main", status=1)
    assert said.stdout.count("error[chart-ignores/") == 3
    assert project.marked(next(one for one in project.findings() if one.is_error)) == "dind"


def test_cncfs_workflows_are_held_against_its_imported_sets_though_some_have_a_fault(tmp_path):
    project, fleet = imported(tmp_path, "cncf/ci/cluster/oci")[0], needs.shared("data/fleets/cncf")
    project.call("import", fleet / "ci/cluster/equinix", "--cluster", "equinix", status=1)
    findings = project.json("validate", "--workflows", fleet / ".github/workflows", status=1)["findings"]
    messages = [one["message"] for one in findings if "runs-on" in one["rule"]]
    missing = ["oracle-24cpu-384gb-x86-64", "oracle-4cpu-16gb-x86-64", "kubevirt-2cpu-8gb-x86"]
    assert sorted(label for label in missing for message in messages if label in message) == sorted(missing)
    assert len(messages) == len(missing)


def test_the_chart_renders_cncfs_own_runner_sets(tmp_path):
    needs.checkout("ARC_CHART")
    project, _ = imported(tmp_path, "cncf/ci/cluster/oci")
    theirs = originals("cncf/ci/cluster/oci", "AutoscalingRunnerSet")
    assert len(theirs) == 13
    for original in theirs:
        name = original["metadata"]["name"]
        ours = runner_set(objects(tmp_path, name, project.values("main", name)))
        assert (ours["metadata"]["name"], ours["spec"]) == (name, with_plain_amounts(original["spec"]))


def test_the_chart_renders_the_same_from_fluxs_values(tmp_path):
    needs.checkout("ARC_CHART")
    project, _ = imported(tmp_path, "cloud-native-ref")
    releases = [
        one["spec"] for one in originals("cloud-native-ref", "HelmRelease") if "maxRunners" in one["spec"]["values"]
    ]
    assert len(releases) == 2
    for release in releases:
        name = release["releaseName"]
        assert objects(tmp_path, name, project.values("main", name)) == objects(tmp_path, name, release["values"])


@pytest.mark.parametrize("stem", ["libcxx_runners_values", "linux_runners_values", "windows_2022_runner_values"])
def test_the_chart_renders_the_same_from_llvms_values(tmp_path, stem):
    needs.checkout("ARC_CHART")
    project, arguments = imported(tmp_path, "llvm")
    text, name = Path(arguments[0], "premerge", f"{stem}.yaml").read_text(), stem.replace("_", "-")
    for variable, value in TERRAFORM.items():
        text = text.replace(f"${{ {variable} }}", value)
    assert objects(tmp_path, name, project.values("main", name)) == objects(tmp_path, name, load_all(text)[0])


@pytest.mark.parametrize("seed", range(40))
def test_the_charts_pod_is_modelled_exactly_and_its_objects_lead_back_to_values(tmp_path, seed):
    values = chart_values.values(Random(seed))
    rendered = objects(tmp_path, "build", values)
    pod = dict(runner_set(rendered)["spec"]["template"]["spec"])
    if "serviceAccountName" not in values.get("template", {}).get("spec", {}):
        del pod["serviceAccountName"]
    assert without_empty_lists(with_plain_amounts(chart.runner_spec(values))) == without_empty_lists(pod)
    roots = [one.root for one in read_manifests("\n".join(map(json.dumps, rendered.values())), "objects.json")]
    back = unrendered(CHART, next(one for one in roots if one.get("kind") == "AutoscalingRunnerSet"), roots)
    assert without_empty_lists(objects(tmp_path, back.name, back.values.data)) == without_empty_lists(rendered)


def test_what_helm_and_kubectl_print_of_live_releases_is_imported(tmp_path, live):
    folder, namespace, team = needs.checkout("ARC_CHART"), live.namespace(), Sandbox(tmp_path / "team")
    there = ["--kubeconfig", live.plane.kubeconfig, "-n", namespace]
    for seed, name in enumerate(["build", "docs", "gpu"]):
        values = CONTROLLER | chart_values.values(Random(seed)) | {"runnerScaleSetName": f"{name}_x"}
        team.write(f"{name}.json", json.dumps(values))
        run(tmp_path, "helm", "install", name, folder, "-f", team.root / f"{name}.json", *there)
        for form, flags in {"yaml": ["-o", "yaml"], "table": [], "all": ["--all"]}.items():
            team.write(f"{form}/{name}.yaml", run(tmp_path, "helm", "get", "values", name, *flags, *there).encode())
    dump = live.plane.kubectl("get", "autoscalingrunnersets,roles,rolebindings", "-n", namespace, "-o", "yaml")
    team.write("objects/dump.yaml", dump.stdout.encode())
    flags, forms = ["--namespace", namespace, "--chart-version", "0.14.2"], ("yaml", "table", "all", "objects")
    for form in forms:
        project = Sandbox(tmp_path / form)
        project.call("import", team.root / form, "--cluster", "main", *flags)
        assert project.values("main", "gpu_x")["controllerServiceAccount"] == values["controllerServiceAccount"]
        for other in forms:
            project.call("diff", "--against", team.root / other, "--fail-on", "any", *flags)


@pytest.mark.parametrize("cpu", [0.5, "0.5", 2.0])
def test_lint_takes_the_amounts_that_the_server_takes(tmp_path, live, cpu):
    runner = chart.DEFAULT_RUNNER | {"resources": {"requests": {"cpu": cpu}}}
    values = {"githubConfigUrl": "https://github.com/acme", "githubConfigSecret": "app"}
    values["template"] = {"spec": {"containers": [runner]}}
    team = Sandbox(tmp_path / "team", {"build.yaml": json.dumps(CONTROLLER | values)})
    text = run(tmp_path, "helm", "template", "build", needs.checkout("ARC_CHART"), "-f", team.root / "build.yaml")
    answer = live.plane.kubectl("apply", "--dry-run=server", "-f", "-", text=text)
    assert team.call("lint", ".", status=None).returncode == answer.returncode == (cpu == 0.5)


def without_empty_lists(data):
    if isinstance(data, dict):
        return {key: without_empty_lists(value) for key, value in data.items() if value not in ([], None)}
    return list(map(without_empty_lists, data)) if isinstance(data, list) else data
