"""Checks one cluster whose defs are resolved: renders it, and gives what it rendered to the judge."""

from collections.abc import Iterable, Sequence, Set
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.engines import engines, pinning
from fleetgen.kubernetes.existing import add_existing
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.workload import RegisteredSet
from fleetgen.nodes import provisioners
from fleetgen.pipeline.judging import Case, examine
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment, Outline
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.runner import Runner
from fleetgen.render import site
from fleetgen.render.output import ClusterOutput, RenderCache
from fleetgen.render.processes import SiteCodeLimiter
from fleetgen.render.site import run_checks
from fleetgen.render.templates import Templates
from fleetgen.render.views import SharedViews, Views
from fleetgen.rules.registry import Notes, judge, take_notes


class Verdict(Struct, frozen=True):
    """The result of checking one cluster."""

    files: dict[str, str]
    findings: list[Finding]
    notes: Notes
    registered: list[RegisteredSet] | None
    """The cluster's scale sets, or None if a fault hides one of them."""
    has_all_files: bool
    """Whether no error kept a file from being rendered."""
    outline: Outline
    deployment: Any = None
    """The whole Deployment, if that was asked for. It is too large to send between processes, or to keep."""


class ClusterChecker:
    """Checks clusters one at a time. Each process has one, which caches what its clusters share."""

    def __init__(self, inputs: Inputs, limiter: SiteCodeLimiter, *, keep_deployments: bool) -> None:
        self._library, self._keep = inputs.library, keep_deployments
        self._existing = inputs.existing
        self._cache = RenderCache(inputs.settings, Templates(inputs, limiter))
        self._checker = ObjectChecker(inputs.library)
        self._views = SharedViews()
        self._counted: dict[Cluster, Cluster] = {}

    def show_to_site_code(self, clusters: Sequence[Cluster]) -> None:
        """Sets the variable `clusters` for a site's templates and checks.

        It is set twice, because `auto` caps are known only after a trial rendering.
        """
        self._show(_with_caps(cluster, None) for cluster in clusters)
        self._counted = {cluster: self._count(cluster) for cluster in clusters}
        self._show(self._counted.values())

    def _show(self, clusters: Iterable[Cluster]) -> None:
        views = (Views(cluster, self._library, self._views) for cluster in clusters)
        self._cache.templates.common_variables["clusters"] = [one.among_clusters() for one in views]

    def _count(self, cluster: Cluster) -> Cluster:
        """Works out the `auto` caps, from a trial rendering of the pods and pools."""
        if not any(map(is_to_be_counted, cluster.runners)):
            return cluster
        _, trial = self._read(_with_caps(cluster, None), _failed(_judge_defs(cluster)))
        return _with_caps(cluster, trial.deployment)

    def __call__(self, cluster: Cluster) -> Verdict:
        findings = _judge_defs(cluster)
        failed = _failed(findings)
        cluster = self._counted.get(cluster) or self._count(cluster)
        output, case = self._read(cluster, failed)
        has_all_files = not any(finding.is_error for finding in output.findings)
        has_all_files &= cluster.is_resolved and failed.isdisjoint(pool.owner for pool in cluster.pools)
        run_checks(output)
        findings += (finding for finding in output.findings if failed.isdisjoint(finding.owners))
        findings = [replace(finding, clusters=(cluster.id,)) for finding in (*findings, *case.findings())]
        notes, registered = take_notes([*case.store.judged, *case.subjects]), _registered(cluster, case)
        deployment = case.deployment if self._keep else None
        return Verdict(output.files, findings, notes, registered, has_all_files, case.deployment.outline(), deployment)

    def _read(self, cluster: Cluster, failed: Set[Origin]) -> tuple[ClusterOutput, Case]:
        output = ClusterOutput(self._cache, cluster, Views(cluster, self._library, self._views))
        _render(output, failed)
        store = ObjectStore(self._checker)
        for rendered in output.documents:
            store.add(rendered.path, rendered.document, is_object=rendered.is_object)
        globs = cluster.source.get("existing", default=())
        add_existing(store, dict.fromkeys(document for glob in globs for document in self._existing.get(glob, ())))
        return output, examine(store, cluster, failed, with_supplies=self._keep)


def _judge_defs(cluster: Cluster) -> list[Finding]:
    return list(judge(cluster, *(pool for pool in cluster.pools if not pool.excluded), *cluster.runners))


def _failed(findings: Iterable[Finding]) -> set[Origin]:
    return {owner for finding in findings if finding.is_error for owner in finding.owners}


def _registered(cluster: Cluster, case: Case) -> list[RegisteredSet] | None:
    found = [replace(one, cluster=cluster.id) for one in case.registered()]
    wanted = {runner.owner for runner in cluster.runners if runner.values.label}
    return found if cluster.is_resolved and wanted <= {one.origin for one in found} else None


def _render(output: ClusterOutput, failed: Set[Origin]) -> None:
    """A site's outputs are rendered last, so that a clash of paths is reported at them."""
    cluster = output.cluster
    pools = [pool for pool in cluster.pools if not (pool.excluded or (failed and pool.owner in failed))]
    for name, provisioner in provisioners().items():
        provisioner.render(output, [pool for pool in pools if pool.provisioner == name])
    for engine in engines():
        engine.render(output, [runner for runner in cluster.runners if engine.serves(runner)])
    pinning.render_spellings(output)
    site.render(output)


def is_to_be_counted(runner: Runner) -> bool:
    return runner.caps.asked == "auto" and runner.is_inventoried and not runner.caps.stopped_by


def _with_caps(cluster: Cluster, trial: Deployment | None) -> Cluster:
    """Sets each `auto` cap to the room that the runner had in `trial`. Without a trial, it sets a provisional cap."""

    caps: dict[str, int | None] = {}
    for runner in filter(is_to_be_counted, cluster.runners):
        placement = trial.runners.get(runner.name) if trial else None
        caps[runner.name] = placement.room or 0 if placement else max(runner.caps.floor, 1)
    return cluster.with_caps(caps)
