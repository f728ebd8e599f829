"""The section of the changed fields."""

import re
from collections.abc import Callable, Iterator, Sequence

from fleetgen.commands.diff.wording import Item, Lists, transition
from fleetgen.output.differences import FILE, SharedChange

Variants = list[SharedChange]
"""Changes of one field that are shown as one line."""


def field_items(changes: Sequence[SharedChange], lists: Lists) -> list[Item]:
    """A field that changes in many ways is one line, and so is one that changes in many items of a list."""
    lines = _folded([[one] for one in changes], lambda one: one.field, lists.limit(3))
    lines = _folded(lines, _in_any_item, lists.limit(8))
    return lists.few((_item(variants, lists) for variants in lines), 40)


def _in_any_item(change: SharedChange) -> str:
    return re.sub(r"\[[^]]*]", "[*]", change.field)


def _folded(lines: list[Variants], field: Callable[[SharedChange], str], most: int) -> list[Variants]:
    groups: dict[tuple[str, str], list[Variants]] = {}
    for line in lines:
        groups.setdefault((line[0].kind, field(line[0])), []).append(line)

    def each() -> Iterator[Variants]:
        for group in groups.values():
            yield from group if len(group) <= most else [[one for line in group for one in line]]

    return list(each())


def _item(variants: Variants, lists: Lists) -> Item:
    first = variants[0]
    where: dict[str, dict[str, None]] = {}
    for one in (one for change in variants for one in change.objects):
        where.setdefault(one.cluster, {})[one.path if one.kind == FILE else one.name] = None
    names = {cluster: list(some) for cluster, some in where.items()}
    subject = lists.things(first.kind, names)
    if first.kind == FILE and not subject.endswith(")") and (example := first.objects[0].path) not in subject:
        subject += f", such as {example}"
    if len(variants) == 1:
        said = f"{first.field} {_values(first, lists)}"
    elif len({one.field for one in variants}) == 1:
        said = f"{first.field} in {len(variants):,} ways, such as {_values(first, lists)}"
    else:
        said = f"{_in_any_item(first)} in {len(variants):,} ways, such as {first.field} {_values(first, lists)}"
    return Item(f"{subject}: {said.strip()}".removesuffix(": "), lists.cut(first.lines, 8))


def _values(change: SharedChange, lists: Lists) -> str:
    if change.lines or change.is_whole:
        return "" if change.lines else "new" if change.old is None else "removed"
    text = transition(change.old, change.new)
    return text if len(text) <= lists.limit(200) else f"{lists.short(change.old)} -> {lists.short(change.new)}"
