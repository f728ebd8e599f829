"""The capacity of a project, as JSON."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.machine import Fit
from fleetgen.model.resources import PODS, Resources
from fleetgen.pipeline import Project
from fleetgen.project.deployment import Deployment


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


def capacity_data(project: Project) -> dict[str, Any]:
    """CPU is in millicores, memory and disk in bytes."""
    fits = [
        {
            "cluster": packing.cluster,
            "runner": packing.runner,
            "instance_type": packing.fit.node.machine.name,
            "per_node": packing.fit.count,
            "launched_first": packing.launched_first,
            "limited_by": packing.fit.limits,
            "allocatable": packing.fit.node.allocatable,
            "free": packing.fit.node.free,
            "per_runner": packing.demand,
            "stranded": packing.stranded,
        }
        for packing in packings(project)
    ]
    inventory = [_claim_data(one, name) for one in project.deployments.values() for name in one.cluster.inventory_types]
    return {"fits": fits, "inventory": inventory}


def _claim_data(deployment: Deployment, instance_type: str) -> dict[str, Any]:
    claim = deployment.claim_on(instance_type)
    return {
        "cluster": deployment.cluster.id,
        "instance_type": instance_type,
        "nodes": claim.nodes,
        "claimed_nodes": float(claim.claimed),
        "oversubscribe": deployment.cluster.oversubscribe,
        "runners": [
            {"runner": one.name, "max_runners": one.workload.cap.value, "holds": one.room_on(instance_type)}
            for one in deployment.runners_on(instance_type)
        ],
    }
