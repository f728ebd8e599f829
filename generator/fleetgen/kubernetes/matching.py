"""Which nodes a pod's selectors and tolerations admit."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.model.labels import ABSENT, OS_LABEL, UNKNOWN, Choices, Requirement, Taint, only
from fleetgen.model.location import Place
from fleetgen.model.pod import NodeNeeds
from fleetgen.model.supply import NodeSupply

UNSTATED = "#unstated"
"""Stands for a place that the inventory does not name. No label can have this value."""


class Match(Struct, frozen=True):
    """The result of holding a pod's needs against one kind of node."""

    unmet: Requirement | None = None
    taint: Taint | None = None
    """A taint that the pod does not tolerate."""
    unknown: tuple[Requirement, ...] = ()
    """The requirements that hold only if the nodes have a label of which nothing is known."""

    @property
    def admits(self) -> bool:
        return self.unmet is None and self.taint is None


def match(needs: NodeNeeds, labels: Mapping[str, Choices], taints: Iterable[Taint] = ()) -> Match:
    """Holds a pod's needs against labels and taints. Of a node affinity's terms, the closest match counts."""
    trials = [_trial((*needs.requirements, *alternative), labels) for alternative in needs.alternatives]
    best = min(trials, key=lambda trial: (trial.unmet is not None, len(trial.unknown)))
    repelling = (taint for taint in taints if not needs.tolerates(taint))
    return replace(best, taint=next(repelling, None))


def _trial(requirements: Sequence[Requirement], labels: Mapping[str, Choices]) -> Match:
    """Each requirement narrows what is left for the next, since one node has to meet them all."""
    left: dict[str, Choices] = {}
    for wanted in requirements:
        left[wanted.key] = left.get(wanted.key, labels.get(wanted.key, UNKNOWN)).meeting(wanted)
        if not left[wanted.key]:
            return Match(unmet=wanted)
    return Match(unknown=tuple(one for one in requirements if one.needs_label and one.key not in labels))


def label_at(supply: NodeSupply, place: Place, key: str) -> str | None:
    """The value of a label on one of the inventory's nodes; None if the node lacks it."""
    stated = place.name(supply.levels[key]) if key in supply.levels else None
    choices = supply.labels.get(key, UNKNOWN)
    return stated or choices.single or (None if choices == ABSENT else UNSTATED)


def match_at(needs: NodeNeeds, supply: NodeSupply, place: Place) -> Match:
    """Like `match`, for one of the inventory's nodes. Taints are not checked."""
    where = {key: only(label_at(supply, place, key) or UNSTATED) for key in supply.levels}
    return match(needs, {**supply.labels, **where})


def admitted_places(needs: NodeNeeds, supply: NodeSupply) -> tuple[Place, ...]:
    """The inventory's nodes whose labels suit the pod."""
    by_host = [one for one in needs.every_requirement if supply.levels.get(one.key) == "host"]
    named = {name for one in by_host for name in one.values}
    compares = any(one.operator in ("Gt", "Lt") for one in by_host)
    places: list[Place] = []
    for group in supply.inventory or ():
        # The hosts of one entry differ only in their names, so all that the pod does not name give the same result.
        other = next((place for place in group.places if place.host not in named), None)
        admits_others = other is not None and match_at(needs, supply, other).admits
        if by_host:
            places += (
                place
                for place in group.places
                if (match_at(needs, supply, place).admits if compares or place.host in named else admits_others)
            )
        elif admits_others:
            places += group.places
    return tuple(places)


def is_outside_the_region(found: Match, labels: Mapping[str, Choices]) -> bool:
    """Only the labels of the region and its zones have a pattern."""
    unmet = found.unmet
    pattern = labels[unmet.key].pattern if unmet and unmet.operator == "In" and unmet.key in labels else ""
    return bool(unmet and pattern and not Choices(pattern=pattern).meeting(unmet))


def uncertain_requirements(unknown: Iterable[Requirement], supply: NodeSupply) -> tuple[Requirement, ...]:
    """Filters requirements on unknown labels. Those on a location, or on Linux, are assumed to hold and left out."""
    beyond_places = (one for one in unknown if one.key not in supply.levels)
    return tuple(one for one in beyond_places if not one.holds({OS_LABEL: "linux"}))
