"""The workers on each node of a block, and the accelerators and CPUs of each."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from fleetgen.engines.parsl.settings import ParslSettings
from fleetgen.model.machine import AMD_GPU, NVIDIA_GPU
from fleetgen.model.quantity import GIB
from fleetgen.project.runner import Runner

_MOST_WORKERS = 8192


class WorkerLimit(NamedTuple):
    """Parsl starts no more workers than this, and does not say so."""

    most: int
    reason: str
    """The rest of a sentence that starts like "3 workers"."""
    key: str
    """The key whose value would allow more."""


def cpus_of_a_node(runner: Runner, parsl: ParslSettings) -> int | None:
    """Those that the block has there, if that is known."""
    return parsl.vcpu.milli // 1000 if parsl.vcpu else runner.machine.vcpu if runner.machine else None


def worker_limits(runner: Runner, parsl: ParslSettings) -> Iterator[WorkerLimit]:
    options = parsl.executor
    if (cpus := cpus_of_a_node(runner, parsl)) is not None:
        each = "a CPU" if options.cores_per_worker == 1 else f"{options.cores_per_worker:g} CPUs"
        yield WorkerLimit(_whole(cpus / options.cores_per_worker), f"need {each} each, and a block has {cpus}", "vcpu")
    if options.mem_per_worker and (memory := runner.size.memory):
        reason = f"need {options.mem_per_worker:g} GiB each, and a block has {memory}"
        yield WorkerLimit(_whole(memory.whole / GIB / options.mem_per_worker), reason, "memory")
    if options.accelerators:
        reason = f"need an entry of available_accelerators each, and it has {options.accelerators}"
        yield WorkerLimit(options.accelerators, reason, "parsl.executor_args.available_accelerators")


def _whole(workers: float) -> int:
    return math.floor(min(workers, _MOST_WORKERS))


def worker_count(runner: Runner, parsl: ParslSettings) -> int:
    room = min((limit.most for limit in worker_limits(runner, parsl)), default=1)
    return parsl.workers or runner.size.accelerators or parsl.executor.cpu_lists or max(room, 1)


def has_to_state_the_count(runner: Runner, parsl: ParslSettings) -> bool:
    """Parsl counts the CPUs of the whole node, unless it has asked Slurm for a number of them."""
    if parsl.workers or runner.size.accelerators or parsl.executor.cpu_lists:
        return True
    if parsl.executor.accelerators or not parsl.vcpu:
        return False
    return parsl.provider != "slurm" or bool(parsl.executor.mem_per_worker or parsl.vcpu.milli % 1000)


def accelerator_shares(runner: Runner, parsl: ParslSettings) -> list[range]:
    """The accelerators of each worker. If there are more workers they share them, and if fewer each gets several."""
    count, workers = runner.size.accelerators, worker_count(runner, parsl)
    if workers < count:
        return [range(index * count // workers, (index + 1) * count // workers) for index in range(workers)]
    return [range(index % count, index % count + 1) for index in range(workers)] if count else []


def cpu_affinity(runner: Runner, parsl: ParslSettings) -> str | None:
    if not (pinned := runner.affinity and runner.affinity.cpus):
        return None
    lists = (str(reduce(or_, (pinned[index] for index in share))) for share in accelerator_shares(runner, parsl))
    return ":".join(["list", *lists])


def is_pinned(runner: Runner, parsl: ParslSettings) -> bool:
    """Whether workers are given CPUs by the host's ids."""
    return runner.affinity is not None or parsl.executor.cpu_lists > 0


def has_every_cpu(runner: Runner, parsl: ParslSettings) -> bool:
    return not parsl.vcpu or (runner.machine is not None and parsl.vcpu.whole == runner.machine.vcpu)


def is_exclusive(runner: Runner, parsl: ParslSettings) -> bool:
    """Parsl's default takes the whole node, which would leave room for one runner however small.

    But on a shared node the scheduler picks the CPUs, and a worker that is pinned to others dies.
    """
    is_needed = is_pinned(runner, parsl) or has_every_cpu(runner, parsl)
    return parsl.batch is not None and (is_needed if parsl.exclusive is None else parsl.exclusive)


def shares_its_node(runner: Runner, parsl: ParslSettings) -> bool:
    is_filled = parsl.vcpu and has_every_cpu(runner, parsl)
    return parsl.batch is not None and not (is_exclusive(runner, parsl) or is_filled)


def devices(runner: Runner, parsl: ParslSettings) -> list[str]:
    """Each worker's CUDA_VISIBLE_DEVICES.

    Where nvidia-smi runs, Parsl divides a lone index by the number of workers for each GPU, which would leave
    the last GPUs idle. It passes a list on as it is, and CUDA reads "3," as a list of one.
    """
    size, shares = runner.size, accelerator_shares(runner, parsl)
    has_all = runner.machine is not None and size.accelerators == runner.machine.accelerators
    is_given = shares_its_node(runner, parsl) and not has_all
    is_divided = size.accelerator_resource == NVIDIA_GPU and len(shares) >= 2 * size.accelerators
    end = "," if is_divided and (size.accelerators > 1 or is_given) else ""
    return [(_given(runner, parsl, share) if is_given else _listed(share)) + end for share in shares]


def _given(runner: Runner, parsl: ParslSettings, share: range) -> str:
    """A command that picks from the devices that the scheduler gave to the block.

    Parsl pastes it unquoted into the workers' command line, which it also formats, so it can have no braces.
    """
    variable = "ROCR_VISIBLE_DEVICES" if runner.size.accelerator_resource == AMD_GPU else "CUDA_VISIBLE_DEVICES"
    fields = _listed(range(share.start + 1, share.stop + 1))
    command = f"$( (printenv {variable} || seq -s, 0 {runner.size.accelerators - 1}) | cut -d, -f{fields})"
    # The script is written through a here-document, which would otherwise run this on the first node for all.
    return f"\\{command}" if parsl.launcher and parsl.launcher.spans_nodes else command


def hip_devices(runner: Runner, parsl: ParslSettings) -> str | None:
    """On ROCm, every worker's HIP_VISIBLE_DEVICES.

    Parsl gives a worker's index in ROCR_VISIBLE_DEVICES, and again in CUDA_VISIBLE_DEVICES, which HIP takes as an
    index into ROCR's list. Setting HIP's own variable makes it ignore CUDA's.
    """
    if runner.size.accelerator_resource != AMD_GPU or not (runner.size.accelerators or parsl.executor.accelerators):
        return None
    return _listed(range(min(map(len, accelerator_shares(runner, parsl)), default=1)))


def _listed(indices: range) -> str:
    return ",".join(map(str, indices))


def drain_period(parsl: ParslSettings) -> int | None:
    """Parsl counts it from the workers' start. A tenth of the walltime, up to a minute, is left for that start."""
    if not (parsl.longest_task and parsl.batch and (walltime := parsl.batch.walltime)):
        return None
    return max(math.floor(walltime - min(walltime / 10, 60) - parsl.longest_task), 0)
