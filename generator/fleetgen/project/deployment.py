"""One cluster as its rendered documents describe it: what runs there, and on which nodes."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct, field

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.references import Contents
from fleetgen.model.finding import Subject
from fleetgen.model.mappings import grouped
from fleetgen.model.supply import NodeSupply
from fleetgen.model.workload import Role
from fleetgen.project.bill import Bill, bill_of
from fleetgen.project.cluster import Cluster


class Claim(NamedTuple):
    """What the caps ask of one instance type."""

    share: tuple[int, int] = (0, 1)
    """`claimed`, as two whole numbers."""
    nodes: int = 0
    uncapped: int = 0
    """How many runners have no cap. They claim nothing, but may take every node."""

    @property
    def claimed(self) -> Fraction:
        return Fraction(*self.share)


class Outline(Struct, frozen=True):
    """What is kept of a deployment when the whole is not asked for. It is small, and can be cached."""

    is_complete: bool
    caps: dict[str, int | None]
    """The number that each `max_runners: auto` comes to."""
    first_nodes: dict[str, tuple[str, int]]
    """For each runner, the type that a lone one starts, or else the nearest to it, and how many that holds."""
    claims: dict[str, Claim]
    bill: Bill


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
        return self._claiming.get(instance_type, [])

    @cached_property
    def _claiming(self) -> dict[str, list[Placement]]:
        claiming = (one for one in self.runners.values() if one.workload.role is Role.RUNNERS)
        return grouped((name, one) for one in claiming for name in one.inventory_types)

    def claim_on(self, instance_type: str) -> Claim:
        placements = self.runners_on(instance_type)
        claimed = sum((placement.claimed_of(instance_type) for placement in placements), Fraction(0))
        uncapped = sum(placement.workload.cap.value is None for placement in placements)
        return Claim(claimed.as_integer_ratio(), self.cluster.nodes(instance_type), uncapped)

    @cached_property
    def bill(self) -> Bill:
        return bill_of(self.placements, self.cluster.inventory)

    def outline(self) -> Outline:
        offers = ((name, placement.launched_first or placement.best_offer) for name, placement in self.runners.items())
        types = [group.instance_type for group in self.cluster.inventory]
        types += (name for placement in self.runners.values() for name in placement.inventory_types)
        return Outline(
            is_complete=self.is_complete,
            caps={runner.name: runner.caps.cap for runner in self.cluster.runners if runner.caps.asked == "auto"},
            first_nodes={name: (offer.supply.machine.name, offer.fit.count) for name, offer in offers if offer},
            claims={name: self.claim_on(name) for name in dict.fromkeys(types)},
            bill=self.bill,
        )
