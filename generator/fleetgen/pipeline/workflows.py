"""Reads the jobs of workflows, for a project and for `lint`. The reader is imported only if there are any."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from fleetgen.model.finding import Finding, Origin
from fleetgen.project.folder import Folder
from fleetgen.project.settings import Settings
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners
from fleetgen.workflows.rules import judge_jobs

if TYPE_CHECKING:
    from fleetgen.foreign.files import ForeignFiles

_MOST_UNMATCHED = 1000


def read_jobs(folder: Folder, settings: Settings, others: Sequence[Path]) -> tuple[list[Job], list[Finding]]:
    """`others` are further workflows, beside those of the settings."""
    listed = [entry for entry in settings.source.items("workflows") if not entry.has_fault()]
    if not listed and not others:
        return [], []
    from fleetgen.workflows.expansion import expand
    from fleetgen.workflows.files import WorkflowFiles

    files = WorkflowFiles(folder)
    files.add_listed(folder, listed)
    files.add_paths(others)
    found = expand(files.texts)
    return found.jobs, files.findings + found.findings


class LintedWorkflows(Struct, frozen=True):
    findings: list[Finding] = []
    unmatched: list[str] = []
    """Each `runs-on` that matches nothing and is no near miss. It may be for runners that the files do not have."""
    at_run_time: list[Origin] = []


def lint_workflows(found_files: "ForeignFiles", runners: Runners) -> LintedWorkflows:
    if not found_files.workflows:
        return LintedWorkflows()
    from fleetgen.workflows.expansion import expand
    from fleetgen.workflows.files import WorkflowFiles

    files = WorkflowFiles(found_files)
    files.add_found(found_files.workflows)
    found = expand(files.texts)
    unmatched = {job.target: job for job in found.jobs if not runners.route(job).is_matched}
    if len(unmatched) > _MOST_UNMATCHED:  # each is compared with every label
        message = f"the jobs ask for more than {_MOST_UNMATCHED:,} different runners that are not in these files"
        origin, hint = [*unmatched.values()][_MOST_UNMATCHED].runs_on, "check fewer folders in one run"
        return LintedWorkflows([Finding("input-limit", message, origin, hint)])
    judged = list(judge_jobs(found.jobs, runners))
    others = [target for target, job in unmatched.items() if not any(judge_jobs([job], runners))]
    return LintedWorkflows([*files.findings, *found.findings, *judged], others, sorted(found.at_run_time))
