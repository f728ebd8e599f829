"""Jobs of workflows, as commands list them."""

from collections.abc import Iterable
from typing import Any

from fleetgen.reports.data import origin_data
from fleetgen.workflows.job import Job


def distinct_jobs(jobs: Iterable[Job]) -> list[Job]:
    """Rows of a matrix that differ only in their containers count as one job."""
    return list({(job.workflow, job.name, job.target, job.origin): job for job in jobs}.values())


def job_data(job: Job) -> dict[str, Any]:
    """The file and line are those of the job's `runs-on` label."""
    names = {"labels": [label.text for label in job.labels], "group": job.group.text if job.group else None}
    return {"workflow": job.workflow, "job": job.name, **names, **origin_data(job.origin)}


def job_text(job: Job) -> str:
    called_by = "" if job.workflow == job.origin.file else f" of {job.workflow}"
    return f"{job.name}{called_by} ({job.origin})"
