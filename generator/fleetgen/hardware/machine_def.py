"""A `machine` def from the NUMA nodes that tools show, with notes on what they cannot tell."""

from typing import Any

from msgspec import Struct

from fleetgen.hardware.lscpu import Processors
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.machine import NVIDIA_GPU, Machine, NumaNode
from fleetgen.model.text import counted


class MachineDef(Struct, frozen=True):
    keys: dict[str, Any]
    """The def's keys as plain data."""
    missing: tuple[str, ...]
    """The keys without which it is not valid."""
    notes: tuple[str, ...]
    """What the table cannot tell, and what was inferred."""


def machine_def(
    name: str, nodes: tuple[NumaNode, ...], known: Machine | None, processors: Processors | None = None
) -> MachineDef:
    """`known` is the catalogue's entry. The def overrides as little of it as it can."""
    gpus = sum(len(node.accelerators) for node in nodes)
    counts, notes = _from_lscpu(processors, gpus, known) if processors else _from_the_table(nodes, gpus, known)
    keys: dict[str, Any] = {"name": name, **counts, "accelerators": {"count": gpus, "resource": NVIDIA_GPU}}
    keys["numa"] = [{"cpus": str(node.cpus), "accelerators": list(node.accelerators)} for node in nodes]
    return MachineDef(keys, () if known else ("memory",), tuple(notes))


def _from_lscpu(processors: Processors, gpus: int, known: Machine | None) -> tuple[dict[str, Any], list[str]]:
    keys: dict[str, Any] = {"vcpu": processors.vcpu, "threads_per_core": processors.threads_per_core}
    if known:
        notes = ["Memory and disk come from the catalogue."]
        if (known.vcpu, known.accelerators) != (processors.vcpu, gpus):
            notes.append(_mismatch(known, processors.vcpu, gpus))
        return keys, notes
    keys |= {"arch": processors.arch} if processors.arch else {}
    return keys, ["The table and lscpu cannot tell memory, which is required, nor disk or reserved."]


def _from_the_table(nodes: tuple[NumaNode, ...], gpus: int, known: Machine | None) -> tuple[dict[str, Any], list[str]]:
    sets = [node.cpus for node in nodes if node.cpus]
    least = max(cpus.bits.bit_length() for cpus in sets)
    vcpu = max(least, known.vcpu if known else 0)
    keys: dict[str, Any] = {}
    if known:
        notes = ["The table cannot tell memory, disk or arch; they come from the catalogue."]
        if gpus != known.accelerators or least > known.vcpu:
            notes.append(_mismatch(known, least, gpus))
    else:
        notes = [
            "The table cannot tell memory, which is required, nor arch (amd64 by default), disk or reserved.",
            f"vcpu counts up to the highest CPU beside a GPU, {least - 1}. There may be more: add --lscpu to be sure.",
        ]
    if known is None or vcpu != known.vcpu:
        keys["vcpu"] = vcpu
    if _has_siblings(sets, vcpu):
        keys["threads_per_core"] = 2
        notes.append(
            f"threads_per_core is inferred: CPUs c and c + {vcpu // 2} always share a node. Add --lscpu to be sure."
        )
    elif "vcpu" in keys or (known and known.threads_per_core == 1):
        keys["threads_per_core"] = 1
        notes.append("The table does not show hyperthreads, so threads_per_core is 1. Add --lscpu to be sure.")
    if unlisted := CpuSet.of(range(vcpu)) - CpuSet(sum(cpus.bits for cpus in sets)):
        notes.append(
            f"CPUs {unlisted} are beside no GPU, or outside the job that ran nvidia-smi. Add --lscpu to be sure."
        )
    return keys, notes


def _mismatch(known: Machine, vcpu: int, gpus: int) -> str:
    return (
        f"WARNING: the catalogue's {known.name} has {known.vcpu} vCPUs and {counted(known.accelerators, 'GPU')}; "
        f"this machine shows CPUs up to {vcpu - 1} and {counted(gpus, 'GPU')}. Is it of that type?"
    )


def _has_siblings(sets: list[CpuSet], vcpu: int) -> bool:
    """Linux numbers second threads from vcpu / 2. A node that holds every CPU shows nothing either way."""
    half = vcpu // 2
    mirrored = all(cpus.bits >> half == cpus.bits & (1 << half) - 1 for cpus in sets)
    return vcpu % 2 == 0 and mirrored and len(sets[0]) < vcpu
