"""All of a cluster's nodes, and which of them admit a pod."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from fleetgen.kubernetes.matching import admitted_places, is_outside_the_region, match
from fleetgen.model.finding import Origin
from fleetgen.model.labels import UNKNOWN, Choices, Requirement
from fleetgen.model.location import Place
from fleetgen.model.pod import NodeNeeds
from fleetgen.model.supply import DaemonSet, NodeSupply, Obstacle, UnmodelledPool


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
