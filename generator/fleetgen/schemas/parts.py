"""What the schemas say about engines and provisioners, each of which brings its own from its folder.

Its `keys.schema.yaml` has a schema named "engine <name>" or "provisioner <name>", with these keywords:

    x-adds      by the name of a schema, such as `runner` or `cluster`: the keys that it adds there
    x-offers    what it can do. A shared key of `runner` says with `x-needs` what it takes to honour it
    x-inherits  keys of the cluster, as dotted paths, that are the defaults of a def's keys of the same name

A block that it adds to `cluster` has a schema of the same name. With `x-per-module` there, the block that is named
after a module may set its keys too, so their names must be no other such block's.
"""

from typing import Any, NamedTuple

Schema = dict[str, Any]


class EngineKeys(NamedTuple):
    name: str
    offers: frozenset[str]
    """`pods`: it renders pods. `jobs`: it has runners, with a size and caps. `unlimited`: they need no cap."""
    honours: frozenset[str]
    """The keys of `runner`."""
    inherits: tuple[tuple[str, ...], ...]
    blocks: tuple[str, ...]
    """The keys that it adds to `cluster`."""


class ProvisionerKeys(NamedTuple):
    name: str
    has_pools: bool
    """Whether it makes nodes from `fleet` and `nodepool` defs."""


def parts(named: dict[str, Schema], kind: str) -> dict[str, Schema]:
    return {name.removeprefix(f"{kind} "): schema for name, schema in named.items() if name.startswith(f"{kind} ")}


def assemble(named: dict[str, Schema]) -> None:
    """Adds every part's keys to the schemas that they belong in, and its name to the choices."""
    engines, provisioners = parts(named, "engine"), parts(named, "provisioner")
    for name, engine in engines.items():
        for key in engine.get("x-adds", {}).get("runner", {}).values():
            key.update({} if "x-needs" in key else {"x-engines": [name]})
    for part in (*engines.values(), *provisioners.values()):
        for target, keys in part.get("x-adds", {}).items():
            named[target]["properties"] |= keys
    for key in named["runner"]["properties"].values():
        able = (name for name, engine in engines.items() if {*key.get("x-needs", ())} <= {*engine["x-offers"]})
        key.setdefault("x-engines", list(able))
    for choice, offered in (
        (named["runner"]["properties"]["engine"], engines),
        (named["nodepools"]["properties"]["provisioner"], provisioners),
    ):
        choice["enum"] = list(offered)
        choice["description"] = " ".join(f"`{name}`: {part['description']}" for name, part in offered.items())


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
        for name, engine in parts(named, "engine").items()
    }


def provisioner_keys(named: dict[str, Schema]) -> dict[str, ProvisionerKeys]:
    offered = parts(named, "provisioner")
    return {name: ProvisionerKeys(name, "pools" in part["x-offers"]) for name, part in offered.items()}
