"""Whether the kubelet's topology manager admits a pod, and how many of them."""

from collections.abc import Iterator
from itertools import accumulate, combinations

from msgspec import Struct

from fleetgen.model.cpuset import CpuSet
from fleetgen.model.machine import Demand, Machine, NodeShape, NumaNode
from fleetgen.model.mappings import grouped
from fleetgen.model.resources import CPU

_MOST_NODES_TO_SEARCH = 12


class Claim(Struct, frozen=True):
    """What the topology manager aligns in one go: a container, or the whole pod."""

    cpus: int
    accelerators: int


class Rejection(Struct, frozen=True):
    """A width is the fewest NUMA nodes that hold a request; 0 where nothing is requested."""

    claim: Claim
    cpu_width: int
    accelerator_width: int


def layout(machine: Machine) -> list[NumaNode]:
    """The NUMA nodes. CPUs that a def leaves out form further nodes, as large as its largest."""
    nodes = list(machine.numa)
    size = max(node.vcpu for node in nodes)
    rest = machine.vcpu - sum(node.vcpu for node in nodes)
    return nodes + [NumaNode(min(size, left), ()) for left in range(rest, 0, -size)]


def _claims(demand: Demand, node: NodeShape, *, exclusive_cpus: bool) -> Iterator[Claim]:
    """CPUs count only in a Guaranteed pod, for a container that asks for whole ones."""
    resource, exclusive_cpus = node.machine.accelerator_resource, exclusive_cpus and node.pins_cpus
    each = [
        Claim(asked[CPU] // 1000 if exclusive_cpus and asked[CPU] % 1000 == 0 else 0, asked[resource])
        for asked in demand.containers
    ]
    if node.topology_scope == "pod":
        yield Claim(sum(claim.cpus for claim in each), sum(claim.accelerators for claim in each))
    else:
        yield from each


def _width(wanted: int, sizes: list[int]) -> int:
    totals = accumulate(sorted(sizes, reverse=True), initial=0)
    return next((count for count, total in enumerate(totals) if total >= wanted), len(sizes))


def _usable(node: NodeShape) -> list[Claim]:
    """What each NUMA node can give. Reserved CPUs come off the first."""
    reserved = node.machine.vcpu - node.allocatable[CPU] // 1000
    return [
        Claim(max(0, numa.vcpu - (reserved if index == 0 else 0)), len(numa.accelerators))
        for index, numa in enumerate(layout(node.machine))
    ]


def _widths(claim: Claim, machine: Machine) -> tuple[int, int]:
    nodes = layout(machine)
    return (
        _width(claim.cpus, [numa.vcpu for numa in nodes]),
        _width(claim.accelerators, [len(numa.accelerators) for numa in nodes]),
    )


def rejection(demand: Demand, node: NodeShape, *, exclusive_cpus: bool) -> Rejection | None:
    """Why an empty node rejects the pod, if it does. The node needs a strict policy and a known layout."""
    usable = _usable(node)
    for claim in _claims(demand, node, exclusive_cpus=exclusive_cpus):
        widths = _widths(claim, node.machine)
        width = max(widths)
        agreed = 0 in widths or widths[0] == widths[1]
        allowed = width <= 1 or node.topology_policy == "restricted"
        if not (agreed and allowed and _has_room(claim, usable, width)):
            return Rejection(claim, *widths)
    return None


def _has_room(claim: Claim, usable: list[Claim], width: int) -> bool:
    if len(usable) > _MOST_NODES_TO_SEARCH and width > 1:
        return True
    return any(
        sum(numa.cpus for numa in chosen) >= claim.cpus
        and sum(numa.accelerators for numa in chosen) >= claim.accelerators
        for chosen in combinations(usable, width)
    )


def admitted_count(demand: Demand, node: NodeShape) -> int | None:
    """How many such pods a strict policy admits on one node; None if it sets no bound of its own."""
    if not (node.is_strict and node.machine.numa and demand.containers):
        return None
    exclusive = bool(demand.guaranteed)
    if rejection(demand, node, exclusive_cpus=exclusive):
        return 0
    claim = max(_claims(demand, node, exclusive_cpus=exclusive), key=lambda c: (c.accelerators, c.cpus))
    if max(_widths(claim, node.machine)) != 1:
        return None
    asked = (claim.cpus, claim.accelerators)
    return sum(
        min(has // wants for has, wants in zip((numa.cpus, numa.accelerators), asked, strict=True) if wants)
        for numa in _usable(node)
    )


def local_cpus(machine: Machine, accelerator: int) -> CpuSet | None:
    """The CPUs of an accelerator's NUMA node, where they are known."""
    return next((node.cpus for node in machine.numa if accelerator in node.accelerators), None)


def auto_affinity(machine: Machine) -> dict[int, CpuSet]:
    """Each NUMA node's cores, split evenly among its accelerators, with hyperthread siblings together."""
    shares = {}
    for node in machine.numa:
        cores = _cores(node.cpus or CpuSet(), machine)
        for index, accelerator in enumerate(sorted(node.accelerators) if cores else ()):
            first = index * len(cores) // len(node.accelerators)
            end = (index + 1) * len(cores) // len(node.accelerators)
            mine = cores[first : max(end, first + 1)]  # with fewer cores than accelerators, some share one
            shares[accelerator] = CpuSet.of(cpu for core in mine for cpu in core)
    return shares


def _cores(cpus: CpuSet, machine: Machine) -> list[list[int]]:
    stride = machine.vcpu // machine.threads_per_core
    cores = grouped((cpu % stride, cpu) for cpu in cpus)
    return [threads for _, threads in sorted(cores.items())]
