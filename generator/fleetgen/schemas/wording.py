"""jsonschema's errors as findings: what was found, what was expected, and what to do."""

import json
import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from fleetgen.documents.redaction import is_literal
from fleetgen.model.finding import Finding, Locator, Path
from fleetgen.model.text import counted, listed, nearest, quoted
from fleetgen.schemas.values import types_of, wanted

if TYPE_CHECKING:
    from jsonschema import ValidationError

Error = Any
"""A `ValidationError`, whose `schema`, `instance` and `validator_value` have the types that its keyword gives them."""
Words = tuple[str, str]
"""A message and its hint."""

_KINDS = ("type", "enum", "const")


def is_unknown(error: "ValidationError") -> bool:
    return error.validator == "additionalProperties"


def is_missing(error: "ValidationError") -> bool:
    return error.validator in ("required", "dependentRequired")


def is_conditional(error: "ValidationError") -> bool:
    return not {"then", "else"}.isdisjoint(error.absolute_schema_path)


def plausible_alternatives(error: "ValidationError") -> list[list["ValidationError"]]:
    """For a failed `anyOf` or `oneOf`, the errors of each alternative that the user may have meant.

    Those are the alternatives for this type of value. Among them, one whose `enum` and `const` keys match is preferred.
    """
    alternatives: dict[str | int, list[ValidationError]] = {}
    for cause in error.context or () if error.validator in ("anyOf", "oneOf") else ():
        if cause.schema_path:  # the alternative `false` has none
            alternatives.setdefault(cause.schema_path[0], []).append(cause)
    same_kind = [causes for causes in alternatives.values() if not any(map(_is_of_another_kind, causes))]
    tagged = [c for c in same_kind if not any(e.validator in ("enum", "const") and len(e.path) == 1 for e in c)]
    return tagged or same_kind


def _is_of_another_kind(error: "ValidationError") -> bool:
    return error.validator in _KINDS and not error.path


def meant_key(error: Error, other_keys: Collection[str] = ()) -> str | None:
    """For an unknown key, the known key that was probably meant."""
    if not is_unknown(error):
        return None
    usual: str | None = error.schema.get("x-meant", {}).get(error.path[-1])
    return usual or nearest(error.path[-1], [*error.schema.get("properties", ()), *other_keys])


def finding(error: Error, where: Locator, above: Path = (), other_keys: Collection[str] = ()) -> Finding:
    """`above` is the path to the data that was validated. `other_keys` are valid too, though the schema lacks them."""
    path = tuple(error.absolute_path)
    message, hint = words(error, above, other_keys)
    if is_unknown(error):
        return Finding("unknown-key", message, where.key_at(*path), hint)
    origin = where.key_at(*path) if error.validator in ("propertyNames", None) else where.at(*path)
    return Finding("missing-key" if is_missing(error) else "invalid-value", message, origin, hint)


def words(error: Error, above: Path, other_keys: Collection[str] = ()) -> Words:
    path = (*above, *error.absolute_path)
    if is_unknown(error):
        return _unknown(error, _name(path[:-1]), other_keys)
    if error.validator == "propertyNames":
        return _about(error.context[0], f"a key of {_name(path[:-1]) or 'this mapping'}")
    if error.validator in ("anyOf", "oneOf") and (alternatives := plausible_alternatives(error)):
        messages, hints = zip(*(words(causes[0], above) for causes in alternatives), strict=True)
        message = f"{_name(path) or 'this'} matches none of the allowed forms: {'; or '.join(dict.fromkeys(messages))}"
        return message, "; or ".join(dict.fromkeys(hints))
    return _about(error, _name(path) or "this")


def _name(path: Path) -> str | None:
    return next((step for step in reversed(path) if isinstance(step, str)), None)


def _about(error: Error, name: str) -> Words:
    if error.validator in _BOUNDS:
        message, hint = (text.format(error.instance, error.validator_value) for text in _BOUNDS[error.validator])
        return message, hint
    if error.validator in _WORDS:
        return _WORDS[error.validator](error, name)
    return f"{name} does not match its schema: {error.message[:200]}", "change it to fit the schema"


def _found(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return quoted(value) if isinstance(value, str) else json.dumps(value)


def _unknown(error: Error, parent: str | None, other_keys: Collection[str]) -> Words:
    key, known = error.path[-1], sorted({*error.schema.get("properties", ()), *other_keys})
    if meant := meant_key(error, other_keys):
        hint = f"did you mean {quoted(meant)}?"
    elif ":" in key:
        hint = "put a space after the colon"
    else:
        hint = f"check its indentation; the keys here are {listed(known, limit=30)}" if known else "remove it"
    return f"unknown key {quoted(key)}{f' in {parent}' if parent else ''}", hint


def _other_kind(error: Error, name: str, *schemas: Any) -> Words:
    value, expected = error.instance, wanted(*schemas)
    is_hidden = not isinstance(value, dict | list) and is_literal(tuple(error.absolute_path), value)
    hint = f"write {expected}"
    if isinstance(value, dict) and "default" in value:
        hint += "; this key has no per-cluster form"
    elif isinstance(value, str) and expected == "a list":
        hint = f"write it as a list: [{'...' if is_hidden else value[:40]}]"
    elif isinstance(value, str) and expected == "a mapping":
        hint = 'write "key: value" entries, indented, with a space after each colon'
    elif isinstance(value, str) and all(
        set(types_of(schema)) <= {"integer", "number", "boolean"} for schema in schemas
    ):
        hint += ", without quotes"
    elif isinstance(value, int | float) and expected == "text":
        unmet = (one for one in schemas if "x-hint" in one and not re.search(one.get("pattern", ""), _found(value)))
        hint = next((one["x-hint"] for one in unmet), "put it in quotes")
    found = ("text" if isinstance(value, str) else "a number") if is_hidden else _found(value)
    return f"{name} must be {expected}, not {found}", hint


def _choice(error: Error, name: str) -> Words:
    if not isinstance(error.instance, str):
        return _other_kind(error, name, error.schema)
    close, hint = nearest(error.instance, map(str, error.validator_value)), f"choose {wanted(error.schema)}"
    message = f"{quoted(error.instance)} is not one of the choices"
    return message, f"did you mean {close}? Otherwise {hint}" if close else hint


def _alternatives(error: Error, name: str) -> Words:
    if schemas := [cause.schema for cause in error.context if _is_of_another_kind(cause)]:
        return _other_kind(error, name, *schemas)
    forms = error.validator_value
    if all(isinstance(form, dict) and "required" in form for form in forms):
        keys = listed((listed(form["required"]) for form in forms), "or")
        return f"{name} takes only one of {keys}", "keep one, and remove the others"
    message = f"{name} must match exactly one of the allowed forms, and {_found(error.instance)} does not"
    return message, f"make it fit just one of {_short(forms)}"


def _forbidden(error: Error, name: str) -> Words:
    schema = error.validator_value
    if isinstance(schema, dict) and list(schema) == ["required"]:
        keys = schema["required"]
        together, hint = (" together", "remove one of them") if len(keys) > 1 else ("", "remove it")
        return f"{name} cannot have {listed(keys)}{together}", hint
    hint = error.schema.get("x-hint", f"write something that does not fit {_short(schema)}")
    found = "like this" if isinstance(error.instance, dict | list) else _found(error.instance)
    return f"{name} cannot be {found}", hint


def _short(schema: Any) -> str:
    text = json.dumps(schema)
    return text if len(text) <= 200 else f"{text[:200]}..."


def _pattern(error: Error, name: str) -> Words:
    hint = error.schema.get("x-hint", f"write text that matches {error.validator_value}")
    return f"{quoted(error.instance)} does not have the form that {name} needs", hint


def _needed(error: Error, name: str) -> Words:
    given = (key for key, needs in error.validator_value.items() if key in error.instance and name in needs)
    because = listed(given)
    return f"{quoted(name)} is missing, and {because} needs it", f"set {name}, or remove {because}"


def _size(error: Error, name: str) -> Words:
    size, limit = len(error.instance), error.validator_value
    noun = "key" if isinstance(error.instance, dict) else "item" if isinstance(error.instance, list) else "character"
    subject = quoted(error.instance) if isinstance(error.instance, str) and size else name
    found = f"{subject} has {counted(size, noun)}" if size else f"{subject} is empty"
    if size < limit:
        hint = "fill it in, or remove it" if limit == 1 else f"give it {counted(limit, noun)} or more"
        return f"{found}, and needs at least {counted(limit, noun)}", hint
    return f"{found}, and may have at most {limit:,}", f"shorten it to {counted(limit, noun)}"


_BOUNDS: dict[str, Words] = {
    "minimum": ("{0} is below the minimum of {1}", "write {1} or more"),
    "maximum": ("{0} is above the maximum of {1}", "write {1} or less"),
    "exclusiveMinimum": ("{0} is not above {1}", "write more than {1}"),
    "exclusiveMaximum": ("{0} is not below {1}", "write less than {1}"),
    "multipleOf": ("{0} is not a multiple of {1}", "round it to a multiple of {1}"),
}
_WORDS: dict[str | None, Callable[[Error, str], Words]] = {
    "type": lambda error, name: _other_kind(error, name, error.schema),
    "const": lambda error, name: _other_kind(error, name, error.schema),
    "enum": _choice,
    "anyOf": _alternatives,
    "oneOf": _alternatives,
    "not": _forbidden,
    "pattern": _pattern,
    "required": lambda error, name: (f"{quoted(name)} is missing", f"set {name}"),
    "dependentRequired": _needed,
    "uniqueItems": lambda error, name: (f"{name} has the same item twice", "remove one of the two"),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"), _size),
    None: lambda error, name: (f"{name} cannot be set here", "remove it"),  # its schema is `false`
}
