"""One cluster as its rendered documents describe it: what runs there, and on which nodes."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct, field

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.references import Contents
from fleetgen.model.finding import Subject
from fleetgen.model.supply import NodeSupply
from fleetgen.model.workload import Role
from fleetgen.project.cluster import Cluster


class Deployment(Subject, Struct, frozen=True, eq=False, dict=True):
    cluster: Cluster
    """The cluster, with a number for each `max_runners: auto`."""
    placements: list[Placement]
    is_complete: bool = True
    """False if a fault kept some runner's pods or nodes from being read."""
    contents: Contents = field(default_factory=Contents)
    supplies: Sequence[NodeSupply] = ()
    """What the cluster's provisioner offers, whether or not anything runs there."""

    @cached_property
    def runners(self) -> dict[str, Placement]:
        """The placement of each def's own work, in the order of the defs."""
        of_defs = (one for one in self.placements if one.workload.intent and one.workload.owner)
        found = {one.workload.name: one for one in sorted(of_defs, key=lambda one: one.workload.role is Role.RUNNERS)}
        return {runner.name: found[runner.name] for runner in self.cluster.runners if runner.name in found}

    def runners_on(self, instance_type: str) -> list[Placement]:
        """The runners whose caps claim nodes of this type."""
        claiming = (one for one in self.runners.values() if one.workload.role is Role.RUNNERS)
        return [one for one in claiming if instance_type in one.inventory_types]
