from tests.support.workflows import CI, with_workflow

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
