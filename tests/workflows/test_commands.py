import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS, SMALL, Sandbox
from tests.support.workflows import CI, with_workflow, workflow

BOTH = """
    strategy:
      matrix:
        os:
          - ci-arm
          - {group: west, labels: ci-h100}
        image: [debian, alpine]
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.image }}
    """


def test_explain_lists_the_jobs_that_ask_for_a_runner_in_that_cluster(project):
    with_workflow(project, BOTH)
    assert f"by 1 job:\n  test ({CI}:7)\n" in project.run("explain", "arm", "--cluster", "east").stdout
    assert "No job of the workflows" in project.run("explain", "h100", "--cluster", "east").stdout
    [job] = project.json("explain", "h100", "--cluster", "west")["jobs"]
    assert (job["workflow"], job["job"], job["labels"], job["group"], job["line"]) == (
        CI,
        "test",
        ["ci-h100"],
        "west",
        8,
    )


def stranded(project, *flags):
    return [(job["labels"], job["line"]) for job in project.json("diff", *flags)["stranded_jobs"]]


def test_diff_opens_with_the_jobs_that_a_new_name_strands_and_says_it_once(project):
    with_workflow(project, BOTH).commit().replace(ARM, "name: arm", "name: graviton")
    shown = project.run("diff", "--fail-on", "strands-jobs", status=1).stdout
    assert shown.startswith("No runner is left for 1 job, asking for ci-arm. It removes 1 scale set in east.\n")
    assert f"Jobs that lose their last runner\n  asking for ci-arm:\n    test ({CI}:7)\n" in shown
    assert "unknown-runs-on" not in shown
    assert stranded(project, "--cluster", "west") == []


def test_a_job_that_follows_the_new_name_is_not_stranded(project):
    with_workflow(project, BOTH).commit().replace(ARM, "name: arm", "name: graviton").replace(
        CI, "ci-arm", "ci-graviton"
    )
    assert "No runner" not in project.run("diff", "--fail-on", "strands-jobs").stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "wanted"),
    [
        (CLUSTERS, "runner_group: west", "runner_group: pacific", [(["ci-h100"], 8)]),
        (H100, "west: 48", "west: 0", [(["ci-h100"], 8)]),
        (H100, "default: 8", "default: 0", []),
        (CI, "ci-arm", "nowhere", []),
    ],
)
def test_only_a_job_that_loses_its_last_runner_is_stranded(project, file, old, new, wanted):
    assert stranded(with_workflow(project, BOTH).commit().replace(file, old, new)) == wanted


def test_diff_reads_workflows_above_the_project_at_the_ref_too(tmp_path):
    project = Sandbox(tmp_path / "fleet", SMALL).write(SETTINGS, "workflows: [../.github/workflows]")
    Sandbox(tmp_path, {CI: workflow("runs-on: nowhere")}).commit()
    assert project.run("diff").stdout == "No changes against HEAD.\n"


def test_diff_strands_the_jobs_of_another_repository_and_passes_over_its_old_faults(project):
    project.write(f"../other/{CI}", workflow(BOTH.replace("west", "nowhere"))).commit()
    (project.root / ARM).write_text("# none\n")
    said = project.json("diff", "--workflows", "../other")
    assert [(job["file"], job["line"]) for job in said["stranded_jobs"]] == [(f"../other/{CI}", 7)]
    assert ([one["line"] for one in said["findings"]["appear"]], said["findings"]["go"]) == ([7], [])
