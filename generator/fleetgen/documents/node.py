"""YAML data that remembers where each part was written."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

from msgspec import Struct

from fleetgen.model.finding import Origin


class _Fault(Enum):
    FAULT = "fault"


FAULT = _Fault.FAULT
"""Replaces a wrong value that has been reported, so that nothing more is concluded from it."""


class PerCluster(Struct, frozen=True):
    """The value of a key that was written as `{default: ..., <cluster>: ...}`."""

    default: "YamlNode"
    clusters: dict[str, "YamlNode"]


class Deletion(Struct, frozen=True):
    """`{$patch: delete}` in a pass-through block."""

    fields: tuple[tuple[str, str], ...] = ()
    """In a list, the fields that identify the items to delete, such as their name."""

    def data(self) -> dict[str, str]:
        return {**dict(self.fields), PATCH: "delete"}


PATCH = "$patch"
_HOLDERS = (dict, list, PerCluster)
_JSON_SCALARS = (str, int, float)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unwrapped(node.value) for key, node in value.items()}
    return [_unwrapped(node.value) for node in value] if isinstance(value, list) else value


class YamlNode(Struct, eq=False):
    """A scalar, a list of nodes or a mapping of text to nodes.

    Fresh from the reader, every scalar is text. The schema check gives them their types.
    """

    value: Any
    origin: Origin | None = None
    """None for a built-in default."""
    key: Origin | None = None
    plain: bool = False
    """Whether a scalar was written without quotes."""
    extra: bool = False
    """Whether this is one of a site's own keys."""
    overrode: "YamlNode | None" = None
    margin: int | None = None
    """How far the lines of a literal block are indented in their file."""

    def holding(self, value: Any) -> "YamlNode":
        """Returns a node with another value and the same position."""
        return YamlNode(value, self.origin, self.key, self.plain, self.extra, self.overrode)

    @property
    def place(self) -> Origin | None:
        """What to underline: a scalar itself, or the key of anything larger."""
        if type(self.value) in _HOLDERS:
            return self.key or self.origin
        return self.origin or self.key

    def child(self, *path: str | int) -> "YamlNode | None":
        node = self
        for step in path:
            try:
                inner = node.value.get(step) if type(node.value) is dict else node.value[step]
            except (LookupError, TypeError):
                return None
            if type(inner) is not YamlNode:  # nothing, or an index into text
                return None
            node = inner
        return node

    def get(self, *path: str | int, default: Any = None) -> Any:
        """The typed value at `path`, without the nodes around its parts."""
        value = self.value
        try:
            for step in path:
                if type(value) is dict and step not in value:  # the usual miss, for which an exception is slow
                    return default
                value = value[step].value
        except (LookupError, TypeError, AttributeError):
            return default
        return _unwrapped(value) if type(value) is dict or type(value) is list else value

    def items(self, *path: str | int) -> list["YamlNode"]:
        """The nodes of the list at `path`; none if it is not set."""
        node = self.child(*path)
        return node.value if node is not None and isinstance(node.value, list) else []

    def entries(self, *path: str | int) -> dict[str, "YamlNode"]:
        """The nodes of the mapping at `path`; none if it is not set."""
        node = self.child(*path)
        return node.value if node is not None and isinstance(node.value, dict) else {}

    def at(self, *path: str | int) -> Origin:
        """Where `path` was set or, failing that, the nearest thing around it that was."""
        for length in range(len(path), -1, -1):
            node = self.child(*path[:length])
            if node is not None and (place := node.place):
                return place
        raise LookupError(f"nothing around {path} was written in a file")

    def key_at(self, *path: str | int) -> Origin:
        """Like `at`, but points to the key if the value has one."""
        node = self.child(*path)
        return (node and node.key) or self.at(*path)

    def unwrapped(self) -> Any:
        return _unwrapped(self.value)

    def data(self) -> Any:
        """Plain data, as JSON could hold it: typed values such as quantities become their text."""
        value = self.value
        if isinstance(value, dict):
            return {key: node.data() for key, node in value.items()}
        if isinstance(value, list):
            return [node.data() for node in value]
        if value is None or isinstance(value, _JSON_SCALARS):
            return value
        return value.data() if isinstance(value, Deletion) else str(value)

    def leaves(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "YamlNode"]]:
        """Every scalar, list and empty mapping, with the keys that lead to it."""
        if isinstance(self.value, dict) and self.value:
            for key, node in self.value.items():
                yield from node.leaves((*path, key))
        else:
            yield path, self

    def has_fault(self) -> bool:
        if type(self.value) in _HOLDERS:
            return any(map(YamlNode.has_fault, self.inner()))
        return self.value is FAULT

    def inner(self) -> list["YamlNode"]:
        value = self.value
        if isinstance(value, PerCluster):
            return [value.default, *value.clusters.values()]
        return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []

    def varies(self) -> bool:
        """Whether any value in this tree is written per cluster."""
        return isinstance(self.value, PerCluster) or any(node.varies() for node in self.inner())

    def clusters_named(self) -> set[str]:
        """The clusters that have a value of their own somewhere in here."""
        here = set(self.value.clusters) if isinstance(self.value, PerCluster) else set()
        return here.union(*(node.clusters_named() for node in self.inner()))

    def for_cluster(self, cluster: str) -> "YamlNode | None":
        """The tree with one cluster's values picked. None if this very value is not set for it."""
        value = self.value
        if isinstance(value, PerCluster):
            chosen = value.clusters.get(cluster, value.default)
            picked = None if chosen.value is None else chosen.for_cluster(cluster)
            if picked is None:
                return None
            passed_over = value.default if chosen is not value.default else None
            overrode = passed_over if passed_over is not None and passed_over.value is not None else None
            return YamlNode(picked.value, picked.origin, picked.key, picked.plain, self.extra, overrode)
        if isinstance(value, dict):
            entries = ((key, node.for_cluster(cluster)) for key, node in value.items())
            return self.holding({key: node for key, node in entries if node is not None})
        if isinstance(value, list):
            return self.holding([item for node in value if (item := node.for_cluster(cluster)) is not None])
        return self
