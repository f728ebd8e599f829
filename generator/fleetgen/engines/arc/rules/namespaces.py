"""The LimitRange that the scale sets of a namespace share. It is meant for the hook's containers and for services."""

from collections.abc import Iterator

from fleetgen.engines.arc.rendering import limit_range_defaults
from fleetgen.engines.arc.scale_set import ScaleSet, UnlimitedContainer
from fleetgen.engines.arc.settings import ScaleSetSettings
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.kubernetes.values import amounts
from fleetgen.model.finding import Finding, RefusedError
from fleetgen.model.resources import CPU, MEMORY, SIZE_KEYS, noun
from fleetgen.model.text import listed
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import finding, judge, rule

_LIMIT_RANGE = "fleetgen-defaults"
_ROLES = {"runner": "the runner container", "job": "the job's container", "dind": "Docker's daemon"}


def _scale_sets(cluster: Cluster) -> list[tuple[Runner, ScaleSetSettings]]:
    return [(runner, ScaleSetSettings.of(runner)) for runner in cluster.runners if runner.engine.name == "arc"]


@rule("invalid-value", on=Cluster)
def disagrees_on_the_limit_range(cluster: Cluster) -> Iterator[Finding]:
    first: dict[str, dict[str, str]] = {}
    for runner, settings in _scale_sets(cluster):
        setting = settings.limit_range
        if setting and (defaults := limit_range_defaults(setting)) != first.setdefault(settings.namespace, defaults):
            message = f"the namespace {settings.namespace} has one LimitRange, and its modules give it different sizes"
            hint = "set limit_range once for the cluster, or give the module a namespace of its own"
            yield finding(message, at=setting.place or runner.owner, hint=hint, about=[runner])


@rule("invalid-value", on=UnlimitedContainer)
def request_is_above_the_default_limit(container: UnlimitedContainer) -> Iterator[Finding]:
    for name in container.exceeded[:1]:
        given = f"the LimitRange's {container.defaults[name]}"
        message = f"without a limit on {noun(name)}, {container.role} gets {given}, and the pod is refused"
        yield finding(message, at=container.origin, hint=_hint(container))


@rule("first-job-may-fail", on=UnlimitedContainer)
def is_held_to_the_default_limit(container: UnlimitedContainer) -> Iterator[Finding]:
    if not container.exceeded:
        limits = listed(f"{amount} of {noun(name)}" for name, amount in container.defaults.items())
        message = f"{container.role} lacks a limit, so the LimitRange for job pods holds it to {limits}"
        yield finding(message, at=container.origin, hint=_hint(container))


def _hint(container: UnlimitedContainer) -> str:
    moving = ", or move the def to a namespace without that LimitRange" if container.is_for_other_scale_sets else ""
    return f"{container.remedy}, or set arc-runners.limit_range: false{moving}"


def check_default_limits(store: ObjectStore, pod: PodTemplate, scale_set: ScaleSet) -> None:
    """Runs before admission, which could only say that a request is above a limit that nobody wrote."""
    findings = [finding for one in _unlimited(store, pod, scale_set) for finding in judge(one)]
    if any(finding.is_error for finding in findings):
        raise RefusedError(findings)
    store.report(findings, scale_set.owners)


def _unlimited(store: ObjectStore, pod: PodTemplate, scale_set: ScaleSet) -> Iterator[UnlimitedContainer]:
    stored, runner = store.find("LimitRange", _LIMIT_RANGE, scale_set.pod_namespace), scale_set.runner
    if not (stored and runner):
        return
    given = {
        name: str(one.data) for item in stored.root["spec"]["limits"] for name, one in item["default"].entries().items()
    }
    settings = ScaleSetSettings.of(runner)
    for container in (one for one in (*pod.init_containers, *pod.containers) if one.name in _ROLES):
        if defaults := {name: given[name] for name in (CPU, MEMORY) if name in given and not container.limit(name)}:
            origin, remedy = scale_set.mode.origin, "give it limits"
            if container.name == ("job" if settings.has_job_pod else "runner"):
                key = SIZE_KEYS[next(iter(defaults))]
                origin = runner.at("limits") if runner.sets("limits") else runner.at(key)
            elif container.name == "dind" and settings.mode == "chart-dind":
                remedy = "use container_mode: dind"
            elif container.name == "job":
                origin, remedy = runner.at("job_pod"), "give $job limits in a template for the hook"
            yield UnlimitedContainer(
                role=_ROLES[container.name],
                requests=amounts(container.source["resources"]["requests"]),
                defaults=defaults,
                origin=origin,
                remedy=remedy,
                is_for_other_scale_sets=not settings.limit_range,
                scale_set=scale_set,
            )
