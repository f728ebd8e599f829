"""What kustomize, Flux and Argo CD may do to an object between its file and the cluster.

A namespace is worked out, and so are the patches and variables of a release that is built in only one way. Any other
change is reported, so that nothing is called the same without it.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.documents.dialects import go_data
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.piece import WrittenDocument, block_nodes
from fleetgen.foreign.files import PATCHES, ForeignFiles
from fleetgen.foreign.patches import NotFollowedError, patched, selects
from fleetgen.foreign.substitution import emptied, is_exempt, substituted
from fleetgen.foreign.walking import content_of, folders_above, shown_path, walk
from fleetgen.model.finding import FindingError, Sourced

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")
WITHOUT_NAMESPACE = ("Node", "NodePool", "Provisioner", "EC2NodeClass", "ClusterRoleBinding")
_SIGNS = (b"kustomize.toolkit.fluxcd.io", b"kustomize:")
_PATCHES = ("patchesStrategicMerge", "patches", "patchesJson6902")
"""In the order in which kustomize applies them."""
_OF_VARIABLES = re.compile("postBuild")
_CHANGING_ALL = (
    *("namePrefix", "nameSuffix", "commonLabels", "labels", "commonAnnotations", "commonMetadata"),
    *("transformers", "vars"),
)
_REACHING_FURTHER = re.compile("patches|components|targetNamespace")
"""A patch of a Flux Kustomization changes what that applies only through these fields."""


class _Overlay(NamedTuple):
    """A kustomization, a Flux Kustomization, or the source of an Application."""

    fields: Fragment
    folder: str
    """The folder from which its paths lead."""
    inputs: list[str]
    """The files and folders that it builds."""
    is_outermost: bool
    """Whether a controller applies the result, so that nothing builds on it."""
    is_guessed: bool = False
    """Whether a placeholder stands in its path, so that it may apply anything below the rest of that."""


class Overlays:
    """It searches the whole repository, as what applies a folder is seldom in that folder."""

    def __init__(self, files: ForeignFiles) -> None:
        self._files = files
        self._of_input: dict[str, list[_Overlay]] = {}
        self._in_folder: dict[str, _Overlay] = {}
        self._over_file: dict[str, list[_Overlay]] = {}
        self.unreadable: list[str] = []
        """The kustomizations that cannot be parsed."""
        is_needed = any(not one.root["metadata"]["uid"] for one in files.objects) or any(
            os.path.basename(name) in KUSTOMIZATIONS for name in files.candidates
        )
        for name in (name for top in files.boundary.tops if is_needed for name in walk(shown_path(top))):
            for overlay in self._read(name):
                for path in overlay.inputs:
                    self._of_input.setdefault(path, []).append(overlay)

    def _read(self, name: str) -> Iterator[_Overlay]:
        folder = os.path.dirname(os.path.abspath(name))
        if os.path.basename(name) in KUSTOMIZATIONS:
            documents = self._files.read(name, is_required=False)
            self.unreadable += [name] if self._files.is_faulty(name) else []
            for root in (document.root for document in documents[:1] if document.root.get("spec") is None):
                inputs = _paths(folder, [*root["resources"], *root["bases"], *root["components"]])
                yield self._in_folder.setdefault(folder, _Overlay(root, folder, inputs, is_outermost=False))
        if not (self._files.boundary.holds(name) and any(sign in content_of(name) for sign in _SIGNS)):
            return
        for root in (document.root for document in self._files.read(name, is_required=False)):
            spec = root["spec"]
            if root.get("kind") == "Kustomization" and spec:
                yield from _applying(spec, spec["path"])
            elif root.get("kind") in ("Application", "ApplicationSet"):
                spec = spec["template"]["spec"] or spec
                for source in (source for source in (spec["source"], *spec["sources"]) if source["kustomize"]):
                    yield from _applying(source["kustomize"], source["path"])

    def apply(self) -> None:
        """Sets patches aside, and gives each object its namespace, if all that applies it agrees on one."""
        if not self._of_input and not self._in_folder:
            return
        files, patches = self._files, set()
        for fields, folder, *_ in self._in_folder.values():
            patches.update(
                _paths(folder, [*fields["patchesStrategicMerge"], *(one["path"] for one in fields["patches"])])
            )
        fragments = {name for name in {one.fallback.file for one in files.objects} if os.path.realpath(name) in patches}
        others = (one.fallback.file for one in files.objects if one.root.get("kind") != "DaemonSet")
        files.skipped |= dict.fromkeys((name for name in others if name in fragments), PATCHES)
        files.objects = [document for document in files.objects if document.fallback.file not in fragments]
        files.objects = [self._as_built(document) for document in files.objects]
        for root in (document.root for document in files.objects):
            if root.get("kind") in WITHOUT_NAMESPACE or not isinstance(metadata := root.get("metadata"), dict):
                continue
            if len(namespaces := self._namespaces(root.document.fallback.file)) == 1:
                metadata["namespace"] = next(iter(namespaces))

    def _as_built(self, document: Document) -> Document:
        root, files, file = document.root, self._files, document.fallback.file
        is_a_release = root.get("kind") in files.declaring_kinds and file not in files.templated
        if not is_a_release or document in files.built or not (chain := self._only_chain(file)):
            return document
        try:
            for overlay in (part for outer in chain for part in (*self._components(outer), outer)):
                root = self._patched(root, overlay)
        except NotFollowedError:
            return document
        if (post_build := chain[-1].fields["postBuild"]).get("substitute") and not is_exempt(root):
            root = substituted(root, post_build)
            if not (post_build["substituteFrom"] or self._patches_of_applier(chain[-1], _OF_VARIABLES)):
                files.findings += emptied(root, post_build) if files.chart.telling_key in repr(root.data) else ()
        files.note_built(document, root.document)
        return root.document

    def _only_chain(self, file: str) -> list[_Overlay]:
        """What builds a file, from the inside out. It is empty if there are several ways, or if one is guessed."""
        chain, over = [], self._directly_over(os.path.realpath(file))
        while len(over) == 1 and over[0] not in chain and not over[0].is_guessed:
            chain += over
            over = [] if chain[-1].is_outermost else self._directly_over(chain[-1].folder)
        is_in_a_component = any(overlay.fields.get("kind") == "Component" for overlay in chain)
        return [] if over or is_in_a_component else chain

    def _components(self, overlay: _Overlay) -> list[_Overlay]:
        found = [self._in_folder.get(path) for path in _paths(overlay.folder, list(overlay.fields["components"]))]
        if any(component is None or component.fields["components"] for component in found):
            raise NotFollowedError
        return list(filter(None, found))

    def _patched(self, root: Fragment, overlay: _Overlay) -> Fragment:
        if any(overlay.fields[key] for key in ("namePrefix", "nameSuffix")):  # later patches may use either name
            raise NotFollowedError
        for patch in (patch for key in _PATCHES for patch in overlay.fields[key]):
            if not patch["target"] or selects(patch["target"], root):
                root = patched(root, patch["target"], self._documents_of(patch, overlay))
        return root

    def _documents_of(self, patch: Fragment, overlay: _Overlay) -> list[Fragment]:
        written = patch["patch"] or patch["path"] or patch
        if written.tree.margin is not None:
            try:
                return [
                    WrittenDocument(go_data(node), node.at(), written=node).root for node in block_nodes(written.tree)
                ]
            except FindingError:
                raise NotFollowedError from None
        names = [shown_path(path) for path in _paths(overlay.folder, [written]) if os.path.isfile(path)]
        if not (documents := [one for name in names for one in self._files.read(name, is_required=False)]):
            raise NotFollowedError
        return [document.root for document in documents]

    def _patches_of_applier(self, overlay: _Overlay, reaching: re.Pattern[str]) -> list[Fragment]:
        """The patches of a Flux Kustomization itself that mention some of its fields."""
        if (applier := overlay.fields.document.root).get("kind") != "Kustomization" or not overlay.is_outermost:
            return []
        outers = self._over(applier.document.fallback.file)
        patches = (
            one for outer in outers for one in self._patches(outer, "Kustomization", applier.get("metadata", "name"))
        )
        return [patch for patch, text in patches if reaching.search(text)]

    def changes(self, file: str, kind: str, written: Fragment) -> Iterator[Sourced[str]]:
        """What may change an object of this kind, which is `written` in `file` or rendered from it."""
        if len(namespaces := self._namespaces(file)) > 1 and kind not in WITHOUT_NAMESPACE:
            yield from (Sourced("one of several namespaces", where) for where in namespaces.values())
        for overlay in self._with_components(file):
            yield from self._changes_by(overlay, written)
        yield from self.patches(written, kind)

    def patches(self, written: Fragment, kind: str = "") -> Iterator[Sourced[str]]:
        """Those of the `changes` that may set any field."""
        file, name = written.document.fallback.file, written.get("metadata", "name")
        kind = kind or str(written.get("kind"))
        for overlay in self._with_components(file):
            if written.document not in self._files.built or kind != written.get("kind"):
                yield from (Sourced("a patch", patch) for patch, _ in self._patches(overlay, kind, name))
            for replacement in overlay.fields["replacements"]:
                selectors = [target["select"] for target in replacement["targets"]]
                if replacement["path"] or any(_may_select(selector, kind, name) for selector in selectors):
                    yield Sourced("a replacement", replacement)
            yield from (Sourced("a patch", patch) for patch in self._patches_of_applier(overlay, _REACHING_FURTHER))

    def absent(self, file: str) -> Iterator[Fragment]:
        """The remote and the missing inputs of what builds a file."""
        for overlay in self._over(file):
            for entry in (entry for key in ("resources", "bases", "components") for entry in overlay.fields[key]):
                paths = _paths(overlay.folder, [entry])
                is_for_the_file = entry.path[-2] == "components" or overlay.folder == _folder_of(file)
                if is_for_the_file and not all(map(os.path.exists, paths)):
                    yield entry

    def outermost(self, file: str) -> str | None:
        over = self._over(file)
        last = {one.folder for one in over if one.is_outermost or not self._directly_over(one.folder)}
        return last.pop() if len(last) == 1 and not any(one.is_guessed for one in over) else None

    def builds(self, file: str) -> bool:
        return bool(self._over(file))

    def leaves_out(self, file: str) -> bool:
        return _folder_of(file) in self._in_folder and not self._over(file)

    def inputs_under(self, file: str) -> Iterator[str]:
        """The files that a kustomization builds, through any other kustomizations."""
        waiting, seen = [os.path.dirname(os.path.abspath(file))], set()
        while waiting:
            if (path := waiting.pop()) not in seen:
                seen.add(path)
                if path in self._in_folder:
                    waiting += self._in_folder[path].inputs
                elif os.path.isfile(path) and self._files.boundary.holds(path):
                    yield shown_path(path)

    def _directly_over(self, path: str) -> list[_Overlay]:
        """A controller applies all that is below a folder without a kustomization."""
        above = (str(folder) for folder in folders_above(path) if str(folder) not in self._in_folder)
        wide = (overlay for folder in above for overlay in self._of_input.get(folder, ()) if overlay.is_outermost)
        return [*self._of_input.get(path, ()), *wide]

    def _over(self, file: str) -> list[_Overlay]:
        """All that builds a file, from the inside out. A kustomization builds its own charts."""
        if file in self._over_file:
            return self._over_file[file]
        path = os.path.realpath(file)
        own = self._in_folder.get(os.path.dirname(path)) if os.path.basename(path) in KUSTOMIZATIONS else None
        found = self._over_file[file] = [own] if own else self._directly_over(path)
        for overlay in found:
            if not overlay.is_outermost:
                found += [outer for outer in self._directly_over(overlay.folder) if outer not in found]
        return found

    def _namespaces(self, file: str) -> dict[str, Fragment]:
        """Those that nothing further out replaces, each with the place that sets it."""
        setting = [overlay for overlay in self._over(file) if isinstance(_namespace(overlay).data, str)]
        setting = [overlay for overlay in setting if not overlay.is_guessed]
        last = (
            overlay
            for overlay in setting
            if overlay.is_outermost or not any(one in setting for one in self._over(_file_of(overlay))[1:])
        )
        return {_namespace(overlay).data: _namespace(overlay) for overlay in last}

    def _with_components(self, file: str) -> list[_Overlay]:
        found = list(self._over(file))
        for one in found:
            paths = _paths(one.folder, list(one.fields["components"]))
            found += [part for path in paths if (part := self._in_folder.get(path)) and part not in found]
        return found

    def _changes_by(self, overlay: _Overlay, written: Fragment) -> Iterator[Sourced[str]]:
        fields = overlay.fields
        yield from (Sourced(key, fields[key]) for key in _CHANGING_ALL if fields.get(key))
        if overlay.is_guessed and _namespace(overlay):
            yield Sourced("a namespace", _namespace(overlay))
        for image in fields["images"]:
            if str(image.get("name", default=image.data)).partition("=")[0].partition(":")[0] in repr(written.data):
                yield Sourced("another image", image)

    def _patches(self, overlay: _Overlay, kind: str, name: object) -> Iterator[tuple[Fragment, str]]:
        """The patches that may select the object, each with its text."""
        for patch in (patch for key in _PATCHES for patch in overlay.fields[key]):
            text = str(patch.get("patch", default=patch.get("path", default=patch.data)))
            if "\n" not in text and "\0" not in text and self._files.boundary.holds(os.path.join(overlay.folder, text)):
                text = content_of(os.path.join(overlay.folder, text)).decode(errors="replace") or text
            kinds = re.findall(r"""\bkind["']?: *["']?(\w+)""", text)
            names_it = not kinds or (kind in kinds and str(name or "") in text)  # one without a target has both
            if _may_select(patch["target"], kind, name) if patch["target"] else names_it:
                yield patch, text


def _applying(fields: Fragment, path: Fragment) -> Iterator[_Overlay]:
    """The path leads from the top of a repository, of which the files may be only a part."""
    name = fields.document.fallback.file
    known, *unknown = re.split(r"[^/]*(?:\$\{|\{\{)", str(path.get(default=".")), maxsplit=1)
    folders = (os.path.normpath(f"{top}/{known}") for top in reversed(folders_above(name)))
    if folder := next(filter(os.path.isdir, folders), None):
        yield _Overlay(fields, folder, [os.path.realpath(folder)], is_outermost=True, is_guessed=bool(unknown))


def _paths(folder: str, entries: list[Fragment]) -> list[str]:
    written = (entry.data for entry in entries if isinstance(entry.data, str) and "\0" not in entry.data)
    return [os.path.realpath(os.path.join(folder, path)) for path in written]


def _folder_of(file: str) -> str:
    return os.path.dirname(os.path.realpath(file))


def _file_of(overlay: _Overlay) -> str:
    return overlay.fields.document.fallback.file


def _namespace(overlay: _Overlay) -> Fragment:
    return overlay.fields["targetNamespace"] or overlay.fields["namespace"]


def _may_select(target: Fragment, kind: str, name: object) -> bool:
    """kustomize takes both for regular expressions. One that is more than a name is assumed to match."""
    wanted = ((target.get("kind"), kind), (target.get("name"), name))
    return all(given in (None, has) or has is None or not re.fullmatch(r"[\w-]+", str(given)) for given, has in wanted)
