"""Capacity reservations, which are each in one zone."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from fleetgen.model.finding import Finding, Origin, Related
from fleetgen.model.labels import ZONE_LABEL
from fleetgen.model.text import listed
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.rules.registry import WARNING, across_clusters, finding, rule


class _Use(Struct, frozen=True):
    ids: frozenset[str]
    region: str
    origin: Origin


def _use(node_pool: NodePool) -> Iterator[_Use]:
    if (ids := node_pool.reservation_ids) and (region := node_pool.cluster.region):
        yield _Use(frozenset(one.value for one in ids), region, ids[0].origin)


@across_clusters("reservation-elsewhere", WARNING, on=NodePool, keep=_use)
def reservation_elsewhere(uses: Mapping[str, list[_Use]]) -> Iterator[Finding]:
    """Pools in several regions name the same reservations, and there are too few for each region to have one. Or the
    inventory has a reserved pool's nodes in more zones than it has reservations.

    Set `capacity_reservation_ids` in each cluster's block for the fleet's module.
    """
    sharing: dict[frozenset[str], dict[str, _Use]] = {}
    for cluster, use in ((cluster, use) for cluster, some in uses.items() for use in some):
        sharing.setdefault(use.ids, {}).setdefault(cluster, use)
    for ids, by_cluster in sharing.items():
        if len(regions := sorted({use.region for use in by_cluster.values()})) > len(ids):
            yield finding(
                f"{listed(regions, limit=4)} all use {listed(sorted(ids), limit=3)}, and a reservation is in one zone",
                at=next(iter(by_cluster.values())).origin,
                hint="set capacity_reservation_ids in each cluster's nodepools, not the fleet; or use exclude_regions",
                clusters=list(by_cluster),
            )


@rule("reservation-elsewhere", on=NodePool)
def inventory_is_in_more_zones(node_pool: NodePool) -> Iterator[Finding]:
    ids, cluster = node_pool.reservation_ids, node_pool.cluster
    if not (ids and node_pool.entry and node_pool.choices(CAPACITY_TYPE_LABEL).value.single == "reserved"):
        return
    groups = [group for name in node_pool.entry.instance_types for group in cluster.groups_of(name) or ()]
    allowed = node_pool.choices(ZONE_LABEL).value
    zones = {
        zone: group for group in groups for place in group.places[:1] if (zone := place.zone) and allowed.allows(zone)
    }
    if len(zones) > len(ids):
        yield finding(
            f"the inventory has the nodes of {node_pool.name} in {listed(zones)}, and a reservation is in one zone",
            at=ids[0].origin,
            related=[Related(group.origin, f"in {zone}") for zone, group in list(zones.items())[:3]],
            hint="name a reservation for each zone, or correct the inventory",
        )
