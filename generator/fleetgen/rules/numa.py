"""The kubelet's topology manager, which rejects pods after the scheduler has accepted them."""

from collections.abc import Iterator

from fleetgen.hardware.fit import NUMA
from fleetgen.hardware.numa import Rejection, layout, rejection
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.finding import Finding, Related
from fleetgen.model.machine import NodeShape
from fleetgen.model.resources import CPU
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import counted
from fleetgen.model.workload import Role
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import ERROR, WARNING, finding, rule

_LENIENT = "topologyManagerPolicy: best-effort"


def _strict_offers(placement: Placement) -> Iterator[Offer]:
    """The nodes with a strict policy that the scheduler may send the pod to."""
    for offer in placement.work.offers:
        if offer.supply.node.is_strict and offer.places != () and _scheduler_count(offer):
            yield offer


def _scheduler_count(offer: Offer) -> int:
    return min(count for resource, count in offer.fit.counts.items() if resource != NUMA)


def _policy(supply: NodeSupply) -> list[Related]:
    return [Related((supply.policy_source or supply.name_source).at(), "the pool's policy")]


def _reason(why: Rejection, node: NodeShape) -> tuple[str, str, str]:
    """The resource at fault, what is wrong, and what would be admitted."""
    nodes = layout(node.machine)
    cpus, accelerators = max(numa.vcpu for numa in nodes), max(len(numa.accelerators) for numa in nodes)
    claim, spans = why.claim, "span {} NUMA nodes".format
    if node.topology_policy == "single-numa-node" and why.accelerator_width > 1:
        reason = f"{claim.accelerators} accelerators {spans(why.accelerator_width)}"
        return node.machine.accelerator_resource, reason, f"ask for {accelerators} at most"
    if node.topology_policy == "single-numa-node" and why.cpu_width > 1:
        return CPU, f"{claim.cpus} CPUs {spans(why.cpu_width)}", f"ask for {cpus} at most"
    if why.cpu_width != why.accelerator_width and why.cpu_width and why.accelerator_width:
        reason = (
            f"{claim.cpus} CPUs need {counted(why.cpu_width, 'NUMA node')} "
            f"and {claim.accelerators} accelerators need {why.accelerator_width}"
        )
        least, most = (why.accelerator_width - 1) * cpus + 1, why.accelerator_width * cpus
        return CPU, reason, f"set vcpu from {least} to {most}"
    return CPU, f"{claim.cpus} CPUs are not free beside its accelerators, after the reserved ones", "lower vcpu"


@rule("numa-never-admitted", ERROR, on=Placement)
def numa_never_admitted(placement: Placement) -> Iterator[Finding]:
    """The pool's topology policy rejects the pod even on an empty node.

    Change the shape as the hint says, or give it a fleet with the policy `best-effort`.
    """
    pod = placement.workload.pod
    for offer in _strict_offers(placement):
        node = offer.supply.node
        if node.machine.numa and (why := rejection(offer.demand, node, exclusive_cpus=bool(pod.is_guaranteed))):
            resource, reason, remedy = _reason(why, node)
            remedy += ", or use"
            if placement.workload.role is Role.TASK and resource != CPU:
                remedy = "it needs the whole node, so give it a def of its own, on"
            yield finding(
                f"{node.topology_policy} never admits {pod.role} on {node.machine.name}: {reason}",
                at=pod.request_origin(resource),
                related=_policy(offer.supply),
                hint=f"{remedy} a fleet with topology_manager_policy: best-effort",
                hint_without_defs=f"change the requests, or give the nodes {_LENIENT}",
            )


@rule("numa-fragmentation", WARNING, on=Deployment)
def numa_fragmentation(deployment: Deployment) -> Iterator[Finding]:
    """Under a strict policy, the scheduler now and then picks a node where no NUMA node has room, and the pod fails.

    The scheduler does not see NUMA. Give a shape that needs all of a NUMA node's accelerators a fleet without
    smaller shapes, and size a shape so that its NUMA nodes hold as many as the whole node does.
    """
    smallest: dict[tuple[str, str], int] = {}
    strict = [(one, offer) for one in deployment.placements for offer in _strict_offers(one)]
    for _, offer in strict:
        if wanted := offer.demand.total[offer.supply.machine.accelerator_resource]:
            key = offer.supply.name, offer.supply.machine.name
            smallest[key] = min(wanted, smallest.get(key, wanted))
    for placement, offer in strict:
        supply, machine = offer.supply, offer.supply.machine
        wanted = offer.demand.total[machine.accelerator_resource]
        per_node = max((len(numa.accelerators) for numa in machine.numa), default=0)
        needs_a_whole_one = 0 < per_node <= wanted < machine.accelerators
        if needs_a_whole_one and offer.fit.count and smallest[supply.name, machine.name] < wanted:
            yield finding(
                f"it needs all {per_node} accelerators of a NUMA node under {supply.node.topology_policy}, "
                f"and smaller shapes on {supply.name} may leave none whole",
                at=placement.workload.pod.request_origin(machine.accelerator_resource),
                related=_policy(supply),
                hint="give it a fleet of its own, or accept occasional failures with allow",
                hint_without_defs=f"give it a NodePool of its own, or give the nodes {_LENIENT}",
                about=[placement, supply],
            )


@rule("numa-fragmentation", on=Placement)
def scheduler_packs_more_than_is_admitted(placement: Placement) -> Iterator[Finding]:
    cap = placement.workload.cap.value
    for offer in _strict_offers(placement) if placement.workload.role is Role.RUNNERS else ():
        admitted, packed = offer.fit.counts.get(NUMA, 0), _scheduler_count(offer)
        if 0 < admitted < packed and (cap is None or cap > admitted):
            yield finding(
                f"the scheduler puts {packed} on one {offer.supply.machine.name}, "
                f"and {offer.supply.node.topology_policy} admits only {admitted}: the others fail",
                at=placement.workload.pod.request_origin(CPU),
                related=_policy(offer.supply),
                hint=f"raise vcpu or memory until only {admitted} fit, or use topology_manager_policy: best-effort",
                hint_without_defs=f"raise the requests until only {admitted} fit, or give the nodes {_LENIENT}",
                about=[offer.supply],
            )


@rule("not-checked", on=Placement)
def admission_not_checked(placement: Placement) -> Iterator[Finding]:
    pod = placement.workload.pod
    for offer in _strict_offers(placement) if placement.workload.intent else ():
        supply, node = offer.supply, offer.supply.node
        policy, name = node.topology_policy, node.machine.name
        if not node.machine.numa:
            yield finding(
                f"admission under {policy} is not checked: the NUMA layout of {name} is unknown",
                at=_policy(supply)[0].origin,
                hint=f"describe it: fleetgen machine {name} --from-topo FILE, or numa: N in a machine def",
                about=[supply],
            )
        elif pod.is_guaranteed is None:
            why = rejection(offer.demand, node, exclusive_cpus=True)
            if why and not rejection(offer.demand, node, exclusive_cpus=False):
                resource, reason, remedy = _reason(why, node)
                message = f"if the site's own LimitRange makes the pod Guaranteed, {policy} rejects it: {reason}"
                yield finding(
                    message, at=pod.request_origin(resource), hint=remedy, related=_policy(supply), about=[supply]
                )
