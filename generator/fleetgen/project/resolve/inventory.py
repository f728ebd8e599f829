"""A cluster's fixed nodes, and the latencies between them."""

from collections import Counter

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import FindingError
from fleetgen.model.labels import OLDER_LABELS, Taint
from fleetgen.model.location import MAX_HOSTS, HostRange, NodeGroup, Place
from fleetgen.model.text import counted, quoted


def resolve_inventory(source: YamlNode, hosts_left: int) -> tuple[NodeGroup, ...]:
    groups = []
    numbered: Counter[str] = Counter()
    seen: set[str] = set()
    for entry in source.items("inventory"):
        kind, ranges = entry.get("instance_type"), host_ranges(entry)
        count = node_count(entry)
        hosts_left -= count
        if hosts_left < 0:
            message = f"the inventories list more than {MAX_HOSTS:,} hosts"
            raise FindingError("input-limit", message, entry.at(), "check the counts, or split the project")
        if ranges:
            names = [name for hosts in ranges for name in hosts]
            _check_names(names, seen, entry)
        else:
            names = [f"{kind}#{numbered[kind] + number}" for number in range(1, count + 1)]
            numbered[kind] += count
        dc, zone, rack = (entry.get("location", level) for level in ("dc", "zone", "rack"))
        region = source.get("region")
        places = tuple(Place(region, dc, zone, rack, name) for name in names)
        labels = {OLDER_LABELS.get(key, key): value for key, value in entry.get("labels", default={}).items()}
        groups.append(NodeGroup(kind, places, bool(ranges), entry.at("instance_type"), labels, _taints(entry)))
    return tuple(groups)


def _taints(entry: YamlNode) -> tuple[Taint, ...]:
    taints = (
        Taint(one.get("key"), one.get("value", default=""), one.get("effect", default="NoSchedule"), (), one.at("key"))
        for one in entry.items("taints")
    )
    return tuple(taint for taint in taints if taint.effect != "PreferNoSchedule")


def host_ranges(entry: YamlNode) -> list[HostRange]:
    hosts = entry.get("hosts", default=[])
    return hosts if isinstance(hosts, list) else [hosts]


def node_count(entry: YamlNode) -> int:
    nodes: int | None = entry.get("nodes")
    named = sum(hosts.count for hosts in host_ranges(entry))
    if nodes is None and not entry.child("hosts"):
        hint = 'add nodes: N, or hosts: "gpu[01-06]"'
        raise FindingError("missing-key/inventory", "the entry does not say how many nodes there are", entry.at(), hint)
    if nodes is not None and entry.child("hosts") and nodes != named:
        message = f"nodes is {nodes}, but hosts names {counted(named, 'host')}"
        raise FindingError("invalid-value/inventory", message, entry.at("nodes"), "keep only one of the two")
    return named if nodes is None else nodes


def _check_names(names: list[str], seen: set[str], entry: YamlNode) -> None:
    for name in names:
        if name in seen:
            hint = "list each host once, or it is counted twice"
            raise FindingError("duplicate-name/inventory", f"the host {name} is listed twice", entry.at("hosts"), hint)
        if len(name) > 63 or not (name[0].isalnum() and name[-1].isalnum()):
            hint = "use the value of the node's hostname label: up to 63 characters, alphanumeric at both ends"
            message = f"{quoted(name)} is not a host's name"
            raise FindingError("invalid-value/inventory", message, entry.at("hosts"), hint)
        seen.add(name)


def resolve_latency(source: YamlNode) -> dict[str, tuple[float, float]]:
    ranges = {}
    for level, node in source.entries("latency").items():
        least = node.get("min", default=node.get("max", default=0))
        most = node.get("max", default=least)
        if least > most:
            raise FindingError("invalid-value/inventory", "min is above max", node.at("min"), "swap them")
        ranges[level.lower()] = (least, most)
    return ranges
