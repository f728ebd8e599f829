"""One scalar against one schema: its type, its choices and its bounds."""

import re
from collections.abc import Callable
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import core_value, parse_boolean, parse_file_mode, parse_integer, parse_number
from fleetgen.errors import BadValueError, LimitError
from fleetgen.model import quantity
from fleetgen.model.cpuset import parse_cpulist, parse_masks
from fleetgen.model.location import parse_hosts
from fleetgen.model.text import folded, listed, nearest, quoted
from fleetgen.schemas.cron import parse_schedule
from fleetgen.schemas.library import Schema

_FORMATS: dict[str, Callable[[str], Any]] = {
    "cpu": quantity.parse_cpu,
    "memory": quantity.parse_memory,
    "disk": quantity.parse_disk,
    "quantity": quantity.parse_quantity,
    "duration": quantity.parse_duration,
    "cpulist": parse_cpulist,
    "cpu-masks": parse_masks,
    "hosts": parse_hosts,
    "cron": parse_schedule,
    "file-mode": parse_file_mode,
}
_TYPES: dict[str, Callable[[str], Any]] = {
    "string": str,
    "integer": parse_integer,
    "number": parse_number,
    "boolean": parse_boolean,
}
_NOUNS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "cpu": "a number of CPUs",
    "memory": "a size",
    "disk": "a size",
    "quantity": "a quantity",
    "duration": "a duration",
    "cpulist": "a cpulist",
    "cpu-masks": "bit masks",
    "hosts": "host names",
    "file-mode": "a file mode",
}


def types_of(schema: Schema) -> list[str]:
    """The JSON types that a schema admits; none where it admits anything."""
    given = schema.get("type") or ("string" if "enum" in schema else [])
    return [given] if isinstance(given, str) else list(given)


def wanted(*schemas: Schema) -> str:
    """What the schemas ask for, in words."""
    words: list[str] = []
    for schema in schemas:
        if "enum" in schema:
            words += map(str, schema["enum"])
        else:
            kinds = [schema["format"]] if schema.get("format") in _NOUNS else types_of(schema)
            words += (_NOUNS.get(kind, kind) for kind in kinds)
    return listed(dict.fromkeys(words), "or", limit=20)


def typed(node: YamlNode, schema: Schema) -> Any:
    """The scalar as the schema's type, whatever YAML would have guessed."""
    kinds = [kind for kind in types_of(schema) if kind in _TYPES]
    if len(kinds) == 1:
        return _TYPES[kinds[0]](node.value)
    guess = core_value(node)
    if not kinds:
        return guess
    if isinstance(guess, str) and "string" in kinds:
        return guess
    for kind in sorted(kinds, key=lambda kind: kind == "string")[:-1]:
        try:
            return _TYPES[kind](node.value)
        except BadValueError:
            continue
    return _TYPES["string" if "string" in kinds else kinds[-1]](node.value)


def checked(node: YamlNode, schema: Schema) -> Any:
    """The typed scalar, if it keeps to all of the schema."""
    if "enum" in schema and types_of(schema) == ["string"]:
        return _choice(node.value, schema)
    value = _FORMATS[schema["format"]](node.value) if "format" in schema else typed(node, schema)
    if isinstance(value, str):
        _check_text(value, schema)
    elif isinstance(value, int | float):
        _check_number(value, schema)
    elif schema.get("x-positive") and not value.milli:
        raise BadValueError(f"{value} is nothing at all", "write an amount above 0")
    return value


def _choice(text: str, schema: Schema) -> str:
    choices: list[str] = schema["enum"]
    if text in choices:
        return text
    spellings = {**{choice: choice for choice in choices}, **schema.get("x-aliases", {})}
    for spelling, choice in spellings.items():
        if folded(spelling) == folded(text):
            return str(choice)
    close = nearest(text, choices)
    hint = f"choose {wanted(schema)}"
    raise BadValueError(
        f"{quoted(text)} is not one of the choices", f"did you mean {close}? Otherwise {hint}" if close else hint
    )


def _check_text(text: str, schema: Schema) -> None:
    if len(text) < schema.get("minLength", 0):
        raise BadValueError("the text is empty" if not text else "the text is too short", "fill it in")
    if len(text) > schema.get("maxLength", len(text)):
        limit = schema["maxLength"]
        raise BadValueError(f"{quoted(text)} has more than {limit} characters", f"shorten it to {limit}")
    pattern = schema.get("pattern")
    # Python's $ also matches before a final line break; JSON Schema's does not.
    if pattern and not (re.search(pattern, text) and not (pattern[-1] == "$" and text.endswith("\n"))):
        raise BadValueError(f"{quoted(text)} is not valid here", schema.get("x-hint", f"it must match {pattern}"))


def _check_number(number: float, schema: Schema) -> None:
    if number > schema.get("x-limit", number):
        raise LimitError(f"{number} is past the limit of {schema['x-limit']:,}", "check the number")
    if number < schema.get("minimum", number):
        raise BadValueError(f"{number} is too small", f"write {schema['minimum']} or more")
    if number > schema.get("maximum", number):
        raise BadValueError(f"{number} is too large", f"write {schema['maximum']} or less")
