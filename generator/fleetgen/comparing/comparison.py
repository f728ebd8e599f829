"""What `diff` found, whatever the project was compared with."""

from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from fleetgen.comparing.clusters import Change
from fleetgen.comparing.money import CostChange, standing_rise
from fleetgen.comparing.wording import spelt
from fleetgen.costs.wording import money
from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import grouped
from fleetgen.model.output import Impact, ImpactKind, Removal
from fleetgen.model.text import listed
from fleetgen.output.differences import SharedChange
from fleetgen.output.impacts import in_order, removals_of
from fleetgen.project.deployment import Claim
from fleetgen.reports.data import finding_data, job_data
from fleetgen.reports.text import removals_data
from fleetgen.workflows.job import Job

Placed = list[tuple[str, Impact]]
"""Pairs of a cluster's id and an impact."""


class NewPrivilege(NamedTuple):
    cluster: str
    runner: str
    what: str


class ClaimChange(NamedTuple):
    cluster: str
    instance_type: str
    before: Claim
    after: Claim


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
    privileges: list[NewPrivilege] = []
    changes: list[Change] = []
    capacity: list[ClaimChange] = []
    costs: list[CostChange] = []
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

    def of_kind(self, kind: ImpactKind) -> Placed:
        return [(cluster, impact) for cluster, some in self.impacts.items() for impact in some if impact.kind is kind]

    def objection_to_cost(self, most: float) -> str | None:
        """Says why the change fails `--max-monthly-increase`."""
        if (rise := standing_rise(self.costs)) is None or not self.readable:
            cause = "some of its nodes have no price" if all(one.is_known for one in self.costs) else "errors hide it"
            return f"The change does not pass --max-monthly-increase: its cost is not known, as {cause}."
        if round(rise, 2) > most:
            return f"The change does not pass --max-monthly-increase: idle, a month costs {money(rise)} more."
        return None

    def objection(self, gates: Collection[str]) -> str | None:
        """Says why the change fails `--fail-on`, or returns None if it passes."""
        found: set[str] = {impact.kind for impacts in self.impacts.values() for impact in impacts}
        if self.stranded:
            found.add("strands-jobs")
        if self.privileges:
            found.add("new-privileges")
        if found or self.changes or self.rendered:
            found.add("any")
        if failing := [gate for gate in dict.fromkeys(gates) if gate in found]:
            return f"The change does not pass --fail-on {listed(failing)}."
        if gates and self.has_errors:
            return "The change does not pass --fail-on, as errors may hide its impact. Fix them first."
        if gates and self.gaps:
            return f"The change does not pass --fail-on, as this was not compared: {'; '.join(self.gaps[:3])}."
        return None


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    return {
        "ref": comparison.ref,
        "commit": comparison.commit,
        "complete": comparison.complete,
        "notes": comparison.all_notes,
        "impacts": [group for cluster, some in comparison.impacts.items() for group in _impacts(cluster, some)],
        "stranded_jobs": list(map(job_data, comparison.stranded)),
        "new_privileges": [gain._asdict() for gain in comparison.privileges],
        "removals": removals_data(comparison.removals),
        "changes": [asdict(change) for change in comparison.changes],
        "capacity": [
            {"cluster": cluster, "instance_type": instance_type, "before": _claim(before), "after": _claim(after)}
            for cluster, instance_type, before, after in comparison.capacity
        ],
        "cost": [change.data() for change in comparison.costs],
        "rendered": list(map(_rendered, comparison.rendered)),
        "findings": {"appear": _findings(comparison.appearing), "go": _findings(comparison.going)},
    }


def _impacts(cluster: str, impacts: list[Impact]) -> list[dict[str, Any]]:
    groups = grouped(((impact.kind, impact.noun, impact.why), impact) for impact in impacts)
    return [
        {"kind": kind, "cluster": cluster, "of": noun, "names": [impact.name for impact in some], "why": why}
        | {"reserved": [impact.name for impact in some if impact.is_reserved]}
        for (kind, noun, why), some in groups.items()
    ]


def _rendered(change: SharedChange) -> dict[str, Any]:
    label = f"{change.field}: " if change.field else ""
    sides = (("-", change.old), ("+", change.new))
    return {
        "kind": change.kind,
        "field": change.field,
        "before": change.old,
        "after": change.new,
        "lines": change.lines or [f"{sign}{label}{spelt(value)}" for sign, value in sides if value is not None],
        "names": change.where,
        "where": grouped((changed.cluster, changed.path) for changed in change.objects),
    }


def _claim(claim: Claim) -> dict[str, float]:
    return {"claimed_nodes": round(float(claim.claimed), 4), "nodes": claim.nodes, "uncapped": claim.uncapped}


def _findings(findings: list[Finding]) -> list[dict[str, Any]]:
    return [finding_data(replace(finding, message=masked(finding.message))) for finding in findings]
