"""What keeps a pod waiting although nodes admit it: a gate, a scheduler that is not there, or other pods."""

from collections.abc import Iterator
from functools import cache

from fleetgen.model.finding import Finding
from fleetgen.model.text import nearest
from fleetgen.model.workload import Workload
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import WARNING, finding, rule

_DEFAULT_SCHEDULER = "default-scheduler"


@rule("not-checked", on=Workload)
def waits_for_something_else(workload: Workload) -> Iterator[Finding]:
    for pod in workload.pods:
        if pod.gates:
            message = f"{pod.role} is not scheduled until something removes its gate {pod.gates[0]}"
            hint = "make sure that a controller does, and accept this with allow"
            yield finding(message, at=pod.at("spec", "schedulingGates"), hint=hint)


@rule("unknown-scheduler", WARNING, on=Workload)
def unknown_scheduler(workload: Workload) -> Iterator[Finding]:
    """A pod names a scheduler that is probably meant to be Kubernetes' own. Under that name none takes it.

    Remove `scheduler_name`, or write `default-scheduler`.
    """
    for pod in workload.pods:
        name = pod.scheduler or _DEFAULT_SCHEDULER
        if name != _DEFAULT_SCHEDULER and _means_the_default_scheduler(name):
            message = f"Kubernetes' own scheduler is called {_DEFAULT_SCHEDULER}, and takes no pod that names {name}"
            yield finding(message, at=pod.at("spec", "schedulerName"), hint=f"remove it, or write {_DEFAULT_SCHEDULER}")


@cache
def _means_the_default_scheduler(name: str) -> bool:
    return name in ("default", "scheduler", "kube-scheduler") or bool(nearest(name, [_DEFAULT_SCHEDULER], 0.9))


@rule("not-checked", on=Deployment)
def follows_unknown_pods(deployment: Deployment) -> Iterator[Finding]:
    pods = [pod for one in deployment.placements for pod in one.workload.pods]
    for placement in deployment.placements:
        for pod, term in ((reach.pod, term) for reach in placement.reaches for term in reach.pod.affinity):
            if not any(map(term.selects, (pod, *pods))):
                yield finding(
                    f"{pod.role} runs only beside pods that fleetgen does not render, so its room is not checked",
                    at=pod.at(*term.path),
                    hint="correct the labelSelector, or accept this with allow if such pods run on its nodes",
                    about=[placement],
                )
