"""The capacity of a project, as JSON."""

from typing import Any

from fleetgen.pipeline import Project
from fleetgen.project.deployment import Deployment
from fleetgen.reports.claims import claim_on, inventory_types
from fleetgen.reports.packing import packings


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
    inventory = [_claim_data(one, name) for one in project.deployments.values() for name in inventory_types(one)]
    return {"fits": fits, "inventory": inventory}


def _claim_data(deployment: Deployment, instance_type: str) -> dict[str, Any]:
    claim = claim_on(deployment, instance_type)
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
