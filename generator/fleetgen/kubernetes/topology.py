"""How many copies of a pod the scheduler binds, given the constraints that relate them to each other."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from fleetgen.kubernetes.matching import UNSTATED, label_at
from fleetgen.model.labels import HOST_LABEL
from fleetgen.model.location import Place
from fleetgen.model.pod import PodShape, Spread
from fleetgen.model.supply import NodeSupply


class Host(Struct, frozen=True):
    """One of the inventory's nodes, as one pod sees it."""

    supply: NodeSupply
    place: Place
    seats: int = 0
    """How many copies of the pod it has room for."""
    is_selected: bool = True
    is_tolerated: bool = True
    residents: tuple[PodShape, ...] = ()
    """The pods that are on it already."""

    def domain(self, key: str) -> str | None:
        return self.place.host if key == HOST_LABEL else label_at(self.supply, self.place, key)

    def counts_for(self, spread: Spread) -> bool:
        """Whether the spread counts this node's domain. It may, even if the pod cannot run here."""
        return (self.is_selected or not spread.heeds_selectors) and (self.is_tolerated or not spread.heeds_taints)


def is_independent(pod: PodShape) -> bool:
    """Whether each copy goes wherever there is room, whatever the others do."""
    return not (pod.affinity or pod.spread or pod.repels(pod))


def together_by(pod: PodShape) -> list[str]:
    """The labels that must have the same value on the nodes of all copies."""
    return [term.key for term in pod.affinity if term.selects(pod)]


def self_spreads(pod: PodShape) -> list[Spread]:
    """The spread constraints that select the pod itself, and so count its copies."""
    return [spread for spread in pod.spread if spread.term.selects(pod)]


def fill(pod: PodShape, hosts: Sequence[Host], most: float = math.inf) -> Counter[Place]:
    """Binds copies of the pod until no more fit, or `most` are bound.

    Returns the number on each host. A pod affinity keeps the copies beside a resident that it selects, or else beside
    the first copy. That copy is assumed to land where there is most room.
    """
    return max(fills(pod, hosts, most), key=Counter.total, default=Counter())


def fills(pod: PodShape, hosts: Sequence[Host], most: float = math.inf) -> Iterator[Counter[Place]]:
    """Like `fill`, with one result for each place that the first pod may land in."""
    keys = together_by(pod)
    groups: dict[tuple[str | None, ...], list[Host]] = {}
    beside = _beside_residents(pod, hosts)
    for host in hosts:
        if host.seats and all(host.domain(key) in domains for key, domains in beside):
            groups.setdefault(tuple(map(host.domain, keys)), []).append(host)
    spreads = [(spread, [host for host in hosts if host.counts_for(spread)]) for spread in self_spreads(pod)]
    apart = {term.key for term in pod.repels(pod)}

    def counters() -> list[_DomainCounts]:
        return [_domain_counts(*one) for one in spreads] + [_DomainCounts(key, 1, None) for key in sorted(apart)]

    return (_fill(group, counters(), most) for group in groups.values())


def _beside_residents(pod: PodShape, hosts: Sequence[Host]) -> list[tuple[str, set[str | None]]]:
    """For each label, the domains that the pod's affinity allows. A resident counts only if all terms select it."""
    anchors = [host for host in hosts for one in host.residents if all(term.selects(one) for term in pod.affinity)]
    found = ((term.key, {host.domain(term.key) for host in anchors} - {None}) for term in pod.affinity)
    return [(key, domains) for key, domains in found if domains and UNSTATED not in domains]


class _DomainCounts:
    """Counts the pods in each domain.

    No domain may have more than `lead` pods above the emptiest one. If `domains` is None, the emptiest is assumed to
    have no pods. With a lead of 1, that is anti-affinity.
    """

    def __init__(self, key: str, lead: int, domains: int | None) -> None:
        self.key, self._lead, self._domains = key, lead, domains
        self._pods: Counter[str | None] = Counter()
        self._domains_with = Counter({0: domains or -1})
        self._fewest = 0

    def room(self, seats: Counter[str | None]) -> dict[str | None, int]:
        """How many more pods each domain can take in the end, if no other constraint applies."""
        full = [pods for domain, pods in (seats + self._pods).items() if domain is not None]
        ceiling = self._lead + (min(full) if self._domains and len(full) >= self._domains else 0)
        return {domain: free if domain is None else ceiling - self._pods[domain] for domain, free in seats.items()}

    def allows(self, domain: str | None) -> bool:
        return domain is None or self._pods[domain] - self._fewest < self._lead

    def add(self, domain: str | None) -> None:
        self._domains_with[self._pods[domain]] -= 1
        self._pods[domain] += 1
        self._domains_with[self._pods[domain]] += 1
        self._fewest += not self._domains_with[self._fewest]


def _domain_counts(spread: Spread, hosts: Sequence[Host]) -> _DomainCounts:
    """Starts a spread's counts from the hosts that count for it, and the pods on them that it selects."""
    key = spread.term.key
    domains = len({host.domain(key) for host in hosts} - {None})
    counter = _DomainCounts(key, spread.max_skew, domains if domains >= spread.min_domains else None)
    for domain in (host.domain(key) for host in hosts for one in host.residents if spread.term.selects(one)):
        if domain is not None:
            counter.add(domain)
    return counter


def _fill(hosts: list[Host], counters: list[_DomainCounts], most: float) -> Counter[Place]:
    bound: Counter[Place] = Counter()
    if not counters:
        for host in hosts:
            if (count := int(min(host.seats, most))) > 0:
                bound[host.place], most = count, most - count
        return bound
    if len(counters) == 1 and most == math.inf:
        return _fill_at_once(hosts, counters[0])
    waiting = _interleaved([(host, [host.domain(counter.key) for counter in counters]) for host in hosts])
    before = None
    while before != (before := bound.total()):
        for host, domains in waiting:
            if most > 0 and all(map(_DomainCounts.allows, counters, domains)):
                bound[host.place] += 1
                most -= 1
                for counter, domain in zip(counters, domains, strict=True):
                    counter.add(domain)
        waiting = [(host, domains) for host, domains in waiting if bound[host.place] < host.seats]
    return bound


def _fill_at_once(hosts: list[Host], counter: _DomainCounts) -> Counter[Place]:
    """Binds the same number as binding one by one, which would take minutes on a large inventory."""
    domains = [host.domain(counter.key) for host in hosts]
    seats: Counter[str | None] = Counter()
    for host, domain in zip(hosts, domains, strict=True):
        seats[domain] += host.seats
    room = counter.room(seats)
    bound: Counter[Place] = Counter()
    for host, domain in zip(hosts, domains, strict=True):
        if (count := min(host.seats, room[domain])) > 0:
            bound[host.place] = count
            room[domain] -= count
    return bound


def _interleaved(hosts: list[tuple[Host, list[str | None]]]) -> list[tuple[Host, list[str | None]]]:
    """Orders the hosts so that domains alternate. One pass over them then binds a pod to most of them."""
    columns = range(len(hosts[0][1]))
    for column in sorted(columns, key=lambda column: -len({domains[column] for _, domains in hosts})):
        seen: Counter[str | None] = Counter()
        turns = []
        for _, domains in hosts:
            seen[domains[column]] += 1
            turns.append(seen[domains[column]])
        hosts = [hosts[index] for index in sorted(range(len(hosts)), key=turns.__getitem__)]
    return hosts
