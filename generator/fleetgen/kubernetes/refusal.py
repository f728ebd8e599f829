"""Why no node admits a pod."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.kubernetes.matching import Match, is_outside_the_region, match, match_at, uncertain_requirements
from fleetgen.kubernetes.reach import Offer, Reach
from fleetgen.model.labels import FLEET_LABEL, Requirement
from fleetgen.model.pod import PodShape
from fleetgen.model.supply import NodeSupply, Obstacle
from fleetgen.model.workload import Intent


class Refusal(Struct, frozen=True):
    """The nodes that come closest to admitting a pod, and why they do not.

    If `supply` is None, the cluster lacks the pod's fleet or type.
    """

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
    """Returns None if one of `offers` admits the pod. With an `intent`, only the def's nodes are considered."""
    if reach.may_go_elsewhere or any(offer.places != () for offer in offers):
        return None
    if offers:
        return _by_the_inventory(reach, offers)
    needs, nodes = reach.pod.needs, reach.nodes
    intent = intent if intent and intent.names_nodes else None
    anywhere = match(needs, nodes.others)
    is_outside = is_outside_the_region(anywhere, nodes.others)
    meant = [one for one in nodes.supplies if _is_meant(one, intent)] if intent else nodes.selected_by(needs)
    if not meant or (is_outside and not intent):
        return Refusal(reach, None, anywhere, by_location=is_outside)
    return min((_by_a_supply(reach, supply) for supply in meant), key=_distance)


def refusal_by_the_kubelet(pod: PodShape, reach: Reach, offers: Sequence[Offer]) -> Refusal | None:
    """Checks a pod that is bound to the node of the pod in `reach`. Only a NoExecute taint keeps it out."""

    def trial(supply: NodeSupply) -> Refusal:
        evicting = (taint for taint in supply.taints if taint.effect == "NoExecute")
        return Refusal(replace(reach, pod=pod), supply, Match(taint=match(pod.needs, {}, evicting).taint))

    trials = [trial(offer.supply) for offer in offers]
    return None if any(one.match.admits for one in trials) else next(iter(trials), None)


def _by_the_inventory(reach: Reach, offers: Sequence[Offer]) -> Refusal | None:
    """The right kind of node exists, but in other places. The closest meets the most requirements, in their order."""
    needs = reach.pod.needs
    trials = (
        Refusal(reach, offer.supply, match_at(needs, offer.supply, group.places[0]), by_location=True)
        for offer in offers
        for group in offer.supply.inventory or ()
        if group.places
    )

    def requirements_met(trial: Refusal) -> int:
        return needs.every_requirement.index(trial.match.unmet) if trial.match.unmet else 0

    return max(trials, key=requirements_met, default=None)


def _by_a_supply(reach: Reach, supply: NodeSupply) -> Refusal:
    found = match(reach.pod.needs, supply.labels, supply.taints)
    obstacle = reach.obstacles.get(supply, supply.obstacle)
    return Refusal(reach, supply, found, obstacle, by_location=is_outside_the_region(found, supply.labels))


def _distance(trial: Refusal) -> tuple[bool, bool]:
    """Nodes with the wrong labels are further off than those with a taint."""
    return trial.match.unmet is not None, trial.match.taint is not None


def _is_meant(supply: NodeSupply, intent: Intent) -> bool:
    has_lost_its_label = supply.owner is not None and supply.fleet is None
    is_of_fleet = (
        not supply.is_pool
        or has_lost_its_label
        or (supply.fleet, supply.is_release) == (intent.fleet, intent.is_release)
    )
    return is_of_fleet and intent.instance_type in (None, supply.machine.name)


def closest(reach: Reach, supplies: Sequence[NodeSupply]) -> Refusal | None:
    """Of supplies that all refuse the pod, returns the one that lacks least. None if there are no supplies."""

    def trial(supply: NodeSupply) -> Refusal:
        found = _by_a_supply(reach, supply)
        return replace(found, match=replace(found.match, unknown=uncertain_requirements(found.match.unknown, supply)))

    def distance(one: Refusal) -> tuple[bool, int, bool]:
        lacking = one.match.unmet or next(iter(one.match.unknown), None)
        met = reach.pod.needs.every_requirement.index(lacking) if lacking else 0
        return lacking is not None, -met, one.match.taint is not None

    return min(map(trial, supplies), key=distance, default=None)
