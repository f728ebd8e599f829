"""GPUs of one pod exchange data through /dev/shm."""

from collections.abc import Iterator

from fleetgen.model.finding import Finding
from fleetgen.model.machine import AMD_GPU, NVIDIA_GPU
from fleetgen.model.pod import DEFAULT_SHARED_MEMORY
from fleetgen.model.resources import MEMORY, amount_text
from fleetgen.model.workload import Role, Workload
from fleetgen.rules.registry import finding, rule

_GPUS = (NVIDIA_GPU, AMD_GPU)


@rule("first-job-may-fail", on=Workload)
def gpus_lack_shared_memory(workload: Workload) -> Iterator[Finding]:
    pod = workload.pod
    for container in pod.containers if workload.role is Role.RUNNERS else ():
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
            )
