"""The functions that values for Helm are commonly built with. Any other gives a value that is not known."""

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from fleetgen.delivery.terraform.values import (
    AbsentError,
    NotKnownError,
    Value,
    as_a_set,
    element,
    entries_of,
    is_known,
    items_of,
    known,
    pairs_of,
    text_of,
)
from fleetgen.documents.woven import Strand, Woven, plain
from fleetgen.model.finding import FindingError

_MOST_IN_A_RANGE = 1024


def _encoded(value: Value, text: str) -> Woven:
    encoded = Woven([Strand(text, value.at(), is_known="${" not in text)])
    encoded.tree = value
    return encoded


def _decoded(text: Value) -> Value:
    try:
        (document,) = text_of(text).documents(text.at())
    except FindingError:
        raise NotKnownError from None
    return document


def _lookup(holder: Value, key: Value, *default: Value) -> Value:
    try:
        return element(holder, key)
    except AbsentError:
        return default[0]


def _flattened(value: Value) -> Iterator[Value]:
    for item in items_of(value):
        yield from _flattened(item) if isinstance(item.value, list) else [item]


def _joined(separator: Value, items: Value) -> Woven:
    parts = [part for item in items_of(items) for part in (text_of(separator), text_of(item))]
    return Woven.joined(parts[1:])


def _indented(count: Value, value: Value) -> Woven:
    margin = "\n" + " " * min(known(count), 200)
    return Woven(strand._replace(text=strand.text.replace("\n", margin)) for strand in text_of(value).strands)


def _formatted(form: Value, *arguments: Value) -> Woven:
    texts = re.split("%[sdv]", known(form))
    if "%" in "".join(texts):
        raise NotKnownError
    filled = zip(texts[1:], arguments, strict=True)
    parts = (part for text, argument in filled for part in (text_of(argument), Woven.made(text, form.at())))
    return Woven.joined([Woven.made(texts[0], form.at()), *parts])


def _stripped(value: Value, characters: str | None) -> Woven:
    """A whole file or encoded data stays as it is, since that changes nothing in YAML."""
    text = text_of(value)
    start = 0 if characters else len(text) - len(text.lstrip())
    return text if text.file or text.tree else text.cut(start, len(text.rstrip(characters)))


def _replaced(text: str, old: str, new: str) -> str:
    if (len(old) > 1 and old[0] == old[-1] == "/") or len(text) * len(new) > 1 << 24:  # a regular expression
        raise NotKnownError
    return text.replace(old, new)


def _listed(value: Value) -> list[Value]:
    return [inner for _, inner in pairs_of(value)]


def _length(value: Value) -> int:
    if not all(map(is_known, (value, *value.items()))):  # such an item may stand for several
        raise NotKnownError
    return len(value.value)


def _on_known(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*map(known, arguments))


def _same(value: Value) -> Value:
    return value


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "yamlencode": lambda value: _encoded(value, yaml.dump(plain(value), Dumper=yaml.CSafeDumper, width=10_000)),
    "jsonencode": lambda value: _encoded(value, json.dumps(plain(value), separators=(",", ":"), sort_keys=True)),
    "yamldecode": _decoded,
    "jsondecode": _decoded,
    "merge": lambda *maps: {k: v for one in maps if one.value is not None for k, v in entries_of(one).items()},
    "concat": lambda *lists: [item for one in lists for item in items_of(one)],
    "flatten": lambda items: list(_flattened(items)),
    "compact": lambda items: [item for item in items_of(items) if item.value not in (None, "")],
    "coalesce": lambda *values: next((value for value in values if value.value not in (None, "")), None),
    "lookup": _lookup,
    "element": lambda items, index: items_of(items)[known(index) % _length(items)],
    "keys": lambda holder: [key for key, _ in pairs_of(holder)],
    "values": _listed,
    "length": _length,
    "join": _joined,
    "indent": _indented,
    "format": _formatted,
    "trimspace": lambda text: _stripped(text, None),
    "chomp": lambda text: _stripped(text, "\n"),
    "tostring": text_of,
    "toset": as_a_set,
    "tolist": _listed,
    **dict.fromkeys(("tomap", "sensitive", "nonsensitive", "abspath"), _same),
    "tonumber": _on_known(lambda text: json.loads(str(text))),
    "lower": _on_known(str.lower),
    "upper": _on_known(str.upper),
    "replace": _on_known(_replaced),
    "trimprefix": _on_known(str.removeprefix),
    "trimsuffix": _on_known(str.removesuffix),
    "split": _on_known(lambda separator, text: text.split(separator)),
    "basename": _on_known(os.path.basename),
    "dirname": _on_known(os.path.dirname),
    "contains": _on_known(lambda items, item: item in (items.values() if isinstance(items, dict) else items)),
    "range": _on_known(lambda *ends: list(range(*ends)[:_MOST_IN_A_RANGE])),
    "min": _on_known(min),
    "max": _on_known(max),
}
"""Each takes values, and returns a value or plain data that may hold values."""
