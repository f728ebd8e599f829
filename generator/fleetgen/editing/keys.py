"""A dotted KEY from the command line, read with the schema of what it is a key of."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fleetgen.errors import UsageError
from fleetgen.model.text import quoted
from fleetgen.schemas.library import Library, Schema
from fleetgen.schemas.values import types_of


class Key(NamedTuple):
    path: tuple[str, ...]
    fixed: bool
    """True for `name`, `engine` and keys in a pass-through block, which are the same for all clusters."""
    is_mapping: bool

    @property
    def may_vary(self) -> bool:
        return not (self.fixed or self.is_mapping)

    def __str__(self) -> str:
        return ".".join(self.path)


def split_key(dotted: str) -> list[str]:
    """Splits at dots. A dot with a backslash before it is part of a key."""
    steps = [step.replace("\\.", ".") for step in re.split(r"(?<!\\)\.", dotted)]
    if not all(steps) or not dotted.isprintable():
        raise UsageError(f"{quoted(dotted)} is not a key", "write it like max_runners, location.zone or env.NAME")
    return steps


def parse_key(written: Sequence[str], library: Library, schema_name: str) -> Key:
    """Below a mapping of scalars, such as `node_selector`, the remaining steps form one key with dots in it."""
    path: list[str] = []
    steps, schema, fixed = list(written), library[schema_name], False
    while steps:
        mapping = next((branch for branch in _branches(schema, library) if "object" in types_of(branch)), {})
        inner = mapping.get("properties", {}).get(steps[0])
        if inner is None and isinstance(inner := mapping.get("additionalProperties"), dict):
            kinds = {kind for branch in _branches(library.expand(inner), library) for kind in types_of(branch)}
            steps = [".".join(steps)] if kinds and "object" not in kinds else steps
        path.append(steps.pop(0))
        schema = library.expand(inner) if isinstance(inner, dict) else {}
        fixed = fixed or "x-fixed" in schema or "x-pass-through" in schema
    return Key(tuple(path), fixed, all(types_of(branch) == ["object"] for branch in _branches(schema, library)))


def _branches(schema: Schema, library: Library) -> list[Schema]:
    return [library.expand(branch) for branch in schema.get("anyOf", [schema])]
