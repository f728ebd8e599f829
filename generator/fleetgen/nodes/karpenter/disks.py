"""The size of a node's volume, where its fleet states none."""

import math
from collections.abc import Sequence

from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB, Quantity, parse_memory
from fleetgen.nodes.karpenter.images import family_of
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner

_FOR_IMAGES, _FOR_LARGE_IMAGES = 30 * GIB, 100 * GIB
"""The images for GPUs and for Windows have tens of gigabytes."""
_FOR_EACH_CPU = 4 * GIB
"""For the work of runners that state no `disk_size`."""
_USABLE = 0.85
"""Above this share of the disk, the kubelet starts to delete images."""
_STEP_GIB, _LARGEST_GIB = 50, 16_000
"""A new size replaces the pool's nodes, so it moves in large steps."""


def default_disk(pool: Pool, runners: Sequence[Runner]) -> Quantity:
    """With `has_nvme`, images and pods are on the local disks, and the volume has only the system."""
    if pool.source.get("has_nvme"):
        return parse_memory(f"{family_of(pool).least_gib}Gi")
    images = _FOR_LARGE_IMAGES if pool.has_accelerators or pool.os == "windows" else _FOR_IMAGES
    work = max(_work(machine, runners) for machine in pool.machines)
    steps = math.ceil((images + work) / _USABLE / GIB / _STEP_GIB)
    return parse_memory(f"{min(steps * _STEP_GIB, _LARGEST_GIB)}Gi")


def _work(machine: Machine, runners: Sequence[Runner]) -> int:
    """What the node needs when it is full of the runner that asks for most."""
    stated = (runner.size.disk.whole * _most_on(machine, runner) for runner in runners if runner.size.disk)
    return max(machine.vcpu * _FOR_EACH_CPU, *stated, 0)


def _most_on(machine: Machine, runner: Runner) -> int:
    size, counts = runner.size, [machine.max_pods]
    if size.vcpu:
        counts.append(machine.vcpu * 1000 // size.vcpu.milli)
    if size.memory:
        counts.append(machine.memory // size.memory.whole)
    if size.accelerators and not machine.uncounted:
        counts.append(machine.accelerators // size.accelerators)
    return min(counts)
