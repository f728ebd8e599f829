"""The values of expressions, and how GitHub converts and compares them."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self, TypeAlias

from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import core_value
from fleetgen.model.finding import Origin
from fleetgen.model.regex import regex


class Unknown(NamedTuple):
    """Known only at run time. Within a run, two with one name are one value."""

    name: str


class _Written:
    """A scalar that remembers its line, so that a finding about a label can point to where it was written."""

    origin: Origin

    def at(self, origin: Origin) -> Self:
        self.origin = origin
        return self


class Text(_Written, str):
    pass


class Number(_Written, float):
    pass


Value: TypeAlias = "Unknown | bool | float | str | list[Value] | dict[str, Value] | None"
"""The keys of a mapping are in lower case, since GitHub ignores their case."""

OTHER_KEYS = "\0"
"""In a mapping: the value of every key that it lacks."""
_DECIMAL = regex(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|Infinity)")
_OTHER_BASE = regex(r"0x[0-9a-fA-F]{1,30}|0o[0-7]{1,30}")


def result_of(operation: str, *operands: Value) -> Unknown:
    return Unknown(f"{operation}#{hash(repr(operands))}")


def scalar(node: YamlNode, origin: Origin) -> Value:
    value: bool | float | str | None = core_value(node)
    if value is None or isinstance(value, bool):
        return value
    return Text(value).at(origin) if isinstance(value, str) else Number(value).at(origin)


def parts(value: Value) -> Iterator[Value]:
    """The value, and all that is in it."""
    yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts(inner)


def origins(value: Value) -> Iterator[Origin]:
    return (part.origin for part in parts(value) if isinstance(part, Text | Number))


def is_known(value: Value) -> bool:
    return not any(isinstance(part, Unknown) for part in parts(value))


def as_text(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"{value + 0:.15G}".replace("NAN", "NaN").replace("INF", "Infinity")
    if isinstance(value, str):
        return value
    return "" if value is None else "Array" if isinstance(value, list) else "Object"


def as_number(value: Value) -> float:
    if isinstance(value, str):
        text = value.strip() or "0"
        return float(text) if _DECIMAL.fullmatch(text) else int(text, 0) if _OTHER_BASE.fullmatch(text) else math.nan
    return float(value or 0) if value is None or isinstance(value, bool | float) else math.nan


def order(left: Value, right: Value) -> float:
    """Below 0 if `left` is less, 0 if they are equal, and NaN if they do not compare."""
    if isinstance(left, str) and isinstance(right, str):
        return (left.upper() > right.upper()) - (left.upper() < right.upper())
    if isinstance(left, list | dict) and left is right:
        return 0
    first, second = as_number(left), as_number(right)
    return 0 if first == second else first - second
