"""DaemonSets, and the room that they take on the nodes that admit them."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from fleetgen.kubernetes.matching import admitted_places, match
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.labels import ABSENT, ANY, OS_LABEL, UNKNOWN, Choices, Toleration, only
from fleetgen.model.location import NodeGroup
from fleetgen.model.mappings import grouped
from fleetgen.model.resources import PODS, Resources
from fleetgen.model.supply import DaemonSet, NodeSupply

_CONDITIONS = {
    **dict.fromkeys(("not-ready", "unreachable"), "NoExecute"),
    **dict.fromkeys(("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"), "NoSchedule"),
}
"""The DaemonSet controller adds a toleration for each of these node conditions."""
_OF_THE_NETWORK = {"network-unavailable": "NoSchedule"}


def read_daemonsets(store: ObjectStore) -> list[DaemonSet]:
    found = []
    for stored in store.of_kind("apps/DaemonSet"):
        with store.reading(stored.owners):
            if not stored.is_existing:
                store.require_valid(stored.root, "existing DaemonSet")
            template = stored.root["spec"]["template"]
            pod = store.read_pod(template, stored.namespace, role=f"the DaemonSet {stored.name}")
            conditions = _CONDITIONS | (_OF_THE_NETWORK if template.get("spec", "hostNetwork") else {})
            added = (Toleration(f"node.kubernetes.io/{name}", None, effect) for name, effect in conditions.items())
            needs = replace(pod.needs, tolerations=(*pod.needs.tolerations, *added))
            programs = tuple(one.program for one in PodTemplate(template).containers)
            found.append(DaemonSet(stored.name, replace(pod, needs=needs), programs))
    return found


def with_daemonsets(supply: NodeSupply, daemonsets: Sequence[DaemonSet]) -> Iterator[NodeSupply]:
    """Adds the DaemonSets to a supply. The supply is split if one runs on only some of the inventory's nodes."""
    if not supply.inventory:
        running = (one for one in daemonsets if match(one.pod.needs, _labels(supply, one), supply.taints).admits)
        yield _running(supply, tuple(running))
        return
    tolerating = [one for one in daemonsets if match(one.pod.needs, {}, supply.taints).taint is None]
    places = [set(admitted_places(one.pod.needs, replace(supply, labels=_labels(supply, one)))) for one in tolerating]
    alike: dict[tuple[bool, ...], list[NodeGroup]] = {}
    for group in supply.inventory:
        parts = grouped((tuple(place in some for some in places), place) for place in group.places)
        for runs, part in parts.items():
            alike.setdefault(runs, []).append(replace(group, places=tuple(part)))
    for runs, groups in alike.items():
        there = tuple(one for one, is_there in zip(tolerating, runs, strict=True) if is_there)
        yield _running(replace(supply, inventory=tuple(groups)), there)
    if not alike:
        yield supply


def _labels(supply: NodeSupply, daemonset: DaemonSet) -> Mapping[str, Choices]:
    """Nodes are taken to run Linux, and to lack a label that they are not said to have."""
    labels = {}
    for key in (wanted.key for wanted in daemonset.pod.needs.every_requirement):
        has = supply.labels.get(key, UNKNOWN)
        is_linux = key == OS_LABEL and has in (ANY, UNKNOWN)
        labels[key] = only("linux") if is_linux else ABSENT if has == UNKNOWN else has
    return labels


def _running(supply: NodeSupply, daemonsets: tuple[DaemonSet, ...]) -> NodeSupply:
    if not daemonsets:
        return supply
    taken = sum((one.pod.requests for one in daemonsets), Resources({PODS: len(daemonsets)}))
    node, expected = (one and replace(one, daemonsets=one.daemonsets + taken) for one in (supply.node, supply.expected))
    assert node
    return replace(supply, node=node, expected=expected, daemonsets=daemonsets)
