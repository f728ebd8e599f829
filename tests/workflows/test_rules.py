import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100
from tests.support.workflows import CI, with_workflow, workflow


def job(project, runs_on, settings=""):
    return with_workflow(project, f"runs-on: {runs_on}\ncontainer: debian", settings)


def plain(project, more=""):
    """The arm runner, without a container mode."""
    return project.append(ARM, f"container_mode: none\n{more}")


@pytest.mark.parametrize(
    "runs_on",
    [
        "ci-arm",
        "CI-Arm",
        "[ci-arm, graviton, ci-arm]",
        "graviton",
        "{group: west}",
        "{group: org/West, labels: [ci-h100]}",
        "{group: '${{ vars.GROUP }}', labels: ci-h100}",
        "[nowhere, '${{ vars.LABEL }}']",
        "[ubuntu-latest]",
        "ubuntu-28.04-arm",
        "macOS-15-intel",
        "windows-11-arm",
        "vendor-4",
        "[self-hosted, Linux, X64, vendor-4]",
        "{group: larger, labels: anything}",
    ],
)
def test_a_job_that_some_runner_takes_is_no_finding(project, runs_on):
    assert job(project.append(ARM, "labels: [graviton]"), runs_on, "external_runners: [Vendor-*, larger]").rules() == []


@pytest.mark.parametrize(
    ("runs_on", "marked", "hint"),
    [
        ("arm", "arm", "name one"),
        ("ci-amr", "ci-amr", 'did you mean "ci-arm"?'),
        ("ci-h200", "ci-h200", 'the nearest is "ci-h100"'),
        ("ubuntu-lastest", "ubuntu-lastest", 'did you mean "ubuntu-latest"?'),
        ("ubuntu-20.04", "ubuntu-20.04", "retired"),
        ("self-hosted", "self-hosted", "external_runners"),
        ("[self-hosted, ci-arm]", "self-hosted", "write runs-on: ci-arm"),
        ("[ci-arm, ci-h100]", "ci-h100", "write runs-on: ci-arm"),
        ("[graviton, linux]", "linux", "remove linux"),
        ("[self-hosted, linux]", "self-hosted", "external_runners"),
        ("[self-hosted, ubuntu-latest]", "self-hosted", "name one"),
        ("[vendor-4, fast]", "fast", "external_runners"),
        ("{group: west, labels: ci-arm}", "west", "name the group east"),
        ("{group: wets}", "wets", 'did you mean "west"?'),
    ],
)
def test_a_job_that_no_runner_takes_is_marked_at_the_name_to_change(project, runs_on, marked, hint):
    found = job(project.append(ARM, "labels: [graviton]"), runs_on, "external_runners: [vendor-*]").finding(
        "unknown-runs-on"
    )
    assert (project.marked(found), found.origin.file) == (marked, CI)
    assert hint in found.hint


def test_a_callers_label_is_reported_at_the_caller(project):
    with_workflow(project, "uses: ./.github/workflows/build.yaml\nwith: {runner: ci-amr}")
    project.write(".github/workflows/build.yaml", workflow("runs-on: ${{ inputs.runner }}", "workflow_call"))
    found = project.finding("unknown-runs-on")
    assert (str(found.origin), [str(one.origin) for one in found.related]) == (
        f"{CI}:5",
        [".github/workflows/build.yaml:4"],
    )


def test_a_label_that_a_template_adds_counts(project):
    project.extend("arc/values.yaml.j2", values="scaleSetLabels: [added]")
    assert job(project, "added").rules() == []


def test_a_job_without_a_container_is_refused_in_a_kubernetes_mode(project):
    found = with_workflow(project, "runs-on: ci-h100").finding("runs-on-mismatch")
    assert ("has no container" in found.message, found.clusters) == (True, ("east", "west"))


def test_a_runner_may_waive_the_container(project):
    project.append(ARM, "values:\n  template:\n    spec:\n      containers:\n        - name: runner")
    project.append(ARM, "env: [{name: ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER, value: 'false'}]", indent=12)
    assert with_workflow(project, "runs-on: ci-arm").rules() == []


def test_each_row_of_a_matrix_is_held_to_its_own_runner(project):
    lines = """
        strategy: {matrix: {include: [{os: ci-arm}, {os: ci-h100, image: debian}]}}
        runs-on: ${{ matrix.os }}
        container: ${{ matrix.image }}
        """
    assert with_workflow(plain(project), lines).rules() == []


@pytest.mark.parametrize("needs", ["container: debian", "services: {db: {image: postgres}}"])
def test_a_container_needs_docker(project, needs):
    assert (
        "starts a container"
        in with_workflow(plain(project), f"runs-on: ci-arm\n{needs}").finding("runs-on-mismatch").message
    )


@pytest.mark.parametrize(
    "lines",
    [
        "container_mode: dind",
        "container_mode: chart-dind",
        "container_mode: none\nenv: {DOCKER_HOST: 'tcp://builder:2375'}",
        "container_mode: none\nimage: acme/vm-launcher\ncommand: [/launch]",
        "container_mode: none\nallow: {runs-on-mismatch: The image has rootless Podman.}",
    ],
)
def test_a_runner_that_may_have_docker_takes_a_container(project, lines):
    assert "runs-on-mismatch" not in job(project.append(ARM, lines), "ci-arm").rules()
    assert not project.build().has_errors


@pytest.mark.parametrize("needs", ["container: debian", "services: {db: {image: postgres}}"])
def test_windows_runs_no_container_even_with_docker(project, needs):
    plain(project, "os: windows\nimage: acme/windows\nenv: {DOCKER_HOST: 'npipe:////./pipe/docker_engine'}")
    found = with_workflow(project, f"runs-on: ci-arm\n{needs}").findings()
    assert ["only on Linux" in one.hint for one in found if one.rule == "runs-on-mismatch"] == [True]
    assert "runs-on-mismatch" not in with_workflow(project, "runs-on: ci-arm").rules()


def test_an_allow_is_not_stale_in_a_run_without_the_workflows(project):
    assert plain(project, "allow: {runs-on-mismatch: Another repository has such jobs.}").rules() == []


def test_a_cap_of_zero_counts_only_if_it_is_so_everywhere(project):
    assert job(project.replace(H100, "default: 8", "default: 0"), "ci-h100").rules() == []
    assert "cap is 0" in job(project, "{group: east, labels: ci-h100}").finding("runs-on-mismatch").message
    assert (
        "cap is 0"
        in job(project.append(CLUSTERS, "pause_runners: true", 4), "ci-h100").finding("runs-on-mismatch").message
    )


@pytest.mark.parametrize(("old", "new"), [("vcpu: 6", "vcpu: six"), ("runner:", "runer:"), ("t4g.2xlarge", "t4g.huge")])
def test_a_broken_def_strands_no_job(project, old, new):
    rules = job(project.replace(ARM, old, new), "ci-arm").rules()
    assert rules
    assert "unknown-runs-on" not in rules


def test_one_cluster_is_validated_against_the_runners_of_all(project):
    assert job(project, "ci-arm").json("validate", "--cluster", "west")["findings"] == []
    assert project.build("west").findings == []
