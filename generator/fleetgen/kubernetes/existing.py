"""Objects that are already in a cluster. Those that affect capacity are stored beside the rendered ones."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.unknowns import unknown_parts
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import MOST_FINDINGS_IN_A_FILE, Finding, Severity, not_checked

NODE_POOL_KINDS = ("NodePool", "Provisioner")
_VERSIONS = {**dict.fromkeys(("Node", "LimitRange", "ResourceQuota", "ConfigMap"), "v1"), "DaemonSet": "apps/v1"}
_COUNTED = {kind.lower(): kind for kind in (*_VERSIONS, "EC2NodeClass", *NODE_POOL_KINDS)}
_NOT_MODELLED = {"NodeOverlay", "ComputeClass"}


def add_existing(store: ObjectStore, documents: Iterable[Document]) -> None:
    """Call this after adding the rendered objects, which win. Of two existing objects with one name, the first wins."""
    faults = 0
    for document in documents:
        if faults < MOST_FINDINGS_IN_A_FILE:  # each finding needs a slow reading of its object
            findings = _add(store, document.root)
            store.report(findings, ())
            faults += any(finding.is_error or finding.rule == "not-checked" for finding in findings)


def _add(store: ObjectStore, root: Fragment) -> list[Finding]:
    version, kind = root.get("apiVersion"), root.get("kind")
    if not (isinstance(version, str) and isinstance(kind, str)):
        message = "this has no apiVersion and kind, so it is no Kubernetes object, and is not counted"
        return [
            not_checked(
                "uncounted-object",
                message,
                root.at(),
                "save it with `kubectl get -o yaml`, or leave it out of existing",
            )
        ]
    if kind in _NOT_MODELLED:
        return [
            not_checked(
                "uncounted-object", f"what a {kind} does to nodes is not modelled", root.at("kind"), "check it by hand"
            )
        ]
    if (meant := _COUNTED.get(kind.lower().strip(" ."))) != kind:
        return (
            [not_checked("uncounted-object", f"the kind {kind} is not counted", root.at("kind"), f"write {meant}")]
            if meant
            else []
        )
    if version != _VERSIONS.get(kind, version):
        message, is_another_kind = f"a {kind} of {version} is not counted", "." in version  # as Longhorn's Node is
        return (
            []
            if is_another_kind
            else [not_checked("uncounted-object", message, root.at("apiVersion"), f"write {_VERSIONS[kind]}")]
        )
    if not isinstance(root.get("metadata", "name"), str):
        return [
            Finding("missing-key/object", f"the {kind} has no metadata.name, as text", root.at("metadata"), "add that")
        ]
    if store.has_one_like(root):
        return []
    findings = _schema_findings(store, root)
    store.add_existing(root.document, is_valid=not any(finding.is_error for finding in findings))
    return findings


def _schema_findings(store: ObjectStore, root: Fragment) -> list[Finding]:
    """A cluster may be newer than the schemas, so an unknown key is only a warning. In a dump it is ignored."""
    version, kind = root.get("apiVersion"), root.get("kind")
    if store.checker.knows(f"existing {kind}"):
        findings = store.checker.every_finding(root, f"existing {kind}")
    elif store.checker.knows(f"{version} {kind}"):
        as_applied = {key: value for key, value in root.data.items() if key != "status"}
        as_applied["metadata"] = {"name": root.get("metadata", "name")}
        findings = store.checker.every_finding(Fragment(root.document, (), as_applied), f"{version} {kind}")
    else:
        return []
    unknown = [] if root.get("metadata", "uid") else [one for one in findings if one.rule == "unknown-key"]
    return [
        *(one for one in findings if one.rule != "unknown-key"),
        *(replace(one, name="not-checked/newer-field", severity=Severity.WARNING) for one in unknown),
    ]


def has_unknown_nodes(pool: Fragment) -> bool:
    return any("nodeClassRef" not in part.path for part in unknown_parts(pool["spec"]["template"]))
