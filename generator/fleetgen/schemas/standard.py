"""A built-in schema as standard JSON Schema, for a validator.

In the library a `$ref` is a base that its neighbours override, and a pass-through block may be partial.
"""

from collections.abc import Collection
from typing import Any

from fleetgen.schemas.library import Library, Schema

_ONE = ("items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "then", "else")
_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_MAPPINGS = ("properties", "patternProperties", "dependentSchemas")
_QUESTIONS = ("if", "not", "contains")
"""These ask about a value, and the answer is the same in a partial block."""
_COMPLETENESS = ("required", "dependentRequired", "minProperties")


def standard(library: Library, written: Any, *, partial: bool, keys: Collection[str] | None = None) -> Any:
    """With every reference written out. A key that is a pass-through block is left open: it is validated by itself.

    If `keys` has all the keys that occur in the data, other properties are left open too. Kubernetes' schemas
    take far longer to compile than the few lines of a block take to validate.
    """

    def converted(written: Any, partial: bool) -> Any:
        if not isinstance(written, dict):
            return written
        schema: Schema = dict(library.expand(written))
        partial = partial or "x-pass-through" in schema
        for keyword, value in schema.items():
            if keyword in _ONE or keyword in _QUESTIONS:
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
        if forms := schema.pop("oneOf", None):  # it need not have one of them in full, but must not have two
            begun = {"anyOf": [converted(form, True) for form in forms]}
            schema["allOf"] = [*schema.get("allOf", ()), begun, {"if": {"anyOf": forms}, "then": {"oneOf": forms}}]
        return {keyword: value for keyword, value in schema.items() if keyword not in _COMPLETENESS}

    def is_open(key: str, schema: Any) -> bool:
        unused = keys is not None and key not in keys
        return unused or (isinstance(schema, dict) and "x-pass-through" in library.expand(schema))

    return converted(written, partial)
