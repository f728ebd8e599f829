"""Tells a site's own keys from misspelt or misplaced built-in ones."""

import glob
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import core_data
from fleetgen.model.text import folded, nearest
from fleetgen.scaffolding.draft import Withheld
from fleetgen.schemas.library import Library, Schema

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_ENTRY_LISTS = ("instances", "release")


class _UnknownKey(Struct):
    """A key that no schema has, with what was seen in all the places where it is used."""

    built_in: set[str] = set()
    """The built-in keys that are allowed beside it."""
    beside: set[str] = set()
    """The keys that are written beside it."""
    values: list[YamlNode] = []


class KeySurvey:
    def __init__(self, modules: Collection[str]) -> None:
        self._library = Library()
        self._modules = [name for name in modules if name not in self._library["cluster"]["properties"]]
        self._unknown_keys: dict[tuple[str, ...], _UnknownKey] = {}
        """Keyed by the kind under `extra_keys`, followed by the key's path."""

    def add_def(self, document: YamlNode) -> None:
        for kind, owner in (("runner", "runner"), ("fleet", "fleet"), ("nodepool", "fleet")):
            self._walk(document.child(kind), self._library[kind], (owner,))
        for fleet in document.items("fleets"):
            self._walk(fleet, self._library["fleet"], ("fleet",))

    def add_cluster(self, layer: YamlNode) -> None:
        cluster, blocks = self._library["cluster"], self._library.module_blocks
        module_keys = {key: schema for name in blocks for key, schema in self._library[name]["properties"].items()}
        rest = {key: node for key, node in layer.entries().items() if key not in self._modules}
        self._walk(layer.holding(rest), cluster, ("cluster",))
        for module in self._modules:
            block = {"properties": module_keys, "additionalProperties": False}
            self._walk(layer.child(module), block, ("cluster", blocks[0]))

    def _walk(self, node: YamlNode | None, schema: Schema, path: tuple[str, ...]) -> None:
        schema = self._library.expand(schema)
        if node is None or "x-pass-through" in schema:
            return
        for item in node.items():
            of_a_fleet = path[0] == "fleet" and path[-1] in _ENTRY_LISTS  # its keys stand on its entries too
            self._walk(item, schema.get("items", {}), path[:1] if of_a_fleet else path)
        known = schema.get("properties", {})
        for key, child in node.entries().items():
            if key in known:
                self._walk(child, known[key], (*path, key))
            elif schema.get("additionalProperties") is False:
                unknown = self._unknown_keys.setdefault((*path, key), _UnknownKey())
                unknown.built_in.update(known)
                unknown.beside.update(node.entries())
                unknown.values.append(child)

    def verdicts(self) -> tuple[dict[str, dict[str, Any]], list[Withheld]]:
        """The value of `extra_keys`, and the keys that are left out of it."""
        declared: dict[str, dict[str, Any]] = {}
        withheld = []
        for (kind, *path), unknown in sorted(self._unknown_keys.items()):
            if doubt := self._doubt((kind, *path), unknown):
                withheld.append(Withheld(f"the {kind} key {'.'.join(path)} ({unknown.values[0].key})", doubt))
            else:
                pattern = ".".join(glob.escape(step).replace(".", "?") for step in path)
                declared.setdefault(kind, {})[pattern] = _schema_of(unknown.values, per_cluster=kind != "cluster")
        return declared, withheld

    def _doubt(self, path: tuple[str, ...], unknown: _UnknownKey) -> str | None:
        key = path[-1]
        absent = sorted(unknown.built_in - unknown.beside)
        longer = (name for name in absent if len(key) > 2 and folded(name).startswith(folded(key)))
        if meant := nearest(key, unknown.built_in) or next(longer, None):
            return f"it looks like {meant}"
        if meant := nearest(key, self._modules if path == ("cluster", key) else (), cutoff=0.85):
            return f"it looks like the block of the module {meant}"
        if meant := nearest(key, self._keys_within(self._library[path[0]]), cutoff=0.9):
            return f"it looks like {meant}, in the wrong place"
        commoner = (
            other[-1]
            for other, seen in self._unknown_keys.items()
            if other[:-1] == path[:-1] and len(seen.values) > len(unknown.values) and other[-1] not in unknown.beside
        )
        if meant := nearest(key, commoner, cutoff=0.9):
            return f"it looks like the site's {meant}"
        return "it lacks a space after its colon" if ":" in key else None

    def _keys_within(self, schema: Schema, depth: int = 2) -> Iterator[str]:
        """The keys of a mapping and of the mappings right below it. Wrong indentation moves a key between those."""
        schema = self._library.expand(schema)
        schema = self._library.expand(schema.get("items", schema))
        if depth and "x-pass-through" not in schema:
            for key, inner in schema.get("properties", {}).items():
                yield key
                yield from self._keys_within(inner, depth - 1)


def _schema_of(nodes: Sequence[YamlNode], *, per_cluster: bool) -> Schema | bool:
    """The one scalar type that all the values have, or else `true`."""
    values: list[Any] = []
    for value in map(core_data, nodes):
        values += value.values() if per_cluster and isinstance(value, dict) and "default" in value else [value]
    kinds = {_TYPES.get(type(value)) for value in values if value is not None}
    if kinds == {"integer", "number"}:
        kinds = {"number"}
    return {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else True
