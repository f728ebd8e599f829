"""An inventory with more or fewer nodes."""

import itertools
import re
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.errors import UsageError
from fleetgen.model.finding import Origin
from fleetgen.model.location import HostRange
from fleetgen.model.text import counted, quoted, suggestion
from fleetgen.project.cluster import Cluster
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.resolve.inventory import host_ranges, node_count

FORM = "inventory.TYPE.nodes=N, +N or -N"


class Resizing(NamedTuple):
    text: str
    target: str | int
    """An instance type, or the index of an entry."""
    nodes: int
    is_relative: bool


def parse_resizing(inputs: Inputs, cluster: Cluster, key: str, value: str) -> Resizing:
    text = f"{key}={value}"
    named, number = re.fullmatch(r"inventory\.(.+)\.nodes", key), re.fullmatch(r"([-+]?)[0-9]{1,9}", value)
    if not (named and number):
        raise UsageError(f"--set {quoted(text)} gives no number of nodes for a type", f"write {FORM}")
    target: str | int = named[1]
    if machine := inputs.machine(named[1]):
        target = machine.name
    elif not re.fullmatch("[0-9]{1,9}", named[1]):
        hint = suggestion(named[1], {*inputs.machines, *(group.instance_type for group in cluster.inventory)})
        raise UsageError(f"--set {text}: no instance type is called {quoted(named[1])}", hint)
    elif (target := int(named[1])) >= len(cluster.inventory):
        raise UsageError(f"--set {text}: the inventory has no such entry", "count its entries from 0, or name a type")
    return Resizing(text, target, int(value), is_relative=bool(number[1]))


def resized(entries: list[YamlNode], change: Resizing, origin: Origin) -> list[YamlNode]:
    """Nodes are removed from the end. New ones copy the last entry, including its location."""
    chosen = [index for index, entry in enumerate(entries) if change.target in (index, entry.get("instance_type"))]
    had = sum(node_count(entries[index]) for index in chosen)
    if (left := change.nodes + had * change.is_relative) < 0:
        message = f"--set {change.text}: the inventory has {counted(had, 'such node')}"
        raise UsageError(message, "remove no more than that")
    entries = list(entries)
    for index in chosen:
        entries[index] = _first(entries[index], kept := min(left, node_count(entries[index])), origin)
        left -= kept
    if left or not chosen:
        like = entries[chosen[-1]] if chosen else YamlNode({"instance_type": YamlNode(change.target, origin)}, origin)
        entries.append(_with(like, "nodes", YamlNode(left, origin)))
    return entries


def _first(entry: YamlNode, count: int, origin: Origin) -> YamlNode:
    if count == node_count(entry):
        return entry
    if names := list(itertools.islice(itertools.chain(*host_ranges(entry)), count)):
        return _with(entry, "hosts", YamlNode([YamlNode(HostRange(name, 1), origin) for name in names], origin))
    return _with(entry, "nodes", YamlNode(count, origin))


def _with(entry: YamlNode, key: str, value: YamlNode) -> YamlNode:
    rest = {name: node for name, node in entry.entries().items() if name not in ("hosts", "nodes")}
    return entry.holding(rest | {key: value})
