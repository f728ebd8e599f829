"""Checks one cluster whose defs are resolved: renders it, extracts its workloads, places them and runs the rules."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.engines import engines, pinning
from fleetgen.kubernetes.cluster_nodes import ClusterNodes
from fleetgen.kubernetes.existing import add_existing
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.placement import place
from fleetgen.kubernetes.references import Chart, Contents
from fleetgen.kubernetes.site_pods import admit_site_pods
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Origin, Subject
from fleetgen.model.output import APPLIED
from fleetgen.model.registered_set import RegisteredSet
from fleetgen.model.resources import Resources
from fleetgen.model.workload import Intent, Role, Workload
from fleetgen.nodes import provisioners
from fleetgen.nodes.described import described_nodes
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.runner import Runner
from fleetgen.render import site
from fleetgen.render.checks import run_checks
from fleetgen.render.output import ClusterOutput, RenderCache
from fleetgen.render.processes import SiteCodeLimiter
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
    deployment: Deployment | None
    """None if it was not asked for: it is large to send between processes."""
    has_all_files: bool
    """Whether no error kept a file from being rendered."""


class _Reading(Struct):
    """A cluster rendered and read back once."""

    output: ClusterOutput
    store: ObjectStore
    deployment: Deployment
    subjects: list[Subject] = []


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
        if not any(map(_is_to_be_counted, cluster.runners)):
            return cluster
        trial = self._read(_with_caps(cluster, None), _failed(_judge_defs(cluster)))
        return _with_caps(cluster, trial.deployment)

    def __call__(self, cluster: Cluster) -> Verdict:
        findings = _judge_defs(cluster)
        failed = _failed(findings)
        cluster = self._counted.get(cluster) or self._count(cluster)
        reading = self._read(cluster, failed)
        has_all_files = not any(finding.is_error for finding in reading.output.findings)
        has_all_files &= cluster.is_resolved and failed.isdisjoint(pool.owner for pool in cluster.pools)
        run_checks(reading.output)
        # The output of a def with an error is still judged, but a refusal of it would only repeat that error.
        findings += (
            one for one in (*reading.output.findings, *reading.store.findings) if failed.isdisjoint(one.owners)
        )
        findings += judge(*reading.subjects)
        findings = [replace(finding, clusters=(cluster.id,)) for finding in findings]
        notes = take_notes([*reading.store.judged, *reading.subjects])
        registered = _registered(cluster, reading.subjects)
        deployment = reading.deployment if self._keep else None
        return Verdict(reading.output.files, findings, notes, registered, deployment, has_all_files)

    def _read(self, cluster: Cluster, failed: Collection[Origin]) -> _Reading:
        output = ClusterOutput(self._cache, cluster, Views(cluster, self._library, self._views))
        _render(output, failed)
        store = ObjectStore(self._checker)
        for rendered in output.documents:
            store.add(rendered.path, rendered.document, is_object=rendered.is_object)
        globs = cluster.source.get("existing", default=())
        add_existing(store, dict.fromkeys(document for glob in globs for document in self._existing.get(glob, ())))
        admit_site_pods(store)
        provided = {name: provisioner.extract(store, cluster) for name, provisioner in provisioners().items()}
        runners = {runner.owner: runner for runner in cluster.runners}
        subjects = list(
            _with_intents((one for engine in engines() for one in engine.extract(store, cluster)), runners, failed)
        )
        placeable: list[tuple[Workload, ClusterNodes]] = []
        workloads = [one for one in subjects if isinstance(one, Workload)]
        nodes_for = described_nodes(provided, store, cluster, workloads)
        for workload in workloads:
            runner = runners.get(workload.owner) if workload.owner else None
            if nodes := nodes_for(runner):
                placeable.append((workload, nodes))
        placed = {workload.owner for workload, _ in placeable if workload.intent}
        is_complete = all(owner in placed for owner, runner in runners.items() if "jobs" in runner.engine.offers)
        supplies = offered.supplies if self._keep and (offered := nodes_for(None)) else ()
        deployment = Deployment(cluster, place(placeable), is_complete, _contents(output, store, subjects), supplies)
        return _Reading(output, store, deployment, [*subjects, *deployment.placements, deployment])


def _judge_defs(cluster: Cluster) -> list[Finding]:
    return list(judge(cluster, *(pool for pool in cluster.pools if not pool.excluded), *cluster.runners))


def _failed(findings: Iterable[Finding]) -> set[Origin]:
    return {owner for finding in findings if finding.is_error for owner in finding.owners}


def _registered(cluster: Cluster, subjects: list[Subject]) -> list[RegisteredSet] | None:
    found = [replace(one, cluster=cluster.id) for one in subjects if isinstance(one, RegisteredSet)]
    wanted = {runner.owner for runner in cluster.runners if runner.values.label}
    return found if cluster.is_resolved and wanted <= {one.origin for one in found} else None


def _render(output: ClusterOutput, failed: Collection[Origin]) -> None:
    """A site's outputs are rendered last, so that a clash of paths is reported at them."""
    cluster = output.cluster
    pools = [pool for pool in cluster.pools if not (pool.excluded or (failed and pool.owner in failed))]
    for name, provisioner in provisioners().items():
        provisioner.render(output, [pool for pool in pools if pool.provisioner == name])
    for engine in engines():
        engine.render(output, [runner for runner in cluster.runners if engine.serves(runner)])
    pinning.render_spellings(output)
    site.render(output)


def _contents(output: ClusterOutput, store: ObjectStore, subjects: list[Subject]) -> Contents:
    applied = (one for one in output.documents if one.is_object and one.path.startswith(APPLIED))
    objects = [StoredObject(one.path, one.document.root) for one in applied]
    return Contents(objects, store.pods, [one for one in subjects if isinstance(one, Chart)])


def _with_intents(
    subjects: Iterable[Subject], runners: dict[Origin, Runner], failed: Collection[Origin]
) -> Iterator[Subject]:
    for one in subjects:
        if isinstance(one, Workload) and one.owner in runners and one.name == runners[one.owner].name:
            yield replace(one, intent=_intent(runners[one.owner], one, has_failed=one.owner in failed))
        else:
            yield one


def _intent(runner: Runner, workload: Workload, *, has_failed: bool) -> Intent:
    """A def with an error may ask for what its engine cannot render: no cap, or several hosts."""
    is_its_work = workload.role is Role.RUNNERS or "jobs" not in runner.engine.offers
    return Intent(
        instance_type=runner.instance_type,
        fleet=runner.fleet,
        is_release=runner.release,
        size=Resources.of(runner.size.as_requests() if is_its_work else {}),
        hosts=workload.hosts if has_failed else runner.hosts,
        caps=runner.caps if runner.has_known_caps and not (has_failed and runner.caps.cap is None) else None,
        keys=runner,
    )


def _is_to_be_counted(runner: Runner) -> bool:
    return runner.caps.asked == "auto" and runner.is_inventoried and not runner.caps.stopped_by


def _with_caps(cluster: Cluster, trial: Deployment | None) -> Cluster:
    """Sets each `auto` cap to the room that the runner had in `trial`. Without a trial, it sets a provisional cap."""

    def capped(runner: Runner) -> Runner:
        placement = trial.runners.get(runner.name) if trial else None
        cap = placement.room or 0 if placement else max(runner.caps.floor, 1)
        return replace(runner, caps=replace(runner.caps, cap=cap))

    return replace(cluster, runners=tuple(capped(one) if _is_to_be_counted(one) else one for one in cluster.runners))
