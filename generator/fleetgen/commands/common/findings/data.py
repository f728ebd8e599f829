"""Findings, and what has to be removed from a cluster, as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from fleetgen.model.finding import Finding, Origin
from fleetgen.model.output import Deployed


def origin_data(origin: Origin) -> dict[str, Any]:
    return {"file": origin.file, "line": origin.line, "column": origin.column}


def finding_data(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "hint": finding.hint,
        **origin_data(finding.origin),
        "path": finding.origin.path,
        "clusters": list(finding.clusters),
        "related": [{"message": message, **origin_data(origin)} for origin, message in finding.related],
        **({"diff": finding.detail} if finding.detail else {}),
    }


def removals_data(leaving: Mapping[str, Sequence[Deployed]]) -> list[dict[str, Any]]:
    return [
        {
            "cluster": cluster,
            "kind": one.kind,
            "name": one.name,
            "namespace": one.namespace or None,
            "command": one.removal,
            **({"run_in": "argocd"} if one.is_central else {}),
        }
        for cluster, gone in leaving.items()
        for one in gone
    ]
