"""What a node offers to pods once the system has taken its share.

For EC2 this is Karpenter's model, which decides whether a node is launched at all. Real nodes are a
little larger.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources

_CPU_TIERS = ((1000, 600), (1000, 100), (2000, 50), (math.inf, 25))  # (millicores, ten-thousandths)
_GKE_MEMORY_TIERS = ((4 * GIB, 2500), (4 * GIB, 2000), (8 * GIB, 1000), (112 * GIB, 600), (math.inf, 200))


@dataclass(frozen=True, slots=True)
class Kubelet:
    """What a cluster or an EC2NodeClass changes about the provider's defaults."""

    vm_memory_overhead: float = 0.075
    max_pods: int | None = None
    kube_reserved: Resources = field(default_factory=Resources)
    system_reserved: Resources = field(default_factory=Resources)
    eviction: dict[str, Fraction | int] = field(default_factory=dict)
    """Hard thresholds by resource: bytes, or a fraction of the capacity."""


def _tiered(amount: int, tiers: tuple[tuple[float, int], ...]) -> int:
    taken = 0
    for size, share in tiers:
        part = int(min(amount, size))
        taken += part * share // 10_000
        amount -= part
    return taken


def capacity(machine: Machine, disk: int | None) -> Resources:
    whole = Resources({CPU: machine.vcpu * 1000, MEMORY: machine.memory})
    if disk is not None:
        whole[DISK] = disk
    if not machine.uncounted:
        whole[machine.accelerator_resource] = machine.accelerators
    return whole


def outside_kubernetes(machine: Machine) -> Resources:
    """What a Slurm or local block may use: no kubelet holds anything back."""
    return capacity(machine, machine.disk).less(machine.reserved)


def allocatable(machine: Machine, disk: int | None, kubelet: Kubelet) -> Resources:
    pods = kubelet.max_pods or machine.max_pods
    if machine.provider == "ec2":
        held = _karpenter_share(machine, disk or 0, pods, kubelet)
    elif machine.provider == "gke":
        memory = _tiered(machine.memory, _GKE_MEMORY_TIERS) + 100 * MIB
        held = Resources({CPU: _tiered(machine.vcpu * 1000, _CPU_TIERS), MEMORY: memory})
    else:
        held = kubelet.kube_reserved + kubelet.system_reserved
    return Resources(capacity(machine, disk).less(held | machine.reserved), **{PODS: pods})


def karpenter_capacity(machine: Machine, disk: int | None, vm_memory_overhead: float) -> Resources:
    """What a node counts as against a pool's limits."""
    mib = machine.memory // MIB - (64 if machine.arch == "arm64" else 0)
    visible = (mib - math.ceil(mib * vm_memory_overhead)) * MIB
    return Resources(capacity(machine, disk) | {MEMORY: visible, PODS: machine.max_pods})


def _karpenter_share(machine: Machine, disk: int, pods: int, kubelet: Kubelet) -> Resources:
    visible = karpenter_capacity(machine, disk, kubelet.vm_memory_overhead)[MEMORY]
    reserved = {CPU: _tiered(machine.vcpu * 1000, _CPU_TIERS), MEMORY: (11 * pods + 255) * MIB, DISK: GIB}
    thresholds: dict[str, Fraction | int] = {MEMORY: 100 * MIB, DISK: Fraction(1, 10), **kubelet.eviction}
    sizes = {MEMORY: visible, DISK: disk}
    eviction = {
        name: math.ceil(level * sizes[name]) if isinstance(level, Fraction) else level
        for name, level in thresholds.items()
    }
    hidden = {MEMORY: machine.memory - visible}
    return Resources(reserved | kubelet.kube_reserved) + kubelet.system_reserved + eviction + hidden
