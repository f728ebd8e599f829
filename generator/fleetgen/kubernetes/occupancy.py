"""The inventory's nodes, with the pods that have been put on them."""

import math
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from fleetgen.kubernetes.reach import Offer, Reach
from fleetgen.kubernetes.topology import Host, fill, is_independent
from fleetgen.model.labels import HOST_LABEL
from fleetgen.model.location import Place
from fleetgen.model.pod import PodShape
from fleetgen.model.resources import Resources


class Occupancy:
    def __init__(self) -> None:
        self._taken: dict[Place, Resources] = {}
        self._pools: dict[Place, str] = {}
        self._pods: list[tuple[PodShape, list[Host]]] = []
        self._occupied: dict[Place, Host] = {}

    def hosts(self, reach: Reach, offers: Iterable[Offer]) -> list[Host]:
        """Returns each node once. If several pools share its type, it gets the pool that holds most of the pod."""
        hosts = {
            host.place: host for host in sorted(reach.hosts_for_spread(), key=lambda h: h.is_selected + h.is_tolerated)
        }
        barred = self._barred(reach.pod)
        for offer in sorted(offers, key=lambda offer: offer.fit.count):
            for place in offer.places or ():
                host = Host(offer.supply, place, self._seats(offer, place))
                is_barred = any(host.domain(key) in domains for key, domains in barred)
                hosts[place] = replace(host, seats=0) if is_barred else host
        for place, taken in self._occupied.items():
            hosts[place] = replace(hosts.get(place, taken), residents=taken.residents)
        return list(hosts.values())

    def room(self, reach: Reach, offers: list[Offer]) -> int:
        """How many more copies of the pod these nodes hold."""
        if len(offers) == 1 and not self._pods and is_independent(reach.pod):  # spares a walk over every host
            return len(offers[0].places or ()) * offers[0].fit.count
        return fill(reach.pod, self.hosts(reach, offers)).total()

    def bind(self, reach: Reach, count: float = math.inf) -> Counter[Place]:
        """Puts up to `count` copies of the pod on the first nodes that have room."""
        hosts = {host.place: host for host in self.hosts(reach, reach.usable)}
        bound = fill(reach.pod, list(hosts.values()), count)
        demands = {offer.supply: offer.demand.total for offer in reach.usable}
        for place, pods in bound.items():
            supply = hosts[place].supply
            self._taken[place] = self._taken.get(place, Resources()) + demands[supply] * pods
            self._occupied[place] = Host(supply, place, residents=hosts[place].residents + (reach.pod,) * pods)
            if supply.is_pool:
                self._pools[place] = supply.name
        if bound:
            self._pods.append((reach.pod, [hosts[place] for place in bound]))
        return bound

    def roles_on(self, places: Iterable[Place]) -> list[str]:
        """The roles of the pods that are on any of these nodes."""
        wanted = set(places) if self._pods else set()
        return list(dict.fromkeys(pod.role for pod, hosts in self._pods if any(one.place in wanted for one in hosts)))

    def _seats(self, offer: Offer, place: Place) -> int:
        if place not in self._taken:
            return offer.fit.count
        if self._pools.get(place, offer.supply.name) != offer.supply.name:
            return 0
        free = offer.fit.node.free.less(self._taken[place])
        return min(
            offer.fit.count,
            *(free[name] // asked for name, asked in offer.demand.total.items() if asked and name in free),
        )

    def _barred(self, pod: PodShape) -> list[tuple[str, set[str | None]]]:
        """For each label, the domains that this pod cannot use because of the pods that are already there."""
        barred = []
        for other, hosts in self._pods:
            keys = [term.key for term in pod.repels(other)] + [HOST_LABEL] * pod.shares_a_port_with(other)
            barred += [(key, {host.domain(key) for host in hosts} - {None}) for key in keys]
        return barred
