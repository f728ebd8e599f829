"""The context of a value that is being checked, and what is reported about it."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.model.finding import MOST_FINDINGS_IN_A_FILE, Finding, Origin, Severity
from fleetgen.schemas.extras import ExtraKeys


class Reference(NamedTuple):
    """Text that names an instance type, a fleet or a module."""

    kind: str
    node: YamlNode
    clusters: tuple[str, ...]


class Log(Struct):
    findings: list[Finding] = []
    references: list[Reference] = []
    findings_in_file: dict[str, int] = {}
    unknown_clusters: dict[str, list[Origin]] = {}

    def is_full(self, file: str) -> bool:
        return self.findings_in_file.get(file, 0) >= MOST_FINDINGS_IN_A_FILE


class Scope(NamedTuple):
    log: Log
    extras: ExtraKeys = ExtraKeys({})
    cluster_ids: Collection[str] | None = ()
    """None if clusters.yaml could not be read, so that any id may be right."""
    per_cluster: bool = False
    """Whether values here may have the per-cluster form."""
    clusters: tuple[str, ...] = ()
    """The cluster that values here are for. Empty if they are for all clusters."""
    partial: bool = False
    """Inside a pass-through block, where a required key may come from what it is merged over."""
    in_extra_key: bool = False
    """Inside a key from `extra_keys`, whose schema is standard JSON Schema, without fleetgen's formats and keywords."""
    blocks: Collection[str] = ()
    """Top-level keys that the caller reads itself. They are suggested for a misspelt key."""

    def report(self, rule: str, message: str, origin: Origin, hint: str, label: str = "") -> None:
        if not self.log.is_full(origin.file):
            self.log.findings_in_file[origin.file] = self.log.findings_in_file.get(origin.file, 0) + 1
            self.log.findings.append(Finding(rule, message, origin, hint, label=label, clusters=self.clusters))

    def report_if_ambiguous(self, node: YamlNode, path: tuple[str, ...], since: int) -> None:
        """For a key of the site's that is also built in from the release `since`. A pattern may cover it by chance.

        Version 2 let its own keys beat a pattern, and version 1 had none of them. So a stored project may mean either.
        """
        if path[-1] not in self.extras.names(path[:-1]):
            key = ".".join(path)
            message = f"{key} is a built-in key, and a pattern under extra_keys takes it for one of yours"
            hint = f"under extra_keys, add {key}: true if it is yours, or {key}: false if you mean fleetgen's"
            severity = Severity.ERROR if since == 2 else Severity.WARNING
            self.log.findings.append(Finding("ambiguous-key", message, node.key_at(), hint, severity))

    def fault(self, node: YamlNode, message: str, hint: str, rule: str = "invalid-value") -> YamlNode:
        self.report(rule, message, node.at(), hint)
        return node.holding(FAULT)
