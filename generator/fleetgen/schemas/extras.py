"""A site's own keys, as `extra_keys` declares them."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from fleetgen.schemas.library import Schema

GROUP: Schema = {"type": "object", "additionalProperties": False}
"""Stands for `a` where only `a.b` is declared."""
SHADOWED = "extra."
"""The prefix for a site's key whose name a later version gave to a built-in key. It keeps the two apart."""
_GLOB_SIGNS = frozenset("*?[")


class ExtraKeys:
    def __init__(self, declared: Mapping[str, Any]) -> None:
        exact_first = sorted(declared.items(), key=lambda item: "*" in item[0])
        self._patterns = [
            (tuple(pattern.split(".")), {} if schema is True else schema)
            for pattern, schema in exact_first
            if schema is not False
        ]
        self._given_up = {tuple(pattern.split(".")) for pattern, schema in declared.items() if schema is False}

    def schema(self, path: tuple[str, ...]) -> Schema | None:
        leads_on = False
        for pattern, schema in self._patterns:
            if len(pattern) >= len(path) and all(map(_matches, path, pattern)):
                if len(pattern) == len(path):
                    return schema
                leads_on = True
        return GROUP if leads_on else None

    def declared_under(self, parent: tuple[str, ...]) -> list[str]:
        """The names and globs that are declared directly under `parent`."""
        below = (p for p, _ in self._patterns if len(p) > len(parent) and all(map(_matches, parent, p)))
        return [pattern[len(parent)] for pattern in below]

    def names(self, parent: tuple[str, ...]) -> list[str]:
        return [name for name in self.declared_under(parent) if "*" not in name]

    def covers(self, path: tuple[str, ...]) -> bool:
        """Whether a key is the site's, by its name or by a pattern. `false` takes a key out of a pattern."""
        if path[-1] in self.names(path[:-1]):
            return True
        schema = self.schema(path)
        return schema is not None and schema is not GROUP and path not in self._given_up


def _matches(key: str, glob: str) -> bool:
    """Most are plain names, for which no pattern needs to be compiled."""
    return key == glob if _GLOB_SIGNS.isdisjoint(glob) else fnmatchcase(key, glob)


def fleet_keys(declared: Mapping[str, Any]) -> dict[str, Any]:
    """A key that is declared for fleets is allowed on a fleet, on its entries and on a nodepool."""
    keys = {key.removeprefix("instances.").removeprefix("*."): schema for key, schema in declared.items()}
    nested = {f"{where}.{key}": schema for where in ("instances", "release") for key, schema in keys.items()}
    return keys | nested | dict(declared)
