"""Renders clusters, in child processes where a site's code has to be confined or a second core pays."""

import os
from collections.abc import Callable, Iterator, Sequence

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin
from fleetgen.model.output import Rendering
from fleetgen.project.cluster import Cluster
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.settings import CLUSTERS_FILE
from fleetgen.render.bundle import ClusterOutput, RenderCache
from fleetgen.render.checks.objects import ObjectChecker
from fleetgen.render.sizes import check_total_size
from fleetgen.render.targets import affinity, arc, diagnostics, karpenter, parsl, ray, site
from fleetgen.render.templates import Templates, site_templates
from fleetgen.render.views import View, Views
from fleetgen.render.workers import Watch, in_children

# Pools come first, because pods are checked against them; a site's files last, so that a clash is theirs.
_STEPS = (
    site.run_checks,
    karpenter.render,
    arc.render,
    ray.render,
    parsl.render,
    affinity.render,
    diagnostics.render,
    site.render,
)
_DEFS_WORTH_A_PROCESS = 200
_MOST_PROCESSES = 4


def render_clusters(inputs: Inputs, clusters: Sequence[Cluster]) -> Iterator[Rendering]:
    """One rendering for each cluster, in order. Raises FindingError if a site's code passes its limits."""

    def start(watch: Watch) -> Callable[[Cluster], Rendering]:
        workshop = RenderCache(inputs.settings, Templates(inputs, watch), ObjectChecker(inputs.library))
        pool_views: dict[YamlNode, View] = {}

        def render(cluster: Cluster) -> Rendering:
            bundle = ClusterOutput(workshop, cluster, Views(cluster, inputs.library, pool_views))
            for step in _STEPS:
                step(bundle)
            return bundle.rendering

        return render

    settings = inputs.settings
    has_site_code = bool(settings.checks or settings.outputs or site_templates(inputs))
    defs = sum(len(cluster.runners) + len(cluster.pools) for cluster in clusters)
    processes = min(_cores(), _MOST_PROCESSES, len(clusters), 1 + defs // _DEFS_WORTH_A_PROCESS)
    if processes <= 1 and not has_site_code:
        yield from map(start(Watch()), clusters)
        return
    size = 0
    for rendering in in_children(start, clusters, processes):
        size += sum(map(len, rendering.files.values()))
        check_total_size(size, Origin(CLUSTERS_FILE))
        yield rendering


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
