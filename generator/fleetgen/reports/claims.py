"""The nodes that a cluster's caps claim, against those that its inventory has."""

from fractions import Fraction
from typing import NamedTuple

from fleetgen.project.deployment import Deployment


class Claim(NamedTuple):
    """What the caps ask of one instance type."""

    claimed: Fraction
    nodes: int
    uncapped: int
    """How many runners have no cap. They claim nothing, but may take every node."""


def inventory_types(*deployments: Deployment) -> list[str]:
    return list(dict.fromkeys(group.instance_type for one in deployments for group in one.cluster.inventory))


def claim_on(deployment: Deployment, instance_type: str) -> Claim:
    runners = deployment.runners_on(instance_type)
    claimed = sum((runner.claimed_of(instance_type) for runner in runners), Fraction(0))
    uncapped = sum(runner.workload.cap.value is None for runner in runners)
    return Claim(claimed, deployment.cluster.nodes(instance_type), uncapped)
