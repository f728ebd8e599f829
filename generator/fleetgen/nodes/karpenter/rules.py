"""Whether Karpenter can launch what a fleet describes."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from fleetgen.hardware import catalogue
from fleetgen.model.finding import Finding, Origin, Related
from fleetgen.model.labels import ARCH_LABEL, FLEET_LABEL, TYPE_LABEL, ZONE_LABEL
from fleetgen.model.quantity import GIB
from fleetgen.model.text import listed, nearest
from fleetgen.nodes.karpenter.booting import other_familys_script
from fleetgen.nodes.karpenter.images import CUSTOM, family_of
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL, is_like_a_region, place_labels
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.rendering import NAME, PoolSettings
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.rules.registry import ERROR, WARNING, Ties, across_clusters, finding, rule

_LARGEST_VOLUME = 59_000
_LINKING_FIELDS = (("apiVersion",), ("kind",), ("metadata", "name"), ("spec", "template", "spec", "nodeClassRef"))


class _Use(Struct, frozen=True):
    ids: frozenset[str]
    region: str
    origin: Origin


def _use(node_pool: NodePool) -> Iterator[_Use]:
    if (ids := node_pool.reservation_ids) and (region := node_pool.cluster.region):
        yield _Use(frozenset(one.value for one in ids), region, ids[0].origin)


def _reservation_ids(cluster: Cluster) -> Iterator[str]:
    return (name for pool in cluster.pools for name in pool.variables.get("capacity_reservation_ids", ()))


_TIES = Ties(_reservation_ids, {"capacityReservationSelectorTerms"})


@across_clusters("reservation-elsewhere", WARNING, on=NodePool, keep=_use, ties=_TIES)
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


@rule("invalid-value", on=Pool)
def asks_what_ec2_lacks(pool: Pool) -> Iterator[Finding]:
    if pool.provisioner != NAME:
        return
    settings = PoolSettings.of(pool)
    for machine in pool.machines:
        if settings.has_nvme and not (machine.nvme or machine.disk):
            yield finding(
                f"{machine.name} has no local NVMe",
                at=pool.at("has_nvme"),
                related=[Related(pool.origin_of(machine), "the instance type")],
                hint="remove has_nvme, or give the disk in a machine def",
            )
        if machine.tpu:
            hint = "remove the fleet, and set nodepools.provisioner: none for the GKE cluster"
            yield finding(f"Karpenter cannot launch {machine.name}", at=pool.origin_of(machine), hint=hint)
    if settings.disk_size.whole > _LARGEST_VOLUME * GIB:
        message = f"an EC2NodeClass takes a volume of {_LARGEST_VOLUME}Gi at most"
        yield finding(message, at=pool.at("node_disk_size"), hint="write it in GiB, or with its unit")


@rule("invalid-value", on=Pool)
def asks_what_its_image_lacks(pool: Pool) -> Iterator[Finding]:
    if pool.provisioner != NAME:
        return
    family, image = family_of(pool), [Related(pool.at("node_image"), "the image")]
    for key in ("topology_manager_policy", "topology_manager_scope") if not family.sets_managers else ():
        if pool.source.entries()[key].place and pool.source.get(key) != "none":
            hint = f"remove {key}, or use al2023 or bottlerocket"
            yield finding(f"fleetgen cannot set {key} on {family.name}", at=pool.at(key), related=image, hint=hint)
    if family.name == "AL2023" and (fault := other_familys_script(family, pool.script or "")):  # it gets wrapped
        yield finding(fault[0], at=pool.at("user_data_script"), related=image, hint=fault[1])
    if family.is_windows and PoolSettings.of(pool).has_nvme:
        message = "Karpenter does not set up the local NVMe on Windows"
        yield finding(message, at=pool.at("has_nvme"), related=image, hint="remove has_nvme")


@rule("unknown-location", on=Pool)
def excludes_no_region(pool: Pool) -> Iterator[Finding]:
    """A name of AWS's form may be that of a region that is newer than the catalogue."""
    for index, region in enumerate(pool.source.get("exclude_regions", default=())):
        if (
            pool.provisioner == NAME
            and not is_like_a_region(region)
            and (meant := nearest(region, catalogue.regions("ec2"), 0.85))
        ):
            message = f"EC2 has no region {region}, so this excludes nothing"
            yield finding(message, at=pool.at("exclude_regions", index), hint=f"did you mean {meant}?")


@rule("invalid-value", on=Pool)
def passes_through_what_has_a_key(pool: Pool) -> Iterator[Finding]:
    settings = PoolSettings.of(pool)
    for node in filter(None, (block.child("spec", "userData") for block in settings.node_class)):
        message = "userData would replace the part that sets the CPU and topology managers"
        yield finding(message, at=node.key_at(), hint="put the script in a file, and set user_data_script")
    for block in (*settings.node_pool, *settings.node_class):
        for path in (path for path in _LINKING_FIELDS if block.child(*path)):
            yield finding(f"{path[-1]} ties a NodePool to its EC2NodeClass", at=block.at(*path), hint="remove it")


@rule("invalid-value", on=NodePool)
def contradicts_its_def(node_pool: NodePool) -> Iterator[Finding]:
    """A pool may allow more values than its def gives, but it must allow the def's."""
    if not (pool := node_pool.entry):
        return
    for label, value, key in (
        *((TYPE_LABEL, machine.name, "type") for machine in pool.machines),
        *((ARCH_LABEL, machine.arch, "type") for machine in pool.machines),
        (FLEET_LABEL, pool.fleet, "name"),
        *(
            (CAPACITY_TYPE_LABEL, capacity_type, "capacity_type")
            for capacity_type in PoolSettings.of(pool).capacity_types
        ),
    ):
        if not (choices := node_pool.choices(label)).value.allows(value):
            message = f"{label} comes from the fleet's {key}, which gives {value}"
            yield finding(message, at=choices.origin, hint=f"remove it here, and set {key}")


@rule("invalid-value", on=NodePool)
def has_another_image_than_its_def(node_pool: NodePool) -> Iterator[Finding]:
    """A site's template may name its own image. A pass-through block may too, and then that is meant to win."""
    pool, images = node_pool.entry, node_pool.node_class.images
    if not (pool and images.source and pool.source.entries()["node_image"].place):
        return
    wanted = pool.source.get("node_image")
    is_another = images.family not in (family_of(pool), CUSTOM) or (images.alias and images.alias.data != wanted)
    if is_another and not any(block.child("spec", "amiSelectorTerms") for block in PoolSettings.of(pool).node_class):
        hint = "leave the image to node_image, which a template has as pool.node_image"
        yield finding(
            f"the image is {images.source.data}, and node_image is {wanted}", at=images.source.at(), hint=hint
        )


@rule("reservation-mismatch", ERROR, on=NodePool)
def reservation_mismatch(node_pool: NodePool) -> Iterator[Finding]:
    """A pool is `reserved` but has no reservation ids in a cluster. The CRD accepts that, and no node comes.

    Set `capacity_reservation_ids` on the entry, or in the cluster's block for the fleet's module.
    """
    capacity_type = node_pool.choices(CAPACITY_TYPE_LABEL)
    if capacity_type.value.single == "reserved" and not node_pool.has_reservations:
        hint = "set capacityReservationSelectorTerms in its EC2NodeClass"
        if node_pool.entry:
            hint = f"set capacity_reservation_ids here, or under {node_pool.entry.module}: or nodepools: in the cluster"
        yield finding(f"{node_pool.name} is reserved, but has no reservation ids", at=capacity_type.origin, hint=hint)


@rule("unknown-location", on=NodePool)
def pool_is_elsewhere(node_pool: NodePool) -> Iterator[Finding]:
    region = node_pool.cluster.region
    for label, inside in place_labels(region).items():
        named = node_pool.choices(label)
        if named.value.values and not any(map(inside.allows, named.value.values)):
            yield finding(
                f"the {label.rpartition('/')[2]} {named.value} is outside the cluster's region, {region}",
                at=named.origin,
                hint="name the zones of every cluster that deploys it, or set it in each cluster",
                hint_without_defs="correct it, or --region",
            )


@rule("not-checked", on=NodePool)
def class_is_unknown(node_pool: NodePool) -> Iterator[Finding]:
    if node_pool.class_source is None and not node_pool.is_anothers:
        reference = node_pool.spec.class_reference
        message = f"the node class {reference.value} is not rendered, so its disk and kubelet settings are not checked"
        yield finding(message, at=reference.origin, hint="name the pool's own class, or accept this with allow")


@rule("weights-tie", WARNING, on=Cluster)
def weights_tie(cluster: Cluster) -> Iterator[Finding]:
    """Pools of one fleet have the same weight. Karpenter then takes the one whose name comes last, whatever it costs.

    Give each its own weight, or remove the weights so that small types come first. To let the price decide, list the
    types in one entry.
    """
    tied: dict[tuple[object, ...], list[Pool]] = {}
    for pool in cluster.pools:
        if pool.provisioner == NAME and not pool.excluded:
            tied.setdefault((pool.fleet, pool.release, pool.os, pool.weight and pool.weight.value), []).append(pool)
    for (*_, weight), pools in tied.items():
        if len({pool.name for pool in pools}) > 1:
            first, *others = sorted(pools, key=lambda pool: pool.name, reverse=True)
            names = listed([pool.name for pool in pools], limit=4)
            shared = f"the weight {weight}" if weight else "no weight"
            yield finding(
                f"{names} have {shared}, so Karpenter goes by name, and starts {first.machine.name} first",
                at=(first.weight or first.source).at(),
                related=[Related((pool.weight or pool.source).at(), "the same weight") for pool in others[:2]],
                hint="give each its own weight, or list their types in one entry, so that the price decides",
                about=pools,
            )
