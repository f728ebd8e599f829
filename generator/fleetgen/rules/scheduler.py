"""Settings of a pod that Kubernetes accepts, and that are probably not what was meant."""

from collections.abc import Iterator
from functools import cache

from fleetgen.model.finding import Finding
from fleetgen.model.machine import AMD_GPU, NVIDIA_GPU
from fleetgen.model.pod import DEFAULT_SHARED_MEMORY
from fleetgen.model.resources import MEMORY, amount_text
from fleetgen.model.text import nearest
from fleetgen.model.workload import Role, Workload
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import PEDANTIC, WARNING, finding, rule

_DEFAULT_SCHEDULER = "default-scheduler"
_GPUS = (NVIDIA_GPU, AMD_GPU)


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


@rule("first-job-may-fail", on=Workload)
def gpus_lack_shared_memory(workload: Workload) -> Iterator[Finding]:
    pod = workload.pod
    if workload.role is not Role.RUNNERS:
        return
    # Each container that Docker starts has a /dev/shm of its own.
    may_use_docker = any(container.name == "dind" for container in pod.containers)
    for container in pod.containers:
        resource, shared = max(_GPUS, key=container.requests.__getitem__), container.shared_memory
        if (gpus := container.requests[resource]) < 2:
            continue
        if shared.is_on_disk:
            message = f"{pod.role} has {gpus} GPUs, and its /dev/shm is on disk, where NCCL expects memory"
            yield finding(message, at=pod.at(*shared.path), hint="give this emptyDir medium: Memory")
        elif shared.size and shared.size <= DEFAULT_SHARED_MEMORY:
            size = amount_text(MEMORY, shared.size)
            message = f"{pod.role} has {gpus} GPUs and only {size} of /dev/shm, which is too little for NCCL"
            if shared.path:
                yield finding(message, at=pod.at(*shared.path, "sizeLimit"), hint="raise it, to 8Gi for example")
                continue
            mounting = f"mount an emptyDir with medium: Memory at /dev/shm in the container {container.name}"
            is_the_defs = workload.intent and container is pod.main
            yield finding(
                message,
                at=pod.at(*container.path, "resources", "requests", resource),
                hint="set shm_size in the def, to 8Gi for example" if is_the_defs else mounting,
                hint_without_defs=mounting,
                severity=PEDANTIC if may_use_docker else WARNING,
            )
