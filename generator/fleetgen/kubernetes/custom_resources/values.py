"""A custom resource's values as its rules see them: with defaults, and with field names that CEL can spell."""

import re
from functools import cache
from typing import Any

from fleetgen.schemas.library import Schema


def inner_values(value: Any, schema: Schema) -> list[tuple[Any, Any, Schema]]:
    """Returns each key or index with its value and schema. The schema is empty for a core type that is only named."""
    if isinstance(value, list):
        return [(index, item, schema.get("items", {})) for index, item in enumerate(value)]
    if isinstance(value, dict):
        declared, others = schema.get("properties", {}), schema.get("additionalProperties") or {}
        return [(key, inner, declared.get(key, others)) for key, inner in value.items()]
    return []


def with_defaults(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [with_defaults(item, inner) for _, item, inner in inner_values(value, schema)]
    if not isinstance(value, dict):
        return value
    whole = with_top_level_defaults(value, schema)
    return {key: with_defaults(given, inner) for key, given, inner in inner_values(whole, schema)}


def with_top_level_defaults(value: Any, schema: Schema) -> Any:
    """Fills in the defaults of a mapping's own fields, but not those further down."""
    if not isinstance(value, dict):
        return value
    declared = schema.get("properties", {})
    return {key: field["x-default"] for key, field in declared.items() if "x-default" in field} | value


def read_by(rule: str, value: Any) -> Any:
    """Leaves out the fields of a mapping that the rule does not read."""
    if isinstance(value, dict) and (names := _fields_of_self(rule)) is not None:
        return {name: value[name] for name in names if name in value}
    return value


@cache
def _fields_of_self(rule: str) -> list[str] | None:
    """The fields of `self` that a rule reads. None if it uses `self` in another way, or escapes a field's name."""
    names = re.findall(r"\bself\b(?:\.(\w++)(?!\s*\())?", rule)
    return list(dict.fromkeys(names)) if all(names) and "__" not in rule else None


_RESERVED = (
    "as|break|const|continue|else|false|for|function|if|import|in|let|loop|namespace|null|package|return|true|var|void"
    "|while"
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}


@cache
def _escaped(name: str) -> str:
    """How a rule names a field whose name is not an identifier."""
    return f"__{name}__" if re.fullmatch(_RESERVED, name) else re.sub("__|[./-]", lambda sign: _ESCAPES[sign[0]], name)


def as_cel_sees(value: Any, schema: Schema) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, list):
        return [as_cel_sees(item, inner) for _, item, inner in inner_values(value, schema)]
    if isinstance(value, dict):
        whole = with_top_level_defaults(value, schema)
        seen = {key: as_cel_sees(given, inner) for key, given, inner in inner_values(whole, schema)}
        declared = schema.get("properties", ())
        return seen | {_escaped(key): inner for key, inner in seen.items() if key in declared}
    return float(value) if schema.get("type") == "number" else value
