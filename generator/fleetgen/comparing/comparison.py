"""What `diff` found, whatever the project was compared with."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct

from fleetgen.comparing.changes import Change
from fleetgen.model.finding import Finding
from fleetgen.model.output import Impact, Removal
from fleetgen.model.text import listed
from fleetgen.output.differences import SharedChange
from fleetgen.output.impacts import in_order, removals_of
from fleetgen.project.deployment import Deployment
from fleetgen.reports.capacity import Claim, claim_on, inventory_types
from fleetgen.workflows.job import Job


class ClaimChange(NamedTuple):
    cluster: str
    instance_type: str
    before: Claim
    after: Claim


def claim_changes(old: Deployment, new: Deployment) -> Iterator[ClaimChange]:
    for instance_type in inventory_types(old, new):
        if (before := claim_on(old, instance_type)) != (after := claim_on(new, instance_type)):
            yield ClaimChange(new.cluster.id, instance_type, before, after)


class Comparison(Struct):
    ref: str
    """What the project was compared with, as the user named it."""
    commit: str | None
    """None if it was compared with files."""
    clusters: list[str]
    """The clusters of either side that were compared. A renamed one has its new id."""
    readable: bool
    """False if an error in the working tree, or in the files compared with, left values unknown."""
    has_errors: bool
    """Whether the working tree, or the files compared with, have an error. It may hide an impact."""
    gaps: list[str] = []
    """What else could not be compared, as noun phrases."""
    assumptions: list[str] = []
    """Clauses about what the files do not state."""
    notes: list[str] = []
    impacts: dict[str, list[Impact]] = {}
    """Keyed by cluster."""
    stranded: list[Job] = []
    changes: list[Change] = []
    capacity: list[ClaimChange] = []
    rendered: list[SharedChange] = []
    """The changed fields that `changes` do not explain."""
    appearing: list[Finding] = []
    going: list[Finding] = []

    @property
    def complete(self) -> bool:
        return self.readable and not self.gaps

    @property
    def all_notes(self) -> list[str]:
        gaps = (f"Not compared: {gap}." for gap in self.gaps)
        return [*self.notes, *gaps, *(f"Assumed: {assumption}." for assumption in self.assumptions)]

    @property
    def removals(self) -> dict[str, list[Removal]]:
        """What has to be removed by hand in each cluster, in order."""
        found = {cluster: in_order(removals_of(impacts)) for cluster, impacts in self.impacts.items()}
        return {cluster: removals for cluster, removals in found.items() if removals}

    def objection(self, gates: Collection[str]) -> str | None:
        """Says why the change fails `--fail-on`, or returns None if it passes."""
        found: set[str] = {impact.kind for impacts in self.impacts.values() for impact in impacts}
        if self.stranded:
            found.add("strands-jobs")
        if found or self.changes or self.rendered:
            found.add("any")
        if failing := [gate for gate in dict.fromkeys(gates) if gate in found]:
            return f"The change does not pass --fail-on {listed(failing)}."
        if gates and self.has_errors:
            return "The change does not pass --fail-on, as errors may hide its impact. Fix them first."
        if gates and self.gaps:
            return f"The change does not pass --fail-on, as this was not compared: {'; '.join(self.gaps[:3])}."
        return None
