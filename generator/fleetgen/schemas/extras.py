"""A site's own keys, as `extra_keys` declares them."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from fleetgen.schemas.library import Schema

GROUP: Schema = {"type": "object", "additionalProperties": False}
"""Stands for `a` where only `a.b` is declared."""
SHADOWED = "extra."
"""Goes before a site's key that has the name of a newer built-in one, so that nothing takes it for that."""


class ExtraKeys:
    def __init__(self, declared: Mapping[str, Any]) -> None:
        exact_first = sorted(declared.items(), key=lambda item: "*" in item[0])
        self._patterns = [
            (tuple(pattern.split(".")), {} if schema is True else schema)
            for pattern, schema in exact_first
            if schema is not False
        ]

    def schema(self, path: tuple[str, ...]) -> Schema | None:
        leads_on = False
        for pattern, schema in self._patterns:
            if len(pattern) >= len(path) and all(map(fnmatchcase, path, pattern)):
                if len(pattern) == len(path):
                    return schema
                leads_on = True
        return GROUP if leads_on else None

    def names(self, parent: tuple[str, ...]) -> list[str]:
        """The keys that are declared by name under `parent`."""
        below = (p for p, _ in self._patterns if len(p) > len(parent) and all(map(fnmatchcase, parent, p)))
        return [pattern[len(parent)] for pattern in below if "*" not in pattern[len(parent)]]


def fleet_keys(declared: Mapping[str, Any]) -> dict[str, Any]:
    """A fleet's own keys may stand on the fleet, on its entries and on a nodepool alike."""
    keys = {key.removeprefix("instances.").removeprefix("*."): schema for key, schema in declared.items()}
    nested = {f"{where}.{key}": schema for where in ("instances", "release") for key, schema in keys.items()}
    return keys | nested | dict(declared)
