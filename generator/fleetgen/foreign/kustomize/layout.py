"""A repository's kustomizations, and the Flux Kustomizations and Applications that apply its folders."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.foreign.files import ForeignFiles, is_object
from fleetgen.foreign.walking import content_of, folders_above, shown_path, walk
from fleetgen.model.regex import regex

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")
_OF_APPLIERS = re.compile(rb"kustomize\.toolkit\.fluxcd\.io/v|argoproj\.io/v1alpha1(?s:.*)\spath:")
_FILLED_IN = regex(r"[^/]*(?:\$\{|\{\{)")


class Target(NamedTuple):
    """What a controller applies."""

    fields: Fragment
    """Its changes, most of which are spelt as in a kustomization."""
    folder: str
    is_guessed: bool
    """Whether a placeholder stands in its path, so that it may apply anything below the rest of that."""


class Layout:
    """It covers the whole repository, as what applies a folder is seldom in that folder. All paths are real."""

    def __init__(self, files: ForeignFiles) -> None:
        self._files, self._real = files, files.boundary.real
        self._folder_at = cache(self._find_folder)
        self.kustomizations: dict[str, Fragment] = {}
        """By folder."""
        self.appliers: dict[str, list[Fragment]] = {}
        """By file."""
        self.astray: list[Fragment] = []
        """The Flux Kustomizations whose paths are not in this repository."""
        for name in (name for top in files.boundary.tops for name in walk(shown_path(top))):
            is_a_kustomization = os.path.basename(name) in KUSTOMIZATIONS
            if is_a_kustomization or _OF_APPLIERS.search(content_of(name)):
                self._add(name, is_a_kustomization=is_a_kustomization)

    def _add(self, name: str, *, is_a_kustomization: bool) -> None:
        for document in self._files.read(name, is_required=False):
            if is_object(document) and self.targets(document.root):
                self.appliers.setdefault(self._real(name), []).append(document.root)
            elif is_object(document) and is_flux(document.root):
                self.appliers.setdefault(self._real(name), []).append(document.root)  # others may depend on it
                self.astray.append(document.root)
            elif is_a_kustomization and not is_object(document):
                self.kustomizations.setdefault(self._real(os.path.dirname(name)), document.root)
        if is_a_kustomization and self._files.is_faulty(name):
            self._files.unreadable_kustomizations.append(name)

    def inputs(self, folder: str) -> list[str]:
        """The files and folders that a kustomization builds."""
        fields = self.kustomizations[folder]
        return self._files.boundary.resolved(
            folder, (entry.data for key in ("resources", "bases", "components") for entry in fields[key])
        )

    def files_built_by(self, names: Iterable[str]) -> Iterator[str]:
        """The files that these build or apply, through any others."""
        waiting, seen = [self._real(name) for name in names if self._leads_on(name)], set()
        while waiting:
            if (path := waiting.pop()) in seen or not self._files.boundary.holds(path):
                continue
            seen.add(path)
            if os.path.basename(path) in KUSTOMIZATIONS and os.path.dirname(path) in self.kustomizations:
                waiting += self.inputs(os.path.dirname(path))
            every = (target for applier in self.appliers.get(path, ()) for target in self.targets(applier))
            waiting += (target.folder for target in every if not target.is_guessed)
            if path in self.kustomizations:
                waiting.append(self._real(self.kustomizations[path].document.fallback.file))
            elif os.path.isdir(path):
                waiting += map(self._real, walk(path))
            elif os.path.isfile(path):
                yield shown_path(path)

    def _leads_on(self, name: str) -> bool:
        return os.path.basename(name) in KUSTOMIZATIONS or (bool(self.appliers) and self._real(name) in self.appliers)

    def targets(self, applier: Fragment) -> list[Target]:
        """The source may be another repository. So the top, which each has, counts only for Flux's own source."""
        spec = applier["spec"]
        if is_flux(applier):
            is_own = spec.get("sourceRef", "name", default="flux-system") == "flux-system"
            sources = [(spec, spec["path"])] if is_own or _is_below_the_top(spec) else []
        elif applier.get("kind") in ("Application", "ApplicationSet"):
            spec = spec["template"]["spec"] or spec
            folders = (one for one in (spec["source"], *spec["sources"]) if _is_below_the_top(one) and not one["helm"])
            sources = [(source["kustomize"], source["path"]) for source in folders]
        else:
            return []
        found = []
        for fields, path in sources:
            known, *unknown = _FILLED_IN.split(str(path.get(default=".")), maxsplit=1)
            if folder := self._folder_at(os.path.dirname(path.document.fallback.file), known):
                found.append(Target(fields, folder, bool(unknown)))
        return found

    def _find_folder(self, start: str, path: str) -> str | None:
        """The path leads from the top of a repository, of which the files may be only a part."""
        folders = (f"{top}/{path}" for top in reversed(folders_above(os.path.join(start, "file"))))
        folder = next(filter(os.path.isdir, folders), None)
        return self._real(folder) if folder and not os.path.exists(f"{folder}/Chart.yaml") else None


def is_flux(root: Fragment) -> bool:
    return bool(root.get("kind") == "Kustomization" and root["spec"])


def _is_below_the_top(source: Fragment) -> bool:
    return bool(str(source.get("path", default="")).strip("./"))
