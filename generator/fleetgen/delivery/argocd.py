"""Argo CD: an Application for each release."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from msgspec.structs import asdict, replace

from fleetgen.delivery.helm import as_a_dependency, dependencies
from fleetgen.delivery.release import Data, Declared, Release, address_of
from fleetgen.delivery.values import Layers, as_one
from fleetgen.delivery.writable import Order, Orders, Writable, split_address, without, without_empty
from fleetgen.documents.document import Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import embedded_yaml
from fleetgen.documents.unknowns import is_unknown
from fleetgen.kubernetes.applied import applied_metadata
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart, names_chart
from fleetgen.model.finding import Finding, FindingError, Related, Severity
from fleetgen.model.mappings import without_none
from fleetgen.model.output import ARGO_CD, IN_CLUSTER
from fleetgen.model.text import suggestion
from fleetgen.output.deployed import identity
from fleetgen.project.blocks import commonest, layered
from fleetgen.project.runner import Runner, slug

_STATED_ELSEWHERE = ("releaseName", "values", "valuesObject", "valueFiles", "parameters", "ignoreMissingValueFiles")


class Application(Writable, frozen=True):
    tool, noun, title = "argocd", "Argo CD Application", "Argo CD"
    kinds: ClassVar = {"Application": "argoproj.io/v1alpha1"}
    runs_helm = False
    keeping_patch = '{"metadata":{"finalizers":null}}'

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for stored in store.written("argoproj.io/Application"):
            yield from cls._declared_in(store, chart, stored.root)

    @classmethod
    def _declared_in(cls, store: ObjectStore, chart: Chart, root: Fragment) -> Iterator[Declared]:
        for source in _charts(root):
            folder = source["path"]
            parent = store.chart_in(folder, str(folder.data), from_the_top=True) if folder else None
            if parent and len(needed := dependencies(parent, chart.name)) == 1:
                yield Declared(
                    chart.name, needed[0]["version"], partial(cls._through, store, chart, root, source, parent)
                )
            else:
                yield Declared(
                    _address(source), _version(source, chart), partial(cls._read, store, chart, root, source)
                )

    @classmethod
    def _read(
        cls, store: ObjectStore, chart: Chart, root: Fragment, source: Fragment, defaults: Fragment | None = None
    ) -> Self:
        """`defaults` are the chart's values, if the chart is the team's own."""
        helm, layers = source["helm"], Layers(store)
        for file in helm["valueFiles"]:
            path, folder = str(file.data), str(source.get("path", default=""))
            layers.add_file(file, path.partition("/")[2] if path.startswith("$") else os.path.join(folder, path))
        layers.add(helm["valuesObject"] or (helm["values"] and embedded_yaml(helm["values"])))
        layers.add_assignments(helm["parameters"])
        layers.note_unread(helm["fileParameters"], "the Application's fileParameters")
        name = helm["releaseName"] or root["metadata"]["name"]
        return cls(
            chart=chart,
            name=str(name.data),
            named_at=name,
            namespace=root["spec"]["destination"]["namespace"],
            version=_version(source, chart),
            values=layers.merged(source, defaults),
            assigned=layers.assigned,
            holder=root,
            unknown=[*layers.unknown, *store.patches(root)],
            address=_address(source),
            installer=identity(root),
        )

    @classmethod
    def _through(cls, store: ObjectStore, chart: Chart, root: Fragment, source: Fragment, parent: Fragment) -> Self:
        defaults = store.values_file(parent, "values.yaml")
        whole = cls._read(store, chart, root, source, as_one(defaults) if defaults else None)
        inner = as_a_dependency(whole, parent, *dependencies(parent, chart.name))
        if inner.values or not whole.values[chart.telling_key]:
            return inner
        if Path(parent.document.fallback.file).with_name("templates").is_dir():  # perhaps a copy of the chart's own
            return replace(inner, values=whole.values)
        message = f"Helm does not pass these values on to the dependency {chart.name}"
        hint = f"indent them under {inner.values.path[-1]}:"
        raise FindingError("chart-ignores/not-passed-on", message, whole.values.key_at(chart.telling_key), hint)

    @property
    def cluster(self) -> str | None:
        destination = self.holder["spec"]["destination"]
        cluster = destination.get("name") or destination.get("server")
        return None if cluster in (None, "", IN_CLUSTER, "in-cluster") else str(cluster)

    @property
    def is_shared(self) -> bool:
        return len(_charts(self.holder)) > 1 or self.parent is not None

    @property
    def _source(self) -> Fragment | None:
        return next((source for source in _charts(self.holder) if self.chart.is_at(_address(source))), None)

    @property
    def takes_a_tag(self) -> bool:
        return self.parent is None

    @property
    def applies_crds_client_side(self) -> Fragment | None:
        policy, own = self.holder["spec"]["syncPolicy"], self._source
        is_spared = own is None or own.get("helm", "skipCrds") or self.unknown or not policy["automated"]
        options = {option.data for option in policy["syncOptions"] if isinstance(option.data, str)}
        return None if is_spared or options & {"ServerSideApply=true", "Replace=true"} else policy

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        yield from Writable.refusals(self, store)
        if self._source:
            yield from _source_faults(store, self.holder, self._source)
        for helm in (source["helm"] for source in _charts(self.holder)):
            if helm.get("values") and helm.get("valuesObject"):
                yield Finding(
                    "chart-ignores/values-are-hidden",
                    "Argo CD ignores values when valuesObject is set too",
                    helm.key_at("values"),
                    "move these values into valuesObject",
                    Severity.WARNING,
                    related=(Related(helm.key_at("valuesObject"), "this is used instead"),),
                )

    def fields(self) -> Data:
        spec, own = self.holder["spec"], self._source
        address = ("repoURL", "chart", "path", "targetRevision") if self.registry_address else ()
        source = own and without_empty(without(own, *address) | {"helm": without(own["helm"], *_STATED_ELSEWHERE)})
        others = [other.data for other in _charts(self.holder) if own and not self.chart.is_at(_address(other))]
        changed = {"destination": without(spec["destination"], "namespace"), "source": source, "sources": others}
        return {"metadata": applied_metadata(self.holder), "spec": without_empty(without(spec) | changed)}

    @classmethod
    def render(cls, orders: Orders) -> None:
        server, version = orders.settings.get("argocd", "server"), orders.settings.child("chart_version")
        for order in orders.each:
            name = _application_name(order.name, server, orders.output.cluster.id)
            orders.add_object(cls, order, partial(_sources, order, version), application=name)

    @classmethod
    def file_of(cls, settings: YamlNode, runner: Runner) -> str:
        """A central Argo CD is in another cluster, so it gets its own folder."""
        folder = "manifests/" if settings.get("argocd", "server") == IN_CLUSTER else ARGO_CD
        return f"{folder}{runner.module}/release-{runner.name}.yaml"

    @staticmethod
    def after_merging(holder: Any) -> Any:
        """Argo CD ignores `source` where there are `sources`."""
        match holder:
            case {"spec": {"source": first, "sources": [*others]} as spec}:
                return holder | {"spec": without_none(spec | {"source": None, "sources": [first, *others]})}
        return holder

    @classmethod
    def needs_a_registry(cls, settings: YamlNode) -> bool:
        return True

    @classmethod
    def claim(cls, releases: Sequence[Release], objects: Sequence[Fragment]) -> Sequence[Release]:
        """If an Application deploys several, each gets an unnamed copy, with the same project and destination."""
        by_folder = {
            _last_steps(str(source.get("path"))): root
            for root in objects
            for source in _charts(root)
            if root.get("kind") == "Application" and source.get("path")
        }

        def held(release: Release) -> Release:
            folder = _last_steps(os.path.dirname(os.path.abspath(release.file)))
            application = by_folder.get(folder) or by_folder.get(os.path.basename(folder))
            return replace(cls(**asdict(release)), holder=application) if application else release

        found = [held(release) if release.is_rendered else release for release in releases]
        uses = Counter(release.holder.at() for release in found if isinstance(release, cls))
        return [replace(one, holder=_nameless(one.holder)) if uses[one.holder.at()] > 1 else one for one in found]

    @classmethod
    def imported_settings(cls, releases: Sequence[Self], namespace: str) -> Data:
        roots = [release.holder for release in releases]
        settings = {
            "namespace": commonest(root.get("metadata", "namespace") for root in roots),
            "project": commonest(root.get("spec", "project") for root in roots),
            "server": commonest(root.get("spec", "destination", "server") for root in roots),
            "automated": all(root.get("spec", "syncPolicy", "automated", "prune") is True for root in roots),
        }
        return {cls.tool: without_none(settings)}

    @classmethod
    def rendered_fields(cls, name: str, settings: Data, cluster: str) -> Data:
        own, (repository, chart) = settings[cls.tool], split_address(settings["chart"])
        return {
            "metadata": {"name": _application_name(name, own["server"], cluster), "namespace": own["namespace"]},
            "spec": {
                "project": own["project"],
                "destination": {"server": own["server"]},
                **({"syncPolicy": {"automated": {"prune": True}}} if own["automated"] else {}),
                "source": {"repoURL": repository, "chart": chart, "targetRevision": settings["chart_version"]},
            },
        }

    def imported_fields(self, rendered: Data, version: str) -> Data:
        fields, source = self.fields(), rendered["spec"]["source"]
        if own := self._source:
            source = without_none(source | {key: own.get(key) for key in ("repoURL", "chart", "path")})
        elif self.parent and self.address:
            source = source | {"repoURL": split_address(self.address)[0]}
        metadata = rendered["metadata"] | fields["metadata"]
        return {"metadata": metadata, "spec": layered({"source": source}, fields["spec"])}


WAYS = (Application,)


def _charts(application: Fragment) -> list[Fragment]:
    """The sources that may be charts. A source with only a `ref` provides files for the others."""
    spec = application["spec"]
    return [one for one in [*spec["sources"]] or [spec["source"]] if one and (one["helm"] or not one["ref"])]


def _source_faults(store: ObjectStore, application: Fragment, source: Fragment) -> Iterator[Finding]:
    repository, chart, name = str(source.get("repoURL")), source.get("chart"), "invalid-value/chart-source"
    if repository.startswith("oci://") and chart and not names_chart(repository, str(chart)):
        message = "Argo CD ignores chart beside an oci:// URL, and looks for the chart at the URL itself"
        yield Finding(name, message, source.at("repoURL"), "leave out oci://", Severity.WARNING)
    if chart and re.match(r"https://github\.com/|.*\.git$", repository):
        message = "with chart, Argo CD takes repoURL for a repository of charts, and this is one of git"
        yield Finding(
            name, message, source.at("repoURL"), "name the registry that has the chart, or write path for chart"
        )
    references = {f"${other.get('ref')}" for other in application["spec"]["sources"] if other["ref"]}
    for file in source["helm"]["valueFiles"]:
        first, is_elsewhere = str(file.data).partition("/")[0], "://" in str(file.data) or is_unknown(file.data)
        if first.startswith("$") and first not in references and not is_unknown(first):
            hint = suggestion(first, references, f"add a source with ref: {first[1:]} under sources")
            yield Finding(name, f"no source of the Application has the ref {first[1:]}", file.at(), hint)
        elif first in references and not (is_elsewhere or source.get("helm", "ignoreMissingValueFiles")):
            if store.lacks_file(file, path := str(file.data).partition("/")[2]):
                message, hint = f"there is no values file {path}", "correct the path, or add the file"
                yield Finding("invalid-value/lost-values", message, file.at(), hint, Severity.WARNING)
        elif chart and not (first.startswith("$") or is_elsewhere or file.data == "values.yaml"):
            message = "Argo CD looks for this file inside the chart, and not in your repository"
            hint = "add your repository under sources with ref: values, and start the path with $values/"
            yield Finding(name, message, file.at(), hint, Severity.WARNING)


def _address(source: Fragment) -> str:
    repository = str(source.get("repoURL"))
    if source["chart"]:
        return address_of(repository, source.get("chart"))
    return repository if repository.startswith("oci://") else str(source.get("path", default=""))


def _version(source: Fragment, chart: Chart) -> Fragment:
    """For a folder in git, the version is known only from a tag that has the chart's name before it."""
    revision = source["targetRevision"]
    if source["chart"] or str(source.get("repoURL")).startswith("oci://"):
        return revision
    return Fragment(revision.document, revision.path, str(revision.data).partition(f"{chart.name}-")[2] or None)


def _application_name(release: str, server: str, cluster: str) -> str:
    """A central Argo CD has the Applications of many clusters."""
    return release if server == IN_CLUSTER else f"{slug(cluster)}-{release}"


def _sources(order: Order, version: YamlNode | None) -> Data:
    chart = {"targetRevision": version, "helm": {"valuesObject": order.values.tree}}
    return {"source": chart, "sources": [chart], "destination": {"namespace": order.namespace}}


def _last_steps(folder: str) -> str:
    """Only the last two steps are compared, because the files may be a copy of just a part of the repository."""
    return "/".join(folder.strip("./").split("/")[-2:])


def _nameless(application: Fragment) -> Fragment:
    metadata = {"namespace": application.get("metadata", "namespace")}
    return application.derived({"metadata": metadata, "spec": without(application["spec"], "source", "sources")})
