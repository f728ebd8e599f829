"""The store of one cluster, filled with the files that a team deploys with other tools."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property, partial
from pathlib import Path

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.foreign.clusters import Clusters
from fleetgen.foreign.files import EXAMPLES, PATCHED, ForeignFiles
from fleetgen.foreign.kustomize.wiring import WHOLE_CLUSTER
from fleetgen.foreign.walking import DOCKERFILE, content_of, folders_above
from fleetgen.kubernetes.existing import NODE_POOL_KINDS, add_existing, has_unknown_nodes
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.shown import NAMESPACE, Obstacle, Shown, shown_by
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Origin, Severity, Unknown, nearness
from fleetgen.model.mappings import grouped
from fleetgen.model.text import nearest
from fleetgen.schemas.library import Library

COUNTED_KINDS = (*NODE_POOL_KINDS, "EC2NodeClass", "Node", "DaemonSet", "LimitRange", "ResourceQuota")
_ENTRY_POINT = re.compile(rb"(?ms)(?:actions-runner|actions/runner).*^(?:ENTRYPOINT|CMD)\b")
_A_TYPO = 0.85


def listed_kinds(files: ForeignFiles) -> list[str]:
    return [*sorted(files.workload_kinds), *COUNTED_KINDS]


class Repository(ObjectStore):
    is_whole = False

    def __init__(self, source: ForeignFiles, namespace: str | None = None, chart_version: str | None = None) -> None:
        self.source = source
        self._fill({"namespace": namespace, "version": chart_version}, lambda _: True)

    def _fill(self, given: dict[str, str | None], has: Callable[[Document], bool]) -> None:
        """`has` says whether a document is of this cluster."""
        super().__init__(ObjectChecker(Library()))
        self.given, self._has = given, has
        self.unknowns.origins.update(placeholder.origin for placeholder in self.source.placeholders)
        every = [StoredObject(document.fallback.file, document.root) for document in self.source.objects]
        self._own = [stored for stored in every if self._has(stored.root.document)]
        self._written = grouped((stored.kind, stored) for stored in self._own)
        self._by_name = grouped(((stored.kind, name), stored) for stored in every for name in self._names_of(stored))

    def _names_of(self, stored: StoredObject) -> set[str]:
        """kustomize may have renamed it, and the references to it."""
        ways = self.source.built.get(stored.root.document, ())
        return {str(stored.name), *(str(built.written.get("metadata", "name")) for built in ways)}

    def clusters(self) -> list["Repository"]:
        apart, clusters = Clusters(self.source), []
        for name, folders in apart.folders.items():
            clusters.append(cluster := copy(self))
            cluster._fill(self.given, partial(apart.has, name))
            cluster.found_values, cluster.name = self.found_values, " ".join(map(os.path.relpath, folders))
        return clusters or [self]

    def admit(self) -> None:
        """Checks and stores the objects that affect capacity."""
        documents: list[Document] = []
        for root in (stored.root for stored in self._own):
            kind, spec = root.get("kind"), root["spec"]
            if kind in NODE_POOL_KINDS and has_unknown_nodes(root):  # no stand-in could say what it launches
                self.add_existing(root.document, is_valid=True)
            elif kind == "Node" and not root["status"]:  # it only labels or taints a node that is there
                continue
            elif kind in ("ConfigMap", "Node", "NodeOverlay", "ComputeClass"):
                documents.append(root.document)
            elif kind in COUNTED_KINDS and (kind != "DaemonSet" or spec["selector"] or spec["template"]["metadata"]):
                documents.append(self.unknowns.with_stand_ins(root, self.checker.object_findings).document)
        add_existing(self, documents)

    def written(self, kind: str) -> list[StoredObject]:
        return self._written.get(kind, [])

    def deployed(self, kind: str) -> list[StoredObject]:
        """An example counts only if the files have nothing else, or if the user named it."""
        source = self.source
        for stored in self.written(kind):
            if self._has_more_than_examples and source.boundary.is_an_example(stored.path):
                source.skipped[stored.path] = EXAMPLES
            elif self.patches(stored.root):
                source.skipped[stored.path] = PATCHED
        return [stored for stored in self.written(kind) if stored.path not in source.skipped]

    @cached_property
    def _has_more_than_examples(self) -> bool:
        source = self.source
        running = (one.fallback.file for one in source.objects if one.root.get("kind") in source.workload_kinds)
        return not all(map(source.boundary.is_an_example, (*running, *source.installing)))

    def _all_shown(self) -> Iterator[Shown]:
        return (self._as_deployed(shown) for stored in self._own for shown in shown_by(stored.root))

    def _as_deployed(self, shown: Shown) -> Shown:
        ways, root = self.source.built.get(shown.root.document, []), shown.root
        if self.patches(root):
            return shown._replace(keys=None)
        if self.is_left_out(root) and os.path.dirname(root.document.fallback.file) not in self._unbuilt_folders:
            reason = f"no kustomization lists {root.document.fallback.file}"
            return shown._replace(obstacle=Obstacle(reason, shown.name.at(), "add that file to its resources"))
        if generator := next((built.hashed_by for built in ways if built.hashed_by), None):
            reason, hint = "kustomize adds a hash to its name", "give it options: {disableNameSuffixHash: true}"
            return shown._replace(obstacle=Obstacle(reason, generator.at("name"), hint))
        written = ways[0].written["metadata"]["name"] if ways and shown.kind != NAMESPACE else None
        if written and written.data != root.get("metadata", "name") and not is_unknown(written.data):
            return shown._replace(name=written)  # kustomize may rename the references too
        return shown

    @cached_property
    def _unbuilt_folders(self) -> set[str]:
        """Their kustomizations have a fault, which may be why a file is left out."""
        every = (built for each in self.source.built.values() for built in each)
        return {os.path.dirname(fault.origin.file) for built in every for fault in built.faults}

    def are_together(self, one: Fragment, other: Fragment) -> bool:
        return os.path.dirname(one.document.fallback.file) == os.path.dirname(other.document.fallback.file)

    def may_be_made_by_a_program(self, name: str) -> bool:
        word = re.compile(rb"(?<![\w.-])%s(?![\w-])" % re.escape(name.encode(errors="replace")))
        return any(word.search(content_of(str(file))) for file in (*self.source.programs, *self.source.workflows))

    def builds_an_entry_point(self) -> bool:
        recipes = (name for name in self.source.programs if DOCKERFILE.search(name))
        return any(_ENTRY_POINT.search(text) for text in map(content_of, recipes))

    def documents(self) -> Iterator[tuple[str, Fragment]]:
        others = [(name, documents) for name, documents in self.source.others.items() if self._has(documents[0])]
        return ((name, document.root) for name, documents in others for document in documents)

    def installs(self, tool: str) -> list[Fragment]:
        return [document.root for document in self.source.installs.get(tool, ()) if self._has(document)]

    def unrendered(self, part: Fragment) -> list[Unknown]:
        origin = self.source.templated.get(part.document.fallback.file)
        return [Unknown("the lines that a template adds or leaves out", origin)] if origin else []

    def unclaimed(self) -> Iterator[tuple[str, list[Fragment], bool]]:
        """An example counts only if the files have nothing else, or if the user named it."""
        source, has_others = self.source, False
        for name in sorted(source.others, key=self.source.boundary.is_an_example):
            if name in source.used or not self._has(source.others[name][0]):
                continue
            has_others |= any(
                not self.source.boundary.is_an_example(one.document.fallback.file) for one in self.found_values[-1:]
            )
            if self.source.boundary.is_an_example(name) and (has_others or self._is_of_a_vendored_chart(name)):
                source.skipped |= {name: EXAMPLES} if name in source.installing else {}
            else:
                yield name, [document.root for document in source.others[name]], name in source.named

    def _is_of_a_vendored_chart(self, name: str) -> bool:
        chart = self.source.others.get(os.path.normpath(f"{os.path.dirname(name)}/../Chart.yaml"), ())
        return any(document.root.get("name") == self.source.chart.name for document in chart)

    def line(self, origin: Origin) -> str:
        return self.source.line(origin) or ""

    def is_in_utf8(self, file: str) -> bool:
        return self.source.is_in_utf8(file)

    def find_near(self, asker: Fragment, kind: str, name: str, namespace: str | None) -> StoredObject | None:
        """Many files leave the namespace to the tool that applies them. Of several matches, the nearest file wins."""
        file, alike = asker.document.fallback.file, self._by_name.get((kind, name), ())
        alike = [one for one in alike if not namespace or one.root.get("metadata", "namespace") in (None, namespace)]

        def rank(found: StoredObject) -> tuple[bool, bool, int, bool]:
            is_beside = self.applied_with(found.root) == (self.applied_with(asker) or "")
            return self._has(found.root.document), is_beside, nearness(file, found.path), found.namespace == namespace

        return max(alike, key=rank, default=None)

    def values_file(self, asker: Fragment, path: str, *, from_the_top: bool = False) -> list[Fragment]:
        name = self._locate(asker, path, from_the_top)
        return self.source.values_in(name) if name else []

    def data_file(self, asker: Fragment, path: str) -> list[Fragment]:
        name = self.source.in_repository(asker, path)
        self.source.used.update([name] if name else [])
        return [document.root for document in self.source.read(name, is_required=False)] if name else []

    def paths_matching(self, pattern: Fragment, *, are_files: bool) -> list[str]:
        top = folders_above(pattern.document.fallback.file)[-1]
        files = [os.path.relpath(name, top) for name in self.source.candidates]
        paths = set(files) if are_files else {str(folder) for name in files for folder in Path(name).parents}
        return sorted(filter(_glob(str(pattern.data), are_files=are_files).fullmatch, paths))

    def set_aside(self, paths: Iterable[Fragment]) -> None:
        self.source.used.update(filter(None, (self.source.beside(path, str(path.data)) for path in paths)))

    def lacks_file(self, asker: Fragment, path: str) -> bool:
        name = os.path.join(folders_above(asker.document.fallback.file)[-1], path)
        return bool(os.path.dirname(path)) and os.path.isdir(os.path.dirname(name)) and not os.path.lexists(name)

    def file_meant_by(self, path: Fragment) -> str | None:
        folder, name = os.path.split(os.path.join(os.path.dirname(path.document.fallback.file), path.data))
        beside = [file for parent, file in map(os.path.split, self.source.candidates) if parent == folder]
        return None if name in beside else nearest(name, beside, _A_TYPO)

    def applied_with(self, part: Fragment) -> str | None:
        return next((built.applied_with for built in self.source.built.get(part.document, ())), None)

    def synced_from(self, part: Fragment) -> str | None:
        return next((built.top for built in self.source.built.get(part.document, ()) if built.is_synced), None)

    def is_left_out(self, part: Fragment) -> bool:
        return part.document.fallback.file in self._left_out

    @cached_property
    def _left_out(self) -> set[str]:
        ways = grouped(
            (built.written.document.fallback.file, built) for each in self.source.built.values() for built in each
        )
        return {file for file, each in ways.items() if all(built.is_left_out for built in each)}

    def shows_all_of_flux(self) -> bool:
        synced = [built for built in self.source.appliers if built.is_synced and self.source.is_wanted(built.top or "")]
        return len(synced) >= WHOLE_CLUSTER

    def chart_in(self, asker: Fragment, folder: str, *, from_the_top: bool = False) -> Fragment | None:
        name = self._locate(asker, os.path.join(folder, "Chart.yaml"), from_the_top)
        return next((document.root for document in self.source.read(name, is_required=False)), None) if name else None

    def defaults_of(self, chart: Fragment) -> list[Fragment]:
        name = self.source.beside(chart, "values.yaml")
        return [document.root for document in self.source.others.get(name or "", ())]

    def _locate(self, asker: Fragment, path: str, from_the_top: bool) -> str | None:
        return self.source.in_repository(asker, path) if from_the_top else self.source.beside(asker, path)

    def patches(self, root: Fragment) -> list[Unknown]:
        return [unknown for unknown in self.source.doubts_about(root) if unknown.is_a_patch]

    def report_unread(self, finding: Finding, owners: tuple[Origin, ...] = ()) -> None:
        self.source.refuse(finding)

    def unread_files(self) -> list[Finding]:
        """For each file that seems to install runners and gave none. Call this after the search for releases."""
        source = self.source
        hint = "ask its cluster with --context NAME, or name the values that Helm gets"
        known = {
            *source.skipped,
            *source.used,
            *source.understood,
            *(finding.origin.file for finding in source.findings),
        }
        known.update(values.at(source.chart.telling_key).file for values in self.found_values)
        message = "this seems to install runners, in a form that fleetgen does not read"
        return [
            Finding("not-read", message, origin, hint, Severity.ERROR if name in source.named else Severity.WARNING)
            for name, origin in sorted((source.naming_the_chart | source.installing).items())
            if name not in known and not (self.found_values and self.source.boundary.is_an_example(name))
        ]


def _glob(pattern: str, *, are_files: bool) -> re.Pattern[str]:
    """To Argo CD, a star passes over slashes in the path of a file, and not in that of a folder."""
    if are_files:
        return re.compile(fnmatch.translate(pattern.replace("**/", "*")))
    return re.compile(f"(?=(?:[^/]+/){{{pattern.count('/')}}}[^/]+$){fnmatch.translate(pattern)}")
