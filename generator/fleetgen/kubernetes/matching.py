"""All of a cluster's nodes, and which of them a pod's selectors and tolerations admit."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.model.finding import Origin
from fleetgen.model.labels import ABSENT, OS_LABEL, UNKNOWN, Choices, Requirement, Taint, only
from fleetgen.model.location import Place
from fleetgen.model.pod import NodeNeeds
from fleetgen.model.supply import DaemonSet, NodeSupply, Obstacle, UnmodelledPool

UNSTATED = "#unstated"
"""Stands for a place that the inventory does not name. No label can have this value."""


class Admission(Struct, frozen=True):
    """A supply whose labels and taints admit a pod."""

    supply: NodeSupply
    unknown: tuple[Requirement, ...]
    places: tuple[Place, ...] | None
    """The inventory's nodes that suit the pod. None where nodes are launched on demand."""


class ClusterNodes(Struct, eq=False):
    """All the nodes that a pod might be put on."""

    supplies: Sequence[NodeSupply]
    others: Mapping[str, Choices]
    """The labels of the nodes that fleetgen is not told of. Every cluster has some, such as its system nodes."""
    excluded: Mapping[str, Obstacle] = {}
    """The fleets that stay out of this cluster on purpose."""
    modules: Origin | None = None
    """Where the cluster says which modules, and so which fleets, it deploys."""
    daemonsets: tuple[DaemonSet, ...] = ()
    unmodelled: tuple[UnmodelledPool, ...] = ()
    _admissions: dict[NodeNeeds, list[Admission]] = {}
    _by_label: dict[str, dict[str | None, list[int]]] = {}

    def others_may_admit(self, needs: NodeNeeds) -> bool:
        return match(needs, self.others).admits

    def unmodelled_may_admit(self, needs: NodeNeeds) -> bool:
        return any(match(needs, pool.labels, pool.taints).admits for pool in self.unmodelled)

    def rules_out_its_place(self, needs: NodeNeeds) -> bool:
        return is_outside_the_region(match(needs, self.others), self.others)

    def admitting(self, needs: NodeNeeds) -> list[Admission]:
        if needs not in self._admissions:
            tried = ((one, match(needs, one.labels, one.taints)) for one in self.selected_by(needs) if not one.obstacle)
            self._admissions[needs] = [
                Admission(supply, found.unknown, None if supply.inventory is None else admitted_places(needs, supply))
                for supply, found in tried
                if found.admits
            ]
        return self._admissions[needs]

    def selected_by(self, needs: NodeNeeds) -> Sequence[NodeSupply]:
        """The supplies that pass the pod's first selector. This avoids trying each pod on each pool."""
        first = next((one for one in needs.requirements if one.operator == "In"), None)
        if first is None:
            return self.supplies
        if first.key not in self._by_label:
            index = self._by_label[first.key] = {}
            for number, supply in enumerate(self.supplies):
                index.setdefault(supply.labels.get(first.key, UNKNOWN).single, []).append(number)
        numbers = (number for value in (*first.values, None) for number in self._by_label[first.key].get(value, ()))
        return [self.supplies[number] for number in sorted(numbers)]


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
