"""Pools that the API server accepts, and from which no node comes."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from fleetgen.hardware.fit import fit
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import HOST_LABEL, TYPE_LABEL, ZONE_LABEL
from fleetgen.model.resources import amount_text, noun
from fleetgen.model.text import counted, listed, suggestion
from fleetgen.nodes.karpenter.clouds import AUTO_MODE_INSTANCE, EC2
from fleetgen.nodes.karpenter.labels import CLASS_LABEL, INSTANCE, may_be_ec2_type, place_labels
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.rendering import NAME
from fleetgen.nodes.karpenter.requirement_values import has_only_mistakes, known_values, mistaken_values, unknown_values
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.rules.registry import WARNING, finding, rule

_NAMING_TYPES = (TYPE_LABEL, "instance-family", "sku-name")
_IGNORED_BY_KARPENTER = ("karpenter.sh/initialized", "karpenter.sh/registered", CLASS_LABEL, HOST_LABEL)
"""Nodes have these labels, but Karpenter does not count them as well known."""


@rule("unknown-to-karpenter", WARNING, on=Pool)
def type_is_not_ec2s(pool: Pool) -> Iterator[Finding]:
    """Karpenter takes its figures from EC2, and launches no node for what only a `machine` def or the inventory says.

    Tell Karpenter too, with a NodeOverlay, and accept this with `allow`. For other hardware, use `provisioner: none`.
    """
    for machine in pool.machines:
        if pool.provisioner == NAME and not (may_be_ec2_type(machine.name) or machine.tpu):
            message = f"{machine.name} is no EC2 instance type, so Karpenter launches no node of it"
            hint = "name an EC2 type; for other hardware, remove the fleet and set nodepools.provisioner: none"
            yield finding(message, at=pool.origin_of(machine), hint=hint)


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
    launched = {
        name for pool in cluster.pools if pool.provisioner == NAME and not pool.excluded for name in pool.instance_types
    }
    inside = place_labels(cluster.region)[ZONE_LABEL]
    for group in cluster.inventory if cluster.location_labels["zone"] == ZONE_LABEL else ():
        zone = group.places[0].zone if group.places else None
        if zone and group.instance_type in launched and not inside.allows(zone):
            message = f"Karpenter launches nodes only in {cluster.region}, which has no zone {zone}"
            yield finding(message, at=group.origin, hint="correct the entry's zone, or the cluster's region")


@rule("unknown-to-karpenter", on=NodePool)
def requires_a_value_that_no_node_has(pool: NodePool) -> Iterator[Finding]:
    """The CRD takes any text. Karpenter goes on with the other values, so a fallback or an exclusion is lost."""
    zones = place_labels(pool.cluster.region)[ZONE_LABEL]
    for wanted in pool.requirements:
        if pool.entry or not has_only_mistakes(pool, wanted):
            effect = "Karpenter launches no node of it" if wanted.operator == "In" else "it excludes nothing"
            yield from mistaken_values(pool, wanted, effect)
        if (wanted.key, wanted.operator) == (ZONE_LABEL, "In") and any(map(zones.allows, wanted.values)):
            for index, zone in enumerate(wanted.values):
                if not zones.allows(zone):
                    message = f"{pool.cluster.region} has no zone {zone}, so Karpenter launches no node there"
                    origin = pool.source.at(*wanted.path, "values", index)
                    yield finding(message, at=origin, hint="correct it, or remove it")


@lru_cache(maxsize=1)  # two checks ask in turn, and it walks the catalogue
def why_no_node(pool: NodePool) -> tuple[Finding, bool] | None:
    """Why no type meets the pool, and whether that is certain: a type that is newer than the catalogue may meet it."""
    for wanted in pool.requirements:
        if has_only_mistakes(pool, wanted):
            return next(mistaken_values(pool, wanted, f"{pool.name} can launch no node")), True
    obstacles = []
    for _, _, obstacle in pool.types():
        if obstacle is None:
            return None
        obstacles.append(obstacle)
    naming = [one for one in pool.requirements if one.operator == "In" and one.key.endswith(_NAMING_TYPES)]
    newer = [one for one in pool.requirements if any(may_be for _, _, may_be in unknown_values(pool, one))]
    if any(one.operator == "In" and one.key.endswith((*_NAMING_TYPES, "instance-size")) for one in newer):
        return None
    start = f"{pool.name} can launch no node"
    if obstacles:
        places = Counter(obstacle.reason.origin for obstacle in obstacles)
        commonest = max(obstacles, key=lambda obstacle: places[obstacle.reason.origin])
        return finding(f"{start}: {commonest.reason.value}", at=commonest.reason.origin, hint=commonest.hint), True
    machines, every = list(pool.cloud.machines()), pool.requirements
    count = next((n for n in range(1, len(every)) if not any(pool.allows(m, every[:n]) for m in machines)), len(every))
    *before, last = every[:count]
    others = [one for one in before if not all(pool.allows(machine, [one]) for machine in machines)]
    together = f", and also {listed(others, limit=3)}" if others else ""
    found = finding(
        f"{start}: no instance type has {last}{together}",
        at=pool.source.follow(last.path).at(),
        related=[Related(pool.source.follow(one.path).at(), "also required") for one in others[:2]],
        hint="correct or remove one of these requirements" if others else "correct it, or remove it",
    )
    return found, bool(naming) or not (others or "".join(last.values).isdigit())


@rule("no-pool", on=NodePool)
def no_type_meets_it(pool: NodePool) -> Iterator[Finding]:
    """A fleet's pool is reported with the runners that need it."""
    if pool.entry is None and (found := why_no_node(pool)) and found[1]:
        yield found[0]


@rule("unknown-to-karpenter", on=NodePool)
def no_known_type_meets_it(pool: NodePool) -> Iterator[Finding]:
    if pool.entry is None and (found := why_no_node(pool)) and not found[1]:
        yield found[0]


@rule("unknown-to-karpenter", on=NodePool)
def names_a_type_that_is_nearly_known(pool: NodePool) -> Iterator[Finding]:
    """It has the form of a type, and may be new. But a family seldom gains a size, and no name has a letter twice."""
    for wanted in pool.requirements:
        if not wanted.key.endswith(_NAMING_TYPES):
            continue
        for index, value, may_be_newer in unknown_values(pool, wanted):
            known = known_values(pool.cloud, wanted.key) or ()
            family = re.sub(r"([a-z])\1+$", r"\1", value.lower().partition(".")[0])
            if may_be_newer and any(name.lower().partition(".")[0] == family for name in known):
                yield finding(
                    f"the catalogue has no {value}; unless it is newer, Karpenter knows no such type",
                    at=pool.source.follow(wanted.path).at("values", index),
                    hint=suggestion(value, known, "check its spelling"),
                )


@rule("unknown-to-karpenter", on=NodePool)
def has_the_labels_of_another_karpenter(pool: NodePool) -> Iterator[Finding]:
    """EKS Auto Mode has EC2's labels under its own prefix, and neither takes the other's for a type's."""
    if pool.cloud.catalogue != "ec2":
        return
    own, other = (INSTANCE, AUTO_MODE_INSTANCE) if pool.cloud is EC2 else (AUTO_MODE_INSTANCE, INSTANCE)
    for wanted in pool.requirements:
        if wanted.key.startswith(other):
            yield finding(
                f"with this kind of class, {wanted.key} does not narrow the instance types",
                at=pool.source.follow(wanted.path).at("key"),
                hint=f"write {own}{wanted.key.removeprefix(other)}",
            )


@rule("no-pool", on=NodePool)
def too_few_types_meet_it(pool: NodePool) -> Iterator[Finding]:
    """Karpenter skips a pool whose types have fewer values for a label than `minValues` asks for."""
    if pool.entry:
        return
    asking = [one for one in pool.source["spec"]["template"]["spec"]["requirements"] if one.get("minValues")]
    if not asking or any(next(unknown_values(pool, one), None) for one in pool.requirements):
        return
    launched = [labels for _, labels, obstacle in pool.types() if obstacle is None]
    for requirement in asking:
        key, least = requirement.get("key"), requirement.get("minValues")
        choices = [labels[key].values if key in labels else None for labels in launched]
        if choices and None not in choices and (count := len({v for some in choices for v in some or ()})) < least:
            yield finding(
                f"{pool.name} can launch no node: its types have only {counted(count, 'value')} of {key}",
                at=requirement.at("minValues"),
                hint="lower minValues, or allow more types",
            )


@rule("invalid-value", on=NodePool)
def its_image_lacks_a_type(pool: NodePool) -> Iterator[Finding]:
    images = pool.node_class.images
    for machine in pool.entry.machines if pool.entry else ():
        if pool.entry and images.source and (refusal := images.refusal(machine)):
            yield finding(
                f"Karpenter launches no {machine.name}: {refusal}",
                at=pool.entry.origin_of(machine),
                related=[Related(images.source.at(), "the image")],
                hint="choose another type, or another node_image",
            )


@rule("selector-needs-nodes", on=Placement)
def is_ignored_by_karpenter(placement: Placement) -> Iterator[Finding]:
    """A pod that names its host is left to the rules on locations."""
    for reach in placement.reaches:
        if not reach.usable or not all(offer.supply.is_pool and offer.places is None for offer in reach.usable):
            continue
        for wanted in reach.pod.needs.every_requirement:
            selected_by = "matchFields" if "matchFields" in wanted.path else wanted.key
            names_a_host = wanted.key == HOST_LABEL and wanted.operator == "In"
            if wanted.key in _IGNORED_BY_KARPENTER and not names_a_host and "topologyKey" not in wanted.path:
                yield finding(
                    f"Karpenter launches no node for a pod that selects by {selected_by}",
                    at=reach.pod.at(*wanted.path),
                    hint="remove it; to keep pods off a node, cordon or taint the node",
                )
