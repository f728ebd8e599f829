"""The section that lists the changed fields of rendered objects."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import chain, takewhile
from typing import Any

from fleetgen.comparing.wording import Item, Lists, transition
from fleetgen.kubernetes.comparing import dotted
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed
from fleetgen.output.differences import FILE, SharedChange

Line = list[SharedChange]
"""Changes that are shown as one."""
_LINES_WITH_ALL_VALUES = 20


def field_items(changes: Sequence[SharedChange], lists: Lists) -> list[Item]:
    """A field that changes in many ways gets one line. In a long list, so do fields that come or go together."""
    lines = _folded(([change] for change in changes), lambda line: line[0].field, lists.limit(3))
    lines = _folded(lines, lambda line: _in_any_item(line[0]), lists.limit(12))
    if len(lines) > lists.limit(_LINES_WITH_ALL_VALUES):
        for levels in (1, 2):
            lines = _folded(lines, partial(_family, levels), 2)
    kinds = list(dict.fromkeys(line[0].kind for line in lines))
    return lists.few((_item(line, lists) for line in sorted(lines, key=lambda line: kinds.index(line[0].kind))), 60)


def _folded(lines: Iterable[Line], key: Callable[[Line], Hashable], most: int) -> list[Line]:
    """Joins lines that have the same kind and key into one, if there are more than `most` of them."""
    folded: list[Line] = []
    for group in grouped(((line[0].kind, key(line)), line) for line in lines).values():
        folded += group if len(group) <= most else [list(chain.from_iterable(group))]
    return folded


def _in_any_item(change: SharedChange) -> str:
    return re.sub(r"\[[^]]*]", "[*]", change.field)


def _path(change: SharedChange) -> tuple[str, ...]:
    return change.objects[0].change.path


def _family(levels: int, line: Line) -> Hashable:
    """A key that is equal for fields below one ancestor that the same objects all gain, or all lose."""
    [first, *others] = line
    if others or not _is_one_sided(first) or len(_path(first)) <= levels + 1:
        return id(line)
    return _path(first)[:-levels], first.old is None, repr(first.where)


def _is_one_sided(change: SharedChange) -> bool:
    return (change.old is None) != (change.new is None)


def _item(line: Line, lists: Lists) -> Item:
    first = line[0]
    if len(line) == 1:
        said = f"{first.field} {_values(first, lists)}"
    elif len({one.field for one in line}) == 1:
        said = f"{first.field} in {len(line):,} ways, such as {_values(first, lists)}"
    elif all(_is_one_sided(one) and (one.old is None) == (first.old is None) for one in line):
        said = _gain_or_loss(line)
    else:
        said = f"{_in_any_item(first)} in {len(line):,} ways, such as {first.field} {_values(first, lists)}"
    subject, where = _subject(line, lists)
    return Item(f"{subject}: {said.strip()}".removesuffix(": "), lists.cut(first.lines, 8), where)


def _subject(line: Line, lists: Lists) -> tuple[str, str]:
    objects = (changed for change in line for changed in change.objects)
    places = dict.fromkeys((place.cluster, place.path if place.kind == FILE else place.name) for place in objects)
    subject = lists.things(line[0].kind, where := grouped(places))
    if line[0].kind == FILE and (example := line[0].objects[0].path) not in subject:
        subject += f", such as {example}"
    return subject, "" if len(lists.every_cluster) == 1 else lists.clusters(where)


def _gain_or_loss(line: Line) -> str:
    paths = list(dict.fromkeys(map(_path, line)))
    shared = len(list(takewhile(lambda steps: len(set(steps)) == 1, zip(*paths, strict=False))))
    names = listed((dotted(path[shared:]) for path in paths), limit=6)
    return f"{dotted(paths[0][:shared])} {'gains' if line[0].old is None else 'loses'} {names}"


def _values(change: SharedChange, lists: Lists) -> str:
    if change.lines or change.is_whole:
        return "" if change.lines else "new" if change.old is None else "removed"
    old, new = (_without_its_name(value, change.field) for value in (change.old, change.new))
    text = transition(old, new)
    return text if len(text) <= lists.limit(200) else f"{lists.short(old)} -> {lists.short(new)}"


def _without_its_name(item: Any, field: str) -> Any:
    if not isinstance(item, dict):
        return item
    name = next((key for key, value in item.items() if key != "value" and field.endswith(f"[{value}]")), None)
    return {key: value for key, value in item.items() if key != name}
