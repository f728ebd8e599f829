"""Typed values in the cache."""

from typing import Any, TypeVar

import msgspec

from fleetgen import cache

T = TypeVar("T")


def load(key: str, kind: type[T]) -> T | None:
    content = cache.load(key)
    return None if content is None else msgspec.convert(_with_tuples(msgspec.msgpack.decode(content)), kind)


def store(key: str, value: object) -> None:
    if cache.is_on() and (content := encoded(value)) is not None:
        cache.store(key, content)


def encoded(value: object) -> bytes | None:
    """None for what the format cannot hold: half a surrogate pair, or a number of more than 64 bits."""
    try:
        return msgspec.msgpack.encode(value, enc_hook=repr)
    except (UnicodeError, OverflowError):
        return None


def _with_tuples(data: Any) -> Any:
    """An origin's route is nested tuples, which no annotation can tell msgspec."""
    if type(data) is list:
        return tuple(map(_with_tuples, data))
    return {key: _with_tuples(value) for key, value in data.items()} if type(data) is dict else data
