"""One node, and the pods that are on it."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from fleetgen.hardware.fit import NUMA
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.location import Place
from fleetgen.model.machine import Machine
from fleetgen.model.resources import Resources
from fleetgen.project.bill import purchase_of


class Kind(NamedTuple):
    """Hosts of one kind are alike to a runner, apart from where they are."""

    instance_type: str
    pool: str | None = None


class Footprint:
    """What one pod of a runner takes from one kind of host."""

    def __init__(self, runner: str, offer: Offer, seats: Mapping[Place, int] | None = None) -> None:
        """`seats` says how many of these pods each host of the inventory holds, beside the services on it."""
        fit, free = offer.fit, offer.fit.node.free
        self.runner, self.machine, self.purchase = runner, fit.node.machine, purchase_of(offer)
        self._most, self._seats = fit.count, seats
        self.needs = [(name, asked, free[name]) for name, asked in offer.demand.total.items() if asked and free[name]]
        self.accelerators = offer.demand.total[fit.node.machine.accelerator_resource]
        self.numa_bound = NUMA in fit.limits
        self.share = max(asked / offered for _, asked, offered in self.needs)
        """The part of the host that it fills, by the resource of which it takes most."""

    def most_at(self, place: Place) -> int:
        return self._most if self._seats is None else self._seats.get(place, 0)


class Host(Struct, eq=False):
    number: int
    kind: Kind
    machine: Machine
    place: Place
    keep_empty: float | None = None
    """The seconds for which a launched node stays once it is empty. None for the inventory's, which are always up."""
    is_gone: bool = False
    pods: Counter[str] = field(default_factory=Counter)
    _used: Resources = field(default_factory=Resources)
    _taken: set[int] = set()

    def __lt__(self, other: "Host") -> bool:
        return self.number < other.number

    def holds(self, pod: Footprint) -> bool:
        """Whether `room_for` is above 0. Most hosts that are asked are full, which this sees sooner."""
        for name, asked, offered in pod.needs:
            if offered - self._used.get(name, 0) < asked:
                return False
        return not self.is_gone and self.pods[pod.runner] < pod.most_at(self.place)

    def room_for(self, pod: Footprint) -> int:
        if self.is_gone:
            return 0
        by_resource = min([(offered - self._used[name]) // asked for name, asked, offered in pod.needs])
        return max(0, min(by_resource, pod.most_at(self.place) - self.pods[pod.runner]))

    def admit(self, pod: Footprint) -> "Seat":
        accelerators = self._choose_accelerators(pod) if pod.accelerators else ()
        self._taken.update(accelerators)
        self.pods[pod.runner] += 1
        for name, asked, _ in pod.needs:
            self._used[name] += asked
        return Seat(self, pod, accelerators)

    def evict(self, seat: "Seat") -> None:
        self._taken.difference_update(seat.accelerators)
        self.pods[seat.pod.runner] -= 1
        for name, asked, _ in seat.pod.needs:
            self._used[name] -= asked

    def _choose_accelerators(self, pod: Footprint) -> tuple[int, ...]:
        """Prefers one NUMA node: the fullest that has enough, or the emptiest if NUMA is what limits the runner."""
        by_numa = ([index for index in numa.accelerators if index not in self._taken] for numa in self.machine.numa)
        if enough := [free for free in by_numa if len(free) >= pod.accelerators]:
            free = max(enough, key=len) if pod.numa_bound else min(enough, key=len)
        else:
            free = [index for index in range(self.machine.accelerators) if index not in self._taken]
        return tuple(sorted(free)[: pod.accelerators])


class Seat(NamedTuple):
    """One pod on one host."""

    host: Host
    pod: Footprint
    accelerators: tuple[int, ...]


class Allocation(Struct, frozen=True, eq=False):
    """One runner. It has several seats if it is a TPU slice or a block that spans hosts."""

    runner: str
    seats: tuple[Seat, ...]
