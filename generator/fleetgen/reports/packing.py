"""How many of each runner a node holds, and what is then left of it."""

from collections.abc import Iterator

from msgspec import Struct

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.machine import Fit
from fleetgen.model.resources import PODS, Resources
from fleetgen.pipeline import Project


class Packing(Struct, frozen=True):
    """A node of one type, filled with one runner."""

    cluster: str
    runner: str
    fit: Fit
    demand: Resources
    launched_first: bool
    """Whether a lone runner starts such a node."""

    @property
    def stranded(self) -> Resources:
        """What is left when no further runner fits."""
        left = self.fit.node.free.less(self.demand * self.fit.count)
        beside = {PODS, *self.fit.node.machine.resources}
        return Resources({name: left[name] for name in left if name not in beside and self.fit.node.free[name]})

    def share(self, resource: str) -> float | None:
        free = self.fit.node.free[resource]
        return self.demand[resource] * self.fit.count / free if free else None


def packings(project: Project) -> Iterator[Packing]:
    for cluster, deployment in project.deployments.items():
        for name, placement in deployment.runners.items():
            for offer in _offers(placement):
                yield Packing(cluster, name, offer.fit, offer.demand.total, offer is placement.launched_first)


def _offers(placement: Placement) -> list[Offer]:
    """The nodes to list. For a runner without an instance type, these are the ones that hold it, smallest first."""
    if placement.instance_type:
        return placement.work.offers
    offers = placement.work.launch_order[::-1] or ([placement.best_offer] if placement.best_offer else [])
    distinct = {(o.supply.machine.name, *o.fit.node.free.items(), o.fit.count): o for o in offers}
    return sorted(distinct.values(), key=lambda offer: (offer.supply.machine.vcpu, offer.supply.machine.memory))


def without_nodes(project: Project) -> dict[str, list[str]]:
    """Maps each runner that no described node admits to the clusters in which that is so."""
    found: dict[str, list[str]] = {}
    for cluster, deployment in project.deployments.items():
        for name, placement in deployment.runners.items():
            if not placement.instance_type and not _offers(placement):
                found.setdefault(name, []).append(cluster)
    return found
