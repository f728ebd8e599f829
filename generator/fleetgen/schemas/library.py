"""The schemas by name. They share one namespace, in which `#/$defs/<name>` refers to any of them."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import msgspec
import yaml_rs

from fleetgen.documents.node import YamlNode
from fleetgen.schemas.engine_keys import EngineKeys, ProvisionerKeys, assemble, engine_keys, provisioner_keys

Schema = dict[str, Any]

_HERE = Path(__file__).parent
KUBERNETES_TABLE = _HERE / "kubernetes.json"
_OF_PLUGINS = ("engines/*/*.schema.yaml", "nodes/*/*.schema.yaml", "delivery/*.schema.yaml")
_PREFIX = "#/$defs/"


def reference(name: str) -> Schema:
    return {"$ref": _PREFIX + name}


@cache
def _built_in() -> dict[str, Schema]:
    named: dict[str, Any] = msgspec.json.decode(KUBERNETES_TABLE.read_bytes())
    for path in (
        *sorted(_HERE.glob("*.yaml")),
        *(path for pattern in _OF_PLUGINS for path in sorted(_HERE.parent.glob(pattern))),
    ):
        schemas: Any = yaml_rs.loads(path.read_text(encoding="utf-8"), parse_datetime=False)
        named |= schemas
    for schema in named.values():
        if path := schema.pop("x-part-of", None):
            schema |= reduce(getitem, path, named)
    assemble(named)
    return named


class Library:
    """The built-in schemas, with a site's own CRDs in place of those for the same kinds."""

    def __init__(self, own: Mapping[str, Schema] | None = None) -> None:
        self._named = {**_built_in(), **(own or {})}
        self.own_names = frozenset(own or ())
        self._expanded: dict[int, tuple[Schema, Schema]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._named

    def __getitem__(self, name: str) -> Schema:
        return self.expand(self._named[name])

    @cached_property
    def engines(self) -> dict[str, EngineKeys]:
        return engine_keys(self._named)

    @cached_property
    def provisioners(self) -> dict[str, ProvisionerKeys]:
        return provisioner_keys(self._named)

    @cached_property
    def switches(self) -> list[str]:
        """The keys of `runner` with `x-switch`."""
        return [key for key, schema in self["runner"]["properties"].items() if "x-switch" in schema]

    @cached_property
    def module_blocks(self) -> list[str]:
        """The keys of `cluster` with `x-per-module`. The default engine's is first, as unknown keys go to the first."""
        marked = (key for key, schema in self["cluster"]["properties"].items() if "x-per-module" in self.expand(schema))
        return sorted(marked, key=lambda key: key not in self.engine(None).blocks)

    def engine(self, name: str | None) -> EngineKeys:
        """None stands for the default engine."""
        return self.engines[name or self["runner"]["properties"]["engine"]["default"]]

    def needs_size(self, runner: YamlNode) -> bool:
        """Whether a def must have `vcpu` and `memory`."""
        offers = self.offers(runner) or ()
        return "jobs" in offers and "whole-nodes" not in offers and runner.child("instance_type") is not None

    def offers(self, runner: YamlNode) -> frozenset[str] | None:
        """The features of a def's engine. None if `engine` is faulty."""
        engine = runner.get("engine")
        return self.engine(engine).offers if engine is None or isinstance(engine, str) else None

    def versions_like(self, name: str) -> list[str]:
        """For "<apiVersion> <kind>": the versions that are known of that kind in that API group."""
        version, _, kind = name.partition(" ")
        group = version.rpartition("/")[0]
        known = (other.removesuffix(f" {kind}") for other in self._named if other.endswith(f" {kind}"))
        return [other for other in known if other.rpartition("/")[0] == group]

    def expand(self, schema: Schema) -> Schema:
        """A schema with its reference followed. Its own keywords win; its `properties` add to the others."""
        if "$ref" not in schema:
            return schema
        if id(schema) not in self._expanded:
            target = self[schema["$ref"].removeprefix(_PREFIX)]
            whole = {**target, **schema}
            del whole["$ref"]
            if "properties" in schema:
                whole["properties"] = {**target.get("properties", {}), **schema["properties"]}
            self._expanded[id(schema)] = (schema, whole)  # holding `schema` keeps its id from being reused
        return self._expanded[id(schema)][1]

    def bundle(self, name: str) -> Schema:
        """A schema that stands alone, with all that it refers to under `$defs`."""
        found: dict[str, Schema] = {}
        waiting = list(references(self[name]))
        while waiting:
            if (wanted := waiting.pop()) not in found:
                found[wanted] = self[wanted]
                waiting += references(found[wanted])
        return {**self[name], "$defs": found}


def references(schema: Any) -> Iterator[str]:
    """The names of the schemas that this one refers to directly."""
    if isinstance(schema, dict):
        if isinstance(target := schema.get("$ref"), str):
            yield target.removeprefix(_PREFIX)
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        if isinstance(inner, dict | list):
            yield from references(inner)
