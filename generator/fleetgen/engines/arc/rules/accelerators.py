"""What a def with accelerators always renders, for the scale sets that have no def."""

import math
from collections.abc import Iterator

from fleetgen.engines.arc.scale_set import RunnerPod
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.model.finding import Finding, Related
from fleetgen.model.machine import AMD_GPU, GOOGLE_TPU, NVIDIA_GPU
from fleetgen.model.regex import regex
from fleetgen.rules.registry import finding, rule

_ACCELERATOR, _TOPOLOGY = "cloud.google.com/gke-tpu-accelerator", "cloud.google.com/gke-tpu-topology"
_AXES = regex("[0-9]{1,3}(?:x[0-9]{1,3}){1,2}")


@rule("no-requests", on=RunnerPod)
def accelerators_without_memory(pod: RunnerPod) -> Iterator[Finding]:
    """In the chart's dind mode the work is done in a container that cannot be given any."""
    runner = pod.runner_container
    asked = runner.limit(NVIDIA_GPU) or runner.limit(AMD_GPU)
    if not asked or pod.mode in ("dind", *HOOK_MODES) or pod.scale_set.may_be_incomplete:
        return
    sizes = [pod.template.spec["resources"], *(container.source["resources"] for container in pod.template.containers)]
    if not any(size.get(side, "memory") for size in sizes for side in ("requests", "limits")):
        message = "the runner has GPUs and asks for no memory, so it is the first to be evicted from a busy node"
        yield finding(message, at=asked.origin, hint="request its share of the node's memory and CPUs")


@rule("first-job-may-fail", on=RunnerPod)
def tpu_is_not_one_host(pod: RunnerPod) -> Iterator[Finding]:
    chips, selector = pod.runner_container.limit(GOOGLE_TPU), pod.template.node_selector
    if not chips or pod.template.spec["affinity"] or pod.scale_set.may_be_incomplete:
        return
    if (_ACCELERATOR in selector) != (_TOPOLOGY in selector):
        lacking = _TOPOLOGY if _ACCELERATOR in selector else _ACCELERATOR
        message = f"GKE admits a pod with TPUs only if it selects {lacking} too"
        yield finding(message, at=pod.template.spec.at("nodeSelector"), hint="add that label to the nodeSelector")
    elif _AXES.fullmatch(topology := selector.get(_TOPOLOGY, "")) and chips.value.isdecimal():
        total = math.prod(map(int, topology.split("x")))
        if total != int(chips.value):
            yield finding(
                f"a slice of {topology} has {total} chips, and a runner is one pod with {chips.value} of them",
                at=pod.template.spec.at("nodeSelector", _TOPOLOGY),
                related=[Related(chips.origin, "its chips")],
                hint="choose a topology of one host, and ask for all of its chips",
            )
