"""Numbers and times as people and spreadsheets write them. What could mean two things is refused."""

import csv
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from fleetgen.errors import BadValueError
from fleetgen.model.quantity import parse_duration
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

_LARGEST_SECONDS = 1e10  # above any Unix time in seconds, below any in milliseconds
_GAPS = " \u00a0\u202f'\u2019"
_NUMBERS = {
    mark: re.compile(
        rf"\+?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}{_GAPS}][0-9]{{3}})+)(?:[{mark}][0-9]*)?(?<=[0-9])(?:[eE][-+]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + _GAPS) for mark, other in (".,", ",.")}
_CLOCK = regex(r"([0-9]{1,6}):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)")
_YEAR_FIRST = regex(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:[T ]+([0-9]{1,2})(:.*?))? ?(UTC|GMT)?")
_ISO_HINT = "write seconds, or an ISO time such as 2026-03-01T09:30:00Z"


class Moment(NamedTuple):
    seconds: float
    kind: str
    """Moments of different kinds cannot be compared."""


def split_line(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _readings(text: str) -> dict[str, float]:
    """What the text means with a decimal point and with a decimal comma, for each that it can be read with."""
    return {mark: float(text.translate(_TO_PLAIN[mark])) for mark, form in _NUMBERS.items() if form.fullmatch(text)}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way: `12,5`, but not `1,250`."""
    readings = (_readings(cell) for cell in cells if "." in cell or "," in cell)
    return next((next(iter(found)) for found in readings if len(found) == 1), None)


def _number(text: str, mark: str | None) -> float | None:
    if text.isascii() and text.isdigit():
        return float(text)
    if re.match(r"[-\u2212] ?[0-9.,]", text):
        raise BadValueError(f"{quoted(text)} is negative", "write 0 or more")
    readings = _readings(text)
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), None)
    if mark is None:
        small, large = sorted(readings.values())
        raise BadValueError(f"{quoted(text)} could be {small:g} or {large:g}", f"write {text}0 or {large:g}")
    return readings[mark]


def _bounded(seconds: float, text: str) -> float:
    if seconds > _LARGEST_SECONDS:
        raise BadValueError(f"{quoted(text)} is more than 300 years", "write seconds, not milliseconds")
    return seconds


def read_count(text: str, mark: str | None, least: int, most: int) -> int:
    number = _number(text, mark)
    if number is None or not least <= number <= most or not number.is_integer():
        raise BadValueError(f"{quoted(text)} is not a whole number from {least} to {most:,}", "correct it")
    return int(number)


def read_duration(text: str, mark: str | None) -> float:
    if (seconds := _number(text, mark)) is not None:
        return _bounded(seconds, text)
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    try:
        return _bounded(parse_duration(text.removeprefix("PT")), text)
    except BadValueError:
        raise BadValueError(f"{quoted(text)} is not a duration", "write seconds, or 1h30m, or 1:30:00") from None


def read_moment(text: str, mark: str | None) -> Moment:
    seconds = _number(text, mark)
    return read_time(text) if seconds is None else Moment(_bounded(seconds, text), "a number of seconds")


def read_time(text: str) -> Moment:
    if re.match(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}", text):
        raise BadValueError(f"{quoted(text)} does not start with its year, so day and month may be swapped", _ISO_HINT)
    iso = text.upper()
    if found := _YEAR_FIRST.fullmatch(iso):  # spreadsheets drop leading zeros
        year, month, day, hour, rest, utc = found.groups("")
        iso = f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest.replace(' ', '')}{'Z' if utc else ''}"
    try:
        time = datetime.fromisoformat(iso)
    except ValueError:
        raise BadValueError(f"{quoted(text)} is not a time", _ISO_HINT) from None
    if time.tzinfo:
        return Moment(time.timestamp(), "a time with a zone")
    return Moment(time.replace(tzinfo=UTC).timestamp(), "a time without a zone")
