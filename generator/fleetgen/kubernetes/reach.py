"""The nodes that one pod can be put on, and how many copies of it each node holds."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from fleetgen.hardware.fit import fit
from fleetgen.kubernetes.matching import Admission, ClusterNodes, admitted_places, match, uncertain_requirements
from fleetgen.kubernetes.topology import Host, together_by
from fleetgen.model.finding import Sourced
from fleetgen.model.labels import HOST_LABEL, UNKNOWN, Requirement
from fleetgen.model.location import Place
from fleetgen.model.machine import Demand, Fit
from fleetgen.model.mappings import grouped
from fleetgen.model.pod import PodShape
from fleetgen.model.resources import PODS, Resources
from fleetgen.model.supply import NodeSupply, Obstacle
from fleetgen.model.workload import Intent, Workload

MAIN_CONTAINER = "asked"
THE_REST = "the rest of the pod"
"""Two of the parts of a Demand."""


class Offer(Struct, frozen=True):
    """Nodes that admit a pod. They may still be too small for it."""

    supply: NodeSupply
    unknown: tuple[Requirement, ...]
    places: tuple[Place, ...] | None
    """The inventory's nodes that suit the pod. None where nodes are launched on demand."""
    demand: Demand
    fit: Fit
    pods: tuple[PodShape, ...]
    """The pods whose requests `demand` adds up."""

    @property
    def is_usable(self) -> bool:
        return self.fit.count > 0 and self.places != ()

    @property
    def fit_ratios(self) -> list[float]:
        """For each resource, what a node has free divided by what is asked. The scarcest comes first."""
        free = self.fit.node.free
        return sorted(free[name] / asked for name, asked in self.demand.total.items() if asked and name in free)


class Reach(Struct, frozen=True, eq=False, dict=True):
    """Where one pod can run: an offer for each kind of node that admits it."""

    pod: PodShape
    nodes: ClusterNodes
    offers: list[Offer]
    may_go_elsewhere: bool = False
    """Whether nodes that fleetgen is not told of may take it."""
    obstacles: dict[NodeSupply, Obstacle] = {}
    """Why some pools that admit this pod still launch no node for it."""

    @cached_property
    def usable(self) -> list[Offer]:
        return [offer for offer in self.offers if offer.is_usable]

    @cached_property
    def launch_order(self) -> list[Offer]:
        """The usable offers in the order in which Karpenter tries them for a pod that has no room.

        It takes pools by weight and then by name, both descending. Price counts only among the types of one pool, and
        the smallest stands in for the cheapest. It launches nothing for a label that a pool does not declare.
        """
        if len(self.usable) < 2:
            return self.usable
        offers = sorted(self.usable, key=lambda offer: (offer.supply.machine.size, offer.fit_ratios))
        offers.sort(key=lambda offer: _turn(offer.supply, offer.unknown), reverse=True)
        return offers

    @property
    def is_inventory_only(self) -> bool:
        """Whether only the inventory's nodes can take it."""
        return not self.may_go_elsewhere and all(offer.places is not None for offer in self.usable)

    def most_launched(self) -> int | None:
        """The most copies that the pod's constraints allow on launched nodes. None if they set no bound."""
        launched = [offer for offer in self.usable if offer.places is None]
        bounds = [max((offer.fit.count for offer in launched), default=0)]
        bounds = bounds if not launched or HOST_LABEL in together_by(self.pod) else []
        for term in self.pod.repels(self.pod):
            domains = [self._choices(offer.supply, term.key) for offer in self.usable]
            if all(domains):
                bounds.append(len(frozenset().union(*filter(None, domains))))
        return min(bounds, default=None)

    def _choices(self, supply: NodeSupply, key: str) -> frozenset[str] | None:
        found: frozenset[str] = frozenset()
        for alternative in self.pod.needs.alternatives:
            choices = supply.labels.get(key, UNKNOWN)
            for wanted in (*self.pod.needs.requirements, *alternative):
                choices = choices.meeting(wanted) if wanted.key == key else choices
            if choices.values is None:
                return None
            found |= choices.values
        return found

    def hosts_for_spread(self) -> Iterator[Host]:
        """All of the inventory's nodes, without seats, for a spread to count domains by."""
        for supply in self.nodes.supplies if self.pod.spread else ():
            selected = set(admitted_places(self.pod.needs, supply))
            is_tolerated = match(self.pod.needs, {}, supply.taints).taint is None
            for group in supply.inventory or ():
                yield from (Host(supply, place, 0, place in selected, is_tolerated) for place in group.places)


def _turn(supply: NodeSupply, unknown: tuple[Requirement, ...]) -> tuple[bool, int, str]:
    return (not unknown, supply.weight, supply.name) if supply.is_pool else (True, 0, "")


def reach_of_work(workload: Workload, nodes: ClusterNodes) -> Reach:
    """A companion that may land on the same nodes is counted beside the work. If it must land there, both must fit."""
    pod, companion = workload.placed_pod, workload.companion
    beside = {admission.supply for admission in nodes.admitting(companion.needs)} if companion else set()
    if companion and (companion.repels(pod) or companion.shares_a_port_with(pod)):
        beside.clear()
    offers, intent, alone = [], workload.intent, _demand((workload.pod,), workload.overhead)
    for admission in _trusted_admissions(nodes.admitting(pod.needs), intent):
        offer = None
        if companion and (workload.follows_companion or admission.supply in beside):
            both = (workload.pod, companion)
            offer = _offer(admission, both, _demand(both, workload.overhead))
        if offer is None or not (offer.fit.count or workload.follows_companion or workload.is_meant_beside):
            offer = _offer(admission, (workload.pod,), alone)
        offers.append(offer)
    if intent is None or intent.names_nodes:
        return _reach(pod, nodes, offers, intent is None and nodes.others_may_admit(pod.needs))
    if nodes.unmodelled_may_admit(pod.needs):
        return _reach(pod, nodes, [offer for offer in offers if offer.is_usable], may_go_elsewhere=True)
    return _reach(pod, nodes, offers, not (offers or nodes.rules_out_its_place(pod.needs)))


def _trusted_admissions(admissions: list[Admission], intent: Intent | None) -> list[Admission]:
    """If labels alone choose the nodes, they must be known. Known nodes of a type replace assumed ones."""
    if intent is None or intent.fleet:
        return admissions
    certain = [one for one in admissions if not uncertain_requirements(one.unknown, one.supply)]
    if intent.instance_type is None:
        return certain
    known = {one.supply.machine.name for one in certain if not one.supply.is_assumed}
    return [
        one
        for one in admissions
        if not (one.supply.is_assumed and one.places is None and one.supply.machine.name in known)
    ]


def reach_of(pod: PodShape, nodes: ClusterNodes) -> Reach:
    demand = _demand((pod,), Resources())
    offers = [_offer(admission, (pod,), demand) for admission in nodes.admitting(pod.needs)]
    return _reach(pod, nodes, offers, nodes.others_may_admit(pod.needs))


def _reach(pod: PodShape, nodes: ClusterNodes, offers: list[Offer], may_go_elsewhere: bool) -> Reach:
    obstacles = dict(_unmet_min_values([offer for offer in offers if offer.supply.min_values and offer.fit.count]))
    return Reach(pod, nodes, [offer for offer in offers if offer.supply not in obstacles], may_go_elsewhere, obstacles)


def _unmet_min_values(offers: list[Offer]) -> Iterator[tuple[NodeSupply, Obstacle]]:
    pools = grouped((offer.supply.name, offer.supply) for offer in offers)
    for supplies in pools.values():
        for label, least in supplies[0].min_values:
            found = len({supply.labels.get(label, UNKNOWN).single for supply in supplies} - {None})
            if found < least.value:
                reason = f"it needs {least.value} values of {label}, and the types that suit the pod have {found}"
                obstacle = Obstacle(Sourced(reason, least.source), "lower minValues, or allow more types")
                yield from ((supply, obstacle) for supply in supplies)


def _offer(admission: Admission, pods: tuple[PodShape, ...], demand: Demand) -> Offer:
    found = fit(demand, admission.supply.node)
    if found.count > 1 and (reason := next(filter(None, map(_needs_a_node_to_itself, pods)), None)):
        found = Fit(found.node, found.counts | {reason: 1}, 1)
    return Offer(admission.supply, admission.unknown, admission.places, demand, found, pods)


def _demand(pods: tuple[PodShape, ...], overhead: Resources) -> Demand:
    pod, asked = pods[0], pods[0].main.requests
    parts = {MAIN_CONTAINER: asked, THE_REST: pod.requests.less(asked), "job overhead": overhead}
    total = pod.requests + overhead + {PODS: len(pods)}
    for other in pods[1:]:
        parts[other.role] = other.requests
        total += other.requests
    return Demand(parts, total, tuple(one.requests for one in pod.containers), pod.is_guaranteed)


def _needs_a_node_to_itself(pod: PodShape) -> str | None:
    if pod.is_exclusive or pod.host_ports:
        return "exclusive" if pod.is_exclusive else "hostPort"
    return "anti-affinity" if any(term.key == HOST_LABEL for term in pod.repels(pod)) else None
