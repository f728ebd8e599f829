"""Groups the changed fields of many objects, so that each difference is shown once, and masks credentials."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from fleetgen.documents.credentials import masked
from fleetgen.documents.document import Fragment
from fleetgen.documents.redaction import HIDDEN, shown
from fleetgen.kubernetes.comparing import ORDER, FieldChange, changed_lines, field_changes
from fleetgen.model.mappings import grouped
from fleetgen.model.output import Deployed
from fleetgen.model.regex import regex

FILE = "file"
"""The `kind` of a file that does not hold Kubernetes objects."""
_WHOLE = "(all of it)"
_NAME_WITH_A_VALUE = regex(r"(?<=env\[)[^\]=]*=.*(?=\])")


class ChangedField(NamedTuple):
    cluster: str
    kind: str
    name: str
    change: FieldChange
    path: str = ""
    """The file that holds the object."""


class SharedChange(Struct):
    """One difference, and all the objects of a kind that have it. Its values are safe to print."""

    objects: list[ChangedField]
    kind: str
    field: str
    old: Any
    new: Any
    """Where the values differ only by naming their own object or cluster, these say `<name>` and `<cluster>`."""
    lines: list[str]
    """For a text of several lines, in place of `old` and `new`."""

    @property
    def is_whole(self) -> bool:
        """Whether the objects are there on one side only."""
        return not self.field and _WHOLE in (self.old, self.new)

    @property
    def where(self) -> dict[str, list[str]]:
        """The names of the objects, by cluster."""
        return grouped((one.cluster, one.name) for one in self.objects)


def whole(*, is_new: bool) -> FieldChange:
    """The change of an object or a file that only one side has."""
    return FieldChange((), None, _WHOLE) if is_new else FieldChange((), _WHOLE, None)


def object_fields(
    cluster: str, before: Mapping[Deployed, Fragment], after: Mapping[Deployed, Fragment]
) -> Iterator[ChangedField]:
    """A removed object is not among these, because it is reported as an impact."""
    for one, new in after.items():
        changes = field_changes(before[one].data, new.data) if one in before else [whole(is_new=True)]
        yield from (ChangedField(cluster, one.kind, one.name, change, new.document.fallback.file) for change in changes)


def shared_changes(fields: Iterable[ChangedField], *, with_literals: bool = True) -> list[SharedChange]:
    """The changes that the most objects share come first. Literals are for a project's own files only."""
    groups: dict[str, SharedChange] = {}
    for one in fields:
        exact = _printable(one, with_literals=with_literals)
        general = _replaced(_replaced(exact, one.name, "<name>"), one.cluster, "<cluster>")
        key = repr((one.kind, general))
        group = groups.setdefault(key, SharedChange([], one.kind, *exact))
        if [group.field, group.old, group.new, group.lines] != exact:
            group.field, group.old, group.new, group.lines = general
        group.objects.append(one)
    return sorted(groups.values(), key=lambda change: -len(change.objects))


def _printable(one: ChangedField, *, with_literals: bool) -> list[Any]:
    """The field, its two values and its changed lines. Whole values are masked, since a line alone may show nothing."""
    path, old, new, _ = change = one.change
    if one.kind == "Secret" and path[:1] in (("data",), ("stringData",)):
        return [change.field, old and HIDDEN, new and HIDDEN, []]
    if with_literals and change.lines and (lines := changed_lines(old and masked(old), new and masked(new))):
        return [change.field, None, None, list(lines)]
    name = path[-2].strip("[]") if path[-1:] == ("value",) and len(path) > 1 else "".join(path[-1:])
    with_literals |= path[-1:] == (ORDER,) and all(isinstance(item, str) for item in old)  # only names
    field = _NAME_WITH_A_VALUE.sub(HIDDEN, change.field)
    return [field, *(shown(value, name, path, with_literals=with_literals) for value in (old, new)), []]


def _replaced(data: Any, name: str, stand_in: str) -> Any:
    if isinstance(data, list):
        return [_replaced(item, name, stand_in) for item in data]
    if isinstance(data, dict):
        return {key: _replaced(value, name, stand_in) for key, value in sorted(data.items())}
    if isinstance(data, str) and len(name) > 2 and name in data:  # a shorter name turns up by chance
        return re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stand_in, data)
    return data
