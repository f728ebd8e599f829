"""The machines that fleetgen knows without being told: EC2 instance types and GKE's TPU hosts."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from fleetgen.hardware.tpu import TPU_TYPES
from fleetgen.model.cpuset import parse_cpulist
from fleetgen.model.machine import Machine, NumaNode
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.tpu import TpuType

# The CPUs beside GPUs 0-3 and beside GPUs 4-7. None: two equal halves, numbering unconfirmed.
_TWO_SOCKETS = {
    "p4d.24xlarge": ("0-23,48-71", "24-47,72-95"),
    "p6-b200.48xlarge": ("0-47,96-143", "48-95,144-191"),
    "p5.48xlarge": None,
    "g5.48xlarge": None,
}


@cache
def _ec2_rows() -> dict[str, str]:
    lines = Path(__file__).with_name("ec2.tsv").read_text(encoding="utf-8").splitlines()
    return {line.partition("\t")[0]: line for line in lines if not line.startswith("#")}


def names() -> list[str]:
    return [*_ec2_rows(), *TPU_TYPES]


@cache
def find(name: str) -> Machine | None:
    if name in TPU_TYPES:
        return _tpu_host(TPU_TYPES[name])
    return _ec2_machine(_ec2_rows()[name]) if name in _ec2_rows() else None


def find_among(described: Mapping[str, Machine | None], name: str) -> Machine | None:
    """A project's `machine` defs come first. One with faults is None, and hides the catalogue's entry."""
    return described[name] if name in described else find(name)


def equal_nodes(count: int, vcpu: int, accelerators: int) -> tuple[NumaNode, ...]:
    """A machine cut into `count` NUMA nodes, with the accelerators dealt out in order."""
    return tuple(
        NumaNode(vcpu // count, tuple(a for a in range(accelerators) if a * count // accelerators == node))
        for node in range(count)
    )


def _ec2_machine(row: str) -> Machine:
    name, arch, vcpu, memory, gpus, maker, nvme, max_pods = row.split("\t")
    neuron = name.startswith(("inf", "trn"))
    numa = equal_nodes(2, int(vcpu), int(gpus)) if name in _TWO_SOCKETS else ()
    if cpulists := _TWO_SOCKETS.get(name):
        pairs = zip(numa, cpulists, strict=True)
        numa = tuple(NumaNode(node.vcpu, node.accelerators, parse_cpulist(cpus)) for node, cpus in pairs)
    return Machine(
        name,
        vcpu=int(vcpu),
        memory=int(memory) * MIB,
        arch=arch,
        threads_per_core=2 if numa else 1,
        nvme=int(nvme) * 10**9,
        max_pods=int(max_pods),
        accelerators=int(gpus),
        accelerator_resource="aws.amazon.com/neuron" if neuron else f"{maker.replace('-', 'nvidia')}.com/gpu",
        uncounted=neuron or (maker != "-" and gpus == "0"),
        numa=numa,
        provider="ec2",
    )


def _tpu_host(tpu: TpuType) -> Machine:
    return Machine(
        tpu.name,
        vcpu=tpu.vcpu,
        memory=tpu.memory_gib * GIB,
        accelerators=tpu.chips_per_host,
        accelerator_resource="google.com/tpu",
        provider="gke",
        tpu=tpu,
    )
