"""Converts a built-in schema to standard JSON Schema, which the validator needs.

Built-in schemas differ in two ways: keywords beside a `$ref` override those of its target, and a pass-through block
may leave out required keys.
"""

from collections.abc import Collection
from typing import Any

from fleetgen.schemas.library import Library, Schema

_ONE = ("items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "then", "else")
_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_MAPPINGS = ("properties", "patternProperties", "dependentSchemas")
_CONDITIONS = ("if", "not", "contains")
"""These keep their `required` in a partial block, because dropping it would change what they test."""
_COMPLETENESS = ("required", "dependentRequired", "minProperties")


def standard(library: Library, written: Any, *, partial: bool, keys: Collection[str] | None = None) -> Any:
    """Writes out every reference. A pass-through block may hold anything here, because it is validated separately.

    `keys` are all the keys that occur in the data. The schemas of other properties are dropped, because Kubernetes'
    schemas take far longer to compile than the few lines of a block take to validate.
    """

    def converted(written: Any, partial: bool) -> Any:
        if not isinstance(written, dict):
            return written
        schema: Schema = dict(library.expand(written))
        partial = partial or "x-pass-through" in schema
        for keyword, value in schema.items():
            if keyword in _ONE or keyword in _CONDITIONS:
                schema[keyword] = converted(value, partial and keyword in _ONE)
            elif keyword in _LISTS:
                schema[keyword] = [converted(inner, partial and keyword != "oneOf") for inner in value]
            elif keyword in _MAPPINGS:
                schema[keyword] = {
                    key: (keyword == "properties" and is_open(key, inner)) or converted(inner, partial)
                    for key, inner in value.items()
                }
        if not partial:
            return schema
        if forms := schema.pop("oneOf", None):  # a partial block may lack keys of its form, but must not complete two
            begun = {"anyOf": [converted(form, True) for form in forms]}
            schema["allOf"] = [*schema.get("allOf", ()), begun, {"if": {"anyOf": forms}, "then": {"oneOf": forms}}]
        return {keyword: value for keyword, value in schema.items() if keyword not in _COMPLETENESS}

    def is_open(key: str, schema: Any) -> bool:
        unused = keys is not None and key not in keys
        return unused or (isinstance(schema, dict) and "x-pass-through" in library.expand(schema))

    return converted(written, partial)
