"""The instance types of which the caps claim another share than before."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.project.deployment import Deployment
from fleetgen.reports.claims import Claim, claim_on, inventory_types


class ClaimChange(NamedTuple):
    cluster: str
    instance_type: str
    before: Claim
    after: Claim


def claim_changes(old: Deployment, new: Deployment) -> Iterator[ClaimChange]:
    for instance_type in inventory_types(old, new):
        if (before := claim_on(old, instance_type)) != (after := claim_on(new, instance_type)):
            yield ClaimChange(new.cluster.id, instance_type, before, after)
