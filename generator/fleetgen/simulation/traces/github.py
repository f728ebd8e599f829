"""A trace as GitHub's "list jobs for a workflow run" gives it: one page, several in a row, or only their jobs."""

import json
from collections.abc import Generator, Iterator
from typing import Any

from fleetgen.errors import BadValueError
from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted
from fleetgen.simulation.traces import sacct
from fleetgen.simulation.traces.cells import read_time
from fleetgen.simulation.traces.job import Job, Trace

_HINT = "save what `gh api --paginate repos/OWNER/REPO/actions/runs/ID/jobs` prints"
_BETWEEN = regex(r"[\s,\ufeff]*")
_JOBS = regex(r'"jobs"\s*:\s*(?=\[)')
_DECODER = json.JSONDecoder()


def read_github(text: str, trace: Trace) -> None:
    seen: set[int] = set()
    line, counted_to = 1, 0
    for start, entry in _entries(text, trace.file):
        line += text.count("\n", counted_to, start)
        counted_to = start
        try:
            if not isinstance(entry, dict):
                raise BadValueError(f"{quoted(entry)} is not a job", _HINT)
            if "tres" in entry:
                message = "this is the JSON of sacct, of which only the text is read"
                raise FindingError("invalid-value/trace", message, Origin(trace.file, line), sacct.HINT)
            job = _job(entry, line, seen)
        except BadValueError as error:
            origin = Origin(trace.file, line, start - text.rfind("\n", 0, start), 1)
            trace.report(Finding(error.rule, error.message, origin, error.hint or _HINT))
            continue
        if isinstance(job, Job):
            trace.add(job)
        else:
            trace.left_out[job] += 1


def _entries(text: str, file: str) -> Iterator[tuple[int, Any]]:
    try:
        end = yield from _sequence(text, 0)
        if end < len(text):
            raise json.JSONDecodeError("Unexpected ]", text, end)
    except json.JSONDecodeError as error:
        origin = Origin(file, error.lineno, error.colno, 1)
        raise FindingError("invalid-value/trace", f"this is not JSON: {error.msg}", origin, _HINT) from None
    except (RecursionError, ValueError):
        raise FindingError("input-limit", "the JSON is too deep, or a number too long", Origin(file), _HINT) from None


def _sequence(text: str, at: int) -> Generator[tuple[int, Any], None, int]:
    """Yields each job with its offset, which the json module does not give. Returns where the list or the text ends."""
    while (at := _skip(text, at)) < len(text) and text[at] != "]":
        if text[at] == "[":
            at = yield from _sequence(text, at + 1)
            if at == len(text):
                raise json.JSONDecodeError("the list is not closed", text, at)
            at += 1
            continue
        value, end = _DECODER.raw_decode(text, at)
        if isinstance(value, dict) and "jobs" in value and (jobs := _JOBS.search(text, at, end)):
            yield from _sequence(text, jobs.end() + 1)
        else:
            yield at, value
        at = end
    return at


def _skip(text: str, at: int) -> int:
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at


def _job(entry: dict[str, Any], line: int, seen: set[int]) -> Job | str:
    """Returns the job, or the reason why it is left out."""
    labels = entry.get("labels")
    if labels is None and isinstance(entry.get("message"), str):
        raise BadValueError(f"this is an error from GitHub, not a list of jobs: {quoted(entry['message'])}")
    if not (isinstance(labels, list) and all(isinstance(label, str) for label in labels)):
        raise BadValueError("this is not a job: it has no list of labels")
    if isinstance(identity := entry.get("id"), int):
        if identity in seen:
            return "listed twice"
        seen.add(identity)
    conclusion = str(entry.get("conclusion")).strip().lower()
    if conclusion == "skipped":
        return "skipped"
    if conclusion == "cancelled" and not entry.get("runner_name", True):
        return "cancelled in the queue"
    if entry.get("completed_at", True) is None:
        return "not finished"
    created, started, completed = (_time(entry, key) for key in ("created_at", "started_at", "completed_at"))
    if completed < started:
        raise BadValueError("the job's completed_at is before its started_at", "correct it, or remove the job")
    if completed < created:  # a re-run lists the jobs that had passed again, with their old times
        return "carried over from an earlier attempt"
    name = entry.get("name")
    name, waited = name if isinstance(name, str) else None, max(started - created, 0)
    return Job(created, tuple(labels), completed - started, line=line, name=name, waited=waited)


def _time(entry: dict[str, Any], key: str) -> float:
    if not isinstance(text := entry.get(key), str):
        raise BadValueError(f"the job has no time in {key}")
    try:
        return read_time(text.strip()).seconds
    except BadValueError as error:
        raise BadValueError(f"{key}: {error.message}", "write it as 2026-03-01T09:30:00Z") from None
