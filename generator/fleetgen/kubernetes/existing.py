"""Objects that are already in a cluster. Those that affect capacity are stored beside the rendered ones."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.unknowns import unknown_parts
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import MOST_FINDINGS_IN_A_FILE, Finding, Origin, Severity, not_checked

NODE_POOL_KINDS = ("NodePool", "Provisioner")
_VERSIONS = {**dict.fromkeys(("Node", "LimitRange", "ResourceQuota", "ConfigMap"), "v1"), "DaemonSet": "apps/v1"}
_COUNTED = {kind.lower(): kind for kind in (*_VERSIONS, "EC2NodeClass", *NODE_POOL_KINDS)}
_NOT_MODELLED = {"NodeOverlay", "ComputeClass"}


def add_existing(store: ObjectStore, documents: Iterable[Document]) -> None:
    """Call this after adding the rendered objects, which win. Of two existing objects with one name, the first wins."""
    faults = 0
    for document in documents:
        store.beside.append(document.root)
        if faults < MOST_FINDINGS_IN_A_FILE:  # each finding needs a slow reading of its object
            findings = _add(store, document.root)
            store.report(findings, ())
            faults += any(finding.is_error or finding.rule == "not-checked" for finding in findings)


def _add(store: ObjectStore, root: Fragment) -> list[Finding]:
    version, kind = root.get("apiVersion"), root.get("kind")
    if not (isinstance(version, str) and isinstance(kind, str)):
        message = "this has no apiVersion and kind, so it is no Kubernetes object, and is not counted"
        return _uncounted(message, root.at(), "save it with `kubectl get -o yaml`, or leave it out of existing")
    if kind in _NOT_MODELLED:
        return _uncounted(f"what a {kind} does to nodes is not modelled", root.at("kind"), "check it by hand")
    if not (meant := _COUNTED.get(kind.lower().strip(" ."))):
        return []
    if meant != kind:
        return _uncounted(f"the kind {kind} is not counted", root.at("kind"), f"write {meant}")
    if version != _VERSIONS.get(kind, version):
        if "." in version:  # another kind of the same name, as Longhorn's Node is
            return []
        return _uncounted(f"a {kind} of {version} is not counted", root.at("apiVersion"), f"write {_VERSIONS[kind]}")
    if not isinstance(root.get("metadata", "name"), str):
        message = f"the {kind} has no metadata.name, as text"
        return [Finding("missing-key/object", message, root.at("metadata"), "add that")]
    if store.has_one_like(root):
        return []
    findings = _schema_findings(store, root)
    store.add_existing(root.document, is_valid=not any(finding.is_error for finding in findings))
    return findings


def _uncounted(message: str, origin: Origin, hint: str) -> list[Finding]:
    return [not_checked("uncounted-object", message, origin, hint)]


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
    known = [finding for finding in findings if finding.rule != "unknown-key"]
    if root.get("metadata", "uid"):
        return known
    unknown = (finding for finding in findings if finding.rule == "unknown-key")
    return known + [replace(finding, name="not-checked/newer-field", severity=Severity.WARNING) for finding in unknown]


def has_unknown_nodes(pool: Fragment) -> bool:
    return any("nodeClassRef" not in part.path for part in unknown_parts(pool["spec"]["template"]))
