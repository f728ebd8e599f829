"""The pods of one scale set, as they get created, and what runs in them."""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetgen.delivery.writable import without
from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown, unknown_parts
from fleetgen.engines.arc import chart, hook
from fleetgen.engines.arc.rules.namespaces import check_default_limits
from fleetgen.engines.arc.scale_set import RunnerPod, ScaleSet, WrittenPod
from fleetgen.engines.arc.settings import HOOK_MODES, ScaleSetSettings, runner_fleet
from fleetgen.kubernetes.objects import POD_TEMPLATE
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, FindingError, RefusedError, Sourced, Subject, not_checked
from fleetgen.model.lockstep import Steps
from fleetgen.model.mappings import key_of
from fleetgen.model.pod import PodShape
from fleetgen.model.resources import Resources
from fleetgen.model.workload import Caps, Intent, Role, Workload
from fleetgen.rules.registry import judge

_PLACING = ("nodeSelector", "affinity", "tolerations")


def runners(store: ObjectStore, values: Fragment, scale_set: ScaleSet) -> Steps[list[Subject]]:
    """The runner pod, and the workloads that it and its job pod make."""
    mode, namespace = scale_set.mode.value, scale_set.pod_namespace
    name = scale_set.name if scale_set.stated_name else store.unknowns.stand_in_for(scale_set.name)
    written = _judged(store, WrittenPod(PodTemplate(values["template"]), mode), scale_set)
    yield
    created = chart.runner_pod(values, name, namespace)
    check_default_limits(store, template := PodTemplate(created), scale_set)
    yield
    pod = store.create_pod(created, namespace, role="the runner pod", main="runner")
    yield
    job_template = (yield from _job_pod(store, written, scale_set)) if mode in HOOK_MODES else None
    yield
    job = store.create_pod(job_template, namespace, role="the job pod", main="job") if job_template else None
    has_affinity = bool(job and any(job.needs.alternatives))
    is_bound = mode == "kubernetes" and hook.binds_the_job(written, has_affinity=has_affinity)
    runner_pod = RunnerPod(
        template=template,
        scale_set=scale_set,
        has_sized_jobs=bool(job and job.requests and is_bound),
        job=job,
        job_template=store.pods[-1].root if job else None,
        store=store,
    )
    yield
    return [runner_pod, *_workloads(store, values, scale_set, pod, job, is_bound=is_bound)]


def _describes_the_job(scale_set: ScaleSet) -> bool:
    """The def describes the job pod if fleetgen renders one. Otherwise it describes the runner pod."""
    return scale_set.runner is not None and ScaleSetSettings.of(scale_set.runner).has_job_pod


def _workloads(
    store: ObjectStore, values: Fragment, scale_set: ScaleSet, pod: PodShape, job: PodShape | None, *, is_bound: bool
) -> Iterator[Workload]:
    """`is_bound` says that the hook keeps the job pod on the runner's node."""
    mode, runner = scale_set.mode.value, scale_set.runner
    if not _can_be_placed(scale_set):
        message = "the nodes of pods whose selectors, affinity or tolerations are not known"
        store.report([not_checked("unknown-placing", message, values.at("template"), "write them out")], ())
        return
    workload = Workload(
        name=runner.name if runner else scale_set.name,
        pod=pod,
        overhead=Resources.of(runner.settings.get("arc-runners", "job_overhead", default={}) if runner else {}),
        floor=values["minRunners"].sourced(0),
        cap=values["maxRunners"].sourced(),
        floor_is_spare=True,
        owner=runner.owner if runner else None,
    )
    if runner is None:
        workload = _without_a_def(workload, scale_set)
    if job and runner and _describes_the_job(scale_set):
        is_beside = runner_fleet(runner) is None
        yield replace(
            workload, pod=job, companion=pod, follows_companion=mode == "kubernetes", is_meant_beside=is_beside
        )
    elif job and is_bound:  # the runner's node needs room for both
        yield replace(workload, overhead=workload.overhead + job.requests)
    elif job:
        yield workload
        jobs = replace(workload, name=f"the jobs of {workload.name}", pod=job, floor=Sourced(0, values))
        yield jobs if runner else _without_a_def(jobs, scale_set)
    else:
        yield workload


def _can_be_placed(scale_set: ScaleSet) -> bool:
    spec = scale_set.values["template"]["spec"]
    return bool(scale_set.runner) or not (
        scale_set.release.may_be_changed or any(any(unknown_parts(spec[k])) for k in _PLACING)
    )


def _without_a_def(workload: Workload, scale_set: ScaleSet) -> Workload:
    """The values themselves say what is wanted."""
    floor, cap, written = workload.floor.value, workload.cap.value, scale_set.values
    is_known = written.get("maxRunners") == cap and not is_unknown(written.get("minRunners"))
    caps = Caps(floor, cap, "unlimited" if cap is None else cap) if is_known else None
    return replace(
        workload,
        cap=replace(workload.cap, value=cap if is_known else None),
        floor_key="minRunners",
        cap_key="maxRunners",
        intent=Intent(None, None, False, Resources(), 1, caps, workload.pod.source),
    )


def listener(store: ObjectStore, values: Fragment, scale_set: ScaleSet) -> Iterator[Workload]:
    template = values["listenerTemplate"]
    containers = template["spec"]["containers"]
    if template["spec"] and all(container["image"] or container.get("name") == "listener" for container in containers):
        namespace = scale_set.listener_namespace or "default"
        pod = store.create_pod(chart.listener_pod(template), namespace, role="the listener", main="listener")
        if _can_be_placed(scale_set):
            yield Workload(
                name=f"the listener of {scale_set.name}",
                role=Role.SERVICE,
                pod=pod,
                floor=Sourced(1, template),
                cap=Sourced(1, template),
                owner=scale_set.runner.owner if scale_set.runner else None,
            )


def _job_pod(store: ObjectStore, runner_pod: PodTemplate, scale_set: ScaleSet) -> Steps[Fragment | None]:
    """Returns None if the hook's template cannot be found. A site's own may be anywhere, such as in its image."""
    mode = str(scale_set.mode.value)
    try:
        template = hook.job_template(
            store, runner_pod, scale_set.pod_namespace if store.is_whole else scale_set.namespace
        )
    except hook.LostTemplateError as lost:
        if _describes_the_job(scale_set):
            message = f"the hook would not find the job pod that has the def's size and nodes: {lost.reason}"
            hint = "keep the variable, its mount, the volume and the ConfigMap in step; change the job pod with pod"
            raise FindingError("chart-ignores/lost-hook-template", message, lost.origin, hint) from None
        if lost.is_certain:
            message = f"the hook would not find its template, and fail every job: {lost.reason}"
            hint = "keep the variable, its mount, the volume and the ConfigMap's key in step"
            store.report([Finding("chart-ignores/lost-hook-template", message, lost.origin, hint)], scale_set.owners)
        elif hook.template_path(runner_pod):
            message = f"the job pod is not checked: {lost.reason}"
            hint = "list the file of its ConfigMap under existing"
            store.report([not_checked("job-pod", message, lost.origin, hint)], scale_set.owners)
        else:
            check_default_limits(store, PodTemplate(hook.job_pod(runner_pod.source.derived({}), mode)), scale_set)
        return None
    if isinstance(spec := template.get("spec"), dict):  # to the hook, a template needs no containers
        read = without(template, "apiVersion", "kind")  # what makes it look like an object is harmless
        if template["kind"] and template["metadata"].entries():
            read["metadata"] = without(template["metadata"], "name", "namespace")
        template = replace(template, data=read | {"spec": {"containers": []} | spec})
    store.require_valid(template, POD_TEMPLATE)
    yield
    _judged(store, WrittenPod(PodTemplate(template), mode, runner_pod), scale_set)
    yield
    created = hook.job_pod(template, mode)
    check_default_limits(store, PodTemplate(created), scale_set)
    return created


def _judged(store: ObjectStore, pod: WrittenPod, scale_set: ScaleSet) -> PodTemplate:
    """Stops at an error, since the pod from such a template would get further, misleading findings."""
    content = key_of([pod.template.source.data, pod.mode, pod.runner_pod and pod.runner_pod.source.data])
    findings = store.checker.unless_passed(judge, pod, content)
    if any(finding.is_error for finding in findings):
        raise RefusedError(findings)
    store.report(findings, scale_set.owners)
    return pod.template
