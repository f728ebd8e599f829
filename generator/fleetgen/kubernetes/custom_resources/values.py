"""A custom resource's values as its rules see them: with defaults, and with field names that CEL can spell."""

import re
from collections.abc import Iterator
from typing import Any

from fleetgen.schemas.library import Schema


def inner_values(value: Any, schema: Schema) -> Iterator[tuple[Any, Any, Schema]]:
    """Each key or index, its value and its schema. Core types, which a schema only refers to, have none here."""
    if isinstance(value, list):
        yield from ((index, item, schema.get("items", {})) for index, item in enumerate(value))
    elif isinstance(value, dict):
        declared, others = schema.get("properties", {}), schema.get("additionalProperties") or {}
        yield from ((key, inner, declared.get(key, others)) for key, inner in value.items())


def with_defaults(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [with_defaults(item, inner) for _, item, inner in inner_values(value, schema)]
    if not isinstance(value, dict):
        return value
    defaults = {key: field["x-default"] for key, field in schema.get("properties", {}).items() if "x-default" in field}
    return {key: with_defaults(given, inner) for key, given, inner in inner_values(defaults | value, schema)}


_RESERVED = (
    "as|break|const|continue|else|false|for|function|if|import|in|let|loop|namespace|null|package|return|true|var|void"
    "|while"
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}


def _escaped(name: str) -> str:
    """How a rule names a field whose name is not an identifier."""
    return f"__{name}__" if re.fullmatch(_RESERVED, name) else re.sub("__|[./-]", lambda sign: _ESCAPES[sign[0]], name)


def as_cel_sees(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [as_cel_sees(item, inner) for _, item, inner in inner_values(value, schema)]
    if isinstance(value, dict):
        seen = {key: as_cel_sees(given, inner) for key, given, inner in inner_values(value, schema)}
        return seen | {_escaped(key): seen[key] for key in schema.get("properties", ()) if key in seen}
    return float(value) if schema.get("type") == "number" else value
