"""Combines what is known about a cluster's nodes from provisioners, the inventory, real Nodes and DaemonSets."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.kubernetes.daemonsets import read_daemonsets, with_daemonsets
from fleetgen.kubernetes.matching import ClusterNodes
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.labels import ABSENT, ANY, OS_LABEL, only
from fleetgen.model.location import NodeGroup
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import nearest
from fleetgen.model.workload import Workload
from fleetgen.nodes import NO_PROVISIONER, NodesFor
from fleetgen.nodes.observed import node_kinds
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner

_ON_EVERY_NODE = ("kubernetes.io/", "node.kubernetes.io/", "topology.kubernetes.io/", "beta.kubernetes.io/")


def described_nodes(
    provided: Mapping[str, NodesFor], store: ObjectStore, cluster: Cluster, workloads: Iterable[Workload]
) -> NodesFor:
    """`provided` is what each provisioner has extracted."""
    # Without `existing`, the figure in `nodepools.daemonsets` is for all DaemonSets, a site's rendered ones included.
    daemonsets = tuple(read_daemonsets(store)) if cluster.source.get("existing") or not store.is_whole else ()
    pods = [pod for one in workloads for pod in one.pods]
    kinds = node_kinds(store, cluster, [*pods, *(one.pod for one in daemonsets)])

    @cache
    def completed(supply: NodeSupply) -> list[NodeSupply]:
        parts = as_inventoried(supply)
        return [one for part in parts for one in with_daemonsets(part, daemonsets)] if daemonsets else list(parts)

    @cache
    def observed(settings: YamlNode) -> list[NodeSupply]:
        return [kind.supply(cluster, settings) for kind in kinds]

    @cache
    def nodes(primary: ClusterNodes, others: tuple[ClusterNodes, ...], settings: YamlNode | None) -> ClusterNodes:
        found = [
            *(one for some in (primary, *others) for one in some.supplies),
            *(observed(settings) if settings else ()),
        ]
        supplies = _best_known([one for supply in dict.fromkeys(found) for one in completed(supply)])
        unmodelled = tuple(pool for some in (primary, *others) for pool in some.unmodelled)
        labels = {key: choices for key, choices in primary.others.items() if store.is_whole or choices.pattern}
        return replace(primary, supplies=supplies, others=labels, daemonsets=daemonsets, unmodelled=unmodelled)

    def nodes_for(runner: Runner | None) -> ClusterNodes | None:
        name = runner.provisioner if runner else cluster.source.get("nodepools", "provisioner")
        primary = provided[name or NO_PROVISIONER](runner)
        if primary is None or (runner and not runner.values.in_pod):
            return primary
        if runner is None:
            return nodes(primary, (), cluster.source)
        if runner.fleet or (runner.machine and not cluster.source.get("existing")):
            return nodes(primary, (), None)
        others = (other(runner) for other in provided.values())
        return nodes(primary, tuple(one for one in others if one and one is not primary), runner.settings)

    return nodes_for


def as_far_as_known(nodes: ClusterNodes, workload: Workload) -> ClusterNodes:
    """A repository's pools are seldom all of a cluster's nodes, so a pod that they refuse may be meant for others."""
    needs = workload.pod.needs
    declared = {key for supply in nodes.supplies for key in supply.labels if not key.startswith(_ON_EVERY_NODE)}
    is_meant_for_them = (
        any(supply.is_observed for supply in nodes.supplies)
        or any(nearest(wanted.key, declared, 0.9) for wanted in needs.every_requirement if wanted.needs_label)
        or any(not admission.unknown for admission in nodes.admitting(needs))
    )
    return nodes if is_meant_for_them else ClusterNodes([], nodes.others)


def _best_known(supplies: list[NodeSupply]) -> list[NodeSupply]:
    """Drops a supply that is assumed from its type, if a fleet's pool or a real Node describes the same inventory."""
    describing = (one for one in supplies if one.is_observed or one.owner)
    described = {group.origin for supply in describing for group in supply.inventory or ()}
    return [
        one
        for one in supplies
        if not (one.is_assumed and one.inventory and described.issuperset(group.origin for group in one.inventory))
    ]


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
