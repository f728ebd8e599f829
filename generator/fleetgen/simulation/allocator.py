"""Puts runners on hosts. On an empty cluster it finds room for exactly as many as the rules count."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.topology import fills, self_spreads
from fleetgen.model.location import Place
from fleetgen.project.cluster import Cluster
from fleetgen.simulation.hosts import Allocation, Host, Kind, Seat
from fleetgen.simulation.supply import Path, Supply, supply_of


class Allocator:
    """First fit, in the order of the hosts' paths: runners are packed, and neighbours come first."""

    def __init__(self, cluster: Cluster, runners: Iterable[Placement]) -> None:
        self._offers, self._takes = _Offers(), 0
        self._seekers = {one.name: _Seeker(one, supply_of(one, cluster.region), self._offers) for one in runners}
        self._numbers = itertools.count(1)
        footprints = (one for seeker in self._seekers.values() for one in seeker.supply.footprints.items())
        machines = {kind: footprint.machine for kind, footprint in footprints}
        for group in sorted(cluster.inventory, key=lambda group: [_site(place) for place in group.places[:1]]):
            if machine := machines.get(kind := Kind(group.instance_type)):
                for place in group.places:
                    self._offers.add(Host(next(self._numbers), kind, machine, place))

    @property
    def version(self) -> int:
        """A number that changes whenever room is taken or given back."""
        return self._offers.count + self._takes

    def is_worth_retrying(self, runner: Placement) -> bool:
        """Whether room has come free since the runner found none, or it may now choose a place to spread within."""
        seeker = self._seekers[runner.name]
        return seeker.catch_up() or bool(seeker.supply.location.within and seeker.supply.location.spread)

    def take(self, runner: Placement, count: int = 1) -> list[Allocation] | None:
        """Takes room for all `count` runners, or for none."""
        seeker, each = self._seekers[runner.name], runner.workload.hosts
        seats = list(self.seats(runner, count))
        if len(seats) == count * each:
            self._takes += 1
            return [Allocation(runner.name, tuple(seats[at : at + each])) for at in range(0, len(seats), each)]
        if seats:
            self._vacate(seeker, seats)
            seeker.catch_up()
        return None

    def seats(self, runner: Placement, count: int) -> Iterator[Seat]:
        """Places the pods of `count` runners one by one, for as long as there is room."""
        seeker, each = self._seekers[runner.name], runner.workload.hosts
        if seeker.pods + (pods := count * each) > seeker.supply.room * each:
            return
        seeker.catch_up()
        seeker.choose_scope(pods)
        hosts = seeker.hosts()
        for _ in range(pods):
            if (host := next(hosts, None)) is None:
                host, hosts = self._launch(seeker), seeker.hosts()
            if host is None:
                return
            yield seeker.seat_on(host)

    def give_back(self, allocation: Allocation) -> None:
        self._vacate(self._seekers[allocation.runner], allocation.seats)

    def _vacate(self, seeker: "_Seeker", seats: Iterable[Seat]) -> None:
        for seat in seats:
            seeker.leave(seat)
            self._offers.add(seat.host)

    def _launch(self, seeker: "_Seeker") -> Host | None:
        launch = seeker.supply.launch
        if launch is None or (site := seeker.site_for_launch(launch.sites)) is None:
            return None
        number = next(self._numbers)
        place = Place._make((*site, f"{launch.kind.pool or launch.kind.instance_type}#{number}"))
        host = Host(number, launch.kind, seeker.supply.footprints[launch.kind].machine, place, launch.keep_empty)
        self._offers.add(host)
        seeker.catch_up()
        return host


def _site(place: Place) -> list[str]:
    return [name or "" for name in place[:-1]]


def _path(place: Place, level: str | None) -> Path:
    return place.path(level) if level else ()


class _Offers:
    """A log of the hosts on which room has come free. A runner reads it only when it wants room."""

    def __init__(self) -> None:
        self.count = 0
        self._last: dict[Host, int] = {}  # in the order of their last offers

    def add(self, host: Host) -> None:
        self.count += 1
        self._last.pop(host, None)
        self._last[host] = self.count

    def after(self, count: int) -> list[Host]:
        hosts = []
        for host, number in reversed(self._last.items()):
            if number <= count:
                break
            hosts.append(host)
        return hosts[::-1]


class _Seeker:
    """One runner's view of the hosts.

    A scope is a place at its `within` level, and a domain is a place at its `spread` level. If it lacks that key, the
    only such place is ().
    """

    def __init__(self, runner: Placement, supply: Supply, offers: _Offers) -> None:
        self.supply = supply
        self._offers, self._seen = offers, 0
        self._within, self._spread = supply.location.within, supply.location.spread
        self._scope: Path | None = None
        self.pods = 0
        self._by_path: Counter[Path] = Counter()
        self._by_name: Counter[Path] = Counter()  # the scheduler knows a domain by its label alone
        # Heaps of the hosts that may have room. A host is dropped when it is found full, and offered again later.
        self._open: dict[Path, dict[Path, list[Host]]] = {}
        self._listed: set[Host] = set()

        pod, own = runner.work.pod, set(runner.places)
        filled = fills(pod, runner.hosts) if self._within and own else ()
        self._room = {_path(next(iter(bound)), self._within): bound.total() for bound in filled if bound}
        counted = (
            h for spread in self_spreads(pod)[:1] for h in runner.hosts if h.place in own and h.counts_for(spread)
        )
        self._names = {_path(host.place, self._spread)[-1:] for host in counted}

    def catch_up(self) -> bool:
        """Lists the hosts that were offered since it last looked. Returns whether any still has room for it."""
        offered, self._seen = self._offers.after(self._seen), self._offers.count
        found = False
        for host in offered:
            if (pod := self.supply.footprints.get(host.kind)) and host.holds(pod):
                found |= self._consider(host)
        return found

    def _consider(self, host: Host) -> bool:
        admits = not self.supply.launch or self.supply.location.admits(host.place)
        if admits and host not in self._listed:
            self._listed.add(host)
            domains = self._open.setdefault(_path(host.place, self._within), {})
            heapq.heappush(domains.setdefault(_path(host.place, self._spread), []), host)
        return admits

    def choose_scope(self, pods: int) -> None:
        """The first pod decides where all go: to the scope with the most room. If none has enough, a launch decides."""
        if not self._within:
            self._scope = ()
        elif not self.pods:
            rooms = {scope: self._room_in(scope) for scope in list(self._open)}
            in_order = sorted(self._open, key=lambda scope: min(heap[0] for heap in self._open[scope].values()))
            best = max(in_order, key=rooms.__getitem__, default=None)
            self._scope = best if best is not None and rooms[best] >= pods else None

    def _room_in(self, scope: Path) -> int:
        domains = self._open[scope]
        hosts = [host for domain in list(domains) if self._first_open(domains, domain) for host in domains[domain]]
        if not hosts:
            del self._open[scope]
        free = sum(host.room_for(self.supply.footprints[host.kind]) for host in hosts)
        return min(free, self._room.get(scope, free))

    def hosts(self) -> Iterator[Host]:
        """Yields a host for each further pod. The caller must place each pod before it asks for the next host."""
        while self._scope is not None and (domains := self._open.get(self._scope)):
            # One round gives a pod to each name that has few enough, in its emptiest domain.
            fewest, pods_before = self._fewest() if self._spread and self.supply.lead else 0, self.pods
            most = fewest + (self.supply.lead or 1)
            for domain in sorted(domains, key=self._by_path.__getitem__):
                if self._by_name[domain[-1:]] < most and (host := self._first_open(domains, domain)):
                    yield host
            if self.pods == pods_before:
                return

    def _fewest(self) -> int:
        if not (launch := self.supply.launch):
            return min((self._by_name[name] for name in self._names), default=0)
        return min(self._crowding(site)[0] for site in launch.sites)

    def _crowding(self, site: Path) -> tuple[int, int]:
        """How many pods a new host there would find in its domain, counted by the domain's name and by its path."""
        domain = _path(Place._make((*site, "")), self._spread)
        return self._by_name[domain[-1:]], self._by_path[domain]

    def _first_open(self, domains: dict[Path, list[Host]], domain: Path) -> Host | None:
        heap = domains[domain]
        while heap and not heap[0].holds(self.supply.footprints[heap[0].kind]):
            self._listed.remove(heapq.heappop(heap))
        if not heap:
            del domains[domain]
        return heap[0] if heap else None

    def site_for_launch(self, sites: Iterable[Path]) -> Path | None:
        scope = self._scope or ()
        if scope and self._within == "host":
            return None
        site = min((scope + site[len(scope) :] for site in sites), key=self._crowding)
        return None if self.supply.lead is None and self._crowding(site)[0] else site

    def seat_on(self, host: Host) -> Seat:
        self._scope = _path(host.place, self._within)
        self._count(host, 1)
        return host.admit(self.supply.footprints[host.kind])

    def leave(self, seat: Seat) -> None:
        self._count(seat.host, -1)
        seat.host.evict(seat)

    def _count(self, host: Host, change: int) -> None:
        self.pods += change
        if domain := _path(host.place, self._spread):
            self._by_path[domain] += change
            self._by_name[domain[-1:]] += change
