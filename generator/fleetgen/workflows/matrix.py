"""Expands a job's `strategy.matrix` into rows, as GitHub does."""

from collections.abc import Set
from itertools import islice, product
from math import prod
from typing import TypeAlias

from fleetgen.workflows.expressions.runs import Run, TooManyError
from fleetgen.workflows.expressions.values import OTHER_KEYS, Unknown, Value, is_known, result_of

MOST_JOBS = 256
"""GitHub's limit."""
_MOST_BEFORE_EXCLUDING = 16 * MOST_JOBS
Row: TypeAlias = dict[str, Value]


def rows(matrix: Value, run: Run, used: Set[str] | None = None) -> list[Value]:
    """With `used`, one value stands for all of an axis that neither those keys nor an include or exclude name."""
    if not isinstance(matrix, dict):
        return [matrix]
    run.budget.spend_on(matrix)
    axes = {key: _listed(value) for key, value in matrix.items() if key not in ("include", "exclude")}
    includes, excludes = (_listed(matrix.get(key) or []) for key in ("include", "exclude"))
    copies = 1 if used is None else _shorten(axes, used, [*includes, *excludes])
    combinations = product(*axes.values()) if axes else iter(())
    kept = []
    for values in islice(combinations, _MOST_BEFORE_EXCLUDING):
        run.budget.spend(len(values) + len(excludes))
        row = dict(zip(axes, values, strict=True))
        if not any(_matches(row, one, run) for one in excludes if one and isinstance(one, dict)):
            kept.append(row)
    if len(kept) * copies <= MOST_JOBS and next(combinations, None):
        raise TooManyError(f"its matrix has more than {_MOST_BEFORE_EXCLUDING:,} combinations before exclude")
    found = kept if len(kept) > MOST_JOBS else _with_includes(kept, includes, set(axes), run)
    if len(found) + len(kept) * (copies - 1) > MOST_JOBS:
        raise TooManyError(f"its matrix has more than {MOST_JOBS} jobs, which GitHub refuses")
    return [*found] or [Unknown("row of an empty matrix")]


def _shorten(axes: dict[str, list[Value]], used: Set[str], entries: list[Value]) -> int:
    """Returns how many rows each one then stands for."""
    if not all(isinstance(entry, dict) and OTHER_KEYS not in entry for entry in entries):
        return 1
    named = {key.lower() for entry in entries if isinstance(entry, dict) for key in entry}
    unused = [key for key, values in axes.items() if key.lower() not in {*used, *named} and values and is_known(values)]
    copies = prod(len(axes[key]) for key in unused)
    axes.update((key, axes[key][:1]) for key in unused)
    return copies


def _listed(value: Value) -> list[Value]:
    """A list that is known only at run time stands for one unknown item."""
    return value if isinstance(value, list) else [result_of("item", value)]


def _with_includes(originals: list[Row], includes: list[Value], axes: set[str], run: Run) -> list[Row]:
    """An entry adds its other keys to each original row that has its values on the axes, or else is a row itself."""
    added: list[Row] = []
    for row in originals:
        run.budget.spend_on(row)
        if not is_known(row):  # then it is also unknown which entries add to it
            row[OTHER_KEYS] = result_of("key", row)
    for entry in includes:
        if isinstance(entry, Unknown):  # it may set any key that is not an axis
            originals = [{key: row[key] for key in axes} | {OTHER_KEYS: entry} for row in originals]
            added.append({OTHER_KEYS: entry})
        elif isinstance(entry, dict):
            run.budget.spend(len(originals) * len(entry))
            on_axes = {key: value for key, value in entry.items() if key in axes}
            matching = [row for row in originals if _matches(row, on_axes, run)]
            for row in matching:
                row.update((key, value) for key, value in entry.items() if key not in axes)
            if not matching:
                is_surely_new = not any(OTHER_KEYS in row for row in originals)
                added.append(entry if is_surely_new else entry | {OTHER_KEYS: result_of("key", entry)})
    return originals + added


def _matches(value: Value, wanted: Value, run: Run) -> bool:
    """Only the scalars that `wanted` has are compared, however deep they are."""
    run.budget.spend()
    if isinstance(wanted, dict | list) and isinstance(value, Unknown):
        return run.is_true(result_of("matches", value, wanted))
    if isinstance(wanted, dict):
        return all(_matches(value.get(k) if isinstance(value, dict) else None, v, run) for k, v in wanted.items())
    if isinstance(wanted, list):
        items = value if isinstance(value, list) else []
        return all(_matches(items[n] if n < len(items) else None, one, run) for n, one in enumerate(wanted))
    run.budget.spend_on([value, wanted])
    return run.is_equal(value, wanted)
