"""A trace as CSV, or as a spreadsheet saves it."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from fleetgen.errors import BadValueError
from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.location import MAX_HOSTS
from fleetgen.model.regex import regex
from fleetgen.model.text import counted, folded, listed, nearest, quoted, suggestion
from fleetgen.simulation.traces import cells
from fleetgen.simulation.traces.job import MAX_TITLE_LINES, Job, Trace

T = TypeVar("T")
_REQUIRED = ("submit", "runner", "duration")
_COLUMNS = (*_REQUIRED, "runners", "messages")
_DELIMITERS = ",;\t|"
_MOST_MESSAGES = 10**12
_IN_SECONDS = regex(r"[ _(\[]+(s|secs?|seconds)[)\]]?$", re.IGNORECASE)
_HEADER_HINT = "name the columns submit, runner and duration, and if you like runners and messages"
_DAY = 86_400
_SERIAL_DATES = (35_000, 55_000)  # 1995 to 2050
_LONGEST_TRACE = 732
"""In days. Seconds since midnight can be as large as serial dates, but are spread wider."""


class _Table(Struct, frozen=True):
    text: str
    file: str
    header_line: int
    delimiter: str
    titles: list[str]
    columns: dict[str, int]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yields each row with its line. It skips empty rows, comments, and the header of a file that was appended."""
        lines = itertools.islice(io.StringIO(self.text), self.header_line, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        line = self.header_line + 1
        try:
            for raw in reader:
                row = [cell.strip().lstrip("\ufeff") for cell in raw]
                if any(cell.count(self.delimiter) >= len(self.columns) - 1 for cell in raw if "\n" in cell):
                    raise csv.Error("a quoted cell runs on into the following rows")
                if any(row) and not self._is_comment(row) and row[: len(self.titles)] != self.titles:
                    yield line, row
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            message, hint = f"this row is not CSV: {error}", "close the quote, or remove it"
            raise FindingError("invalid-value/trace", message, Origin(self.file, line), hint) from None

    def _is_comment(self, row: list[str]) -> bool:
        """In a column of free text, such as a job's title, a # is part of the value."""
        is_free_text = 0 not in self.columns.values() and len(row) >= len(self.titles)
        return bool(re.match(r"#(\s|$)", row[0])) and not is_free_text

    def locate(self, line: int, row: list[str], index: int) -> Origin:
        """The origin of the cell if its text can be found in the line; otherwise that of the line."""
        source, end = self.text.split("\n", line)[line - 1], 0
        for cell in row[: index + 1]:
            if (start := source.find(cell, end)) < 0:
                return Origin(self.file, line)
            end = start + len(cell)
        width = len(row[index]) if index < len(row) else 0
        return Origin(self.file, line, end - width + 1, width) if width else Origin(self.file, line)


def read_table(text: str, trace: Trace, runners: Collection[str] | None) -> None:
    """`runners` are the names, in lower case, that a row may give. None allows any."""
    table = _find_table(text, trace.file)
    _check_titles(table, trace)
    numeric = [index for name, index in table.columns.items() if name != "runner"]
    numbers = (row[index] for _, row in table.rows() for index in numeric if index < len(row))
    # Where commas part the cells, a point is a decimal point unless the file shows otherwise.
    mark = cells.decimal_mark(numbers) or ("." if table.delimiter == "," else None)
    reader = _RowReader(table, mark, runners)
    for line, row in table.rows():
        try:
            trace.add(reader.job(line, row))
        except _CellError as error:
            trace.report(Finding(error.rule, error.message, table.locate(line, row, error.index), error.hint or ""))
    if trace.jobs and not trace.findings:
        _refuse_days(table, trace)


def _refuse_days(table: _Table, trace: Trace) -> None:
    """Reports a column that may hold a spreadsheet's days, unless its title says that it holds seconds."""
    for name, form in (("submit", "yyyy-mm-dd hh:mm:ss"), ("duration", "[h]:mm:ss")):
        index, numbers = table.columns[name], [getattr(job, name) for job in trace.jobs]
        are_days = may_be_parts_of_days(numbers) or (name == "submit" and may_be_dates(numbers))
        if are_days and not _IN_SECONDS.search(table.titles[index]):
            line, row = next(table.rows())
            message = f"{name}: {quoted(row[index])} could be seconds, or days as a spreadsheet counts them"
            hint = f'format the column as {form} and save it again; if it holds seconds, call it "{name} (s)"'
            trace.report(Finding("invalid-value/trace", message, table.locate(line, row, index), hint))


def _name(title: str) -> str:
    """`Duration (s)` is `duration`. Any other unit leaves the column unknown."""
    return folded(_IN_SECONDS.sub("", title.lstrip("#").strip()))


def _find_table(text: str, file: str) -> _Table:
    best = _Table(text, file, 1, ",", [], {})
    for number, line in enumerate(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            titles = cells.split_line(line, delimiter)
            while titles and not titles[-1]:
                titles.pop()
            columns = {name: index for index, title in enumerate(titles) if (name := _name(title)) in _COLUMNS}
            table = _Table(text, file, number, delimiter, titles, columns)
            if columns.keys() >= set(_REQUIRED):
                return table
            best = max(best, table, key=lambda table: len(table.columns))
    if not best.columns:
        message = "no line names the columns of a trace, and the file does not start as JSON does"
        raise FindingError("missing-key/trace", message, Origin(file), _HEADER_HINT)
    missing = [name for name in _REQUIRED if name not in best.columns]
    message = f"there is no column {listed(missing, 'or')}, only {listed(map(quoted, filter(None, best.titles)))}"
    raise FindingError("missing-key/trace", message, Origin(file, best.header_line), _HEADER_HINT)


def _check_titles(table: _Table, trace: Trace) -> None:
    origin = Origin(trace.file, table.header_line)
    for index, title in enumerate(table.titles):
        name = _name(title)
        if name in table.columns and table.columns[name] != index:
            raise FindingError("duplicate-key", f"two columns are called {name}", origin, "remove or rename one")
        if name and name not in table.columns:
            if meant := nearest(name, set(_COLUMNS) - table.columns.keys(), cutoff=0.85):
                hint = f"did you mean {quoted(meant)}? If not, give it a name that is less alike"
                raise FindingError("unknown-key/trace", f"unknown column {quoted(title)}", origin, hint)
            trace.unread_columns.append(title)


class _CellError(BadValueError):
    def __init__(self, index: int, message: str, hint: str | None) -> None:
        super().__init__(message, hint)
        self.index = index


class _RowReader:
    def __init__(self, table: _Table, mark: str | None, runners: Collection[str] | None) -> None:
        self._table, self._mark, self._runners = table, mark, runners
        self._kind: str | None = None
        self._labels: dict[str, tuple[str]] = {}

    def job(self, line: int, row: list[str]) -> Job:
        if any(row[len(self._table.titles) :]):
            message = f"the row has {counted(len(row), 'cell')}, and the header {len(self._table.titles)}"
            hint = f"put quotes around a value that holds {quoted(self._table.delimiter)}"
            raise _CellError(len(self._table.titles), message, hint)
        return Job(
            self._cell(row, "submit", self._submit),
            self._cell(row, "runner", self._runner),
            self._cell(row, "duration", lambda text: cells.read_duration(text, self._mark)),
            self._cell(row, "runners", lambda text: cells.read_count(text, self._mark, 1, MAX_HOSTS), 1),
            self._cell(row, "messages", lambda text: cells.read_count(text, self._mark, 0, _MOST_MESSAGES), 0),
            line,
        )

    def _cell(self, row: list[str], name: str, read: Callable[[str], T], default: T | None = None) -> T:
        index = self._table.columns.get(name, len(row))
        if index >= len(row) or not row[index]:
            if default is None:
                raise _CellError(index, f"the row has no {name}", "fill it in, or remove the row")
            return default
        try:
            return read(row[index])
        except BadValueError as error:
            raise _CellError(index, f"{name}: {error.message}", error.hint) from None

    def _submit(self, text: str) -> float:
        seconds, kind = cells.read_moment(text, self._mark)
        self._kind = self._kind or kind
        if kind != self._kind:
            raise BadValueError(f"{quoted(text)} is {kind}, but the first row has {self._kind}", "write all alike")
        return seconds

    def _runner(self, text: str) -> tuple[str]:
        if text not in self._labels:
            if self._runners is not None and text.lower() not in self._runners:
                raise BadValueError(f"no runner is called {quoted(text)}", suggestion(text, self._runners))
            self._labels[text] = (text,)
        return self._labels[text]


def may_be_dates(numbers: Sequence[float]) -> bool:
    """A spreadsheet keeps times as numbers of days. Saved without their format, they look like seconds."""
    first, last = min(numbers), max(numbers)
    return _SERIAL_DATES[0] <= first < last <= min(first + _LONGEST_TRACE, _SERIAL_DATES[1])


def may_be_parts_of_days(numbers: Sequence[float]) -> bool:
    """Such as 0.013888889 for 0:20:00: long fractions, all of which come to whole seconds."""
    are_whole_seconds = all(number < 10 and abs(number * _DAY - round(number * _DAY)) < 1e-3 for number in numbers)
    return are_whole_seconds and any(round(number, 6) != number for number in numbers)
