"""Adds the labels and taints of the inventory's entries to what a provisioner knows about their type."""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetgen.model.labels import ABSENT, ANY, OS_LABEL, only
from fleetgen.model.location import NodeGroup
from fleetgen.model.supply import NodeSupply


def as_inventoried(supply: NodeSupply) -> Iterator[NodeSupply]:
    """Splits a supply by labels and taints. If only some entries of a type state a label, the others lack it."""
    groups = supply.inventory or ()
    if not any(group.labels or group.taints for group in groups):
        yield supply
        return
    alike: dict[object, list[NodeGroup]] = {}
    for group in (group for group in groups if _may_be_of(supply, group)):
        taints = frozenset(taint.identity for taint in group.taints)
        alike.setdefault((frozenset(group.labels.items()), taints), []).append(group)
    stated = {key for group in groups for key in group.labels} - supply.levels.keys()
    lacking = {
        key: only("linux") if key == OS_LABEL else ABSENT for key in stated if supply.labels.get(key, ABSENT).may_lack
    }
    for first, *others in alike.values():
        labels = {**supply.labels, **lacking, **{key: only(value) for key, value in first.labels.items()}}
        yield replace(supply, labels=labels, taints=(*supply.taints, *first.taints), inventory=(first, *others))
    if not alike:
        yield replace(supply, inventory=())


def _may_be_of(supply: NodeSupply, group: NodeGroup) -> bool:
    """Where pools or real Nodes share a type, an entry's labels may say which of them its nodes belong to."""
    known = ((supply.labels.get(key, ANY), value) for key, value in group.labels.items())
    return supply.is_assumed or all(has.allows(value) or (has == ABSENT and supply.is_pool) for has, value in known)
