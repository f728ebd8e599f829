"""One change in meaning, with every place that shares it."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct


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
