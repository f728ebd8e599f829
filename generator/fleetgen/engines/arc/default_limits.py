"""Finds the containers that get their limits from the LimitRange, which is meant for the hook's and for services."""

from collections.abc import Iterator

from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.settings import ScaleSetSettings
from fleetgen.engines.arc.subjects import UnlimitedContainer
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.kubernetes.values import amounts
from fleetgen.model.finding import RefusedError
from fleetgen.model.resources import CPU, MEMORY, SIZE_KEYS
from fleetgen.rules.registry import judge

_LIMIT_RANGE = "fleetgen-defaults"
_ROLES = {"runner": "the runner container", "job": "the job's container", "dind": "Docker's daemon"}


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
