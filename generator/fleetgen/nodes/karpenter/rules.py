"""Whether Karpenter can launch what a fleet describes."""

from collections.abc import Iterator

from fleetgen.hardware.fit import fit
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import ARCH_LABEL, FLEET_LABEL, TYPE_LABEL, ZONE_LABEL
from fleetgen.model.quantity import GIB
from fleetgen.model.resources import amount_text, noun
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL, may_be_ec2_type, place_labels
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.rendering import NAME
from fleetgen.nodes.karpenter.settings import PoolSettings
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.rules.registry import ERROR, WARNING, finding, rule

_LARGEST_VOLUME = 59_000
_LINKING_FIELDS = (("apiVersion",), ("kind",), ("metadata", "name"), ("spec", "template", "spec", "nodeClassRef"))


@rule("invalid-value", on=Pool)
def asks_what_ec2_lacks(pool: Pool) -> Iterator[Finding]:
    if pool.provisioner != NAME:
        return
    machine, settings = pool.machine, PoolSettings.of(pool)
    if settings.has_nvme and not (machine.nvme or machine.disk):
        yield finding(
            f"{machine.name} has no local NVMe",
            at=pool.at("has_nvme"),
            related=[Related(pool.type_origin, "the instance type")],
            hint="remove has_nvme and set node_disk_size, or give the disk in a machine def",
        )
    if settings.disk_size.whole > _LARGEST_VOLUME * GIB:
        message = f"an EC2NodeClass takes a volume of {_LARGEST_VOLUME}Gi at most"
        yield finding(message, at=pool.at("node_disk_size"), hint="write it in GiB, or with its unit")
    if machine.tpu:
        hint = "remove the fleet, and set nodepools.provisioner: none for the GKE cluster"
        yield finding(f"Karpenter cannot launch {machine.name}", at=pool.type_origin, hint=hint)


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
        (TYPE_LABEL, pool.instance_type, "type"),
        (ARCH_LABEL, pool.machine.arch, "type"),
        (FLEET_LABEL, pool.fleet, "name"),
        *(
            (CAPACITY_TYPE_LABEL, capacity_type, "capacity_type")
            for capacity_type in PoolSettings.of(pool).capacity_types
        ),
    ):
        if not (choices := node_pool.choices(label)).value.allows(value):
            message = f"{label} comes from the fleet's {key}, which gives {value}"
            yield finding(message, at=choices.origin, hint=f"remove it here, and set {key}")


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
        if named.value.values and not node_pool.choices(label, inside).value:
            yield finding(
                f"the {label.rpartition('/')[2]} {named.value} is outside the cluster's region, {region}",
                at=named.origin,
                hint="name the zones of every cluster that deploys it, or set it in each cluster",
                hint_without_defs="correct it, or --region",
            )


@rule("not-checked", on=NodePool)
def class_is_unknown(node_pool: NodePool) -> Iterator[Finding]:
    if node_pool.class_source is None:
        reference = node_pool.class_reference
        message = f"the node class {reference.value} is not rendered, so its disk and kubelet settings are not checked"
        yield finding(message, at=reference.origin, hint="name the pool's own class, or accept this with allow")


@rule("unknown-to-karpenter", WARNING, on=Pool)
def type_is_not_ec2s(pool: Pool) -> Iterator[Finding]:
    """Karpenter takes its figures from EC2, and launches no node for what only a `machine` def or the inventory says.

    Tell Karpenter too, with a NodeOverlay, and accept this with `allow`. For other hardware, use `provisioner: none`.
    """
    if pool.provisioner == NAME and not (may_be_ec2_type(pool.instance_type) or pool.machine.tpu):
        message = f"{pool.instance_type} is no EC2 instance type, so Karpenter launches no node of it"
        hint = "name an EC2 type; for other hardware, remove the fleet and set nodepools.provisioner: none"
        yield finding(message, at=pool.type_origin, hint=hint)


@rule("unknown-to-karpenter", on=Placement)
def fits_only_by_a_machine_def(placement: Placement) -> Iterator[Finding]:
    offers = [offer for offer in placement.work.usable if offer.supply.expected]
    lacking = [(offer, fit(offer.demand, offer.supply.expected or offer.fit.node)) for offer in offers]
    if lacking and len(lacking) == len(placement.work.usable) and not any(found.count for _, found in lacking):
        offer, found = lacking[0]
        resource, machine = found.limits[0], offer.supply.machine
        has = amount_text(resource, found.node.free[resource], exact=False)
        yield finding(
            f"it fits only by the machine def: Karpenter takes {machine.name} to have {has} {noun(resource)} free, "
            "and so launches no node for it",
            at=placement.workload.pod.request_origin(resource),
            related=[Related(machine.origin, "the machine")] if machine.origin else [],
            hint="ask for less; or state the figure in a NodeOverlay, and accept this with allow",
        )


@rule("unknown-to-karpenter", on=Cluster)
def inventory_is_elsewhere(cluster: Cluster) -> Iterator[Finding]:
    launched = {pool.instance_type for pool in cluster.pools if pool.provisioner == NAME and not pool.excluded}
    inside = place_labels(cluster.region)[ZONE_LABEL]
    for group in cluster.inventory if cluster.location_labels["zone"] == ZONE_LABEL else ():
        zone = group.places[0].zone if group.places else None
        if zone and group.instance_type in launched and not inside.allows(zone):
            message = f"Karpenter launches nodes only in {cluster.region}, which has no zone {zone}"
            yield finding(message, at=group.origin, hint="correct the entry's zone, or the cluster's region")
