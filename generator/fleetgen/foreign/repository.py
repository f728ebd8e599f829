"""The store of one cluster, filled with the files that a team deploys with other tools."""

import os
from collections.abc import Iterator

from fleetgen.documents.document import Document, Fragment
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.overlays import Overlays
from fleetgen.kubernetes.existing import NODE_POOL_KINDS, add_existing, has_unknown_nodes
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Origin, Severity, Unknown, nearness
from fleetgen.schemas.library import Library

COUNTED_KINDS = (*NODE_POOL_KINDS, "EC2NodeClass", "Node", "DaemonSet", "LimitRange", "ResourceQuota")


class Repository(ObjectStore):
    is_whole = False

    def __init__(self, source: ForeignFiles, namespace: str | None = None, chart_version: str | None = None) -> None:
        super().__init__(ObjectChecker(Library()))
        self.source, self.overlays = source, Overlays(source)
        self.overlays.apply()
        self.given = {"namespace": namespace, "version": chart_version}
        self.unknowns.origins.update(placeholder.origin for placeholder in source.placeholders)
        self._written: dict[str, list[StoredObject]] = {}
        self._by_name: dict[tuple[str, str], list[StoredObject]] = {}
        for stored in (StoredObject(document.fallback.file, document.root) for document in source.objects):
            self._written.setdefault(stored.kind, []).append(stored)
            self._by_name.setdefault((stored.kind, str(stored.name)), []).append(stored)

    def admit(self) -> None:
        """Checks and stores the objects that affect capacity."""
        documents: list[Document] = []
        for root in (document.root for document in self.source.objects):
            kind, spec = root.get("kind"), root["spec"]
            if kind in NODE_POOL_KINDS and has_unknown_nodes(root):  # no stand-in could say what it launches
                self.add_existing(root.document, is_valid=True)
            elif kind in ("ConfigMap", "Node", "NodeOverlay", "ComputeClass"):
                documents.append(root.document)
            elif kind in COUNTED_KINDS and (kind != "DaemonSet" or spec["selector"] or spec["template"]["metadata"]):
                documents.append(self.unknowns.with_stand_ins(root, self.checker.object_findings).document)
        add_existing(self, documents)

    def written(self, kind: str) -> list[StoredObject]:
        return self._written.get(kind, [])

    def documents(self) -> Iterator[tuple[str, Fragment]]:
        return ((name, one.root) for name, documents in list(self.source.others.items()) for one in documents)

    def unclaimed(self) -> Iterator[tuple[str, list[Fragment], bool]]:
        for name, documents in list(self.source.others.items()):
            if name not in self.source.used:
                yield name, [document.root for document in documents], name in self.source.named

    def line(self, origin: Origin) -> str:
        return self.source.line(origin) or ""

    def is_in_utf8(self, file: str) -> bool:
        return self.source.is_in_utf8(file)

    def find_near(self, asker: Fragment, kind: str, name: str, namespace: str | None) -> StoredObject | None:
        """Many files leave the namespace to the tool that applies them. Of several matches, the nearest file wins."""
        file, alike = asker.document.fallback.file, self._by_name.get((kind, name), ())
        alike = [one for one in alike if not namespace or one.root.get("metadata", "namespace") in (None, namespace)]
        return max(alike, key=lambda one: (nearness(file, one.path), one.namespace == namespace), default=None)

    def values_file(self, asker: Fragment, path: str, *, from_the_top: bool = False) -> list[Fragment]:
        name = self._locate(asker, path, from_the_top)
        return self.source.values_in(name) if name else []

    def chart_in(self, asker: Fragment, folder: str, *, from_the_top: bool = False) -> Fragment | None:
        name = self._locate(asker, os.path.join(folder, "Chart.yaml"), from_the_top)
        return next((document.root for document in self.source.read(name, is_required=False)), None) if name else None

    def _locate(self, asker: Fragment, path: str, from_the_top: bool) -> str | None:
        return self.source.in_repository(asker, path) if from_the_top else self.source.beside(asker, path)

    def patches(self, root: Fragment, kind: str = "") -> Iterator[Unknown]:
        for change in self.overlays.patches(root, kind):
            yield Unknown(
                f"the changes of {change.value} of kustomize", change.origin, is_a_layer=False, is_a_patch=True
            )

    def report_unread(self, finding: Finding, owners: tuple[Origin, ...] = ()) -> None:
        self.source.refuse(finding)

    def unread_files(self) -> list[Finding]:
        """For each file that seems to install runners and gave none. Call this after the search for releases."""
        source, hint = self.source, "name the values that Helm gets, or what `helm template` prints"
        known = {*source.skipped, *source.used, *(finding.origin.file for finding in source.findings)}
        known.update(values.at(source.chart.telling_key).file for values in self.found_values)
        message = "this seems to install runners, in a form that fleetgen does not read"
        return [
            Finding("not-read", message, origin, hint, Severity.ERROR if name in source.named else Severity.WARNING)
            for name, origin in sorted(source.installing.items())
            if name not in known
        ]
