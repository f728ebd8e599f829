"""The Helm releases that documents ask for, each with the values that Helm would end up with."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.embedded import embedded_yaml
from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import go_data
from fleetgen.engines.arc.delivery import HELMFILE
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Sourced, not_checked
from fleetgen.model.text import quoted
from fleetgen.project.runner import Runner


class HelmRelease(NamedTuple):
    name: str
    namespace: Fragment
    version: Fragment
    values: Fragment
    unread: list[Sourced[str]]
    """Further values that it has, from where fleetgen cannot see."""
    switched_off: Fragment | None = None
    """A helmfile's `installed: false`."""


def release_findings(release: HelmRelease, runner: Runner | None) -> Iterator[Finding]:
    for part in release.unread:
        hint = "set them with a def's keys or its values block, or accept this with allow"
        yield not_checked(f"{part.value} are not checked", part.origin, hint)
    if release.switched_off and runner and runner.caps.cap != 0:
        hint = "set max_runners: 0 first, so that its jobs can finish, or remove installed"
        yield Finding("invalid-value", f"{release.name} is not installed", release.switched_off.at(), hint)


class _Layers:
    """One release's values, from the weakest to the strongest."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self.read: list[Fragment] = []
        self.unread: list[Sourced[str]] = []

    def add(self, values: Fragment) -> None:
        self.read += filter(None, [values])

    def add_file(self, path: Fragment) -> None:
        """The way to the cluster's folder depends on the site's repository, so the end of the path decides."""
        steps = str(path.data).split("/")
        ends = ("/".join(steps[start:]) for start in range(len(steps)))
        if documents := next(filter(None, map(self._store.files.get, ends)), None):
            self.add(documents[0].root)
        else:
            self.unread.append(Sourced(f"the values in {quoted(path.data)}", path))

    def add_config_map(self, reference: Fragment, namespace: str) -> None:
        """One of Flux's `valuesFrom`."""
        kind, name = reference.get("kind"), reference.get("name")
        found = self._store.find(kind, name, namespace) if kind == "ConfigMap" and not reference["targetPath"] else None
        if found and (text := found.root["data"][reference.get("valuesKey", default="values.yaml")]):
            self.add(embedded_yaml(text))
        elif kind != "Secret":  # those are for credentials, which the rules do not look at
            self.unread.append(Sourced(f"the values in the {kind} {name}", reference["name"]))

    def add_assignments(self, items: Iterable[Fragment], *, as_text: bool = False) -> None:
        """What `helm --set` makes of each `{name: a.b, value: 1}`."""
        for item in items:
            name, value = str(item.get("name")), item.get("value")
            if "[" in name or value is None:
                self.unread.append(Sourced(f"the values that are set as {quoted(name)}", item["name"]))
                continue
            if as_text or item.get("forceString"):
                value = str(value)
            elif isinstance(value, str) and re.fullmatch("true|false|null|0|-?[1-9][0-9]*", value):
                value = go_data(YamlNode(value, plain=True))
            for key in reversed(re.split(r"(?<!\\)\.", name)):
                value = {key.replace("\\.", "."): value}
            self.add(Document(value, item.at("value")).root)


def helm_releases(store: ObjectStore) -> Iterator[HelmRelease]:
    for document in store.files.get(HELMFILE, ()):
        for release in document.root["releases"]:
            yield _from_helmfile(store, release)
    for application in store.of_kind("argoproj.io/Application"):
        spec = application.root["spec"]
        for chart in filter(None, [*spec["sources"]] or [spec["source"]]):
            if chart["helm"] or not chart["ref"]:  # a source with only a `ref` lends its files to the others
                with store.reading(application.owners):
                    yield _from_argo(store, application, chart)
    for stored in store.of_kind("helm.toolkit.fluxcd.io/HelmRelease"):
        with store.reading(stored.owners):
            yield _from_flux(store, stored)


def _from_helmfile(store: ObjectStore, release: Fragment) -> HelmRelease:
    layers = _Layers(store)
    for item in (item for part in _inherited(release, "values") for item in part):
        if isinstance(item.data, dict):
            layers.add(item)
        else:
            layers.add_file(item)
    for key in ("set", "setString"):
        layers.add_assignments((item for part in _inherited(release, key) for item in part), as_text=key != "set")
    namespace, version, installed = (
        [release[key], *_inherited(release, key)][-1] for key in ("namespace", "version", "installed")
    )
    return HelmRelease(
        name=str(release.get("name")),
        namespace=release.document.root["namespace"] or namespace,
        version=version,
        values=_merged(layers.read, release),
        unread=layers.unread,
        switched_off=installed if installed.data is False else None,
    )


def _inherited(release: Fragment, key: str) -> list[Fragment]:
    """What the helmfile's templates give a release under a key, and last what it has itself."""
    templates, found = release.document.root["templates"], []
    waiting, seen = [release], set()
    while waiting:
        one = waiting.pop()
        found.append(one[key])
        for link in one["inherit"]:
            if (name := str(link.get("template"))) not in seen and all(other.data != key for other in link["except"]):
                seen.add(name)
                waiting.append(templates[name])
    return [part for part in reversed(found) if part]


def _from_argo(store: ObjectStore, application: StoredObject, chart: Fragment) -> HelmRelease:
    helm, layers = chart["helm"], _Layers(store)
    for path in helm["valueFiles"]:
        layers.add_file(path)
    layers.add(helm["valuesObject"] or (helm["values"] and embedded_yaml(helm["values"])))  # the first hides the second
    layers.add_assignments(helm["parameters"])
    return HelmRelease(
        name=helm.get("releaseName", default=application.name),
        namespace=application.root["spec"]["destination"]["namespace"],
        version=chart["targetRevision"],
        values=_merged(layers.read, chart),
        unread=layers.unread,
    )


def _from_flux(store: ObjectStore, stored: StoredObject) -> HelmRelease:
    spec, layers = stored.root["spec"], _Layers(store)
    for reference in spec["valuesFrom"]:
        layers.add_config_map(reference, stored.namespace)
    layers.add(spec["values"])
    namespace = spec.get("chartRef", "namespace", default=stored.namespace)
    chart = store.find("source.toolkit.fluxcd.io/OCIRepository", spec.get("chartRef", "name"), namespace)
    return HelmRelease(
        name=spec.get("releaseName") or "-".join(filter(None, (spec.get("targetNamespace"), stored.name))),
        namespace=spec["targetNamespace"] or stored.root["metadata"]["namespace"],
        version=chart.root["spec"]["ref"]["tag"] if chart else spec["chart"]["spec"]["version"],
        values=_merged(layers.read, spec),
        unread=layers.unread,
    )


def _merged(layers: Sequence[Fragment], release: Fragment) -> Fragment:
    if len(layers) == 1 and layers[0].path[:1] != ("releases",):  # only a helmfile's own values still have nulls
        return layers[0]
    data: Any = without_nulls(reduce(_over, (layer.data for layer in layers), {}))  # to Helm, null removes a key
    return Document(data, release.at(), partial(_trees, layers), owners=release.document.owners).root


def _over(base: Any, top: Any) -> Any:
    """As Helm merges: mappings by key, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _over(base.get(key), value) for key, value in top.items()}
    return top


def _trees(layers: Sequence[Fragment]) -> list[YamlNode]:
    return [layer.tree for layer in layers]
