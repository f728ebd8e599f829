"""helmfile: one file that lists the releases."""

import os
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any, Self

from fleetgen.delivery.release import Data, Declared, address_of
from fleetgen.delivery.values import Layers, as_one
from fleetgen.delivery.writable import Order, Orders, Writable
from fleetgen.documents.dialects import HELMFILE
from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.merge import merged
from fleetgen.kubernetes.objects import tolerating_unknown_keys
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, Severity
from fleetgen.model.text import listed, quoted
from fleetgen.project.runner import Runner
from fleetgen.render.escape import yaml_text

_FILE = "helmfile.yaml"
_DEFAULTS_OF_A_RELEASE = (
    *("kubeContext", "createNamespace", "wait", "waitForJobs", "timeout", "atomic", "cleanupOnFail", "force"),
    *("historyMax", "verify", "keyring", "devel", "postRenderer", "postRendererArgs"),
)
"""The keys of `helmDefaults` that a release can have as well."""
_STATED_ELSEWHERE = ("name", "namespace", "version", "values", "set", "setString", "inherit", "needs")
"""The fields that say what is installed. `needs` names releases that the output does not have."""

_NOT_FOLLOWED = ("secrets", "valuesTemplate", "setTemplate")
"""The fields whose values helmfile decrypts or renders first."""


class HelmfileRelease(Writable, frozen=True):
    tool, noun, title = "helmfile", "helmfile release", "helmfile"

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for file, root in store.documents():
            if file == _FILE or not store.is_whole:  # a site's own output may mean anything by `releases`
                for entry in root["releases"]:
                    read = partial(_read, store, chart, entry)
                    yield Declared(_address(entry), _nearest(entry, "version"), read, list(entry["values"]))

    @property
    def cluster(self) -> str | None:
        return str(context) if (context := self._field("kubeContext").data) else None

    def _field(self, key: str) -> Fragment:
        if (own := _nearest(self.holder, key)) or key not in _DEFAULTS_OF_A_RELEASE:
            return own
        top = self.holder.document.root
        return top["helmDefaults"][key] or top[key]

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        """A newer helmfile may know a field that this one does not."""
        check = partial(store.checker.schema_findings, schema="helmfileRelease")
        stated = Fragment(self.holder.document, self.holder.path, without_nulls(self.holder.data))
        yield from tolerating_unknown_keys(check(stated) and check(store.unknowns.with_stand_ins(stated, check)))
        for path in (item for item in self.holder["values"] if isinstance(item.data, str)):
            if meant := store.file_meant_by(path):
                message, hint = f"there is no values file {quoted(path.data)}", f"did you mean {quoted(meant)}?"
                yield Finding("invalid-value/lost-values", message, path.at(), hint, Severity.WARNING)

    def gaps(self) -> Iterator[str]:
        top = self.holder.document.root
        defaults = (top["helmDefaults"][key] for key in ("args", "syncArgs", "postRenderer"))
        for part in (*(_nearest(self.holder, key) for key in _NOT_FOLLOWED), top["bases"], *defaults):
            if part.data:
                yield f"what the helmfile takes from its {part.path[-1]}, at {part.at()}"

    def fields(self) -> Data:
        """They include those from the helmfile's defaults and templates."""
        entries = (self.holder, *self.holder.document.root["templates"].entries().values())
        keys = (*_DEFAULTS_OF_A_RELEASE, *(key for entry in entries for key in entry.entries()))
        parts = {key: self._field(key) for key in keys}
        elsewhere = (*_STATED_ELSEWHERE, "chart") if self.registry_address else _STATED_ELSEWHERE
        fields = {key: part.data for key, part in parts.items() if part and key not in elsewhere}
        return {key: value for key, value in fields.items() if (key, value) != ("createNamespace", True)}  # the default

    @classmethod
    def render(cls, orders: Orders) -> None:
        output, template = orders.output, f"{orders.engine}/helmfile.yaml.j2"
        origin = output.cluster.at(orders.engine, "delivery")
        with output.attempt():
            variables = orders.variables | {"releases": list(map(orders.view, orders.each))}
            text = output.templates.render(template, variables)
            read = output.read(template, text, HELMFILE)
            if any(order.blocks for order in orders.each) and len(read) == 1:
                read = [_with_fields(read[0], orders.each)]
                text = yaml_text.block(read[0]) + "\n"
            sources = partial(_sources, orders.settings.child("chart_version"), orders.each)
            documents = [output.traced(template, data, [origin], sources) for data in read or [{}]]
            output.add(_FILE, origin, text, documents=documents)

    @classmethod
    def file_of(cls, settings: YamlNode, runner: Runner) -> str:
        return _FILE

    @classmethod
    def rendered_fields(cls, name: str, settings: Data, cluster: str) -> Data:
        return {"chart": settings["chart"], "version": settings["chart_version"]}

    def imported_fields(self, rendered: Data, version: str) -> Data:
        """The files of secrets would be looked for beside the new helmfile."""
        fields = {key: value for key, value in self.fields().items() if key != "secrets"}
        return rendered | {"chart": self.address} | fields

    @classmethod
    def import_notes(cls, releases: Sequence[Self]) -> Iterator[str]:
        if needing := listed((release.name for release in releases if release.holder["needs"]), limit=4):
            yield f"The new helmfile has only the scale sets, so first install what {needing} listed under needs."
        if unreachable := listed((release.name for release in releases if not release.registry_address), limit=4):
            yield f"The new helmfile has no repositories, and has moved. Check the chart of {unreachable}."


WAYS = (HelmfileRelease,)


def _read(store: ObjectStore, chart: Chart, entry: Fragment) -> HelmfileRelease:
    layers = Layers(store)
    for item in (item for part in _inherited(entry, "values") for item in part):
        if isinstance(item.data, dict):
            layers.add(item)
        else:
            layers.add_file(item)
    for key in ("set", "setString"):
        layers.add_assignments((item for part in _inherited(entry, key) for item in part), as_text=key != "set")
    for key in _NOT_FOLLOWED:
        layers.note_unread(_nearest(entry, key), f"the helmfile's {key}")
    installed = _nearest(entry, "installed")
    return HelmfileRelease(
        chart=chart,
        name=str(entry.get("name")),
        named_at=entry["name"],
        namespace=entry.document.root["namespace"] or _nearest(entry, "namespace"),
        version=_nearest(entry, "version"),
        values=layers.merged(entry),
        holder=entry,
        unknown=layers.unknown,
        assigned=layers.assigned,
        address=_address(entry),
        switched_off=next((one for one in (installed, _condition(store, entry)) if one and one.data is False), None),
    )


def _condition(store: ObjectStore, entry: Fragment) -> Fragment | None:
    """The value that `condition` names. With several environments, a release is off only if it is off in each."""
    if not (path := _nearest(entry, "condition").data):
        return None
    roots = [root for file, root in store.documents() if file == entry.document.fallback.file]
    common = [layer for root in roots for layer in root["values"]]
    environments = [list(one["values"]) for root in roots for one in root["environments"].entries().values()] or [[]]
    outcomes = []
    for own in environments:
        layers = Layers(store)
        for layer in (*common, *own):
            name = os.path.join(os.path.dirname(entry.document.fallback.file), str(layer.data))
            found = [layer] if isinstance(layer.data, dict) else store.data_file(layer, name)
            if not found or store.unrendered(found[0]):
                return None
            layers.add(as_one(found))
        outcomes.append(reduce(Fragment.__getitem__, str(path).split("."), layers.merged(entry)))
    return outcomes[0] if all(outcome.data is False for outcome in outcomes) else None


def _nearest(entry: Fragment, key: str) -> Fragment:
    return [entry[key], *_inherited(entry, key)][-1] if entry.get("inherit") else entry[key]


def _inherited(entry: Fragment, key: str) -> list[Fragment]:
    """The values of `key` that a release inherits from the helmfile's templates, followed by its own."""
    if not entry.get("inherit"):
        return [entry[key]] if entry.get(key) else []
    templates, found = entry.document.root["templates"], []
    waiting, seen = [entry], set()
    while waiting:
        heir = waiting.pop()
        found.append(heir[key])
        for link in heir["inherit"]:
            if (name := str(link.get("template"))) not in seen and all(other.data != key for other in link["except"]):
                seen.add(name)
                waiting.append(templates[name])
    return [part for part in reversed(found) if part]


def _address(entry: Fragment) -> str:
    """`NAME/CHART` is a chart in one of the helmfile's repositories."""
    chart = str(_nearest(entry, "chart").get(default=""))
    alias, _, name = chart.partition("/")
    known = (repository for repository in entry.document.root["repositories"] if repository.get("name") == alias)
    return next((address_of(repository.get("url"), name) for repository in known), chart)


def _with_fields(helmfile: Any, orders: Sequence[Order]) -> Any:
    """Merges `release_fields` into the helmfile's releases. A malformed helmfile is reported later, when it is read."""
    by_name = {(order.name, order.namespace.value): order.blocks for order in orders}
    entries = [
        merged(entry.data, by_name.get((str(entry.get("name")), str(entry.get("namespace"))), ()))
        for entry in Document(helmfile, orders[0].runner.owner).root["releases"]
    ]
    return helmfile | {"releases": entries} if entries else helmfile


def _sources(version: YamlNode | None, orders: Sequence[Order]) -> list[YamlNode]:
    names = [source(order.name, order.runner.at("release_name")) for order in orders]
    entries = [
        {"name": name, "namespace": order.namespace, "version": version}
        for name, order in zip(names, orders, strict=True)
    ]
    fields = (block.holding({"name": source(one.name), **block.entries()}) for one in orders for block in one.blocks)
    return [source({"releases": [*entries, *fields]})]
