"""A trace, and the jobs in it."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct, field

from fleetgen.model.finding import Finding, FindingError, Origin

MAX_JOBS = 1_000_000
MAX_FINDINGS = 20
MAX_TITLE_LINES = 50


class JobSize(NamedTuple):
    """What a batch job had, on all of its nodes together."""

    nodes: int
    cpus: int
    memory: int
    gpus: int


class Job(NamedTuple):
    submit: float
    """In seconds. Once the whole trace is read, they count from its first job."""
    labels: tuple[str, ...]
    """One of them is its runner's name or `runs-on` label."""
    duration: float
    runners: int = 1
    messages: int = 0
    line: int = 1
    name: str | None = None
    size: JobSize | None = None
    """A batch job has this in place of labels, and its runner is chosen by it."""
    waited: float | None = None
    """For how long it really did, if the trace says."""


class Trace(Struct):
    file: str
    jobs: list[Job] = []
    findings: list[Finding] = []
    left_out: Counter[str] = field(default_factory=Counter)
    """How many entries never ran on a runner, for each reason."""
    unread_columns: list[str] = []

    def add(self, job: Job) -> None:
        if len(self.jobs) == MAX_JOBS:
            message = f"there are more than {MAX_JOBS:,} jobs"
            raise FindingError("input-limit", message, Origin(self.file, job.line), "replay a shorter period")
        self.jobs.append(job)

    def report(self, finding: Finding) -> None:
        if len(self.findings) == MAX_FINDINGS:
            message = f"there are further faults from here on, after the first {MAX_FINDINGS}"
            raise FindingError("input-limit", message, finding.origin, "fix those, and run again")
        self.findings.append(finding)
