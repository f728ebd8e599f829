"""One change in meaning, with every place that shares it."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.documents.redaction import shown
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.comparing import field_changes


class Action(StrEnum):
    """In the order in which a reviewer needs them."""

    REPLACE = "replace"
    """A key changes by which the engine identifies a runner, so the engine sees a different runner."""
    REMOVE = "remove"
    RENAME = "rename"
    ADD = "add"
    CHANGE = "change"


class Difference(NamedTuple):
    """One change to one thing in one cluster."""

    action: Action
    kind: str
    """`settings`, `cluster`, `runner`, `pool` or `machine`."""
    name: str = ""
    key: str = ""
    before: Any = None
    after: Any = None


class Change(Struct):
    action: Action
    kind: str
    key: str
    before: Any
    after: Any
    where: dict[str, list[str]] = {}
    """The names of the runners, pools or machines in each cluster."""


def shared(differences: Iterable[tuple[str | None, Difference]]) -> list[Change]:
    """Joins equal differences into one change. The cluster is None for a difference of the whole project."""
    changes: dict[tuple[str, ...], Change] = {}
    for cluster, (action, kind, name, key, before, after) in differences:
        identity = (action, kind, key, repr(before), repr(after))
        change = changes.setdefault(identity, Change(action, kind, key, before, after))
        if cluster is not None:
            change.where.setdefault(cluster, []).extend([name] if name else [])
    actions, kinds = list(Action), ["settings", "cluster", "machine", "runner", "pool"]
    return sorted(changes.values(), key=lambda change: (actions.index(change.action), kinds.index(change.kind)))


def values_of(node: YamlNode | None, *without: str) -> dict[str, Any]:
    return {key: inner.unwrapped() for key, inner in (node.entries() if node else {}).items() if key not in without}


def differing(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """Each key that differs, with both values as they may be printed. An item that comes or goes is taken apart."""
    for change in field_changes(before, after, path):
        old, new = source(change.old), source(change.new)
        if None in (change.old, change.new) and (old.entries() or new.entries()):
            yield from differing(change.old, change.new, change.path)
        elif not (change.is_cosmetic or old.has_fault() or new.has_fault() or old.data() == new.data()):
            name = change.field.removesuffix("].value")  # a variable goes by its name
            was, now = (shown(node.data(), name, (), with_literals=True) for node in (old, new))
            yield change.field, was, now
