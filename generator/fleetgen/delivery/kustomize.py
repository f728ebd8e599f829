"""The `helmCharts` of a kustomization."""

from collections.abc import Iterator
from functools import partial

from fleetgen.delivery.release import Declared, Release
from fleetgen.delivery.values import Layers
from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart


class KustomizedChart(Release, frozen=True):
    """It is reported as values, since no tool keeps it as a release."""

    tool, noun = "values", "kustomize chart"
    is_guessed, runs_helm = True, False

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for entry in (entry for _, root in store.documents() for entry in root["helmCharts"]):
            yield Declared(str(entry.get("name")), entry["version"], partial(_read, store, chart, entry))


WAYS = (KustomizedChart,)


def _read(store: ObjectStore, chart: Chart, entry: Fragment) -> Release:
    layers, root = Layers(store), entry.document.root
    merging = entry.get("valuesMerge", default="override") if entry["valuesInline"] else "override"
    if merging == "merge":
        layers.add(entry["valuesInline"])
    if entry["valuesFile"] and merging != "replace":
        layers.add_file(entry["valuesFile"])
    if merging != "merge":
        layers.add(entry["valuesInline"])
    for path in entry["additionalValuesFiles"]:
        layers.add_file(path)
    values = layers.merged(entry)
    return KustomizedChart(
        chart=chart,
        name=str(entry.get("releaseName") or entry.get("name")),
        named_at=entry["releaseName"] or None,
        namespace=entry["namespace"] or root["namespace"],
        version=entry["version"],
        values=values,
        holder=values,
        unknown=[*layers.unknown, *store.patches(root)],
    )
