"""The releases of the scale-set chart among the files that a team deploys with other tools."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.engines.arc import releases
from fleetgen.engines.arc.releases import APPLICATION, FLUX_RELEASE, HelmRelease
from fleetgen.engines.arc.runner_set import unrendered
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.walking import SUFFIXES
from fleetgen.kubernetes.store import StoredObject
from fleetgen.model.finding import FindingError
from fleetgen.schemas.library import Library

CHART = "gha-runner-scale-set"
RUNNER_SET = "actions.github.com/AutoscalingRunnerSet"
_TELLING_KEYS = {"githubConfigUrl", "githubConfigSecret", "runnerScaleSetName", "containerMode", "listenerTemplate"}
_TELLING_KEYS |= {"maxRunners", "minRunners"}


def found_releases(
    files: ForeignFiles, *, namespace: str | None = None, chart_version: str | None = None
) -> list[HelmRelease]:
    """`namespace` and `chart_version` are for those that state none. Faults are added to `files.findings`."""
    search = _Search(files)
    found = [*search.releases_of(CHART), *search.runner_sets()]
    copied = {repr(one.values.data) for one in found}  # as fleetgen writes a file beside the Application that holds it
    found += (one for one in search.bare_values() if repr(one.values.data) not in copied)
    return [
        one._replace(
            namespace=one.namespace or _given(namespace, one), version=one.version or _given(chart_version, one)
        )
        for one in found
    ]


def _given(value: str | None, release: HelmRelease) -> Fragment:
    return Document(value, release.holder.at()).root


def is_chart(address: str, chart: str) -> bool:
    """Also from a mirror or a folder, which keep its name."""
    name = address.rstrip("/").rpartition("/")[2].partition("@")[0].partition(":")[0]
    return name == chart or (name.endswith(".tgz") and name.removeprefix(f"{chart}-")[:1].isdigit())


class _Search:
    def __init__(self, files: ForeignFiles) -> None:
        self._files = files
        self._objects = [StoredObject(one.fallback.file, one.root) for one in files.objects]
        self._used: set[str] = set()

    def values_file(self, path: Fragment) -> Fragment | None:
        written = str(path.data)
        if path.path[0] != "spec":  # in a helmfile
            name = self._files.beside(path, written)
        elif written.startswith("$"):
            name = self._files.from_the_top(path, written.partition("/")[2])
        else:
            source = path.document.root.follow(path.path[:-3])
            name = self._files.from_the_top(path, os.path.join(str(source.get("path", default="")), written))
        self._used |= {name} if name else set()
        return self._files.values_in(name) if name else None

    def find(self, kind: str, name: str, namespace: str) -> StoredObject | None:
        """Many files leave the namespace to the tool that applies them."""
        alike = [one for one in self._objects if (one.kind, one.name) == (kind, name)]
        there = (one for one in alike if one.namespace == namespace)
        anywhere = (one for one in alike if "default" in (namespace, one.namespace))
        return next(there, None) or next(anywhere, None)

    def releases_of(self, chart: str) -> Iterator[HelmRelease]:
        for address, read in list(self._every_release()):
            try:
                yield from [read()] if is_chart(address, chart) else ()
            except FindingError as error:
                self._files.findings.append(error.finding)

    def _every_release(self) -> Iterator[tuple[str, Callable[[], HelmRelease]]]:
        """Each with its chart, so that the files of other charts are never read."""
        for document in (one for documents in self._files.others.values() for one in documents):
            for entry in document.root["releases"]:
                yield releases.helmfile_chart(entry), partial(releases.from_helmfile, self, entry)
        for stored in self._objects:
            if stored.kind == APPLICATION:
                for source in releases.charts_of(stored):
                    yield releases.argo_chart(source), partial(releases.from_argo, self, stored, source)
            elif stored.kind == FLUX_RELEASE:
                yield releases.flux_chart(self, stored)[0], partial(releases.from_flux, self, stored)

    def runner_sets(self) -> Iterator[HelmRelease]:
        roles = [one.root for one in self._objects if one.root.get("kind") in ("Role", "RoleBinding")]
        for stored in (one for one in self._objects if one.kind == RUNNER_SET):
            yield HelmRelease(*unrendered(stored.root, roles), [], "manifests", stored.root)

    def bare_values(self) -> Iterator[HelmRelease]:
        """After the other releases, whose files are not bare."""
        known = Library()["chartValues"]["properties"].keys()
        for name, (document, *_) in self._files.others.items():
            keys = document.data.keys() if isinstance(document.data, dict) else set()
            is_mostly_known = 2 * len(keys & known) >= len(keys) or name in self._files.named
            if name not in self._used and keys & _TELLING_KEYS and is_mostly_known:
                values, unstated = Fragment(document, (), without_nulls(document.data)), Fragment(document, (), None)
                yield HelmRelease(_release_name(name), unstated, unstated, values, [], "values", values)


def _release_name(file: str) -> str:
    path = Path(os.path.abspath(file))
    stem = path.name
    while stem.lower().endswith(SUFFIXES):
        stem = stem.rpartition(".")[0]
    return path.parent.name if stem == "values" else stem
