"""What installs the scale sets: a helmfile, Argo CD's Applications or Flux's HelmReleases."""

from functools import partial
from typing import Any

from msgspec import Struct

from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines.arc.settings import DeliverySettings, ScaleSetSettings, release_name, values_file
from fleetgen.kubernetes.merge import merged
from fleetgen.model.output import ARGO_CD
from fleetgen.project.cluster import Cluster
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner, slug
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.render.escape import yaml_text
from fleetgen.render.output import ClusterOutput, Overlay
from fleetgen.render.views import View

HELMFILE = "helmfile.yaml"


class Release(Struct, frozen=True):
    runner: Runner
    settings: ScaleSetSettings
    values: Document

    @property
    def blocks(self) -> tuple[YamlNode, ...]:
        return blocks("release_fields", self.settings.block, self.runner.written)


def render(output: ClusterOutput, releases: list[Release]) -> None:
    cluster = output.cluster
    tool, at = DeliverySettings.of(cluster).tool, cluster.at("arc", "delivery")
    variables = {"cluster": output.views.cluster(), "chart": _chart(cluster)}
    with output.attempt():
        if tool == "helmfile":
            name = "arc/helmfile.yaml.j2"
            text = output.templates.render(name, variables | {"releases": [_view(output, one) for one in releases]})
            sources = partial(_helmfile_sources, cluster, releases)
            read = output.read(name, text, keep_nulls=True)  # in inline values, null removes a key
            if any(one.blocks for one in releases) and len(read) == 1:
                read = [_with_fields(read[0], releases)]
                text = yaml_text.block(read[0]) + "\n"
            documents = [output.traced(name, data, [at], sources) for data in read or [{}]]
            output.add(HELMFILE, at, text, documents=documents)
        elif tool == "flux" and DeliverySettings.of(cluster).renders_flux_source:
            _render_flux_source(output, variables, is_bare=all(one.settings.is_bare for one in releases))
    for release in releases if tool != "helmfile" else ():
        runner = release.runner
        with output.attempt(runner.owner):
            of_release = variables | output.views.of_runner(runner) | {"release": _view(output, release)}
            sources = partial(_release_sources, cluster, release)
            overlays = [Overlay(release.blocks), Overlay((), defaults=_with_one_list_of_sources)] * bool(release.blocks)
            template = f"arc/{tool}-release.yaml.j2"
            document = output.document(template, of_release, runner.owners, overlays=overlays, sources=sources)
            output.add_objects(release_file(cluster, runner), document)


def _render_flux_source(output: ClusterOutput, variables: View, *, is_bare: bool) -> None:
    cluster = output.cluster
    document = output.document(
        "arc/flux-source.yaml.j2",
        variables | {"labels": {} if is_bare else output.labels(DEFAULT_MODULE)},
        [cluster.at("arc", "delivery")],
        overlays=[Overlay(blocks("source_fields", cluster.source.child("arc", "flux")))],
        sources=partial(_chart_sources, cluster),
    )
    output.add_objects(f"manifests/{DEFAULT_MODULE}/arc-chart.yaml", document)


def _with_fields(helmfile: Any, releases: list[Release]) -> Any:
    """Merges `release_fields` into the helmfile's releases. A malformed helmfile is reported later, when it is read."""
    by_name = {(release_name(one.runner), one.settings.release_namespace): one.blocks for one in releases}
    entries = [
        merged(one.data, by_name.get((str(one.get("name")), str(one.get("namespace"))), ()))
        for one in Document(helmfile, releases[0].runner.owner).root["releases"]
    ]
    return helmfile | {"releases": entries} if entries else helmfile


def _with_one_list_of_sources(application: Any) -> Any:
    """Argo CD ignores `source` where there are `sources`."""
    spec = dict(application["spec"])
    if "sources" in spec and "source" in spec:
        spec["sources"] = [spec.pop("source"), *spec["sources"]]
    return application | {"spec": spec}


def release_file(cluster: Cluster, runner: Runner) -> str:
    """The file of its Application or HelmRelease.

    A central Argo CD is in another cluster, so it gets its own folder.
    """
    settings = DeliverySettings.of(cluster)
    is_for_argo_cd = settings.tool == "argocd" and settings.is_central
    return f"{ARGO_CD if is_for_argo_cd else 'manifests/'}{runner.module}/release-{runner.name}.yaml"


def _chart(cluster: Cluster) -> View:
    settings = DeliverySettings.of(cluster)
    reference, version = settings.chart, settings.chart_version
    assert version  # no scale set resolves without one
    repository, _, name = reference.removeprefix("oci://").rpartition("/")
    # An OCI tag cannot hold +, so Helm pushes such versions with _.
    tag = version.replace("+", "_")
    view = {"reference": reference, "version": version, "repository": repository, "name": name, "tag": tag}
    return view | {"flux_source": cluster.source.get("arc", "flux", "source")}


def _view(output: ClusterOutput, release: Release) -> View:
    name = release_name(release.runner)
    central = DeliverySettings.of(output.cluster).is_central
    return {
        "name": name,
        "application": f"{slug(output.cluster.id)}-{name}" if central else name,  # one Argo CD, many clusters
        "namespace": release.settings.release_namespace,
        "is_bare": release.settings.is_bare,
        "labels": {} if release.settings.is_bare else output.labels(release.runner.module),
        "values_file": values_file(release.runner),
        "values": release.values.data,
    }


def _namespace(release: Release) -> YamlNode | None:
    return release.runner.source.child("release_namespace") or release.runner.source.child("namespace")


def _helmfile_sources(cluster: Cluster, releases: list[Release]) -> list[YamlNode]:
    version = cluster.source.child("arc", "chart_version")
    entries = [{"name": release_name(one.runner), "namespace": _namespace(one), "version": version} for one in releases]
    fields = (
        block.holding({"name": source(release_name(one.runner)), **block.entries()})
        for one in releases
        for block in one.blocks
    )
    return [source({"releases": [*entries, *fields]})]


def _chart_sources(cluster: Cluster) -> list[YamlNode]:
    return [source({"spec": {"ref": {"tag": source(_chart(cluster)["tag"], cluster.at("arc", "chart_version"))}}})]


def _release_sources(cluster: Cluster, release: Release) -> list[YamlNode]:
    values, namespace = release.values.tree, _namespace(release)
    version = cluster.source.child("arc", "chart_version")
    chart = {"targetRevision": version, "helm": {"valuesObject": values}}
    argo, flux = (
        {"source": chart, "sources": [chart], "destination": {"namespace": namespace}},
        {"values": values, "targetNamespace": namespace, "chart": {"spec": {"version": version}}},
    )
    return [source({"spec": argo | flux})]
