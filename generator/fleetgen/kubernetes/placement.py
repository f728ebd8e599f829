"""Where a cluster's workloads can run, and how many runners of each."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.kubernetes.matching import ClusterNodes
from fleetgen.kubernetes.occupancy import Occupancy
from fleetgen.kubernetes.reach import Offer, Reach, reach_of, reach_of_work
from fleetgen.kubernetes.refusal import Refusal, refusal, refusal_by_the_kubelet
from fleetgen.kubernetes.topology import Host, fill, self_spreads, together_by
from fleetgen.model.finding import Origin, Subject
from fleetgen.model.labels import Requirement
from fleetgen.model.location import Place
from fleetgen.model.mappings import grouped
from fleetgen.model.pod import PodShape
from fleetgen.model.supply import NodeSupply
from fleetgen.model.workload import Caps, Role, Workload


class Placement(Subject, Struct, frozen=True, eq=False, dict=True):
    """One workload on a cluster that has nothing else on it but the services, which are always up."""

    workload: Workload
    work: Reach
    companion: Reach | None
    """Only for a companion that the scheduler places separately from the work."""
    occupancy: Occupancy

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.workload.owners

    @property
    def name(self) -> str:
        return self.workload.name

    @property
    def instance_type(self) -> str | None:
        """The def's instance type. If there is none, every type that admits the pod counts."""
        return self.workload.intent.instance_type if self.workload.intent else None

    @property
    def caps(self) -> Caps | None:
        """The def's floor and cap."""
        return self.workload.intent.caps if self.workload.intent else None

    @property
    def reaches(self) -> list[Reach]:
        return [self.work, self.companion] if self.companion else [self.work]

    @property
    def side_reaches(self) -> list[Reach]:
        """The reaches of the pods for which no def gives an instance type."""
        return self.reaches[1:] if self.workload.intent else self.reaches

    @cached_property
    def refusals(self) -> list[Refusal]:
        """One refusal for each pod that no node admits. A companion's is left out if it asks for the same fleet."""
        if self.caps and self.caps.stopped_by == "exclude_regions":
            return []
        work = refusal(self.work, self.offers_of_type, self.workload.intent)
        if self.workload.follows_companion:
            work = work or refusal_by_the_kubelet(self.workload.pod, self.work, self.offers_of_type)
        beside = refusal(self.companion, self.companion.offers, None) if self.companion else None
        is_repeat = work and beside and work.fleet_requirement == beside.fleet_requirement
        return [one for one in (work, None if is_repeat else beside) if one]

    @property
    def undeclared(self) -> Iterator[tuple[PodShape, NodeSupply, Requirement]]:
        """The label requirements that none of a pod's pools declares, so that no pool launches a node for it."""
        for reach in self.reaches:
            if (
                not reach.may_go_elsewhere
                and reach.usable
                and all(o.supply.is_pool and o.unknown for o in reach.usable)
            ):
                offer = (reach is self.work and self.best_offer) or reach.usable[0]
                yield from ((reach.pod, offer.supply, wanted) for wanted in offer.unknown)

    @cached_property
    def offers_of_type(self) -> list[Offer]:
        """The offers of the def's instance type. The pod may land on its fleet's other types too."""
        return [offer for offer in self.work.offers if self.instance_type in (None, offer.supply.machine.name)]

    @cached_property
    def best_offer(self) -> Offer | None:
        """The best of `offers_of_type`. Findings about the runner's size are worked out for this node."""
        return max(
            self.offers_of_type,
            key=lambda o: (o.places != (), o.is_usable, -len(o.unknown), o.fit.count, o.fit_ratios),
            default=None,
        )

    @property
    def launched_first(self) -> Offer | None:
        """The node that a lone runner starts. In a fleet, it need not have the def's type."""
        return next(iter(self.work.launch_order), None)

    @property
    def per_node(self) -> int:
        return self.best_offer.fit.count if self.best_offer else 0

    @cached_property
    def places(self) -> tuple[Place, ...]:
        """The inventory's nodes that have the def's type and admit the pod."""
        return tuple(dict.fromkeys(place for offer in self.offers_of_type for place in offer.places or ()))

    @cached_property
    def hosts(self) -> list[Host]:
        """The inventory's nodes. Only those of the def's type have seats."""
        return self._hosts(self.offers_of_type)

    @cached_property
    def room(self) -> int | None:
        """How many runners fit on the inventory's nodes of the def's type. None if it lists no such nodes."""
        supplies = [one for one in self.work.nodes.supplies if one.machine.name == self.instance_type]
        if self.workload.intent and self.instance_type is None:
            supplies = [offer.supply for offer in self.offers_of_type]
        if all(supply.inventory is None for supply in supplies):
            return None
        pods = self._pods(self.work.offers if self.work.pod.spread else self.offers_of_type)
        if self.work.pod.spread and len(self.offers_of_type) < len(self.work.offers):
            # A spread also counts the domains of the other types, which only their own seats can fill.
            others = {offer.supply for offer in self.work.offers} - {offer.supply for offer in self.offers_of_type}
            pods = min(pods, fill(self.work.pod, [host for host in self.hosts if host.supply not in others]).total())
        return _least(self._runners(pods, self.offers_of_type), self.most_companions)

    @cached_property
    def most_work(self) -> int | None:
        """How many runners all of the cluster's nodes can ever hold, ignoring companions. None if there is no bound."""
        if self.work.may_go_elsewhere or (launched := self.work.most_launched()) is None:
            return None
        return max(launched // self.workload.hosts, self._runners(self._pods(self.work.offers), self.work.offers))

    @cached_property
    def most_companions(self) -> int | None:
        reach = self.companion
        if reach is None or reach.may_go_elsewhere or not reach.usable or (launched := reach.most_launched()) is None:
            return None
        return max(launched, self.occupancy.room(reach, reach.usable))

    @property
    def most(self) -> int | None:
        return _least(self.most_work, self.most_companions)

    @property
    def claimed_nodes(self) -> Fraction:
        """The nodes that it would fill at its cap; 0 without a cap."""
        pods = (self.workload.cap.value or 0) * self.workload.hosts if self.workload.role is Role.RUNNERS else 0
        if self.instance_type is None and self._seats:  # it takes the same share of each of its nodes
            seats = sum(map(sum, self._seats.values()))
            return Fraction(pods if self.work.is_inventory_only else min(pods, seats), seats) * self._seated_nodes
        return Fraction(pods, self.per_node) if self.per_node else Fraction(0)

    @property
    def inventory_types(self) -> list[str]:
        """The instance types whose nodes it would use at its cap."""
        return [self.instance_type] if self.instance_type else list(self._seats)

    def claimed_of(self, instance_type: str) -> Fraction:
        """The part of `claimed_nodes` that has this type, which is one of `inventory_types`."""
        share = 1 if self.instance_type else Fraction(len(self._seats[instance_type]), self._seated_nodes)
        return self.claimed_nodes * share

    def room_on(self, instance_type: str) -> int | None:
        """The part of `room` that is on this type, which is one of `inventory_types`."""
        return self.room if self.instance_type else _least(self.room, sum(self._seats[instance_type]))

    @cached_property
    def _seats(self) -> dict[str, list[int]]:
        """For each instance type, the seats of each of the inventory's nodes that has any."""
        return grouped((host.supply.machine.name, host.seats) for host in (host for host in self.hosts if host.seats))

    @property
    def _seated_nodes(self) -> int:
        return sum(map(len, self._seats.values()))

    @property
    def narrowing(self) -> list[str]:
        """Words for the constraints that allow fewer runners than its nodes have room for."""
        pod, levels = self.work.pod, self.best_offer.supply.levels if self.best_offer else {}
        words = [f"within one {levels.get(key, key)}" for key in together_by(pod)[-1:]]
        words += (f"spread evenly by {levels.get(one.term.key, one.term.key)}" for one in self_spreads(pod))
        words += dict.fromkeys(f"one in each {levels.get(term.key, term.key)}" for term in pod.repels(pod))
        if self.companion and self._competes(self.offers_of_type):
            words.append(f"{self.companion.pod.role} needs room there too")
        return words + [f"beside {role}" for role in self.occupancy.roles_on(self.places)]

    @property
    def is_located(self) -> bool:
        """Whether its selectors leave out some of the inventory's nodes of its type."""
        groups = (group for offer in self.offers_of_type for group in offer.supply.inventory or ())
        return len(self.places) < len({place for group in groups for place in group.places})

    def _pods(self, offers: list[Offer]) -> int:
        if self._competes(offers):
            return fill(self.work.pod, self._hosts(offers)).total()
        return self.occupancy.room(self.work, offers)

    def _runners(self, pods: int, offers: list[Offer]) -> int:
        """Converts pods to runners. A runner's pods need different nodes, which runners share until one is full."""
        each = self.workload.hosts
        if each == 1 or all(offer.fit.count <= 1 for offer in offers):
            return pods // each
        seats = sorted((host.seats for host in self._hosts(offers)), reverse=True)
        return min(pods // each, sum(seats[each - 1 :: each]))

    def _competes(self, offers: list[Offer]) -> bool:
        """Whether companions need nodes of these types, and cannot be beside the work there."""
        apart = {offer.supply.machine.name for offer in offers if len(offer.pods) == 1}
        reach = self.companion
        return bool(reach and reach.is_inventory_only and any(one.supply.machine.name in apart for one in reach.usable))

    def _hosts(self, offers: list[Offer]) -> list[Host]:
        """If companions compete for the nodes, they get the share of them that allows the most runners."""
        hosts = self.occupancy.hosts(self.work, offers)
        if not (self.companion and self._competes(offers)):
            return hosts
        theirs = {host.place: host.seats for host in self.occupancy.hosts(self.companion, self.companion.usable)}
        work = sum(host.seats for host in hosts)
        companions = sum(theirs.values()) - sum(theirs.get(host.place, 0) for host in hosts if host.seats)
        for index, host in reversed(list(enumerate(hosts))):
            gain = theirs.get(host.place, 0) if host.seats else 0
            if min(work - host.seats, companions + gain) > min(work, companions):
                work, companions, hosts[index] = work - host.seats, companions + gain, replace(host, seats=0)
        for index, host in reversed(list(enumerate(hosts))):  # work without a companion cannot run
            unused = min(host.seats, max(work - companions, 0))
            work, hosts[index] = work - unused, replace(host, seats=host.seats - unused)
        return hosts


def _least(*bounds: int | None) -> int | None:
    return min((bound for bound in bounds if bound is not None), default=None)


def place(workloads: Sequence[tuple[Workload, ClusterNodes]]) -> list[Placement]:
    """Services come first, and take their room on the inventory."""
    empty, occupancy = Occupancy(), Occupancy()
    placements = []
    for workload, nodes in workloads:
        work, is_service = reach_of_work(workload, nodes), workload.role is Role.SERVICE
        apart = workload.companion if not workload.follows_companion else None
        placements.append(
            Placement(workload, work, reach_of(apart, nodes) if apart else None, empty if is_service else occupancy)
        )
        if is_service and not work.may_go_elsewhere:
            occupancy.bind(work, workload.floor.value)
    return placements


def without_room_at_floor(placements: Sequence[Placement]) -> list[tuple[Placement, int]]:
    """Packs all floors together, largest pods first. Returns each placement that falls short, and how many fit."""
    idle = [(one, one.companion or one.work) for one in placements if one.workload.floor.value]
    idle = [
        (one, reach)
        for one, reach in idle
        if reach.usable and reach.is_inventory_only and one.workload.role is not Role.TASK
    ]
    occupancy, short = Occupancy(), []
    for placement, reach in (
        sorted(idle, key=lambda pair: max(o.fit.count for o in pair[1].usable)) if len(idle) > 1 else ()
    ):
        workload = placement.workload
        if workload.companion and workload.follows_companion:
            reach = reach_of(workload.companion, reach.nodes)
        bound = occupancy.bind(reach, workload.floor.value * workload.hosts).total() // workload.hosts
        if bound < workload.floor.value:
            short.append((placement, bound))
    return short
