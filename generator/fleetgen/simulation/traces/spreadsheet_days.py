"""A spreadsheet keeps times as numbers of days. Saved without their format, they look like seconds."""

from collections.abc import Sequence

_DAY = 86_400
_SERIAL_DATES = (35_000, 55_000)  # 1995 to 2050
_LONGEST_TRACE = 732
"""In days. Seconds since midnight can be as large as serial dates, but are spread wider."""


def may_be_dates(numbers: Sequence[float]) -> bool:
    first, last = min(numbers), max(numbers)
    return _SERIAL_DATES[0] <= first < last <= min(first + _LONGEST_TRACE, _SERIAL_DATES[1])


def may_be_parts_of_days(numbers: Sequence[float]) -> bool:
    """Such as 0.013888889 for 0:20:00: long fractions, all of which come to whole seconds."""
    are_whole_seconds = all(number < 10 and abs(number * _DAY - round(number * _DAY)) < 1e-3 for number in numbers)
    return are_whole_seconds and any(round(number, 6) != number for number in numbers)
