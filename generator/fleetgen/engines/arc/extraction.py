"""Scale sets and their pods, from the releases that install them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fleetgen.documents.document import Fragment, KeyOf
from fleetgen.engines.arc import chart, hook
from fleetgen.engines.arc.delivery import HELMFILE, release_file
from fleetgen.engines.arc.references import ScaleSetChart
from fleetgen.engines.arc.releases import HelmRelease, helm_releases, release_findings
from fleetgen.engines.arc.settings import HOOK_MODES, release_name, runner_fleet, values_file
from fleetgen.kubernetes.objects import POD_TEMPLATE
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Origin, RefusedError, Sourced, Subject
from fleetgen.model.resources import Resources
from fleetgen.model.workload import Role, Workload
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import judge

_VALUES = "chartValues"


@dataclass(frozen=True, kw_only=True, eq=False)
class ScaleSet(Subject):
    name: Sourced[str]
    url: Sourced[str]
    group: Sourced[str]
    mode: Sourced[str | None]
    """The chart's `containerMode`."""
    chart_version: Sourced[str | None]
    controller_version: Sourced[str | None]
    unquoted: list[Sourced[str]]
    """The texts that the chart's templates write without quotes."""
    runner: Runner | None
    """The def that it comes from."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.runner.owners if self.runner else ()


@dataclass(frozen=True, eq=False)
class WrittenPod(Subject):
    """A pod template, before the chart or the hook completes it."""

    template: PodTemplate
    mode: str | None
    runner_pod: PodTemplate | None = None
    """For the template of a job pod: that of the runner whose hook reads it."""

    @property
    def main(self) -> str:
        return hook.JOB if self.runner_pod else "runner"


def extract(store: ObjectStore, cluster: Cluster, runners: Sequence[Runner]) -> Iterator[Subject]:
    waiting = {release_name(runner): runner for runner in reversed(runners) if values_file(runner) in store.files}
    for release in list(helm_releases(store)):
        runner = waiting.pop(release.name, None)
        if runner or (release.values["githubConfigUrl"] and not release.switched_off):  # a site may add other charts
            store.report(release_findings(release, runner), runner.owners if runner else ())
            if runner and release.unread and not release.values["githubConfigUrl"]:  # the def's may be among those
                release = release._replace(values=store.files[values_file(runner)][0].root)
            with store.reading(runner.owners if runner else ()):
                yield from _scale_set(store, cluster, release, runner)
    for name, runner in waiting.items() if not store.has_errors else ():
        for document in store.files.get(HELMFILE) or store.files.get(release_file(cluster, runner), []):
            hint = "render each release, under its name"
            store.report(
                [Finding("invalid-value", f"it lacks the release {name}", document.fallback, hint)], runner.owners
            )


def _scale_set(store: ObjectStore, cluster: Cluster, release: HelmRelease, runner: Runner | None) -> Iterator[Subject]:
    values = release.values
    store.require_valid(values, _VALUES)
    controller = cluster.source.child("arc", "controller_version") or cluster.source.child("arc", "chart_version")
    scale_set = ScaleSet(
        name=Sourced(values.get("runnerScaleSetName") or release.name, values["runnerScaleSetName"]),
        url=values["githubConfigUrl"].sourced(),
        group=values["runnerGroup"].sourced("default"),
        mode=values["containerMode"]["type"].sourced(),
        chart_version=Sourced(release.version.data and str(release.version.data), release.version),
        controller_version=Sourced(controller.value if controller else None, controller or release.version),
        unquoted=list(_unquoted(release)),
        runner=runner,
    )
    yield scale_set
    namespace = values.get("namespaceOverride") or str(release.namespace.get(default="default"))
    yield ScaleSetChart(release, scale_set.name.value, namespace)
    yield _runners(store, values, scale_set, namespace)
    if (template := values["listenerTemplate"])["spec"]:
        where = values.get("controllerServiceAccount", "namespace")
        pod = store.create_pod(chart.listener_pod(template), where, role="the listener", main="listener")
        one = Sourced(1, template)
        name = f"the listener of {scale_set.name.value}"
        yield Workload(
            name=name,
            role=Role.SERVICE,
            pod=pod,
            floor=one,
            cap=Sourced(1, template),
            owner=runner.owner if runner else None,
        )


def _runners(store: ObjectStore, values: Fragment, scale_set: ScaleSet, namespace: str) -> Workload:
    mode, runner = scale_set.mode.value, scale_set.runner
    written = _judged(WrittenPod(PodTemplate(values["template"]), mode))
    created = chart.runner_pod(values, scale_set.name.value, namespace)
    pod = store.create_pod(created, namespace, role="the runner pod", main="runner")
    companion = None
    if mode in HOOK_MODES:
        template = hook.job_template(store, written, namespace)
        store.require_valid(template, POD_TEMPLATE)
        _judged(WrittenPod(PodTemplate(template), mode, written))
        pod, companion = store.create_pod(hook.job_pod(template, mode), namespace, role="the job pod", main="job"), pod
    return Workload(
        name=runner.name if runner else scale_set.name.value,
        pod=pod,
        companion=companion,
        follows_companion=mode == "kubernetes",
        is_meant_beside=bool(runner and runner_fleet(runner) is None),
        overhead=Resources.of(runner.settings.get("arc-runners", "job_overhead", default={}) if runner else {}),
        floor=values["minRunners"].sourced(0),
        cap=values["maxRunners"].sourced(),
        floor_is_spare=True,
        owner=runner.owner if runner else None,
    )


def _judged(pod: WrittenPod) -> PodTemplate:
    """A template that falls into one of the traps makes a pod that is wrong in further, misleading ways."""
    if findings := list(judge(pod)):
        raise RefusedError(findings)
    return pod.template


def _unquoted(release: HelmRelease) -> Iterator[Sourced[str]]:
    values = release.values
    parts = [release.namespace, *(values[key] for key in ("runnerScaleSetName", "runnerGroup", "githubConfigSecret"))]
    parts += (
        values[key]
        for key in ("controllerServiceAccount", "proxy", "githubServerTLS", "keyVault")
        if key in values.data
    )
    while parts:
        part = parts.pop()
        parts += part.entries().values()
        if isinstance(part.data, str):
            yield part.sourced()
    for key in ("labels", "annotations"):
        yield from (Sourced(name, KeyOf(entry)) for name, entry in values[key].entries().items())
