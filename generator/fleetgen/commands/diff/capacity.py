"""The nodes that a cluster's caps claim, against those that its inventory has."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from fleetgen.project.deployment import Deployment


class Claim(NamedTuple):
    claimed: Fraction
    nodes: int
    uncapped: int
    """How many runners have no cap. They claim nothing, but may take every node."""


class ClaimChange(NamedTuple):
    cluster: str
    instance_type: str
    before: Claim
    after: Claim


def claim_changes(old: Deployment, new: Deployment) -> Iterator[ClaimChange]:
    for instance_type in dict.fromkeys(
        group.instance_type for group in (*old.cluster.inventory, *new.cluster.inventory)
    ):
        if (before := _claim(old, instance_type)) != (after := _claim(new, instance_type)):
            yield ClaimChange(new.cluster.id, instance_type, before, after)


def _claim(deployment: Deployment, instance_type: str) -> Claim:
    runners = deployment.runners_on(instance_type)
    claimed = sum((runner.claimed_of(instance_type) for runner in runners), Fraction(0))
    return Claim(
        claimed, deployment.cluster.nodes(instance_type), sum(runner.workload.cap.value is None for runner in runners)
    )
