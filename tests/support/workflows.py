"""Workflows in a few words."""

from textwrap import dedent

from fleetgen.workflows.expansion import expand
from tests.support.sandbox import SETTINGS

CI = ".github/workflows/ci.yml"


def workflow(job, on="push"):
    """With one job, called test."""
    return f"on: {on}\njobs:\n  test:\n" + "".join(f"    {line}\n" for line in dedent(job).strip().splitlines())


def with_workflow(project, job, settings=""):
    return project.write(SETTINGS, f"workflows: [.github/workflows]\n{settings}").write(CI, workflow(job))


def expanded(**files):
    return expand({f"{name}.yml": dedent(text) for name, text in files.items()})


def targets(job, on="push"):
    found = expanded(ci=workflow(job, on))
    assert found.findings == []
    return sorted({one.target for one in found.jobs})
