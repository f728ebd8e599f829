"""Builds the objects that matter, from each top of the repository down."""

import os
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.foreign.built import Built
from fleetgen.foreign.files import PATCHES, ForeignFiles
from fleetgen.foreign.kustomize.generators import with_generated
from fleetgen.foreign.kustomize.layout import Layout, Target, is_flux
from fleetgen.foreign.kustomize.substitution import emptied, is_exempt, substituted, unsubstituted, variables_of
from fleetgen.foreign.kustomize.transforming import Overlay, in_namespace
from fleetgen.foreign.kustomize.wiring import defined_twice, faults, missing_input
from fleetgen.foreign.walking import folders_above
from fleetgen.model.finding import Finding, FindingError
from fleetgen.model.mappings import grouped

MOST_OBJECTS, MOST_LEVELS = 50_000, 50
"""An object counts once for each kustomization that it passes through."""
_MOST_FAULTS = 3


def build(files: ForeignFiles, layout: Layout) -> None:
    """Replaces each object that is built with what it becomes, once for each way in which it is built."""
    patches = {
        path
        for folder, fields in layout.kustomizations.items()
        for path in files.boundary.resolved(folder, _patch_files(fields))
    }
    by_file = grouped((files.boundary.real(document.fallback.file), document) for document in files.objects)
    fragments = {document: None for path in patches & by_file.keys() for document in by_file.pop(path)}
    builder = _Builder(files, layout, by_file)
    try:
        everything = list(builder.everything())
    except FindingError as error:
        files.findings.append(error.finding)
        return
    built = [each for each in everything if each.is_wanted]
    files.appliers = [each for each in everything if is_flux(each.root)]
    found = faults(files, layout, built)
    files.findings += (fault for fault in found if not files.boundary.is_an_example(fault.origin.file))
    files.objects = [document for document in files.objects if document not in fragments]
    files.replace_with_built(built)
    files.used.update(document.fallback.file for document in fragments)
    kinds = {each.root.get("kind") for each in built} | {"DaemonSet"}
    files.skipped |= {one.fallback.file: PATCHES for one in fragments if one.root.get("kind") not in kinds}


def _patch_files(fields: Fragment) -> list[object]:
    return [*(entry.data for entry in fields["patchesStrategicMerge"]), *(one.get("path") for one in fields["patches"])]


class _Builder:
    def __init__(self, files: ForeignFiles, layout: Layout, objects: dict[str, list[Document]]) -> None:
        self._files, self._layout, self._objects = files, layout, objects
        self._built: dict[str, list[Built]] = {}
        self._count = self._depth = 0
        self._tops: dict[str, tuple[str, bool]] = {}
        """For each folder that has been applied, the top from which that was, and whether Flux syncs it."""
        self._applied: set[Document] = set()
        """The objects that a controller applies."""
        self._visited: set[Document] = set()
        """The objects that something builds, even if only to delete them."""
        self._below: dict[str, dict[str, None]] = {}
        for path in sorted({*objects, *layout.appliers, *layout.kustomizations}):
            while (parent := os.path.dirname(path)) != path:
                self._below.setdefault(parent, {})[path], path = None, parent

    def everything(self) -> Iterator[Built]:
        layout = self._layout
        appliers = [root for roots in layout.appliers.values() for root in roots]
        inside = {root.document: set(self._reached_by(root)) for root in appliers}
        reached = {other for document, others in inside.items() for other in others if other is not document}
        inputs = {path for folder in layout.kustomizations for path in layout.inputs(folder)}
        holders = {
            built.written.document: built
            for folder, fields in layout.kustomizations.items()
            if folder not in inputs and fields.get("kind") != "Component"
            for built in self._build(folder)
        }
        for root in sorted(appliers, key=lambda root: (root.document in reached, self._file_of(root).count(os.sep))):
            if root.document not in self._applied:
                first = holders.get(root.document) or self._as_written(root)
                top, is_synced = self._top_of(os.path.dirname(self._file_of(root)), is_synced=is_flux(root))
                yield from self._apply(replace(first, top=top, is_synced=is_synced), ())
        synced = {folder for applied in self._tops for folder in self._folders_built_with(applied)}
        for folder, fields in layout.kustomizations.items():
            if folder not in inputs and folder not in synced and fields.get("kind") != "Component":
                top, is_synced = self._top_of(folder, is_synced=False)
                for built in self._build(folder):
                    if built.written.document not in self._applied:
                        place = replace(built, applied_with=folder, top=top, is_synced=is_synced, is_left_out=is_synced)
                        yield self._among_guesses(place)
        for path, documents in self._objects.items():
            for built in (self._as_written(one.root) for one in documents if one not in self._visited):
                if os.path.dirname(path) in layout.kustomizations:
                    cause = "the chances that it is deployed, as the kustomization beside it does not list it"
                    built = replace(built, is_left_out=True).doubted(cause, built.root["kind"])
                yield self._among_guesses(built)

    def _reached_by(self, applier: Fragment) -> Iterator[Document]:
        folders = (target.folder for target in self._layout.targets(applier) if not target.is_guessed)
        return (built.written.document for folder in folders for built in self._build(folder))

    def _folders_built_with(self, folder: str) -> Iterator[str]:
        yield folder
        if folder not in self._layout.kustomizations:
            yield from (inner for path in self._below.get(folder, ()) for inner in self._folders_built_with(path))

    def _top_of(self, folder: str, *, is_synced: bool) -> tuple[str, bool]:
        """What lies in the folders of a cluster is that cluster's, even if nothing lists it."""
        above = (self._tops[path] for path in map(str, folders_above(f"{folder}/.x")) if path in self._tops)
        return next(above, (folder, is_synced))

    def _build(self, path: str) -> list[Built]:
        """A controller applies all that is below a folder without a kustomization."""
        if path not in self._built:
            self._built[path] = []  # in case it includes itself
            if fields := self._layout.kustomizations.get(path):
                self._built[path] = self._kustomized([], fields, path)
            elif path in self._below:
                self._built[path] = [built for inner in self._below[path] for built in self._build(inner)]
            else:
                roots = {root.document: root for root in self._layout.appliers.get(path, ())}
                roots |= {document: document.root for document in self._objects.get(path, ())}
                self._built[path] = list(map(self._as_written, roots.values()))
        return self._built[path]

    def _as_written(self, root: Fragment) -> Built:
        file = root.document.fallback.file
        return Built(root, root, is_opaque=file in self._files.templated, is_wanted=self._files.is_wanted(file))

    def _kustomized(self, before: list[Built], fields: Fragment, folder: str) -> list[Built]:
        """`before` are the objects that a component, or a controller, is given."""
        self._spend(fields, levels=1)
        resources = [entry for key in ("resources", "bases") for entry in fields[key]]
        built = [*before, *(each for path in self._paths(folder, resources) for each in self._build(path))]
        self._visited.update(each.written.document for each in built)
        built = with_generated(self._files, fields, folder, [*built, *self._charts(fields)])
        for entry in fields["components"]:
            for path in self._paths(folder, [entry]):
                if component := self._layout.kustomizations.get(path):
                    built = self._kustomized(built, component, path)
                else:
                    built = [each.changed_by("a component that is not in the repository", entry) for each in built]
        found: list[Finding] = []
        for entry in (entry for entry in resources if not all(map(os.path.exists, self._paths(folder, [entry])))):
            found += missing_input(entry, folder)
            cause = "the objects that a kustomization takes from outside the repository"
            built = [each.doubted(cause, entry) if self._is_in(each, folder) else each for each in built]
        self._spend(fields, levels=-1, objects=len(built))
        if self._files.is_wanted(fields.document.fallback.file):
            built = [each if each.is_wanted else replace(each, is_wanted=True) for each in built]
        built = Overlay(self._files, fields, folder).apply(built)
        found += defined_twice(built) if len(built) > 1 else ()
        return [replace(each, faults=(*each.faults, *found[:_MOST_FAULTS])) for each in built] if found else built

    def _spend(self, fields: Fragment, levels: int, objects: int = 1) -> None:
        self._depth += levels
        self._count += objects
        if self._depth > MOST_LEVELS or self._count > MOST_OBJECTS:
            message = f"kustomizations nest more than {MOST_LEVELS} deep, or build more than {MOST_OBJECTS:,} objects"
            raise FindingError("input-limit", message, fields.at(), "name what `kustomize build` prints, with -")

    def _charts(self, fields: Fragment) -> Iterator[Built]:
        """Stands in for what `helmCharts` render, to learn what changes that."""
        chart = self._files.chart
        for kind, version in chart.kinds.items():
            if any(chart.is_at(str(entry.get("name"))) for entry in fields["helmCharts"]):
                yield Built(Document({"apiVersion": version, "kind": kind}, fields.at()).root, fields, is_opaque=True)

    def _apply(self, applier: Built, above: tuple[Document, ...]) -> Iterator[Built]:
        """The applier itself, if it matters, and all that it leads to."""
        document = applier.written.document
        self._applied.add(document)
        self._visited.add(document)
        yield applier
        for target in (target for target in self._layout.targets(applier.root) if not target.is_guessed):
            self._tops.setdefault(target.folder, (applier.top or target.folder, applier.is_synced))
            for built in self._synced(applier, target):
                inner = built.written.document
                if not (is_flux(built.root) or self._layout.targets(built.root)):
                    self._applied.add(inner)
                    yield built
                elif inner is not document and inner not in above:
                    yield from self._apply(built, (*above, document))

    def _synced(self, applier: Built, target: Target) -> Iterator[Built]:
        if not (inputs := self._build(target.folder)):
            return
        spec, files = applier.root["spec"], self._files
        variables = variables_of(files, spec["postBuild"], applier.top or "") if spec["postBuild"] else None
        doubts = tuple(unknown for unknown in applier.unknown if unknown.is_a_patch)
        for built in self._kustomized(inputs, target.fields, target.folder):
            if (namespace := spec["destination"]["namespace"]) and built.root.get("kind") != "Namespace":
                built = built if built.root.get("metadata", "namespace") else in_namespace(namespace, built)
            if variables and (variables.known or spec.get("postBuild", "substituteFrom")) and not is_exempt(built.root):
                built = built.becoming(substituted(built.root, variables))
                if variables.are_all and not doubts and files.chart.telling_key in repr(built.root.data):
                    files.findings += emptied(built.root, variables.post_build)
            if is_flux(applier.root) and not (spec["postBuild"] or doubts) and applier.appliers:
                built = replace(built, faults=(*built.faults, *unsubstituted(built.root, applier.root)))
            yield self._among_guesses(
                replace(
                    built,
                    unknown=(*built.unknown, *doubts),
                    is_wanted=built.is_wanted or applier.is_wanted,
                    applied_with=target.folder,
                    appliers=(*applier.appliers, applier),
                    top=applier.top,
                    is_synced=applier.is_synced,
                )
            )

    def _among_guesses(self, built: Built) -> Built:
        """An applier whose path has a placeholder may apply it too, and change it."""
        for target in self._guesses:
            if self._file_of(built.written).startswith(target.folder + os.sep):
                after = Overlay(self._files, target.fields, target.folder).apply([built])
                if [(each.root.data, each.unknown) for each in after] != [(built.root.data, built.unknown)]:
                    built = built.changed_by("what applies a path with a placeholder", target.fields, is_a_patch=True)
        return built

    @cached_property
    def _guesses(self) -> list[Target]:
        appliers = (root for roots in self._layout.appliers.values() for root in roots)
        return [
            target for root in appliers for target in self._layout.targets(root) if target.is_guessed and target.fields
        ]

    def _paths(self, folder: str, entries: list[Fragment]) -> list[str]:
        return self._files.boundary.resolved(folder, (entry.data for entry in entries))

    def _file_of(self, root: Fragment) -> str:
        return self._files.boundary.real(root.document.fallback.file)

    def _is_in(self, built: Built, folder: str) -> bool:
        return os.path.dirname(self._file_of(built.written)) == folder and not built.is_opaque
