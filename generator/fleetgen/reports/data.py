"""Findings and the jobs of workflows, as commands list them."""

from collections.abc import Iterable
from typing import Any

from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding, Origin
from fleetgen.workflows.job import Job


def origin_data(origin: Origin) -> dict[str, Any]:
    return {"file": origin.file, "line": origin.line, "column": origin.column}


def finding_data(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "check": finding.check,
        "severity": finding.severity,
        "message": finding.message,
        "hint": finding.hint,
        **origin_data(finding.origin),
        "path": masked(finding.origin.path),
        "clusters": list(finding.clusters),
        "related": [{"message": message, **origin_data(origin)} for origin, message in finding.related],
        **({"diff": finding.detail} if finding.detail else {}),
    }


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
