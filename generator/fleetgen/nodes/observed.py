"""Groups a dump of real Nodes into kinds of node. Their number is ignored, since nodes come and go."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.hardware import catalogue
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.kubernetes.values import amounts, hard_taints
from fleetgen.model.labels import ABSENT, ARCH_LABEL, HOST_LABEL, OLDER_LABELS, OS_LABEL, TYPE_LABEL, Choices, Taint
from fleetgen.model.machine import NVIDIA_GPU, Machine, NodeShape, is_accelerator
from fleetgen.model.pod import PodShape
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources
from fleetgen.model.supply import NodeSupply
from fleetgen.nodes.settings import daemonsets
from fleetgen.project.cluster import Cluster

_TRANSIENT_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
)
"""These taints only say what state a node was in when it was dumped."""
_ROUNDING = {MEMORY: MIB, DISK: GIB}
"""Sizes are compared in these units, because nodes of one type differ by a few pages."""
_ANY_OTHER_VALUE = "#other"


class NodeKind(Struct, frozen=True):
    """Nodes that none of the cluster's pods can tell apart."""

    first: Fragment
    labels: dict[str, Choices]
    taints: tuple[Taint, ...]
    allocatable: Resources

    def supply(self, cluster: Cluster, settings: YamlNode) -> NodeSupply:
        named = self.labels[TYPE_LABEL].single
        machine = (named and catalogue.find_among(cluster.machines, named)) or self._machine(named)
        return NodeSupply(
            name=f"the node {self.first.get('metadata', 'name')}",
            node=NodeShape(machine, self.allocatable, daemonsets(machine, settings)),
            labels=self.labels,
            taints=self.taints,
            levels=cluster.levels,
            inventory=cluster.groups_of(named) if named else None,
            source=self.first,
            name_source=self.first["metadata"]["name"],
            daemonsets_source=settings.child("nodepools", "daemonsets"),
            is_observed=True,
        )

    def _machine(self, named: str | None) -> Machine:
        has = self.allocatable
        resource = next((name for name in has if is_accelerator(name) and has[name]), NVIDIA_GPU)
        return Machine(
            name=named or self.first.get("metadata", "name"),
            vcpu=-(-has[CPU] // 1000),
            memory=has[MEMORY],
            arch=self.labels[ARCH_LABEL].single or "amd64",
            accelerators=has[resource],
            accelerator_resource=resource,
        )


def node_kinds(store: ObjectStore, cluster: Cluster, pods: Sequence[PodShape]) -> list[NodeKind]:
    if not (nodes := [one for one in store.of_kind("Node") if one.is_existing]):
        return []
    relevant = _relevant_label_values(cluster, pods)
    # A node has none of a resource that it does not list.
    nothing = Resources({name: 0 for pod in pods for name in pod.requests} | {CPU: 0, MEMORY: 0, PODS: 110})
    alike: dict[object, list[tuple[Fragment, dict[str, str], Resources]]] = {}
    for stored in nodes:
        with store.reading(()):
            node, labels = stored.root, _labels(stored.root)
            has = Resources(nothing | amounts(node["status"]["allocatable"] or node["status"]["capacity"]))
            seen = tuple(_as_pods_see_it(labels.get(key), values) for key, values in relevant.items())
            size = frozenset((name, amount // _ROUNDING.get(name, 1)) for name, amount in has.items())
            taints = frozenset(taint.identity for taint in _taints(node))
            alike.setdefault((seen, size, taints), []).append((node, labels, has))
    return [_kind(members, relevant) for members in alike.values()]


def _kind(members: list[tuple[Fragment, dict[str, str], Resources]], keys: Iterable[str]) -> NodeKind:
    first, labels, has = members[0]
    choices = {key: Choices(frozenset(one[key] for _, one, _ in members)) if key in labels else ABSENT for key in keys}
    least = Resources({name: min(one[name] for _, _, one in members) for name in has})
    return NodeKind(first, choices, _taints(first), least)


def _relevant_label_values(cluster: Cluster, pods: Sequence[PodShape]) -> dict[str, set[str] | None]:
    """For each label, the values that some pod names. None means that every value matters."""
    relevant: dict[str, set[str] | None] = dict.fromkeys((TYPE_LABEL, ARCH_LABEL, OS_LABEL))
    relevant |= dict.fromkeys(key for group in cluster.inventory for key in group.labels)
    for wanted in (one for pod in pods for one in pod.needs.every_requirement):
        if wanted.operator in ("Gt", "Lt"):
            relevant[wanted.key] = None
        elif (values := relevant.setdefault(wanted.key, set())) is not None:
            values.update(wanted.values)
    return relevant


def _as_pods_see_it(value: str | None, relevant: set[str] | None) -> str | None:
    return value if value is None or relevant is None or value in relevant else _ANY_OTHER_VALUE


def _labels(node: Fragment) -> dict[str, str]:
    """The kubelet sets a node's host name and system, so a Node that was written by hand has them too."""
    written = node.get("metadata", "labels", default={})
    older = {OLDER_LABELS[key]: value for key, value in written.items() if key in OLDER_LABELS}
    return {HOST_LABEL: node.get("metadata", "name"), OS_LABEL: "linux", **older, **written}


def _taints(node: Fragment) -> tuple[Taint, ...]:
    return tuple(one for one in hard_taints(node["spec"]["taints"]) if not one.key.startswith(_TRANSIENT_TAINTS))
