"""What a node offers to pods once the system has taken its share.

Karpenter's model decides whether a node is launched at all, and real nodes are a little larger. Those of the managed
platforms are fitted to real nodes, and err on the small side.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field

from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources

KARPENTER = "karpenter"
VM_MEMORY_OVERHEAD = 0.075

# Tiers are (size, ten-thousandths of it).
_CPU_TIERS = ((1000, 600), (1000, 100), (2000, 50), (math.inf, 25))
_AKS_CPU_TIERS = ((1000, 600), (1000, 400), (2000, 200), (math.inf, 100))
_GKE_MIB_TIERS = ((4000, 2500), (4000, 2000), (8000, 1000), (112_000, 600), (math.inf, 200))
_GKE_SHARED_CORE = ("e2-micro", "e2-small", "e2-medium")


class Kubelet(Struct, frozen=True):
    """What a cluster or an EC2NodeClass changes about the platform's defaults."""

    vm_memory_overhead: float | None = None
    max_pods: int | None = None
    kube_reserved: Resources = field(default_factory=Resources)
    system_reserved: Resources = field(default_factory=Resources)
    eviction: dict[str, Fraction | int] = {}
    """Hard thresholds by resource: bytes, or a fraction of the capacity."""
    reserves_for_max_pods: bool = True
    """Otherwise memory is reserved for the pods that the type has addresses for, however many may run."""

    def __hash__(self) -> int:
        return hash((self.vm_memory_overhead, self.max_pods))


class _Share(NamedTuple):
    kernel: dict[str, int]
    """What the kubelet never sees: memory that the kernel keeps, and the disk's other partitions and metadata."""
    reserved: dict[str, int]


def _tiered(amount: int, tiers: tuple[tuple[float, int], ...]) -> int:
    taken = 0
    for size, share in tiers:
        part = int(min(amount, size))
        taken += part * share // 10_000
        amount -= part
    return taken


def _karpenter_hidden(machine: Machine, overhead: float) -> int:
    mib = machine.memory // MIB - (64 if machine.arch == "arm64" else 0)
    return machine.memory - (mib - math.ceil(mib * overhead)) * MIB


def _karpenter(machine: Machine, disk: int, pods: int, overhead: float | None) -> _Share:
    hidden = _karpenter_hidden(machine, VM_MEMORY_OVERHEAD if overhead is None else overhead)
    reserved = {CPU: _tiered(machine.vcpu * 1000, _CPU_TIERS), MEMORY: (11 * pods + 255) * MIB, DISK: GIB}
    return _Share({MEMORY: hidden}, reserved)


def _eks(machine: Machine, disk: int, pods: int, overhead: float | None) -> _Share:
    share, mib = _karpenter(machine, disk, pods, overhead), machine.memory / MIB
    fitted = math.ceil(min(0.095 * mib, 0.032 * mib + 410)) * MIB
    return share._replace(kernel={MEMORY: fitted}) if overhead is None else share


def _gke(machine: Machine, disk: int, pods: int, overhead: float | None) -> _Share:
    mib = machine.memory // MIB
    kernel = mib / 64 + 16 + (64 if mib > 3072 else 0) + (8 if mib <= 8192 else 0) + min(0.00175 * mib, 248)
    return _Share(
        {MEMORY: math.ceil(kernel) * MIB, DISK: disk // 64 + 4300 * MIB},
        {
            CPU: 1060 if machine.name in _GKE_SHARED_CORE else _tiered(machine.vcpu * 1000, _CPU_TIERS),
            MEMORY: _tiered(mib, _GKE_MIB_TIERS) * MIB,
            DISK: min(disk // 2, disk * 35 // 100 + 6 * GIB, 100 * GIB),
        },
    )


def _aks(machine: Machine, disk: int, pods: int, overhead: float | None) -> _Share:
    """From Kubernetes 1.29. The kernel's share follows no formula, so it is the largest that real nodes show."""
    mib = machine.memory // MIB
    return _Share(
        {MEMORY: math.ceil(mib * (0.046 if mib < 16384 else 0.027)) * MIB, DISK: disk * 33 // 1000},
        {CPU: _tiered(machine.vcpu * 1000, _AKS_CPU_TIERS), MEMORY: min(20 * pods + 50, mib // 4) * MIB},
    )


_MODELS = {KARPENTER: _karpenter, "eks": _eks, "gke": _gke, "aks": _aks}


def capacity(machine: Machine, disk: int | None) -> Resources:
    whole = Resources({CPU: machine.vcpu * 1000, MEMORY: machine.memory})
    if disk is not None:
        whole[DISK] = disk
    if not machine.uncounted:
        whole[machine.accelerator_resource] = machine.accelerators
    return Resources(whole | machine.resources)


def outside_kubernetes(machine: Machine) -> Resources:
    """What a Slurm or local block may use: no kubelet holds anything back."""
    return capacity(machine, machine.disk).less(machine.reserved)


def deductions(machine: Machine, disk: int | None, model: str | None, kubelet: Kubelet) -> dict[str, Resources]:
    """What is taken from the capacity, keyed by what takes it. `model` is Karpenter or a platform."""
    parts = {}
    if model:
        pods = (kubelet.reserves_for_max_pods and kubelet.max_pods) or machine.max_pods
        kernel, reserved = _MODELS[model](machine, disk or 0, pods, kubelet.vm_memory_overhead)
        sizes = capacity(machine, disk).less(kernel)
        thresholds: dict[str, Fraction | int] = {MEMORY: 100 * MIB, DISK: Fraction(1, 10), **kubelet.eviction}
        eviction = {
            name: math.ceil(level * sizes[name]) if isinstance(level, Fraction) else level
            for name, level in thresholds.items()
        }
        reserved = Resources(reserved | kubelet.kube_reserved) + kubelet.system_reserved
        for name, part in (("kernel", kernel), ("reserved", reserved), ("eviction", eviction)):
            parts[name] = Resources({key: amount for key, amount in part.items() if key not in machine.reserved})
    if machine.reserved:
        parts["reserved"] = parts.get("reserved", Resources()) + machine.reserved
    if machine.huge_pages:
        parts["huge pages"] = Resources({MEMORY: machine.huge_pages})
    return parts


@lru_cache(maxsize=1024)
def allocatable(machine: Machine, disk: int | None, model: str | None, kubelet: Kubelet) -> Resources:
    held = sum(deductions(machine, disk, model, kubelet).values(), Resources())
    return Resources(capacity(machine, disk).less(held), **{PODS: kubelet.max_pods or machine.max_pods})


def karpenter_capacity(machine: Machine, disk: int | None, vm_memory_overhead: float) -> Resources:
    """How much of a pool's limits one node uses up."""
    visible = machine.memory - _karpenter_hidden(machine, vm_memory_overhead)
    return Resources(capacity(machine, disk) | {MEMORY: visible, PODS: machine.max_pods})
