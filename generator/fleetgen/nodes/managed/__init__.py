"""Nodes that something else provides: a cloud's node groups, a site's own hardware, or a batch system."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from fleetgen.documents.node import YamlNode
from fleetgen.hardware import catalogue
from fleetgen.hardware.allocatable import Kubelet, allocatable, outside_kubernetes
from fleetgen.hardware.platforms import TAINTS_BY_LABEL, default_labels, default_taints, platform_of
from fleetgen.kubernetes.matching import ClusterNodes
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding
from fleetgen.model.labels import ARCH_LABEL, TYPE_LABEL, Choices, Requirement, Taint, only
from fleetgen.model.location import LEVELS
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.model.pod import NodeNeeds
from fleetgen.model.resources import CPU, PODS, Resources
from fleetgen.model.supply import NodeSupply
from fleetgen.model.workload import Workload
from fleetgen.nodes import NO_PROVISIONER, NodesFor, Provisioner
from fleetgen.nodes.settings import daemonsets, region_labels
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.render.output import ClusterOutput
from fleetgen.rules.registry import WARNING, finding, rule

_PLACEMENT_POLICY = "cloud.google.com/placement-policy-name"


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
        set_up=partial(_like, settings) if in_pod else None,
    )


def _platform(machine: Machine, settings: YamlNode) -> str | None:
    return platform_of(machine, settings.get("nodepools", "platform"))


def node_shape(machine: Machine, settings: YamlNode) -> NodeShape:
    overhead = settings.child("nodepools", "vm_memory_overhead")
    platform = _platform(machine, settings)
    kubelet = Kubelet(overhead.value if overhead and overhead.place else None)  # the default is only Karpenter's
    offered = allocatable(machine, machine.disk, platform, kubelet)
    return NodeShape(machine, offered, daemonsets(machine, settings))


def _like(settings: YamlNode, machine: Machine, _disk: int | None) -> NodeShape:
    return node_shape(machine, settings)


def _labels(machine: Machine, settings: YamlNode) -> dict[str, Choices]:
    return default_labels(_platform(machine, settings), machine)


def taints(machine: Machine, settings: YamlNode) -> tuple[Taint, ...]:
    return default_taints(_platform(machine, settings), machine)


@rule("missing-key", on=Placement)
def needs_a_placement_policy(placement: Placement) -> Iterator[Finding]:
    workload, tpu = placement.workload, placement.best_offer and placement.best_offer.supply.machine.tpu
    is_large = tpu and tpu.generation == "7x" and workload.hosts > 1
    if (
        is_large
        and workload.intent
        and all(one.key != _PLACEMENT_POLICY for one in workload.pod.needs.every_requirement)
    ):
        message = "a 7x slice of several hosts needs its placement policy"
        hint = f"add node_selector: {{{_PLACEMENT_POLICY}: NAME}}"
        yield finding(message, at=workload.intent.keys.at("tpu_topology"), hint=hint)


@rule("nothing-reserved", WARNING, on=Placement)
def nothing_reserved(placement: Placement) -> Iterator[Finding]:
    """Pods are counted against the whole of a machine, but the kernel and the kubelet keep part of every node.

    Set `reserved` in the machine def to its size less the Allocatable of `kubectl describe node`. For a cloud's
    custom type, set `nodepools.platform`.
    """
    for offer in placement.offers_of_type:
        machine, offered = offer.supply.machine, offer.supply.node.allocatable
        if machine.origin and not machine.reserved and PODS in offered and offered[CPU] == machine.vcpu * 1000:
            yield finding(
                f"nothing of {machine.name} is reserved, so pods may seem to fit that a real node has no room for",
                at=machine.origin,
                hint="set reserved: {cpu, memory} to its size less a real node's allocatable, "
                "or set nodepools.platform to eks, gke or aks",
            )


@rule("no-pool", on=Workload)
def selects_tainted_nodes(workload: Workload) -> Iterator[Finding]:
    for pod in workload.pods:
        needs = pod.needs
        repelled = [_repelled(needs, (*needs.requirements, *term)) for term in needs.alternatives]
        for wanted, taint in repelled[0] if repelled and all(repelled) else ():
            yield finding(
                f"{pod.role} asks for {wanted}, and does not tolerate those nodes' taint {taint.key}",
                at=pod.at(*wanted.path),
                hint=f"give {pod.role} the toleration {{key: {taint.key}, value: {taint.value}}}",
            )


def _repelled(needs: NodeNeeds, requirements: Iterable[Requirement]) -> list[tuple[Requirement, Taint]]:
    """The requirements that only tainted nodes meet, each with the taint, if the pod does not tolerate it."""
    insisting = (one for one in requirements if one.operator == "In" and len(one.values) == 1)
    taints = ((one, TAINTS_BY_LABEL.get((one.key, one.values[0]))) for one in insisting)
    return [(one, taint) for one, taint in taints if taint and not needs.tolerates(taint)]
