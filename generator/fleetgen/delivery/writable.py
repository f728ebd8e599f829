"""A way of delivery that fleetgen also writes, and that an import therefore keeps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Self

from msgspec import Struct

from fleetgen.delivery.release import Data, Release
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding
from fleetgen.project.runner import Runner
from fleetgen.render.output import ClusterOutput, Overlay
from fleetgen.render.views import View


class Order(Struct, frozen=True, kw_only=True):
    """A release that a def asks for."""

    runner: Runner
    name: str
    namespace: YamlNode
    values: Document
    values_file: str
    blocks: tuple[YamlNode, ...]
    """Its `release_fields`."""
    is_bare: bool


class Orders(Struct, frozen=True):
    """The releases of one chart in one cluster."""

    output: ClusterOutput
    engine: str
    """The name of the cluster's block of settings, and of the folder of templates."""
    each: Sequence[Order]

    @property
    def settings(self) -> YamlNode:
        return self.output.cluster.source.entries()[self.engine]

    @property
    def variables(self) -> View:
        reference, version = self.settings.get("chart"), self.settings.get("chart_version")
        repository, name = split_address(reference)
        chart = {"reference": reference, "version": version, "repository": repository, "name": name}
        chart |= {"tag": tag_of(version), "flux_source": self.settings.get("flux", "source")}
        return {"cluster": self.output.views.cluster(), "chart": chart}

    def view(self, order: Order) -> View:
        return {
            "name": order.name,
            "application": order.name,
            "namespace": order.namespace.value,
            "is_bare": order.is_bare,
            "labels": {} if order.is_bare else self.output.labels(order.runner.module),
            "values_file": order.values_file,
            "values": order.values.data,
        }

    def add_object(self, way: type["Writable"], order: Order, spec: Callable[[], Data], **more: Any) -> None:
        """Renders the object that installs one release. `spec` gives the sources of its values."""
        output, runner = self.output, order.runner
        with output.attempt(runner.owner):
            variables = self.variables | output.views.of_runner(runner) | {"release": self.view(order) | more}
            overlays = [Overlay(order.blocks), Overlay((), defaults=way.after_merging)] if order.blocks else []
            template, sources = f"{self.engine}/{way.tool}-release.yaml.j2", partial(_sources, spec)
            document = output.document(template, variables, runner.owners, overlays=overlays, sources=sources)
            output.add_objects(way.file_of(self.settings, runner), document)


class Writable(Release, frozen=True):
    title: ClassVar[str]
    """The tool's name in a sentence."""

    @classmethod
    def render(cls, orders: Orders) -> None:
        raise NotImplementedError

    @classmethod
    def file_of(cls, settings: YamlNode, runner: Runner) -> str:
        """The file that declares a def's release."""
        return f"manifests/{runner.module}/release-{runner.name}.yaml"

    @staticmethod
    def after_merging(holder: Any) -> Any:
        """Repairs what merging `release_fields` may have left."""
        return holder

    @classmethod
    def needs_a_registry(cls, settings: YamlNode) -> bool:
        return False

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        """A rendered object has been checked when it was stored, and a printed one by its cluster."""
        holder, checker = self.holder, store.checker
        has_a_schema = checker.knows(f"{holder.get('apiVersion')} {holder.get('kind')}")
        if store.is_whole or not has_a_schema or holder.get("metadata", "uid"):
            return
        # A stand-in may remove its key, and a patch may add one.
        lacking = [] if store.patches(holder) or store.unrendered(holder) else checker.newer_object_findings(holder)
        for fault in checker.newer_object_findings(store.unknowns.with_stand_ins(holder, checker.object_findings)):
            if fault.rule != "missing-key" or fault in lacking:
                yield fault

    @classmethod
    def imported_settings(cls, releases: Sequence[Self], namespace: str) -> Data:
        """The settings that most of these releases have. `namespace` is for those that state none."""
        return {}

    @classmethod
    def imported_sources(cls, settings: Data, objects: Sequence[Fragment]) -> Data:
        """The further settings that keep the original of an object which the releases share."""
        return {}

    @classmethod
    def rendered_fields(cls, name: str, settings: Data, cluster: str) -> Data:
        """The fields that the built-in template gives a bare def's release, without its values and namespace.

        The template needs a resolved project, which an import does not have yet. A test holds this against it.
        """
        raise NotImplementedError

    def imported_fields(self, rendered: Data, version: str) -> Data:
        """Its own fields in that form. Those that it does not state come from `rendered`."""
        raise NotImplementedError

    @classmethod
    def import_notes(cls, releases: Sequence[Self]) -> Iterator[str]:
        return iter(())


def _sources(spec: Callable[[], Data]) -> list[YamlNode]:
    return [source({"spec": spec()})]


def split_address(address: str) -> tuple[str, str]:
    """The registry without its scheme, and the chart."""
    repository, _, name = address.removeprefix("oci://").rpartition("/")
    return repository, name


def tag_of(version: str) -> str:
    """An OCI tag cannot hold +, so Helm pushes such versions with _."""
    return version.replace("+", "_")


def without(mapping: Fragment, *keys: str) -> Data:
    return {key: part.data for key, part in mapping.entries().items() if key not in keys}


def without_empty(mapping: Data) -> Data:
    return {key: value for key, value in mapping.items() if value not in (None, {}, [])}
