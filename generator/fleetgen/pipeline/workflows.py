"""The jobs of a project's workflows. What reads them is loaded only if there are any."""

from collections.abc import Sequence
from pathlib import Path

from fleetgen.model.finding import Finding
from fleetgen.project.folder import Folder
from fleetgen.project.settings import Settings
from fleetgen.workflows.job import Job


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
