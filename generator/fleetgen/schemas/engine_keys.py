"""The keys that each engine and provisioner adds to the shared schemas.

Each has a `keys.schema.yaml` in its folder, with a schema named "engine <name>" or "provisioner <name>":

    x-adds      the keys that it adds, under the name of the schema that gets them, such as `runner` or `cluster`
    x-offers    its features. An engine honours a shared key of `runner` if it has all features in that key's `x-needs`
    x-inherits  dotted paths of cluster keys. Each is the default for the def's key of the same name

A block that it adds to `cluster` has a schema of the same name. If that schema has `x-per-module`, a module's block in
clusters.yaml may set the same keys. A module's block is flat, so two such schemas must not share a key name.
"""

from typing import Any, NamedTuple

Schema = dict[str, Any]


class EngineKeys(NamedTuple):
    name: str
    offers: frozenset[str]
    """`pods`: it renders pods. `jobs`: it has runners, with a size and caps. `unlimited`: they need no cap.
    `whole-nodes`: they need no size. `capitals`: their names may have capital letters."""
    honours: frozenset[str]
    """The keys of `runner` that it uses."""
    inherits: tuple[tuple[str, ...], ...]
    """The paths in its `x-inherits`."""
    blocks: tuple[str, ...]
    """The keys that it adds to `cluster`."""


class ProvisionerKeys(NamedTuple):
    name: str
    has_pools: bool
    """Whether it makes nodes from `fleet` and `nodepool` defs."""


def _of_kind(named: dict[str, Schema], kind: str) -> dict[str, Schema]:
    return {name.removeprefix(f"{kind} "): schema for name, schema in named.items() if name.startswith(f"{kind} ")}


def assemble(named: dict[str, Schema]) -> None:
    """Adds the keys of each engine and provisioner to the shared schemas, and its name to the choices."""
    engines, provisioners = _of_kind(named, "engine"), _of_kind(named, "provisioner")
    for name, engine in engines.items():
        for key in engine.get("x-adds", {}).get("runner", {}).values():
            if "x-needs" not in key:
                key["x-engines"] = [name]
    for schema in (*engines.values(), *provisioners.values()):
        for target, keys in schema.get("x-adds", {}).items():
            named[target]["properties"] |= keys
    for name, key in named["poolKeys"]["properties"].items():
        if name != "weight":  # a fleet gives its entries their defaults
            named["fleet"]["properties"][name] = {k: v for k, v in key.items() if k != "default"} | {"x-since": 3}
    for key in named["runner"]["properties"].values():
        able = (name for name, engine in engines.items() if {*key.get("x-needs", ())} <= {*engine["x-offers"]})
        key.setdefault("x-engines", list(able))
    for choice, offered in (
        (named["runner"]["properties"]["engine"], engines),
        (named["nodepools"]["properties"]["provisioner"], provisioners),
    ):
        choice["enum"] = list(offered)
        choice["description"] = " ".join(f"`{name}`: {schema['description']}" for name, schema in offered.items())


def engine_keys(named: dict[str, Schema]) -> dict[str, EngineKeys]:
    keys = named["runner"]["properties"]
    return {
        name: EngineKeys(
            name,
            frozenset(engine["x-offers"]),
            frozenset(key for key, schema in keys.items() if name in schema["x-engines"]),
            tuple(tuple(path.split(".")) for path in engine.get("x-inherits", ())),
            tuple(engine.get("x-adds", {}).get("cluster", ())),
        )
        for name, engine in _of_kind(named, "engine").items()
    }


def provisioner_keys(named: dict[str, Schema]) -> dict[str, ProvisionerKeys]:
    offered = _of_kind(named, "provisioner")
    return {name: ProvisionerKeys(name, "pools" in schema["x-offers"]) for name, schema in offered.items()}
