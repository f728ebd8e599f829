"""The places that a pod asks for, against those that a cluster has."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.refusal import Refusal
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.labels import UNKNOWN, Choices, Requirement
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import listed, quoted, suggestion
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import ERROR, WARNING, Ties, across_clusters, finding, rule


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
        for refusal in placement.refusals:
            if refusal.by_location:
                wanted, message, hint = _reason(refusal, deployment.cluster.region)
                origin, plain = refusal.reach.pod.at(*wanted.path), "correct it, or --region"
                yield finding(message, at=origin, hint=hint, hint_without_defs=plain, about=[placement])


def _reason(refusal: Refusal, region: str | None) -> tuple[Requirement, str, str]:
    """The requirement at fault, a message and a hint."""
    supply, needs, unmet = refusal.supply, refusal.reach.pod.needs, refusal.match.unmet
    assert unmet
    if not (supply and supply.inventory):
        return _outside_the_region(unmet, supply.levels.get(unmet.key) if supply else None, region)
    for wanted in (*needs.requirements, *needs.alternatives[0]):
        level = supply.levels.get(wanted.key)
        if level and wanted.operator == "In" and (known := _places(supply, wanted.key)).isdisjoint(wanted.values):
            if level == "region":
                return _outside_the_region(wanted, level, region)
            message = f"the inventory has no {supply.machine.name} in the {level} {listed(wanted.values, 'or')}"
            otherwise = None if known else f"give the inventory's entries their {level}"
            return wanted, message, suggestion("".join(wanted.values[:1]), known, otherwise)
    message = f"no {supply.machine.name} of the inventory is in all of these places at once"
    return unmet, message, "widen or remove one of them"


def _outside_the_region(wanted: Requirement, level: str | None, region: str | None) -> tuple[Requirement, str, str]:
    level = level or wanted.key.rpartition("/")[2]
    names = listed(wanted.values, "or")
    message = f"the {level} {names} is outside the cluster's region, {region or 'which is not set'}"
    return wanted, message, f"correct it, or give {level} a value per cluster"


class _Name(NamedTuple):
    workload: str
    level: str
    name: str
    origin: Origin | None
    """None if it matches, or if there is no telling."""


def _listed_names(deployment: Deployment) -> Iterator[_Name]:
    for placement in deployment.runners.values():
        pod, supplies = placement.work.pod, [offer.supply for offer in placement.offers_of_type]
        levels = supplies[0].levels if supplies else deployment.cluster.levels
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


def _located(cluster: Cluster) -> Iterator[str]:
    return (runner.name for runner in cluster.runners if runner.location.names or runner.source.get("node_selector"))


_TIES = Ties(_located, {"nodeSelector", "nodeAffinity", "nodeName"})


@across_clusters("unknown-location", on=Deployment, keep=_listed_names, ties=_TIES)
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
            hint, plain = f"{declare}accept this with allow", "remove it, unless such nodes are always up"
            yield finding(message, at=pod.at(*wanted.path), hint=hint, hint_without_defs=plain)
