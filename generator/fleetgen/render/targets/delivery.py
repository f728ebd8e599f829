"""What installs the scale sets: a helmfile, Argo CD's Applications or Flux's HelmReleases."""

from typing import Any, NamedTuple

from fleetgen.project.cluster import Chart
from fleetgen.project.engines import ScaleSet
from fleetgen.project.runner import Runner, slug
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.render import readback
from fleetgen.render.bundle import ClusterOutput
from fleetgen.render.checks.promises import same_releases
from fleetgen.render.views import View

_IN_CLUSTER = "https://kubernetes.default.svc"


class Release(NamedTuple):
    runner: Runner
    scale_set: ScaleSet
    values: Any


def render(bundle: ClusterOutput, releases: list[Release]) -> None:
    chart = bundle.cluster.chart
    assert chart
    variables = {"cluster": bundle.views.cluster(), "chart": _chart(chart)}
    at = bundle.cluster.at("arc", "delivery")
    with bundle.attempt():
        if chart.delivery == "helmfile":
            name = "arc/helmfile.yaml.j2"
            text = bundle.templates.render(name, variables | {"releases": [_view(bundle, r) for r in releases]})
            read = readback.documents if bundle.templates.is_own(name) else readback.trusted_documents
            bundle.refuse(same_releases(read(text, bundle.templates.origin(name)), [r.runner for r in releases]), name)
            bundle.add("helmfile.yaml", at, text)
            return
        if chart.delivery == "flux":
            source = bundle.document("arc/flux-source.yaml.j2", variables | {"labels": bundle.labels(DEFAULT_MODULE)})
            bundle.add_objects(f"manifests/{DEFAULT_MODULE}/arc-chart.yaml", at, source)
    for release in releases if chart.delivery != "helmfile" else ():
        with bundle.attempt():
            runner = release.runner
            own = variables | bundle.views.of_runner(runner) | {"release": _view(bundle, release)}
            document = bundle.document(f"arc/{chart.delivery}-release.yaml.j2", own)
            bundle.add_objects(f"manifests/{runner.module}/release-{runner.name}.yaml", runner.owner, document)


def _chart(chart: Chart) -> View:
    repository, _, name = chart.reference.removeprefix("oci://").rpartition("/")
    # An OCI tag cannot hold +, so Helm pushes such versions with _.
    return {
        "reference": chart.reference,
        "version": chart.version,
        "repository": repository,
        "name": name,
        "tag": chart.version.replace("+", "_"),
    }


def _view(bundle: ClusterOutput, release: Release) -> View:
    name = release.scale_set.release
    central = bundle.cluster.source.get("arc", "argocd", "server") != _IN_CLUSTER
    return {
        "name": name,
        "application": f"{slug(bundle.cluster.id)}-{name}" if central else name,  # one Argo CD, many clusters
        "namespace": release.scale_set.namespace,
        "labels": bundle.labels(release.runner.module),
        "values_file": f"values/{release.runner.name}.yaml",
        "values": release.values,
    }
