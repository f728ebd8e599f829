"""Results that are kept for the clusters that follow, since about half of all work repeats across them."""

from typing import Any, TypeVar

import msgspec

Key = TypeVar("Key")
Value = TypeVar("Value")
_MOST_KEPT = 2000


def key_of(data: Any) -> bytes:
    """Returns a cache key for a document's data. It is several times as fast as `repr`."""
    return msgspec.json.encode(data)


class Memo(dict[Key, Value]):
    """A dict that is emptied when it is full, so that memory does not grow with the fleet."""

    def keep(self, key: Key, value: Value) -> Value:
        if len(self) >= _MOST_KEPT:
            self.clear()
        self[key] = value
        return value
