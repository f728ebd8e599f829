"""What `diff` found, whatever the project was compared with."""

from collections.abc import Collection

from msgspec import Struct

from fleetgen.commands.diff.capacity import ClaimChange
from fleetgen.commands.diff.changes import Change
from fleetgen.model.finding import Finding
from fleetgen.model.impact import Impact
from fleetgen.model.output import Removal
from fleetgen.model.text import listed
from fleetgen.output.differences import SharedChange
from fleetgen.output.impacts import in_order, removals_of
from fleetgen.workflows.job import Job


class Comparison(Struct):
    ref: str
    """What the project was compared with, as the user named it."""
    commit: str | None
    """None if it was compared with files."""
    clusters: list[str]
    """The clusters of either side that were compared. A renamed one has its new id."""
    complete: bool
    """False if an error on either side left values unknown."""
    readable: bool
    """False if an error in the working tree, or in the files compared with, left values unknown."""
    is_rendered: bool = True
    """False if an error or an unread file may have hidden an object, and with it an impact."""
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
        if gates and not self.is_rendered:
            return "The change does not pass --fail-on, as errors or unread values may hide its impact. Fix them first."
        return None
