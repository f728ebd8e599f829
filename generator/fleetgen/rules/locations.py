"""The places that a pod asks for, against those that a cluster has."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.refusal import Refusal
from fleetgen.model.finding import Finding, Origin, Path
from fleetgen.model.labels import UNKNOWN, Choices
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import listed, quoted, suggestion
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import ERROR, WARNING, across_clusters, finding, rule


def _places(supply: NodeSupply, label: str) -> set[str]:
    """The names that the inventory gives at a label's level."""
    level = supply.levels[label]
    groups = (group for group in supply.inventory or () if group.named or level != "host")
    places = (place for group in groups for place in (group.places if level == "host" else group.places[:1]))
    return {name for place in places if (name := place.name(level))}


@rule("unknown-location", ERROR, on=Deployment)
def unknown_location(deployment: Deployment) -> Iterator[Finding]:
    """Nothing matches a location in some cluster, or a listed name matches in none.

    Correct the name, or give the key a value per cluster. Without an inventory of the runner's type, only
    region and zone are checked, against the cluster's region.
    """
    for placement in deployment.placements:
        for refusal in (one for one in placement.refusals if one.by_location):
            message, hint, path = _reason(refusal, deployment.cluster.region)
            yield finding(message, at=refusal.reach.pod.at(*path), hint=hint, about=[placement])


def _reason(refusal: Refusal, region: str | None) -> tuple[str, str, Path]:
    supply, needs = refusal.supply, refusal.reach.pod.needs
    asked = [one for one in (*needs.requirements, *needs.alternatives[0]) if supply and one.key in supply.levels]
    nowhere = (
        one
        for one in asked
        if supply and supply.inventory and one.operator == "In" and _places(supply, one.key).isdisjoint(one.values)
    )
    unmet = next(nowhere, None) if supply and supply.inventory else refusal.match.unmet
    if unmet is None:
        assert supply
        message = f"no {supply.machine.name} of the inventory is in all of these places at once"
        return message, "widen or remove one of them", (refusal.match.unmet or asked[0]).path
    level = supply.levels.get(unmet.key, "") if supply else ""
    level = level or unmet.key.rpartition("/")[2]
    wanted = f"{level} {listed(unmet.values, 'or')}"
    if not (supply and supply.inventory) or level == "region":
        message = f"the {wanted} is outside the cluster's region, {region or 'which is not set'}"
        return message, f"correct it, or give {level} a value per cluster", unmet.path
    known = _places(supply, unmet.key)
    hint = suggestion(
        "".join(unmet.values[:1]), known, None if known else f"give the inventory's entries their {level}"
    )
    return f"the inventory has no {supply.machine.name} in the {wanted}", hint, unmet.path


class _Name(NamedTuple):
    workload: str
    level: str
    name: str
    origin: Origin | None
    """None if it matches, or if there is no telling."""


def _listed_names(deployment: Deployment) -> Iterator[_Name]:
    for placement in deployment.runners.values():
        pod, supplies = placement.work.pod, [offer.supply for offer in placement.own_offers]
        levels = supplies[0].levels if supplies else deployment.levels
        for wanted in (one for one in pod.needs.every_requirement if one.operator == "In" and one.key in levels):
            has = [_known(supply, wanted.key) for supply in supplies]
            is_sure = deployment.cluster.complete and supplies and not placement.refusals
            for index, name in enumerate(wanted.values):
                is_strange = is_sure and not any(choices.allows(name) for choices in has)
                origin = pod.at(*wanted.path, "values", index) if is_strange else None
                yield _Name(placement.workload.name, levels[wanted.key], name, origin)


def _known(supply: NodeSupply, label: str) -> Choices:
    if supply.inventory is None:
        return Choices(pattern=supply.labels.get(label, UNKNOWN).pattern)
    return Choices(frozenset(_places(supply, label)))


@across_clusters("unknown-location", on=Deployment, keep=_listed_names)
def name_matches_nowhere(names: Mapping[str, list[_Name]]) -> Iterator[Finding]:
    excused = {one[:3] for some in names.values() for one in some if one.origin is None}
    for cluster, some in names.items():
        for one in some:
            if one.origin and one[:3] not in excused:
                message = f"no cluster has the {one.level} {quoted(one.name)}"
                yield finding(message, at=one.origin, hint="correct or remove it", clusters=[cluster])


@rule("location-needs-nodes", WARNING, on=Placement)
def location_needs_nodes(placement: Placement) -> Iterator[Finding]:
    """A `dc`, `rack` or `host` on a Karpenter pool that does not declare the label: only running nodes match.

    Declare the label with `extra_labels`, or accept this where the nodes are always up.
    """
    for pod, supply, wanted in placement.undeclared:
        if level := supply.levels.get(wanted.key):
            message = f"Karpenter launches no node for {wanted.key}, so only nodes that already run can match"
            declare = "" if level == "host" else "declare it in the fleet's extra_labels, or "
            yield finding(message, at=pod.at(*wanted.path), hint=f"{declare}accept this with allow")
