"""Finds the releases of the scale-set chart in the files that a team deploys with other tools."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.engines.arc import releases
from fleetgen.engines.arc.found.limits import within_limits
from fleetgen.engines.arc.found.runner_set import unrendered
from fleetgen.engines.arc.helm_values import as_one
from fleetgen.engines.arc.releases import APPLICATION, FLUX_RELEASE, HelmRelease
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.walking import SUFFIXES, nearness
from fleetgen.kubernetes.store import StoredObject
from fleetgen.model.finding import Finding, FindingError, Severity
from fleetgen.model.text import nearest, quoted
from fleetgen.schemas.library import Library

CHART = "gha-runner-scale-set"
RUNNER_SET = "actions.github.com/AutoscalingRunnerSet"
_CONTROLLER = f"{CHART}-controller"
_TYPICAL_KEYS = {"githubConfigUrl", "githubConfigSecret", "runnerScaleSetName", "containerMode", "listenerTemplate"}
_TYPICAL_KEYS |= {"maxRunners", "minRunners"}


def found_releases(
    files: ForeignFiles, *, namespace: str | None = None, chart_version: str | None = None
) -> list[HelmRelease]:
    """`namespace` and `chart_version` are for releases that state none. Faults are added to `files.findings`."""
    return [
        replace(
            one, namespace=one.namespace or _given(namespace, one), version=one.version or _given(chart_version, one)
        )
        for one in within_limits(files, _every_release(files))
    ]


def _every_release(files: ForeignFiles) -> Iterator[HelmRelease]:
    search = _Search(files)
    names: dict[str, list[str]] = {}
    for release in chain(search.read(search.declared()), search.runner_sets()):
        yield release
        names.setdefault(repr(release.values.data), []).append(release.name)
    for release in search.bare_values():
        if any(_is_a_copy(release, name) for name in names.get(repr(release.values.data), ())):
            files.used.add(release.holder.document.fallback.file)
        else:
            yield release


def _is_a_copy(bare: HelmRelease, name: str) -> bool:
    """fleetgen's own output has a values file beside each Application. Under another name, it is another scale set."""
    return bool(bare.values["runnerScaleSetName"]) or name in (bare.name, f"arc-{bare.name}")


def templated_releases(files: ForeignFiles) -> list[HelmRelease]:
    """One release for each ApplicationSet whose template has values. Its generators are not run."""
    search = _Search(files)
    sets = (one for one in files.objects if one.root.get("kind") == "ApplicationSet")
    templates = (StoredObject(one.fallback.file, one.root["spec"]["template"]) for one in sets)
    found = search.read(declared for template in templates for declared in search.in_application(template))
    return [one for one in within_limits(files, found) if one.values.data]


def found_controllers(files: ForeignFiles) -> list[Fragment]:
    """The version of each release of the controller's chart."""
    declared = (one.version for one in _Search(files).declared() if is_chart(one.chart, _CONTROLLER))
    charts = (documents[0].root for name, documents in files.others.items() if os.path.basename(name) == "Chart.yaml")
    needed = (one["version"] for chart in charts for one in chart["dependencies"] if one.get("name") == _CONTROLLER)
    return [version for version in (*declared, *needed) if version]


def unrecognised_files(files: ForeignFiles, releases: Sequence[HelmRelease]) -> list[str]:
    """The files that seem to have a scale set, but in which none was found."""
    urls = [one.values["githubConfigUrl"] for one in releases]
    known = {
        *files.skipped,
        *files.used,
        *(one.origin.file for one in files.findings),
        *(url.at().file for url in urls),
    }
    return sorted(files.with_a_url - known)


def _given(value: str | None, release: HelmRelease) -> Fragment:
    return Document(value, release.holder.at()).root


def is_chart(address: str, chart: str) -> bool:
    """Goes by the last part of the address, so the chart may come from a mirror, a folder or an archive."""
    name = address.rstrip("/").rpartition("/")[2].partition("@")[0].partition(":")[0]
    return name == chart or (name.endswith(".tgz") and name.removeprefix(f"{chart}-")[:1].isdigit())


class _Declared(NamedTuple):
    """A release whose values are read on demand, so that the values files of other charts are never opened."""

    chart: str
    version: Fragment
    read: Callable[[], HelmRelease]


class _Search:
    def __init__(self, files: ForeignFiles) -> None:
        self._files = files
        self._asking = os.curdir
        self._objects = [StoredObject(one.fallback.file, one.root) for one in files.objects]
        self._by_name: dict[tuple[str, str], list[StoredObject]] = {}
        for stored in self._objects:
            self._by_name.setdefault((stored.kind, str(stored.name)), []).append(stored)

    def values_file(self, path: Fragment) -> Fragment | None:
        written = str(path.data)
        if path.path[0] != "spec":  # in a helmfile or a kustomization
            name = self._files.beside(path, written)
        elif written.startswith("$"):
            name = self._files.in_repository(path, written.partition("/")[2])
        else:
            source = path.document.root.follow(path.path[:-3])
            name = self._files.in_repository(path, os.path.join(str(source.get("path", default="")), written))
        return self._values(name)

    def _values(self, file: str | None) -> Fragment | None:
        return as_one(documents) if file and (documents := self._files.values_in(file)) else None

    def find(self, kind: str, name: str, namespace: str) -> StoredObject | None:
        """Many files leave the namespace to the tool that applies them. Of several matches, the nearest file wins."""
        alike = (
            one
            for one in self._by_name.get((kind, name), ())
            if one.namespace == namespace or "default" in (namespace, one.namespace)
        )
        return max(alike, key=lambda one: (nearness(self._asking, one.path), one.namespace == namespace), default=None)

    def _from(self, stored: StoredObject) -> "_Search":
        search = copy(self)
        search._asking = stored.path
        return search

    def read(self, declared: Iterable[_Declared]) -> Iterator[HelmRelease]:
        for one in [one for one in declared if is_chart(one.chart, CHART)]:
            try:
                yield one.read()
            except FindingError as error:
                self._files.refuse(error.finding)
                if error.finding.rule == "input-limit":
                    return

    def declared(self) -> Iterator[_Declared]:
        for document in (one for documents in self._files.others.values() for one in documents):
            for entry in document.root["releases"]:
                yield _Declared(*releases.helmfile_chart(entry), partial(releases.from_helmfile, self, entry))
            for entry in document.root["helmCharts"]:
                read = partial(releases.from_kustomization, self, entry)
                yield _Declared(str(entry.get("name")), entry["version"], read)
        for stored in self._objects:
            if stored.kind == APPLICATION:
                yield from self.in_application(stored)
            elif stored.kind == FLUX_RELEASE:
                near = self._from(stored)
                yield _Declared(*releases.flux_chart(near, stored), partial(releases.from_flux, near, stored))

    def in_application(self, stored: StoredObject) -> Iterator[_Declared]:
        for source in releases.charts_of(stored):
            folder = source["path"]
            parent = self._chart(self._files.in_repository(folder, f"{folder.data}/Chart.yaml") if folder else None)
            if parent and len(needed := _dependencies(parent)) == 1:
                yield _Declared(CHART, needed[0]["version"], partial(self._through_its_parent, stored, source, parent))
            else:
                yield _Declared(*releases.argo_chart(source), partial(releases.from_argo, self, stored, source))

    def _chart(self, file: str | None) -> Fragment | None:
        documents = self._files.read(file, is_required=False) if file else []
        return documents[0].root if documents else None

    def _through_its_parent(self, stored: StoredObject, source: Fragment, parent: Fragment) -> HelmRelease:
        below = filter(None, [self._values(self._files.beside(parent, "values.yaml"))])
        whole = releases.from_argo(self, stored, source, *below)
        inner = _as_a_dependency(whole, parent, *_dependencies(parent))
        if inner.values or not whole.values["githubConfigUrl"]:
            return inner
        has_templates = Path(parent.document.fallback.file).with_name("templates").is_dir()  # perhaps the chart's own
        if not has_templates:
            message, key = f"Helm does not pass these values on to the dependency {CHART}", inner.values.path[-1]
            raise FindingError(
                "chart-ignores", message, whole.values.key_at("githubConfigUrl"), f"indent them under {key}:"
            )
        return replace(inner, values=whole.values)

    def runner_sets(self) -> Iterator[HelmRelease]:
        roles: dict[str, list[Fragment]] = {}
        for stored in (one for one in self._objects if one.root.get("kind") in ("Role", "RoleBinding")):
            roles.setdefault(str(stored.name).rpartition("-gha-rs-")[0].replace("_", "-"), []).append(stored.root)
        for stored in (one for one in self._objects if one.kind == RUNNER_SET):
            yield HelmRelease(*unrendered(stored.root, roles.get(str(stored.name), ())), [], "manifests", stored.root)

    def bare_values(self) -> Iterator[HelmRelease]:
        """Values files that no release names. Call this last, when the other releases have marked theirs as used."""
        for name, documents in list(self._files.others.items()):
            if name not in self._files.used:
                whole = as_one([one.root for one in documents])
                yield from self._releases_in(name, Fragment(whole.document, (), without_nulls(whole.data)))

    def _releases_in(self, name: str, root: Fragment) -> Iterator[HelmRelease]:
        """Beside another chart's Chart.yaml, only the values that it passes on to ARC's chart count."""
        unstated = Fragment(root.document, (), None)
        whole = HelmRelease(_release_name(name), unstated, unstated, root, [], "values", root)
        chart = self._chart(self._files.beside(root, "Chart.yaml"))
        needed = _dependencies(chart) if chart else []
        self._files.findings += _misspelt_aliases(root, chart) if chart else ()
        for dependency in needed or [unstated]:
            inner = _as_a_dependency(whole, chart, dependency)
            if inner.values.entries().keys() & {*_TYPICAL_KEYS, "template"}:
                yield replace(inner, name=_as_a_release(dependency.get("alias") or whole.name), holder=inner.values)
        if chart is None and _are_values(root, is_named=name in self._files.named):
            yield whole
        elif chart and root.get("githubConfigUrl") and (needed or chart.get("name") == CHART):  # a copy of ARC's
            yield replace(whole, version=[chart, *needed][-1]["version"], parent=chart)


def _dependencies(chart: Fragment) -> list[Fragment]:
    return [one for one in chart["dependencies"] if one.get("name") == CHART]


def _misspelt_aliases(values: Fragment, chart: Fragment) -> Iterator[Finding]:
    """Only a warning, because the parent chart's own templates may read the key."""
    taken = {str(one.get("alias", default=one.get("name"))) for one in chart["dependencies"]}
    unset = [key for one in _dependencies(chart) if not values[key := str(one.get("alias", default=CHART))]]
    for key, inner in values.entries().items() if unset else ():
        is_for_the_chart = key not in taken and not _TYPICAL_KEYS.isdisjoint(inner.entries())
        if is_for_the_chart and (meant := unset[0] if key == CHART else nearest(key, unset[:100])):
            message = f"no dependency in Chart.yaml is called {quoted(key)}, so Helm does not pass these values on"
            hint = f"did you mean {quoted(meant)}?"
            yield Finding("chart-ignores", message, values.key_at(key), hint, Severity.WARNING)


def _as_a_dependency(whole: HelmRelease, parent: Fragment | None, dependency: Fragment) -> HelmRelease:
    condition = reduce(Fragment.__getitem__, str(dependency.get("condition")).split("."), whole.values)
    repository = str(dependency.get("repository"))
    return replace(
        whole,
        values=whole.values[str(dependency.get("alias", default=CHART))],
        version=dependency["version"],
        chart=releases.address_of(repository, CHART) if repository.startswith("oci://") else None,
        switched_off=condition if condition.data is False else None,
        parent=parent,
    )


def _are_values(root: Fragment, *, is_named: bool) -> bool:
    """Another tool's settings may have one of these keys among many of its own."""
    keys = root.entries().keys()
    is_mostly_known = 2 * len(keys & Library()["chartValues"]["properties"].keys()) >= len(keys)
    has_a_runner = any(one.get("name") == "runner" for one in root["template"]["spec"]["containers"])
    is_sure = is_named or {"githubConfigUrl", "githubConfigSecret"} <= keys
    return bool(keys & _TYPICAL_KEYS or has_a_runner) and (is_mostly_known or is_sure)


def _release_name(file: str) -> str:
    path = Path(os.path.abspath(file))
    stem = path.name
    while stem.lower().endswith(SUFFIXES):
        stem = stem.rpartition(".")[0]
    return _as_a_release(path.parent.name if stem == "values" else stem)


def _as_a_release(name: object) -> str:
    """Returns a name that Helm accepts."""
    return re.sub("[^a-z0-9.]+", "-", str(name).lower())[: releases.LONGEST_RELEASE_NAME].strip("-.") or "values"
