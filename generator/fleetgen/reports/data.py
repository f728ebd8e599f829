"""Findings as JSON."""

from typing import Any

from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding, Origin


def origin_data(origin: Origin) -> dict[str, Any]:
    return {"file": origin.file, "line": origin.line, "column": origin.column}


def finding_data(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "check": finding.check,
        "severity": finding.severity,
        "message": finding.message,
        "hint": finding.hint,
        **origin_data(finding.origin),
        "path": masked(finding.origin.path),
        "clusters": list(finding.clusters),
        "related": [{"message": message, **origin_data(origin)} for origin, message in finding.related],
        **({"diff": finding.detail} if finding.detail else {}),
    }
