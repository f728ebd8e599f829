"""The caps of all shapes together, against an inventory and against the limits of pools."""

import math
from collections.abc import Iterator
from fractions import Fraction

from msgspec import Struct

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Reach
from fleetgen.model.finding import Finding
from fleetgen.model.supply import NodeLimit
from fleetgen.model.text import counted, listed
from fleetgen.model.workload import Role, Workload
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import WARNING, finding, rule


@rule("oversubscribed", WARNING, on=Deployment)
def oversubscribed(deployment: Deployment) -> Iterator[Finding]:
    """Caps together claim more nodes than there can be: by the inventory and `oversubscribe`, or by a pool's `limits`.

    Lower the caps or raise the limit. Set `oversubscribe` to say that the shapes are meant to compete.
    """
    cluster = deployment.cluster
    for name, group in {group.instance_type: group for group in reversed(cluster.inventory)}.items():
        typed = (one for one in deployment.runners_on(name) if one.instance_type)
        claiming = [one for one in typed if one.claimed_nodes and _is_within_its_room(one)]
        claimed, nodes = sum(one.claimed_nodes for one in claiming), cluster.nodes(name)
        if nodes and _is_too_much(claimed, nodes, cluster):
            yield finding(
                f"the caps claim {float(claimed):.4g} nodes of {name} ({_terms(claiming)}), and there are {nodes}",
                at=group.origin,
                hint=_hint(claimed, nodes),
                about=claiming,
            )


@rule("oversubscribed", on=Deployment)
def shared_nodes_are_oversubscribed(deployment: Deployment) -> Iterator[Finding]:
    """The nodes that a runner without an instance type may use, against all the runners that have no others."""
    runners = (one for one in deployment.runners.values() if one.workload.role is Role.RUNNERS)
    claiming = [
        one for one in runners if one.workload.cap.value and one.work.is_inventory_only and _is_within_its_room(one)
    ]
    choosing = {frozenset(one.places): one for one in reversed(claiming) if one.instance_type is None}
    for places, first in choosing.items():
        inside = [one for one in claiming if places.issuperset(one.places)]
        claimed = sum(one.claimed_nodes for one in inside)
        if _is_too_much(claimed, len(places), deployment.cluster):
            yield finding(
                f"the caps claim {float(claimed):.4g} of the {counted(len(places), 'node')} "
                f"that {first.name} may use ({_terms(inside)})",
                at=first.workload.cap.origin,
                hint=_hint(claimed, len(places)),
                about=inside,
            )


def factor_for_limits(cluster: Cluster) -> Fraction:
    """A factor below 1 keeps part of the inventory free. It does not shrink a pool's limits or a quota."""
    return max(Fraction(1), _exact_factor(cluster))


def _exact_factor(cluster: Cluster) -> Fraction:
    """`oversubscribe` as it is written: in binary, 100 times 1.15 is less than 115."""
    return Fraction(str(cluster.oversubscribe))


def _is_too_much(claimed: Fraction | int, nodes: int, cluster: Cluster) -> bool:
    return claimed > nodes * _exact_factor(cluster)


def _terms(claiming: list[Placement]) -> str:
    return listed([f"{one.name} {float(one.claimed_nodes):.4g}" for one in claiming], limit=6)


def _hint(claimed: Fraction | int, nodes: int) -> str:
    needed = math.ceil(Fraction(claimed * 100, nodes)) / 100
    return f"lower the caps, or set oversubscribe: {needed:g} if the shapes are meant to compete"


def _is_within_its_room(placement: Placement) -> bool:
    """A cap that is too large on its own is reported by another rule."""
    return placement.workload.has_known_caps and (placement.workload.cap.value or 0) <= (placement.room or 0)


class _Claim(Struct, frozen=True):
    """What one of a workload's pods asks of pools that all have a limit."""

    workload: Workload
    pools: tuple[str, ...]
    wanted: int
    """The pods at its cap."""
    allowed: int
    """The pods that the limits hold, with nothing else on those nodes."""
    limit: NodeLimit
    """That of the first pool."""


@rule("oversubscribed", on=Deployment)
def above_a_pools_limits(deployment: Deployment) -> Iterator[Finding]:
    by_pools: dict[tuple[str, ...], list[_Claim]] = {}
    for placement in deployment.placements:
        for claim in _claims(placement):
            by_pools.setdefault(claim.pools, []).append(claim)
    for pools, claims in by_pools.items():
        shares = [Fraction(one.wanted, one.allowed) for one in claims]
        if max(shares) > 1 or sum(shares) > factor_for_limits(deployment.cluster):
            limit = claims[0].limit.setting
            terms = listed([f"{one.workload.name} wants {one.wanted} of {one.allowed}" for one in claims], limit=4)
            yield finding(
                f"the caps ask more of {listed(pools, limit=3)} than its limit ({limit.value}) allows: {terms}",
                at=limit.origin,
                hint="raise the limit, or lower the caps",
                about=[one.workload for one in claims],
            )


def _claims(placement: Placement) -> Iterator[_Claim]:
    workload, cap = placement.workload, placement.workload.cap.value
    if not (cap and workload.has_known_caps):
        return
    yield from _claim(workload, placement.work, cap * workload.hosts)
    is_counted_with_the_work = any(len(offer.pods) > 1 for offer in placement.work.usable)
    if placement.companion and not is_counted_with_the_work:
        yield from _claim(workload, placement.companion, cap)


def _claim(workload: Workload, reach: Reach, wanted: int) -> Iterator[_Claim]:
    """None if the pod can also go to nodes without a limit. Of a pool's types, the one that holds most counts."""
    most: dict[str, tuple[int, NodeLimit]] = {}
    for offer in reach.usable:
        if (limit := offer.supply.limit) is None or reach.may_go_elsewhere:
            return
        pool, pods = offer.supply.name, limit.nodes * offer.fit.count
        if pool not in most or pods > most[pool][0]:
            most[pool] = pods, limit
    if most:
        counts, limits = zip(*most.values(), strict=True)
        yield _Claim(workload, tuple(most), wanted, sum(counts), limits[0])
