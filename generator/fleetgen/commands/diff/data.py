"""A comparison as JSON, with nothing cut short."""

from dataclasses import asdict, replace
from typing import Any

from fleetgen.commands.common.findings.data import finding_data, removals_data
from fleetgen.commands.diff.capacity import Claim
from fleetgen.commands.diff.projects import Comparison
from fleetgen.model.finding import Finding
from fleetgen.schemas.credentials import masked


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    return {
        "ref": comparison.commit.ref,
        "commit": comparison.commit.id,
        "complete": comparison.complete,
        "notes": comparison.notes,
        "removals": removals_data(comparison.removals),
        "changes": [asdict(change) for change in comparison.changes],
        "capacity": [
            {"cluster": cluster, "instance_type": instance_type, "before": _claim(before), "after": _claim(after)}
            for cluster, instance_type, before, after in comparison.capacity
        ],
        "rendered": [asdict(change) for change in comparison.rendered],
        "findings": {"appear": _findings(comparison.appearing), "go": _findings(comparison.going)},
    }


def _claim(claim: Claim) -> dict[str, float]:
    return {"claimed_nodes": round(float(claim.claimed), 4), "nodes": claim.nodes, "uncapped": claim.uncapped}


def _findings(findings: list[Finding]) -> list[dict[str, Any]]:
    return [finding_data(replace(finding, message=masked(finding.message))) for finding in findings]
