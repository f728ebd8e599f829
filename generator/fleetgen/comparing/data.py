"""A comparison as JSON, with nothing cut short."""

from typing import Any

from msgspec.structs import asdict, replace

from fleetgen.comparing.comparison import Comparison
from fleetgen.comparing.wording import grouped, spelt
from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding
from fleetgen.model.output import Impact
from fleetgen.output.differences import SharedChange
from fleetgen.reports.capacity import Claim
from fleetgen.reports.data import finding_data, job_data
from fleetgen.reports.removals import removals_data


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    return {
        "ref": comparison.ref,
        "commit": comparison.commit,
        "complete": comparison.complete,
        "notes": comparison.all_notes,
        "impacts": [group for cluster, some in comparison.impacts.items() for group in _impacts(cluster, some)],
        "stranded_jobs": list(map(job_data, comparison.stranded)),
        "removals": removals_data(comparison.removals),
        "changes": [asdict(change) for change in comparison.changes],
        "capacity": [
            {"cluster": cluster, "instance_type": instance_type, "before": _claim(before), "after": _claim(after)}
            for cluster, instance_type, before, after in comparison.capacity
        ],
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
