"""A trace as Slurm's `sacct` prints it: with a delimiter, or in columns of fixed width."""

import io
import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from fleetgen.errors import BadValueError
from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.location import MAX_HOSTS
from fleetgen.model.quantity import MIB
from fleetgen.model.regex import regex
from fleetgen.model.text import counted, listed, quoted
from fleetgen.simulation.traces import cells
from fleetgen.simulation.traces.job import MAX_JOBS, MAX_TITLE_LINES, Job, JobSize, Trace

T = TypeVar("T")
_FORMAT = "JobID,State,Submit,Start,Elapsed,AllocTRES"
HINT = f"save what `sacct --allusers --parsable2 --starttime DATE --format {_FORMAT}` prints"
_IDS, _SIZES, _DURATIONS = ("JobID", "JobIDRaw"), ("AllocTRES", "ReqTRES"), ("Elapsed", "ElapsedRaw")
_COLUMNS = {name.lower(): name for name in (*_IDS, *_SIZES, *_DURATIONS, "State", "Submit", "Start", "End", "NNodes")}
_LONGEST_HEAD = 100_000
_WORD = regex(r"\w+")
_HEADLESS_ROW = regex(r"\s*[0-9]+[^|\s]*[|\s].*\bcpu=[0-9]")
_ELAPSED = regex(r"(?:(?:([0-9]{1,5})-)?([0-9]{1,6}):|(?=[0-9]{2}))([0-5]?[0-9]):([0-5][0-9](?:\.[0-9]+)?)")
_AMOUNT = regex(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)([KMGTP]?)", re.IGNORECASE)
_UNIX_TIME = regex("[0-9]{9,10}")
_FREE_TEXT = regex(r"JobName|SubmitLine|Constraints|\w*Comment", re.IGNORECASE)
_NO_TIME = ("", "unknown", "none")
# By their first letters, since a narrow column cuts them short.
_WAITING, _UNFINISHED = ("PEND", "PD"), ("RUN", "SUSP", "CONF", "COMPLETI")


class _Row(NamedTuple):
    origin: Origin
    cells: dict[str, str]

    def first(self, *names: str) -> str | None:
        """The first of these columns that is filled in."""
        return next((name for name in names if self.cells.get(name)), None)

    def read(self, name: str, reader: Callable[[str], T]) -> T:
        if (text := self.cells[name]).endswith("+"):
            message = f"sacct has cut {name} short, to fit it in its column"
            raise FindingError("invalid-value/trace", message, self.origin, HINT)
        try:
            return reader(text)
        except BadValueError as error:
            raise BadValueError(f"{name}: {error.message}", error.hint) from None


def is_sacct(text: str) -> bool:
    lines = _first_lines(text)
    is_own_table = any({"runner", "duration"} <= set(_WORD.findall(line.lower())) for line in lines)
    return not is_own_table and bool(_header(lines) or _HEADLESS_ROW.match(lines[0]))


def read_sacct(text: str, trace: Trace) -> None:
    if text.count("\n") > MAX_JOBS:
        hint = "replay a shorter period, or leave out the steps with --allocations"
        raise FindingError("input-limit", f"there are more than {MAX_JOBS:,} lines", Origin(trace.file), hint)
    seen: set[tuple[str, float, float]] = set()
    for row in _rows(text, trace):
        try:
            job = _job(row)
        except BadValueError as error:
            trace.report(Finding(error.rule, error.message, row.origin, error.hint or HINT))
            continue
        if isinstance(job, str):
            trace.left_out[job] += 1
        elif (identity := (job.name or "", job.submit, job.duration)) in seen:  # the reports of two periods overlap
            trace.left_out["listed twice"] += 1
        else:
            seen.add(identity)
            trace.add(job)


def _first_lines(text: str) -> list[str]:
    return text[:_LONGEST_HEAD].split("\n")[:MAX_TITLE_LINES]


def _header(lines: list[str]) -> int | None:
    """The number of the header's line. The command may have been pasted above it."""
    for number, line in enumerate(lines, 1):
        words = set(_WORD.findall(line.lower()))
        if len(words) > 1 and "sacct" not in words and any(name.lower() in words for name in (*_IDS, *_SIZES)):
            return number
    return None


def _rows(text: str, trace: Trace) -> Iterator[_Row]:
    first_lines = _first_lines(text)
    if (start := _header(first_lines)) is None:
        raise FindingError(
            "missing-key/trace", "this looks like sacct's output without its header", Origin(trace.file), HINT
        )
    header, *below = first_lines[start - 1 :]
    split = _splitter(header, "".join(below[:1]))
    titles = split(header)
    columns = {_COLUMNS[title.lower()]: index for index, title in enumerate(titles) if title.lower() in _COLUMNS}
    _check_columns(columns, Origin(trace.file, start))
    free_text = [index for index, title in enumerate(titles) if _FREE_TEXT.fullmatch(title)]
    filled = max(index for index, title in enumerate(titles) if title) + 1
    lines = iter(partial(io.StringIO(text).readline, MIB + 1), "")
    for number, line in enumerate(itertools.islice(lines, start, None), start + 1):
        if len(line) > MIB:
            raise FindingError("input-limit", "the line is longer than 1 MiB", Origin(trace.file, number), HINT)
        row = split(line.rstrip("\n").lstrip("\ufeff"))
        if not any(cell.strip("-`") for cell in row) or row == titles or line.startswith("#"):
            continue
        if (surplus := len(row) - len(titles)) > 0 and "|" in header and len(free_text) == 1:
            (at,) = free_text
            row[at : at + surplus + 1] = ["|".join(row[at : at + surplus + 1])]  # sacct does not escape it
        if len(row) < filled or any(row[filled:]):
            message = f"the row has {counted(len(row), 'cell')}, and the header {len(titles)}"
            message += ": a value holds the delimiter" if surplus > 0 else ""
            trace.report(Finding("invalid-value/trace", message, Origin(trace.file, number), HINT))
        else:
            yield _Row(Origin(trace.file, number), {name: row[index] for name, index in columns.items()})


def _splitter(header: str, below: str) -> Callable[[str], list[str]]:
    if re.fullmatch(r"-+( +-+)+\s*", below):
        spans = [found.span() for found in re.finditer("-+", below)]
        return lambda line: [line[start:end].strip() for start, end in spans]
    gap = re.search(r"\w([^\w]+)\w", header)
    delimiter = (gap[1].strip(' "') if gap else "") or " "
    if '"' in header or delimiter in ",;\t":  # a spreadsheet has saved it
        return lambda line: cells.split_line(line, delimiter[0])
    return lambda line: [cell.strip() for cell in line.split(delimiter)]


def _check_columns(columns: dict[str, int], origin: Origin) -> None:
    durations = () if {"Start", "End"} <= columns.keys() else _DURATIONS
    groups = (_IDS, ("Submit",), durations, _SIZES)
    if missing := [group[0] for group in groups if group and columns.keys().isdisjoint(group)]:
        raise FindingError(
            "missing-key/trace", f"this output of sacct has no column {listed(missing, 'or')}", origin, HINT
        )


def _job(row: _Row) -> Job | str:
    """Returns the job, or the reason why it is left out."""
    if (id_column := row.first(*_IDS)) is None:
        raise BadValueError("the row has no JobID")
    if not row.cells[id_column][0].isdigit():
        raise BadValueError(f"{quoted(row.cells[id_column])} is not the id of a job", "remove the row")
    state = row.cells.get("State", "").upper()
    has_no = {name for name in ("Start", "End") if row.cells.get(name, "?").lower() in _NO_TIME}
    if "." in row.cells[id_column]:
        return "job steps"
    if state.startswith(_WAITING) or (not state and len(has_no) == 2):
        return "pending"
    if state.startswith(_UNFINISHED) or state == "R" or "End" in has_no:
        return "not finished"
    duration = 0 if has_no else _duration(row)
    if not duration and (has_no or row.cells.get("AllocTRES") == "" or state.startswith("CA")):
        return "cancelled in the queue" if state else "never started"
    name = row.read(id_column, str)
    submit = row.read("Submit", _time)
    return Job(
        submit, (), duration, line=row.origin.line, name=name, size=_size(row), waited=_wait(row, submit, duration)
    )


def _wait(row: _Row, submit: float, duration: float) -> float | None:
    """A replay does not need these columns, so a fault in one is passed over."""
    with suppress(BadValueError, FindingError):
        if column := row.first("Start", "End"):
            return max(row.read(column, _time) - (duration if column == "End" else 0) - submit, 0)
    return None


def _duration(row: _Row) -> float:
    if column := row.first(*_DURATIONS):
        return row.read(column, _elapsed if column == "Elapsed" else lambda text: cells.read_duration(text, "."))
    if not (row.first("Start") and row.first("End")):
        raise BadValueError("the job has no Elapsed")
    if (seconds := row.read("End", _time) - row.read("Start", _time)) < 0:
        raise BadValueError("the job's End is before its Start, as when the clocks go back", "add the column Elapsed")
    return seconds


def _time(text: str) -> float:
    try:
        return float(text) if _UNIX_TIME.fullmatch(text) else cells.read_time(text).seconds
    except BadValueError as error:
        raise BadValueError(error.message, "run sacct again with SLURM_TIME_FORMAT=standard") from None


def _elapsed(text: str) -> float:
    if not (found := _ELAPSED.fullmatch(text)):
        raise BadValueError(f"{quoted(text)} is not a duration", "write it as sacct does: 01:30:00, or 2-01:30:00")
    return sum(float(part) * unit for part, unit in zip(found.groups("0"), (86400, 3600, 60, 1), strict=True))


def _size(row: _Row) -> JobSize:
    if (column := row.first(*_SIZES)) is None:
        raise BadValueError("the job ran, but has no AllocTRES", "remove the row, or add the column ReqTRES")
    size = row.read(column, _resources)
    nodes = size.nodes or (row.read("NNodes", _amount) if row.first("NNodes") else 1)
    if not 0 < nodes <= MAX_HOSTS:
        raise BadValueError(f"the job has {nodes:,} nodes", f"write 1 to {MAX_HOSTS:,}, or remove the row")
    return size if size.nodes else size._replace(nodes=nodes)


@lru_cache(maxsize=4096)
def _resources(text: str) -> JobSize:
    """GPUs are listed in all, by type, or both. `gres/gpumem` and `gres/gpuutil` are something else."""
    given = {name.strip().lower(): value.strip() for name, _, value in (one.partition("=") for one in text.split(","))}
    if "cpu" not in given:
        raise BadValueError(f"{quoted(text)} is not a list of resources, such as cpu=8,mem=64G,node=1")
    by_type = [value for name, value in given.items() if name.startswith("gres/gpu:")]
    gpus = sum(map(_amount, [given["gres/gpu"]] if "gres/gpu" in given else by_type))
    return JobSize(_amount(given.get("node", "0")), _amount(given["cpu"]), _amount(given.get("mem", "0"), MIB), gpus)


def _amount(text: str, default_unit: int = 1) -> int:
    """Slurm's prefixes are powers of 1024, for counts too."""
    if not (found := _AMOUNT.fullmatch(text)):
        raise BadValueError(f"{quoted(text)} is not an amount, such as 8 or 64G")
    unit = 1024 ** ("KMGTP".index(found[2].upper()) + 1) if found[2] else default_unit
    return round(float(found[1]) * unit)
