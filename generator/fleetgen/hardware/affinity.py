"""Giving each accelerator its share of the CPUs beside it."""

from fleetgen.model.cpuset import CpuSet
from fleetgen.model.machine import Machine


def local_cpus(machine: Machine, accelerator: int) -> CpuSet | None:
    """The CPUs of an accelerator's NUMA node, where they are known."""
    return next((node.cpus for node in machine.numa if accelerator in node.accelerators), None)


def auto_affinity(machine: Machine) -> dict[int, CpuSet]:
    """Each NUMA node's cores, split evenly among its accelerators, with hyperthread siblings together."""
    shares = {}
    for node in machine.numa:
        cores = _cores(node.cpus or CpuSet(), machine)
        for index, accelerator in enumerate(sorted(node.accelerators) if cores else ()):
            first = index * len(cores) // len(node.accelerators)
            end = (index + 1) * len(cores) // len(node.accelerators)
            mine = cores[first : max(end, first + 1)]  # with fewer cores than accelerators, some share one
            shares[accelerator] = CpuSet.of(cpu for core in mine for cpu in core)
    return shares


def _cores(cpus: CpuSet, machine: Machine) -> list[list[int]]:
    stride = machine.vcpu // machine.threads_per_core
    cores: dict[int, list[int]] = {}
    for cpu in cpus:
        cores.setdefault(cpu % stride, []).append(cpu)
    return [threads for _, threads in sorted(cores.items())]
