"""Groups the changed fields of many objects, so that each difference is shown once, and masks credentials."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.comparing import FieldChange, field_changes
from fleetgen.model.output import Deployed
from fleetgen.schemas.credentials import is_secret_variable, masked

FILE = "file"
"""The `kind` of a file that does not hold Kubernetes objects."""
_WHOLE = "(all of it)"
_HIDDEN = "********"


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
        names: dict[str, list[str]] = {}
        for one in self.objects:
            names.setdefault(one.cluster, []).append(one.name)
        return names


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


def shared_changes(fields: Iterable[ChangedField]) -> list[SharedChange]:
    """The changes that the most objects share come first."""
    groups: dict[str, SharedChange] = {}
    for one in fields:
        exact = _printable(one)
        general = _replaced(_replaced(exact, one.name, "<name>"), one.cluster, "<cluster>")
        key = repr((one.kind, general))
        group = groups.setdefault(key, SharedChange([], one.kind, *exact))
        if [group.field, group.old, group.new, group.lines] != exact:
            group.field, group.old, group.new, group.lines = general
        group.objects.append(one)
    return sorted(groups.values(), key=lambda change: -len(change.objects))


def _printable(one: ChangedField) -> list[Any]:
    """The field, its two values and its changed lines."""
    path, old, new, _ = change = one.change
    if one.kind == "Secret" and path[:1] in (("data",), ("stringData",)):
        return [change.field, old and _HIDDEN, new and _HIDDEN, []]
    if change.lines:
        return [change.field, None, None, list(map(masked, change.lines))]
    key = path[-2].strip("[]") if path[-1:] == ("value",) and len(path) > 1 else "".join(path[-1:])
    return [change.field, without_credentials(key, old), without_credentials(key, new), []]


def without_credentials(key: str, data: Any) -> Any:
    """A secret may be known only by the name of its key or of its variable."""
    if isinstance(data, list):
        return [without_credentials(key, item) for item in data]
    if isinstance(data, dict):
        names = {"value": str(data.get("name", "value"))}
        return {name: without_credentials(names.get(name, str(name)), value) for name, value in data.items()}
    if not isinstance(data, str):
        return data
    return "*" * len(data) if is_secret_variable(key, data) else masked(f"{key}: {data}")[len(key) + 2 :]


def _replaced(data: Any, name: str, stand_in: str) -> Any:
    if isinstance(data, list):
        return [_replaced(item, name, stand_in) for item in data]
    if isinstance(data, dict):
        return {key: _replaced(value, name, stand_in) for key, value in sorted(data.items())}
    if isinstance(data, str) and len(name) > 2 and name in data:  # a shorter name turns up by chance
        return re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stand_in, data)
    return data
