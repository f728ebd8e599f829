"""Asks jsonschema why data is not valid, and narrows each of its errors to one value or key."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import jsonschema_rs
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from fleetgen.model.finding import Path
from fleetgen.schemas import wording
from fleetgen.schemas.library import Schema

Errors = Iterable[ValidationError]
Keyword = Callable[[Any, Any, Any, Any], Errors]


class Diagnosis:
    def __init__(self, schema: Schema, native: jsonschema_rs.Validator) -> None:
        dialect = _extended(validators.validator_for(schema, default=Draft202012Validator))
        # A reference back to a `$schema` would switch to the class that is not extended.
        self._validator = dialect({k: v for k, v in schema.items() if k != "$schema"}, registry=Registry())
        self._native = native

    def errors(self, data: Any) -> list[ValidationError]:
        try:
            errors = list(_narrowed(self._validator.iter_errors(data)))
        except (re.error, RecursionError):  # a pattern for keys that Python cannot read, or a reference to itself
            errors = []
        # The native verdict stands where the two libraries differ.
        errors = errors or [ValidationError(e.message, path=e.instance_path) for e in self._native.iter_errors(data)]
        first: dict[Path, ValidationError] = {}
        for error in sorted(errors, key=_rank):
            first.setdefault(tuple(error.absolute_path), error)
        return list(first.values())


def _rank(error: ValidationError) -> tuple[int, ...]:
    """A misspelt key explains a missing one, and a wrong value explains a verdict on what holds it."""
    return (
        wording.is_conditional(error),
        not wording.is_unknown(error),
        -len(error.absolute_path),
        error.validator == "pattern",
    )


def _narrowed(errors: Errors) -> Errors:
    """Replaces a failed `anyOf` or `oneOf` with the errors of one alternative, if only that one can have been meant."""
    for error in errors:
        if len(meant := wording.plausible_alternatives(error)) == 1:
            yield from _narrowed(meant[0])
        else:
            yield error


@cache
def _extended(dialect: Any) -> Any:
    """jsonschema puts an error about keys on their mapping. This class gives one error for each key, at that key."""
    own = dialect.VALIDATORS
    wrappers: dict[str, Callable[..., Errors]] = {
        "properties": _by_key,
        "additionalProperties": _by_key,
        "propertyNames": _by_name,
        "required": _by_required_key,
        "dependentRequired": _by_dependent_key,
    }
    keywords: dict[str, Keyword] = {name: partial(wrap, own[name]) for name, wrap in wrappers.items() if name in own}
    keywords |= {name: _native(name) for name in ("pattern", "multipleOf")}
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]


def _at(key: str, errors: Errors) -> Errors:
    for error in errors:
        if not error.path:
            error.path.append(key)
        yield error


def _by_key(keyword: Keyword, validator: Any, value: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        for key, inner in instance.items():
            yield from _at(key, keyword(validator, value, {key: inner}, schema))


def _by_name(keyword: Keyword, validator: Any, value: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        for key in instance:
            if causes := list(keyword(validator, value, {key: None}, schema)):
                yield ValidationError(causes[0].message, path=[key], context=sorted(causes, key=_rank))


def _by_required_key(keyword: Keyword, validator: Any, keys: Any, instance: Any, schema: Any) -> Errors:
    for key in keys:
        yield from _at(key, keyword(validator, [key], instance, schema))


def _by_dependent_key(keyword: Keyword, validator: Any, needs: Any, instance: Any, schema: Any) -> Errors:
    for given, keys in needs.items():
        for key in keys:
            yield from _at(key, keyword(validator, {given: [key]}, instance, schema))


def _native(name: str) -> Keyword:
    """Leaves a keyword to jsonschema-rs.

    In Python a pattern can take exponential time, `$` matches before a line break, and 0.3 is no multiple of 0.1.
    """
    compiled = cache(lambda value: jsonschema_rs.validator_for({name: value}))

    def check(validator: Any, value: Any, instance: Any, schema: Any) -> Errors:
        return (ValidationError(error.message) for error in compiled(value).iter_errors(instance))

    return check
