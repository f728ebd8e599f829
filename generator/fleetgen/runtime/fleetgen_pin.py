"""Pins a process to the CPUs beside its accelerators. Needs only the standard library.

FLEETGEN_ACCELERATOR_CPUS holds one cpulist for each accelerator, with colons between: "0-7:8-15". On Neuron
devices it holds one for each core.

Importing the module is enough: whenever Ray assigns accelerators, or CUDA_VISIBLE_DEVICES (or another vendor's
twin) or the local rank changes, every thread is pinned afresh. Otherwise call `pin()`, or launch a command:

    python3 fleetgen_pin.py COMMAND [ARGUMENT ...]
"""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress

CPUS_VARIABLE = "FLEETGEN_ACCELERATOR_CPUS"
_DEVICE_VARIABLES = (
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "TPU_VISIBLE_CHIPS",
    "NEURON_RT_VISIBLE_CORES",
    "HABANA_VISIBLE_MODULES",
    "ASCEND_RT_VISIBLE_DEVICES",
)
# The innermost launcher comes first: torchrun runs under mpirun, and either under Slurm.
_RANK_VARIABLES = ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")
_WATCHED = (*_DEVICE_VARIABLES, *_RANK_VARIABLES)
_AMD_DRIVER = "/dev/kfd"
# A child inherits its parent's pinning, and with it loses sight of the CPUs that it may go back to.
_UNPINNED_VARIABLE = "FLEETGEN_UNPINNED_CPUS"

_warned: set[str] = set()


def _warn(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        print(f"fleetgen_pin: warning: {message}", file=sys.stderr, flush=True)


def _parse(cpulist: str) -> set[int]:
    cpus: set[int] = set()
    for part in cpulist.split(","):
        found = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part.strip())
        if not found or not (run := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise ValueError(f"{cpulist!r} is not a cpulist")
        cpus.update(run)
    return cpus


def _listed(cpus: Iterable[int]) -> str:
    """Writes CPUs as a cpulist, such as 0-3,8."""
    runs: list[list[int]] = []
    for cpu in sorted(cpus):
        if runs and runs[-1][-1] == cpu - 1:
            runs[-1].append(cpu)
        else:
            runs.append([cpu])
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _set_all_threads(cpus: set[int]) -> None:
    """sched_setaffinity(0) moves one thread. A thread started meanwhile is caught by the next pass."""
    done: set[str] = set()
    while threads := set(os.listdir("/proc/self/task")) - done:
        for thread in threads:
            try:
                os.sched_setaffinity(int(thread), cpus)
            except ProcessLookupError:
                continue
        done |= threads


def _named(environment: dict[str, str], variable: str) -> list[str]:
    if re.fullmatch(r"[0-9]+-[0-9]+", environment.get(variable, "")):  # Neuron's runtime takes a range
        return [str(core) for core in sorted(_parse(environment[variable]))]
    devices = (device.strip() for device in environment.get(variable, "").split(","))
    return [device for device in devices if device not in ("", "-1")]


def _indices(devices: list[str]) -> list[int]:
    if not all(device.isdecimal() for device in devices):
        raise ValueError(f"the devices {','.join(devices)} are not indices")
    return [int(device) for device in devices]


def _held_by_ray(*, actors_only: bool) -> list[str]:
    """Ray Train shows each of its actors the GPUs of them all, and only Ray knows which are whose."""
    with suppress(Exception):  # Ray may be absent or half imported, and an error in an audit hook ends the program
        ray = sys.modules["ray"]
        if ray.is_initialized():
            context = ray.get_runtime_context()
            if context.worker.mode == ray.WORKER_MODE and (not actors_only or context.get_actor_id()):
                return [str(device) for devices in context.get_accelerator_ids().values() for device in devices]
    return []


def _local_rank(environment: dict[str, str]) -> int | None:
    """None where the process has all the devices that it sees."""
    variable = next((name for name in _RANK_VARIABLES if environment.get(name, "").strip() not in ("", "-1")), None)
    if variable is None:
        return None
    if not (rank := environment[variable].strip()).isdecimal():
        raise ValueError(f"{variable} is {rank!r}, not a number")
    return None if int(rank) == 0 and _is_alone(environment, variable) else int(rank)


def _is_alone(environment: dict[str, str], variable: str) -> bool:
    """Slurm and Open MPI also give a rank to a node's only task, and Slurm to the batch script itself."""
    if variable == "OMPI_COMM_WORLD_LOCAL_RANK":
        return environment.get("OMPI_COMM_WORLD_LOCAL_SIZE") == "1"
    if variable != "SLURM_LOCALID" or "SLURM_JOB_ID" not in environment:
        return False
    groups = re.findall(r"([0-9]+)(?:\(x([0-9]+)\))?", environment.get("SLURM_STEP_TASKS_PER_NODE", ""))  # 2(x3),1
    tasks = [int(count) for count, nodes in groups for _ in range(int(nodes or 1))]
    node = int(environment.get("SLURM_NODEID", "0"))
    return tasks[node : node + 1] in ([], [1])


def _accelerators(environment: dict[str, str]) -> list[int]:
    variable = next((name for name in _DEVICE_VARIABLES if environment.get(name)), "")
    devices, held = _named(environment, variable), _held_by_ray(actors_only=True)
    if held and (not devices or set(held) <= set(devices)):
        devices = held
    elif (rank := _local_rank(environment)) is not None:  # a launcher shows each process every device
        devices = [devices[rank % len(devices)]] if devices else [str(rank)]
    return _indices(_on_the_host(devices, variable, environment))


def _on_the_host(devices: list[str], variable: str, environment: dict[str, str]) -> list[str]:
    """HIP counts within ROCR's list, and on AMD's GPUs so does CUDA's variable. Slurm sets ROCR's on any GPU."""
    is_hips = variable == "HIP_VISIBLE_DEVICES" or (variable == "CUDA_VISIBLE_DEVICES" and os.path.exists(_AMD_DRIVER))
    if not (is_hips and (outer := _named(environment, "ROCR_VISIBLE_DEVICES"))):
        return devices
    if any(index >= len(outer) for index in _indices(devices)):
        raise ValueError(f"{variable} counts past the end of ROCR_VISIBLE_DEVICES")
    return [outer[index] for index in _indices(devices)]


def pin(accelerators: Iterable[int | str] | None = None) -> set[int]:
    """Pins every thread to the CPUs of `accelerators`: by default, those that the environment assigns.

    With none, it undoes any pinning. Returns the CPUs that the process then runs on. It never raises over a
    setting: what it cannot do, it says on standard error.
    """
    return _pin(dict(os.environ), accelerators)


def _pin(environment: dict[str, str], accelerators: Iterable[int | str] | None = None) -> set[int]:
    if not hasattr(os, "sched_setaffinity"):
        _warn("not pinned: this system has no CPU affinity")
        return set()
    wanted: set[int] = set()
    try:
        if not environment.get(CPUS_VARIABLE):
            raise ValueError(f"{CPUS_VARIABLE} is not set")
        shares = environment[CPUS_VARIABLE].split(":")
        for index in _accelerators(environment) if accelerators is None else accelerators:
            wanted |= _parse(shares[int(index) % len(shares)])
        unpinned = os.environ.setdefault(_UNPINNED_VARIABLE, _listed(os.sched_getaffinity(0)))
        _set_all_threads(_parse(unpinned))  # where it stays if none of the wanted CPUs may be used
        _set_all_threads(wanted or _parse(unpinned))
    except ValueError as error:
        _warn(f"not pinned: {error}")
    except OSError:
        _warn(f"not pinned: this process may use none of the CPUs {_listed(wanted)}")
    else:
        if dropped := wanted - os.sched_getaffinity(0):  # the kernel leaves them out without a word
            _warn(f"this process may not use the CPUs {_listed(dropped)}; pinned to {_listed(wanted - dropped)}")
    return os.sched_getaffinity(0)


def _on_audit_event(event: str, arguments: tuple[bytes, ...]) -> None:
    """The event comes before os.environ changes, so the new value is taken from its arguments."""
    if event in ("os.putenv", "os.unsetenv") and (name := os.fsdecode(arguments[0])) in _WATCHED:
        _pin({**os.environ, name: os.fsdecode(arguments[1]) if event == "os.putenv" else ""})


def _follow_ray() -> None:
    """Ray has no hook for this moment, and under RAY_EXPERIMENTAL_NOSET_* it changes no variable."""
    utils = sys.modules.get("ray._private.utils")
    if not (utils and (assign := getattr(utils, "set_visible_accelerator_ids", None))):
        return

    def assign_and_pin() -> object:
        former = assign()
        pin(_held_by_ray(actors_only=False))
        return former

    vars(utils)["set_visible_accelerator_ids"] = assign_and_pin


def _is_assigned() -> bool:
    try:
        return bool(_accelerators(dict(os.environ)))
    except ValueError:  # for `pin` to report
        return True


def _launch(command: list[str]) -> None:
    if not command:
        sys.exit(f"usage: python3 {sys.argv[0]} COMMAND [ARGUMENT ...]")
    if _is_assigned():
        pin()
    else:
        _warn("not pinned: neither CUDA_VISIBLE_DEVICES nor LOCAL_RANK names an accelerator")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"fleetgen_pin: {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    _launch(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:])
elif __name__ == "fleetgen_pin" and os.environ.get(CPUS_VARIABLE):  # on a node, not as a part of fleetgen
    sys.addaudithook(_on_audit_event)
    _follow_ray()
    if _is_assigned():
        pin()
