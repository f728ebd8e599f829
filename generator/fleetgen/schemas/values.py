"""Reads one scalar as the type that its schema gives it, and describes that type for messages."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import core_value, parse_boolean, parse_file_mode, parse_integer, parse_number
from fleetgen.errors import BadValueError, LimitError
from fleetgen.model import quantity
from fleetgen.model.cpuset import parse_cpulist, parse_masks
from fleetgen.model.location import parse_hosts
from fleetgen.model.text import folded, listed
from fleetgen.schemas.cron import parse_job_schedule
from fleetgen.schemas.library import Library, Schema

_FORMATS: dict[str, Callable[[str], Any]] = {
    "cpu": quantity.parse_cpu,
    "container-cpu": quantity.parse_container_cpu,
    "memory": quantity.parse_memory,
    "volume-size": quantity.parse_volume_size,
    "disk": quantity.parse_disk,
    "quantity": quantity.parse_quantity,
    "duration": quantity.parse_duration,
    "cpulist": parse_cpulist,
    "cpu-masks": parse_masks,
    "hosts": parse_hosts,
    "cron": parse_job_schedule,
    "file-mode": parse_file_mode,
    # A port's name has a letter, so digits are a number even in quotes.
    "port": lambda text: parse_integer(text) if text.isdigit() else text,
}
_TYPES: dict[str, Callable[[str], Any]] = {
    "string": str,
    "integer": parse_integer,
    "number": parse_number,
    "boolean": parse_boolean,
}
_JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
_NOUNS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "cpu": "a number of CPUs",
    "container-cpu": "a number of CPUs",
    "memory": "a size",
    "disk": "a size",
    "quantity": "a quantity",
    "duration": "a duration",
    "cpulist": "a cpulist",
    "cpu-masks": "bit masks",
    "hosts": "host names",
    "file-mode": "a file mode",
}


def _choices(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def types_of(schema: Schema) -> list[str]:
    """The JSON types that a schema admits; none where it admits anything."""
    given = schema.get("type") or dict.fromkeys(_JSON_TYPES[type(choice)] for choice in _choices(schema))
    return [given] if isinstance(given, str) else list(given)


def wanted(*schemas: Schema) -> str:
    """What the schemas ask for, in words."""
    words: list[str] = []
    for schema in schemas:
        if choices := _choices(schema):
            words += (choice if isinstance(choice, str) else json.dumps(choice) for choice in choices)
        else:
            kinds = [schema["format"]] if schema.get("format") in _NOUNS else types_of(schema)
            words += (_NOUNS.get(kind, kind) for kind in kinds)
    return listed(dict.fromkeys(words), "or", limit=20)


def _by_type(node: YamlNode, schema: Schema) -> Any:
    """The scalar as the schema's type, whatever YAML would have guessed."""
    kinds = [kind for kind in types_of(schema) if kind in _TYPES]
    if len(kinds) == 1:
        return _TYPES[kinds[0]](node.value)
    guess = core_value(node)
    if not kinds or (isinstance(guess, str) and "string" in kinds):
        return guess
    *preferred, last = sorted(kinds, key=lambda kind: kind == "string")
    for kind in preferred:
        with suppress(BadValueError):
            return _TYPES[kind](node.value)
    return _TYPES[last](node.value)


def typed(node: YamlNode, schema: Schema) -> Any:
    """A scalar as a built-in schema types it: by its `format`, or as one of its choices, or by its `type`."""
    value = _FORMATS[schema["format"]](node.value) if "format" in schema else _by_type(node, schema)
    if "enum" in schema and isinstance(value, str) and value not in schema["enum"]:
        spellings = {choice: choice for choice in schema["enum"]} | schema.get("x-aliases", {})
        return next((choice for text, choice in spellings.items() if folded(str(text)) == folded(value)), value)
    if "x-limit" in schema and value > schema["x-limit"]:
        raise LimitError(f"{value} is past the limit of {schema['x-limit']:,}", "check the number")
    if schema.get("x-positive") and not value.milli:
        raise BadValueError(f"{value} is not above 0", "write an amount above 0")
    return value


def first_typed(node: YamlNode, alternatives: list[Schema], *, in_extra_key: bool) -> tuple[Any, Schema]:
    """Reads the scalar with the first alternative that accepts it, and returns that alternative too.

    If there are no alternatives, the scalar stays text.
    """
    errors, value = [], node.value
    for schema in alternatives:
        try:
            value = _by_type(node, schema) if in_extra_key else typed(node, schema)
        except BadValueError as error:
            errors.append(error)
            continue
        if in_extra_key or value in schema.get("enum", [value]):
            return value, {} if in_extra_key else schema
    if not errors:
        return value, {}
    meant_as_number = node.value.lstrip("+-").isdigit() or (len(errors) == 1 and node.value[:1].isdigit())
    if len(alternatives) == 1 or meant_as_number:  # the parser's own hint is then better than a list of the forms
        raise errors[0]
    raise type(errors[0])(errors[0].message, f"write {wanted(*alternatives)}")


def defaults(library: Library, schema: Schema) -> YamlNode:
    """The lowest layer: a mapping of every default under `schema`, with no origins."""
    entries = {}
    for key, reference in schema.get("properties", {}).items():
        inner = library.expand(reference)
        if "default" in inner:
            given = inner["default"]
            entries[key] = YamlNode(given if "anyOf" in inner else typed(YamlNode(str(given)), inner))
        elif "x-pass-through" not in inner and (below := defaults(library, inner)).value:
            entries[key] = below
    return YamlNode(entries)
