"""Why no node admits a pod."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fleetgen.kubernetes.matching import Match, match, match_at
from fleetgen.kubernetes.reach import Offer, Reach
from fleetgen.model.labels import FLEET_LABEL, Choices, Requirement
from fleetgen.model.supply import NodeSupply, Obstacle
from fleetgen.model.workload import Intent


class Refusal(NamedTuple):
    """The nodes that come closest, and what stands between. Without any, the pod's fleet or type is not there."""

    reach: Reach
    supply: NodeSupply | None = None
    match: Match = Match()
    obstacle: Obstacle | None = None
    by_location: bool = False
    """Whether the pod asks for a place in which the cluster has no such nodes."""

    @property
    def fleet_requirement(self) -> Requirement | None:
        return next((one for one in self.reach.pod.needs.requirements if one.key == FLEET_LABEL), None)


def refusal(reach: Reach, offers: Sequence[Offer], intent: Intent | None) -> Refusal | None:
    """`offers` are those that count. With an `intent`, only the nodes that the def names can come close."""
    needs = reach.pod.needs
    if reach.may_go_elsewhere or any(offer.places != () for offer in offers):
        return None
    if offers:
        firsts = [
            (o.supply, group.places[0]) for o in offers for group in o.supply.inventory or () for _ in group.places[:1]
        ]
        trials = [Refusal(reach, supply, match_at(needs, supply, place), by_location=True) for supply, place in firsts]
        return max(
            trials,
            key=lambda one: needs.every_requirement.index(one.match.unmet) if one.match.unmet else 0,
            default=None,
        )
    meant = (
        [one for one in reach.nodes.supplies if _is_meant(one, intent)] if intent else reach.nodes.selected_by(needs)
    )
    trials = [
        Refusal(reach, one, match(needs, one.labels, one.taints), reach.obstacles.get(one, one.obstacle))
        for one in meant
    ]
    closest = min(trials, key=lambda one: (one.match.unmet is not None, one.match.taint is not None), default=None)
    if (
        closest is None
        or closest.supply is None
        or (not intent and _is_outside(match(needs, reach.nodes.others), reach.nodes.others))
    ):
        unmet = match(needs, reach.nodes.others)
        return Refusal(reach, None, unmet, by_location=_is_outside(unmet, reach.nodes.others))
    return closest._replace(by_location=_is_outside(closest.match, closest.supply.labels))


def _is_meant(supply: NodeSupply, intent: Intent) -> bool:
    is_of_fleet = not supply.is_pool or (supply.fleet, supply.is_release) == (intent.fleet, intent.is_release)
    return is_of_fleet and supply.machine.name == intent.instance_type


def _is_outside(found: Match, labels: Mapping[str, Choices]) -> bool:
    """Only the labels of the region and its zones have a pattern."""
    unmet = found.unmet
    pattern = labels[unmet.key].pattern if unmet and unmet.operator == "In" and unmet.key in labels else ""
    return bool(unmet and pattern and not Choices(pattern=pattern).meeting(unmet))
