"""Schedules, as a CronJob accepts them."""

import re

from fleetgen.errors import BadValueError
from fleetgen.model.text import quoted

_SHORTHANDS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 6, _DAYS),
)


def parse_job_schedule(text: str) -> str:
    """A CronJob also takes an interval, which a budget of Karpenter's does not."""
    if re.fullmatch(r"@every (?:[0-9]{1,9}(?:\.[0-9]{1,9})?[hms]){1,3}", text.strip()):
        return text.strip()
    return parse_schedule(text)


def parse_schedule(text: str) -> str:
    fields = text.lower().split()
    if len(fields) == 1 and fields[0] in _SHORTHANDS:
        return fields[0]
    if len(fields) != len(_FIELDS):
        hint = 'write minute, hour, day, month and weekday, such as "0 3 * * 0", or @daily'
        raise BadValueError(f"{quoted(text)} is not a cron schedule", hint)
    for field, (what, least, most, names) in zip(fields, _FIELDS, strict=True):
        if not all(_is_range(part, least, most, names) for part in field.split(",")):
            hint = f"write *, a number from {least} to {most}, a range, a list or a step such as */2"
            raise BadValueError(f"{quoted(field)} is not valid as a schedule's {what}", hint)
    return " ".join(text.split())


def _is_range(text: str, least: int, most: int, names: tuple[str, ...]) -> bool:
    found = re.fullmatch(r"(?:[*?]|([0-9a-z]{1,3})(?:-([0-9a-z]{1,3}))?)(?:/0?[1-9][0-9]{0,3})?", text)
    if not found:
        return False
    numbers = {name: number for number, name in enumerate(names, least)}
    ends = [int(end) if end.isdigit() else numbers.get(end, -1) for end in found.groups() if end]
    return [least, *ends, most] == sorted([least, *ends, most])
