"""Pools that the API server accepts, and from which no node comes."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from fleetgen.hardware.fit import fit
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import ARCH_LABEL, HOST_LABEL, OS_LABEL, TYPE_LABEL, ZONE_LABEL, Requirement
from fleetgen.model.resources import amount_text, noun
from fleetgen.model.text import counted, listed, suggestion
from fleetgen.nodes.karpenter.clouds import Cloud
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL, CLASS_LABEL, may_be_ec2_type, place_labels
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.rendering import NAME
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.rules.registry import WARNING, finding, rule

_NAMING_TYPES = (TYPE_LABEL, "instance-family", "sku-name", "instance-size")
_NEWER_VALUES = {
    "instance-family": r"[a-z]{1,5}-?[0-9][-a-z0-9]*",
    "instance-size": r"[0-9]+xlarge|metal-[0-9]+xl",
    "gpu-name": "[-a-z0-9]+",
    "accelerator-name": "[-a-z0-9]+",
}
"""What a value looks like that may be newer than the catalogue. Any number may be, too."""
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


@cache
def _known_values(cloud: Cloud, label: str) -> frozenset[str] | None:
    """The values that the catalogue's types have for a label. None if it does not know the label."""
    if label == OS_LABEL:
        return frozenset({"linux", "windows"})
    machines = cloud.machines()
    if label not in cloud.labels(machines[0]):
        return None
    if label == CAPACITY_TYPE_LABEL:
        machines = machines[:1]
    return frozenset(value for one in machines for value in cloud.labels(one)[label].values or ()) or None


def _unknown_values(pool: NodePool, wanted: Requirement) -> Iterator[tuple[int, str, bool]]:
    """Each value that no type has, by its index, with whether a newer type may have it."""
    own = _own_values(pool, wanted.key)
    others = [(index, value) for index, value in enumerate(wanted.values) if value and value not in own]
    if not others or wanted.operator not in ("In", "NotIn") or (known := _known_values(pool.cloud, wanted.key)) is None:
        return
    for index, value in others:
        if value not in known:
            yield index, value, _may_be_newer(pool.cloud, wanted.key, value)


def _own_values(pool: NodePool, label: str) -> set[str]:
    """Values that need no search of the catalogue, which is all that a fleet's pool has."""
    if label == TYPE_LABEL:
        return {*(pool.entry.instance_types if pool.entry else ()), *filter(pool.cloud.may_have, pool.cluster.machines)}
    return {ARCH_LABEL: {"amd64", "arm64"}, CAPACITY_TYPE_LABEL: {"on-demand", "spot"}}.get(label, set())


def _may_be_newer(cloud: Cloud, label: str, value: str) -> bool:
    if label == TYPE_LABEL or label.endswith("sku-name"):
        sizes = {name.partition(".")[2] for name in _known_values(cloud, label) or ()}
        size = value.partition(".")[2]
        return cloud.may_have(value) and (
            size in sizes or re.fullmatch(_NEWER_VALUES["instance-size"], size) is not None
        )
    forms = (form for end, form in _NEWER_VALUES.items() if label.endswith(end))
    is_a_figure = value.isdigit() and not label.endswith(("family", "category", "size"))
    return is_a_figure or any(re.fullmatch(form, value) for form in forms)


@rule("unknown-to-karpenter", on=NodePool)
def requires_a_value_that_no_node_has(pool: NodePool) -> Iterator[Finding]:
    """The CRD takes any text. Karpenter goes on with the other values, so a fallback or an exclusion is lost."""
    for wanted in pool.requirements:
        written = pool.source.follow(wanted.path)
        if pool.entry or not _has_only_mistakes(pool, wanted):
            effect = "Karpenter launches no node of it" if wanted.operator == "In" else "it excludes nothing"
            yield from _mistaken_values(pool, wanted, effect)
        zones = place_labels(pool.cluster.region)[ZONE_LABEL]
        if (wanted.key, wanted.operator) == (ZONE_LABEL, "In") and any(map(zones.allows, wanted.values)):
            for index, zone in enumerate(wanted.values):
                if not zones.allows(zone):
                    message = f"{pool.cluster.region} has no zone {zone}, so Karpenter launches no node there"
                    yield finding(message, at=written.at("values", index), hint="correct it, or remove it")


def _mistaken_values(pool: NodePool, wanted: Requirement, effect: str) -> Iterator[Finding]:
    what = "instance type" if wanted.key == TYPE_LABEL else f"value of {wanted.key}"
    for index, value, may_be_newer in _unknown_values(pool, wanted):
        if not may_be_newer:
            known = _known_values(pool.cloud, wanted.key) or ()
            yield finding(
                f"{value} is no {pool.cloud.name} {what}, so {effect}",
                at=pool.source.follow(wanted.path).at("values", index),
                hint=suggestion(value, known, "name one that exists" if len(known) > 30 else None),
            )


def _has_only_mistakes(pool: NodePool, wanted: Requirement) -> bool:
    mistakes = sum(not may_be_newer for _, _, may_be_newer in _unknown_values(pool, wanted))
    return wanted.operator == "In" and mistakes == len(wanted.values) > 0


def why_no_node(pool: NodePool) -> tuple[Finding, bool] | None:
    """Why no type meets the pool, and whether that is certain: a type that is newer than the catalogue may meet it."""
    for wanted in pool.requirements:
        if _has_only_mistakes(pool, wanted):
            return next(_mistaken_values(pool, wanted, f"{pool.name} can launch no node")), True
    obstacles = []
    for _, _, obstacle in pool.types():
        if obstacle is None:
            return None
        obstacles.append(obstacle)
    naming = [one for one in pool.requirements if one.operator == "In" and one.key.endswith(_NAMING_TYPES[:3])]
    newer = [one for one in pool.requirements if any(may_be for _, _, may_be in _unknown_values(pool, one))]
    if any(one.operator == "In" and one.key.endswith(_NAMING_TYPES) for one in newer):
        return None
    start = f"{pool.name} can launch no node"
    if obstacles:
        places = Counter(obstacle.reason.origin for obstacle in obstacles)
        commonest = max(obstacles, key=lambda obstacle: places[obstacle.reason.origin])
        return finding(f"{start}: {commonest.reason.value}", at=commonest.reason.origin, hint=commonest.hint), True
    machines, every = pool.cloud.machines(), pool.requirements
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
        if not wanted.key.endswith(_NAMING_TYPES[:3]):
            continue
        for index, value, may_be_newer in _unknown_values(pool, wanted):
            known = _known_values(pool.cloud, wanted.key) or ()
            family = re.sub(r"([a-z])\1+$", r"\1", value.lower().partition(".")[0])
            if may_be_newer and any(name.lower().partition(".")[0] == family for name in known):
                yield finding(
                    f"the catalogue has no {value}; unless it is newer, Karpenter knows no such type",
                    at=pool.source.follow(wanted.path).at("values", index),
                    hint=suggestion(value, known, "check its spelling"),
                )


@rule("no-pool", on=NodePool)
def too_few_types_meet_it(pool: NodePool) -> Iterator[Finding]:
    """Karpenter skips a pool whose types have fewer values for a label than `minValues` asks for."""
    asking = [one for one in pool.source["spec"]["template"]["spec"]["requirements"] if one.get("minValues")]
    if pool.entry or not asking or any(next(_unknown_values(pool, one), None) for one in pool.requirements):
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
