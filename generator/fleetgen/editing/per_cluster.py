"""The steps that set or unset one key of a def, whose values may have the per-cluster form."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.editing.file import Steps
from fleetgen.editing.section import Keys, Section
from fleetgen.editing.spelling import word
from fleetgen.errors import UsageError
from fleetgen.model.text import quoted
from fleetgen.schemas.library import Library, Schema
from fleetgen.schemas.values import types_of

_LINK_SCAN = ("link_scan",)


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
        inner = schema.get("items") if steps[0].isdecimal() else None
        inner = inner or mapping.get("properties", {}).get(steps[0])
        if inner is None and isinstance(inner := mapping.get("additionalProperties"), dict):
            kinds = {kind for branch in _branches(library.expand(inner), library) for kind in types_of(branch)}
            steps = [".".join(steps)] if kinds and "object" not in kinds else steps
        path.append(steps.pop(0))
        schema = library.expand(inner) if isinstance(inner, dict) else {}
        fixed = fixed or "x-fixed" in schema or "x-pass-through" in schema
    return Key(tuple(path), fixed, all(types_of(branch) == ["object"] for branch in _branches(schema, library)))


def _branches(schema: Schema, library: Library) -> list[Schema]:
    return [library.expand(branch) for branch in schema.get("anyOf", [schema])]


class Setting:
    """One key of a def, or of an entry of a fleet."""

    def __init__(self, section: Section, key: Key, clusters: Collection[str]) -> None:
        self.section, self.key, self._clusters = section, key, clusters

    @property
    def node(self) -> YamlNode | None:
        return self.section.node(self.key.path)

    @property
    def per_cluster(self) -> dict[str, YamlNode]:
        """The entries of the value if it has the per-cluster form; otherwise empty."""
        entries = self.node.entries() if self.node and self.key.may_vary else {}
        return entries if any(name == "default" or name in self._clusters for name in entries) else {}

    def set(self, value: YamlNode, cluster: str | None) -> Steps:
        section, keys = self.section, self.key.path
        scan = section.node(_LINK_SCAN)
        if keys[:1] == _LINK_SCAN and keys[1:] and scan and isinstance(scan.value, str) and not is_null(scan):
            yield from section.put(_LINK_SCAN, word(""))  # its settings take the place of `true`
        if self.per_cluster and (cluster or "default" not in value.entries()):
            yield from section.put((*keys, cluster or "default"), value)
        elif cluster is None:
            yield from section.put(keys, value)
        elif self.node is None:
            yield from section.put(keys, YamlNode({"default": word("null"), cluster: value}))
        else:
            yield from section.nest(keys, "default")
            yield from section.put((*keys, cluster), value)

    def unset(self, cluster: str | None) -> Steps:
        keys = self.key.path
        if cluster is None:
            yield from self._remove(keys)
            return
        yield from self.section.remove((*keys, cluster))
        left = self.per_cluster
        if not left or (list(left) == ["default"] and left["default"].value == "null" and left["default"].plain):
            yield from self._remove(keys)
        elif list(left) == ["default"]:
            yield from self.section.unnest(keys)

    def _remove(self, keys: Keys) -> Steps:
        """Also removes mappings that held only this key. A `{}` in a block stays, because `set` never writes one."""
        section = self.section
        mapping, _ = section.find(keys)
        is_last = len(keys) > 1 and len(mapping.entries) == 1
        if not is_last or (mapping.flow and not section.find(keys[:-1])[0].flow):
            yield from section.remove(keys)
        elif keys[:-1] == _LINK_SCAN:  # without the key there would be no scan
            yield from section.put(_LINK_SCAN, word("true"))
        else:
            yield from section.remove(keys)
            yield from self._remove(keys[:-1])
