"""The Helm releases that documents ask for, each with the values that Helm would end up with."""

import re
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.embedded import embedded_yaml
from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import go_data
from fleetgen.engines.arc.delivery import HELMFILE
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Severity
from fleetgen.model.text import quoted


class HelmRelease(NamedTuple):
    name: str
    namespace: Fragment
    version: Fragment
    values: Fragment


def helm_releases(store: ObjectStore) -> Iterator[HelmRelease]:
    for document in store.files.get(HELMFILE, ()):
        for release in document.root["releases"]:
            if release.get("installed") is not False:
                with store.reading(()):
                    yield _from_helmfile(store, release)
    for application in store.of_kind("argoproj.io/Application"):
        spec = application.root["spec"]
        for chart in filter(None, [*spec["sources"]] or [spec["source"]]):
            with store.reading(application.owners):
                yield _from_argo(store, application, chart)
    for stored in store.of_kind("helm.toolkit.fluxcd.io/HelmRelease"):
        with store.reading(stored.owners):
            yield _from_flux(store, stored)


def _from_helmfile(store: ObjectStore, release: Fragment) -> HelmRelease:
    layers = []
    for item in release["values"]:
        if isinstance(item.data, dict):
            layers.append(item)
        elif documents := store.files.get(str(item.data).removeprefix("./")):
            layers.append(documents[0].root)
        else:
            _unread(store, item, f"the values in {quoted(item.data)}")
    layers += _assignments(store, release["set"])
    return HelmRelease(str(release.get("name")), release["namespace"], release["version"], _merged(layers, release))


def _from_argo(store: ObjectStore, application: StoredObject, chart: Fragment) -> HelmRelease:
    helm = chart["helm"]
    inline = helm["valuesObject"] or (helm["values"] and embedded_yaml(helm["values"]))  # the first hides the second
    layers = [*filter(None, [inline]), *_assignments(store, helm["parameters"])]
    name, namespace = (
        helm.get("releaseName", default=application.name),
        application.root["spec"]["destination"]["namespace"],
    )
    return HelmRelease(name, namespace, chart["targetRevision"], _merged(layers, chart))


def _from_flux(store: ObjectStore, stored: StoredObject) -> HelmRelease:
    spec = stored.root["spec"]
    namespace = spec.get("chartRef", "namespace", default=stored.namespace)
    chart = store.find("source.toolkit.fluxcd.io/OCIRepository", spec.get("chartRef", "name"), namespace)
    version = chart.root["spec"]["ref"]["tag"] if chart else spec["chart"]["spec"]["version"]
    name = spec.get("releaseName") or "-".join(filter(None, (spec.get("targetNamespace"), stored.name)))
    return HelmRelease(name, spec["targetNamespace"] or stored.root["metadata"]["namespace"], version, spec["values"])


def _unread(store: ObjectStore, where: Fragment, what: str) -> None:
    hint = "set them with a def's keys or its values block"
    store.report([Finding("not-checked", f"{what} are not checked", where.at(), hint, Severity.WARNING)], ())


def _assignments(store: ObjectStore, items: Fragment) -> Iterator[Fragment]:
    """What `helm --set` makes of each `{name: a.b, value: 1}`."""
    for item in items:
        name = str(item.get("name"))
        if "[" in name or not item["value"]:
            _unread(store, item, f"the values that are set as {quoted(name)}")
            continue
        value = item.get("value")
        if isinstance(value, str) and re.fullmatch("true|false|0|[1-9][0-9]*", value) and not item.get("forceString"):
            value = go_data(YamlNode(value, plain=True))
        for key in reversed(re.split(r"(?<!\\)\.", name)):
            value = {key.replace("\\.", "."): value}
        yield Document(value, item.at("value")).root


def _merged(layers: Sequence[Fragment], release: Fragment) -> Fragment:
    if len(layers) == 1:
        return layers[0]
    data: Any = reduce(_over, (layer.data for layer in layers), {})
    return Document(data, release.at(), partial(_trees, layers), owners=release.document.owners).root


def _over(base: Any, top: Any) -> Any:
    """As Helm merges: mappings by key, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _over(base.get(key), value) for key, value in top.items()}
    return top


def _trees(layers: Sequence[Fragment]) -> list[YamlNode]:
    return [layer.tree for layer in layers]
