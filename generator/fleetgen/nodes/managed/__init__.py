"""Nodes that something else provides: a cloud's node groups, a site's own hardware, or a batch system."""

from collections.abc import Sequence
from functools import cache

from fleetgen.documents.node import YamlNode
from fleetgen.hardware import catalogue
from fleetgen.hardware.allocatable import Kubelet, allocatable, outside_kubernetes
from fleetgen.hardware.platforms import default_labels, default_taints, platform_of
from fleetgen.kubernetes.cluster_nodes import ClusterNodes
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.labels import ARCH_LABEL, TYPE_LABEL, Choices, Taint, only
from fleetgen.model.location import LEVELS
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.model.resources import Resources
from fleetgen.model.supply import NodeSupply
from fleetgen.nodes import NO_PROVISIONER, NodesFor, Provisioner
from fleetgen.nodes.managed import rules
from fleetgen.nodes.settings import daemonsets, region_labels
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.render.output import ClusterOutput

__all__ = ["PROVISIONER", "rules"]


class Managed(Provisioner):
    name = NO_PROVISIONER

    def render(self, output: ClusterOutput, pools: Sequence[Pool]) -> None:
        """There are no pools."""

    def extract(self, store: ObjectStore, cluster: Cluster) -> NodesFor:
        """Only the instance types are known: those of the inventory, and the one that a runner names."""

        @cache
        def nodes(own_type: str | None, settings: YamlNode, in_pod: bool) -> ClusterNodes:
            names = dict.fromkeys(filter(None, (own_type, *(group.instance_type for group in cluster.inventory))))
            machines = filter(None, (catalogue.find_among(cluster.machines, name) for name in names))
            others = region_labels(cluster.region) | {TYPE_LABEL: Choices(may_lack=True, excluded=frozenset(names))}
            return ClusterNodes([_supply(cluster, machine, settings, in_pod) for machine in machines], others)

        def nodes_for(runner: Runner | None) -> ClusterNodes:
            if runner is None:
                return nodes(None, cluster.source, True)
            return nodes(runner.instance_type, runner.settings, runner.values.in_pod)

        return nodes_for


PROVISIONER = Managed()


def _supply(cluster: Cluster, machine: Machine, settings: YamlNode, in_pod: bool) -> NodeSupply:
    levels = cluster.levels
    if in_pod:
        node = node_shape(machine, settings)
    else:  # a batch system needs no label for a level
        levels |= {level: level for level in LEVELS if level not in cluster.location_labels}
        node = NodeShape(machine, outside_kubernetes(machine), Resources())
    groups = cluster.groups_of(machine.name)
    labels = {TYPE_LABEL: only(machine.name), ARCH_LABEL: only(machine.arch)} | _labels(machine, settings)
    line = YamlNode(None, groups[0].origin if groups else machine.origin or cluster.at())
    return NodeSupply(
        name=machine.name,
        node=node,
        labels=labels if groups else labels | region_labels(cluster.region),
        taints=taints(machine, settings) if in_pod else (),
        levels=levels,
        inventory=groups,
        source=line,
        name_source=line,
        daemonsets_source=settings.child("nodepools", "daemonsets"),
        is_assumed=True,
    )


def _platform(machine: Machine, settings: YamlNode) -> str | None:
    return platform_of(machine, settings.get("nodepools", "platform"))


def node_shape(machine: Machine, settings: YamlNode) -> NodeShape:
    overhead = settings.child("nodepools", "vm_memory_overhead")
    platform = _platform(machine, settings)
    kubelet = Kubelet(overhead.value if overhead and overhead.place else None)  # the default is only Karpenter's
    offered = allocatable(machine, machine.disk, platform, kubelet)
    return NodeShape(machine, offered, daemonsets(machine, settings))


def _labels(machine: Machine, settings: YamlNode) -> dict[str, Choices]:
    return default_labels(_platform(machine, settings), machine)


def taints(machine: Machine, settings: YamlNode) -> tuple[Taint, ...]:
    return default_taints(_platform(machine, settings), machine)
