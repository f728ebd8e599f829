"""Mappings: made, tidied, and used to keep results for the clusters that follow."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

Key = TypeVar("Key")
Value = TypeVar("Value")
_MOST_KEPT = 2000


def key_of(data: Any) -> bytes:
    """Returns a cache key for a document's data. It is several times as fast as `repr`."""
    return msgspec.json.encode(data)


class Memo(dict[Key, Value]):
    """A dict that is emptied when it is full, so that memory does not grow with the project."""

    def keep(self, key: Key, value: Value) -> Value:
        if len(self) >= _MOST_KEPT:
            self.clear()
        self[key] = value
        return value


def without_none(mapping: Mapping[str, Any]) -> dict[str, Any]:
    """Drops None values at the top level only. Further down, null may mean something, as it does to Helm."""
    return {key: value for key, value in mapping.items() if value is not None}


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
