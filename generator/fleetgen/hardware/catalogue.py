"""The machines that fleetgen knows without being told: the types of EC2, GCE and Azure."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from fleetgen.hardware.tpu import TPU_TYPES
from fleetgen.model.cpuset import parse_cpulist
from fleetgen.model.machine import GOOGLE_TPU, NVIDIA_GPU, Machine, NumaNode
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import Resources
from fleetgen.model.tpu import TpuType

NO_FIGURE = "-"
HOW_TO_NAME_A_TYPE = "name a type of EC2, GCE or Azure, or describe the machine in a `machine` def"

# The form of a name tells which table to read, so that a project pays only for its own cloud's.
_NAME_FORMS = {"ec2": r"[-a-z0-9]+\.", "gce": "[a-z]+[0-9][a-z0-9]*-", "azure": "Standard_"}
# The CPUs beside GPUs 0-3 and beside GPUs 4-7. None: two equal halves, numbering unconfirmed.
_TWO_SOCKETS = {
    "p4d.24xlarge": ("0-23,48-71", "24-47,72-95"),
    "p6-b200.48xlarge": ("0-47,96-143", "48-95,144-191"),
    "p5.48xlarge": None,
    "g5.48xlarge": None,
}
_SWITCHED = {
    "NV12": r"p4de?\.|a2-|Standard_ND96a(?:sr|msr_A100)_v4|Standard_NC48ads_A100_v4|Standard_NC80adis_H100_v5",
    "NV18": r"p5(?:e|en)?\.|p6-b[23]00\.|a3-\w+-8g|a4x?-|Standard_ND96isr_H[12]00_v5",
}
"""The types in which every pair of GPUs has that many NVLinks. Any other is classed by its own nvidia-smi."""


class Row(NamedTuple):
    """A line of a table."""

    name: str
    arch: str
    vcpu: str
    memory_mib: str
    max_pods: str
    accelerator_resource: str
    accelerators: str
    regions: str
    """A hexadecimal mask over the regions in the table's second line, lowest bit first."""
    efa: str = ""
    nvme_gb: str = ""
    neuron_cores: str = ""
    gpu_model: str = ""


class _Table(Struct, frozen=True):
    provider: str
    regions: list[str]
    lines: dict[str, str]

    def row(self, name: str) -> Row:
        return Row(*self.lines[name].split("\t"))


def table_file(provider: str) -> Path:
    return Path(__file__).with_name(f"{provider}.tsv")


@cache
def _table(provider: str) -> _Table:
    _, regions, _, *lines = table_file(provider).read_text(encoding="utf-8").splitlines()
    return _Table(provider, regions.split("\t")[1:], {line.partition("\t")[0]: line for line in lines})


def _table_with(name: str) -> _Table | None:
    tables = (_table(provider) for provider, form in _NAME_FORMS.items() if re.match(form, name))
    return next((table for table in tables if name in table.lines), None)


def names(provider: str | None = None) -> list[str]:
    """Without a provider this reads every table, so use that only to suggest a name."""
    if provider is None:
        return [name for provider in _NAME_FORMS for name in names(provider)]
    return list(dict.fromkeys([*_table(provider).lines, *(TPU_TYPES if provider == "gce" else ())]))


def regions(provider: str) -> list[str]:
    return _table(provider).regions


@cache
def find(name: str) -> Machine | None:
    if name in TPU_TYPES:
        return _tpu_host(TPU_TYPES[name])
    table = _table_with(name)
    return _machine(table.provider, table.row(name)) if table else None


@cache
def is_missing_from(region: str | None, name: str) -> bool:
    """Whether a region is known not to offer a type."""
    table = _table_with(name)
    if table is None or region not in table.regions or (mask := table.row(name).regions) == NO_FIGURE:
        return False
    return not int(mask, 16) >> table.regions.index(region) & 1


def find_among(described: Mapping[str, Machine | None], name: str) -> Machine | None:
    """Looks in the project's `machine` defs first. A faulty def gives None, and hides the catalogue's entry."""
    return described[name] if name in described else find(name)


def equal_nodes(count: int, vcpu: int, accelerators: int) -> tuple[NumaNode, ...]:
    """A machine cut into `count` NUMA nodes, with the accelerators dealt out in order."""
    return tuple(
        NumaNode(vcpu // count, tuple(a for a in range(accelerators) if a * count // accelerators == node))
        for node in range(count)
    )


def _machine(provider: str, row: Row) -> Machine:
    vcpu, accelerators = int(row.vcpu), int(row.accelerators or 0)
    numa = equal_nodes(2, vcpu, accelerators) if row.name in _TWO_SOCKETS else ()
    if cpulists := _TWO_SOCKETS.get(row.name):
        pairs = zip(numa, cpulists, strict=True)
        numa = tuple(NumaNode(node.vcpu, node.accelerators, parse_cpulist(cpus)) for node, cpus in pairs)
    classes = (name for name, types in _SWITCHED.items() if re.match(types, row.name))
    devices = {"vpc.amazonaws.com/efa": row.efa, "aws.amazon.com/neuroncore": row.neuron_cores}
    return Machine(
        row.name,
        vcpu=vcpu,
        memory=int(row.memory_mib) * MIB,
        arch=row.arch,
        threads_per_core=2 if numa else 1,
        nvme=int(row.nvme_gb or 0) * 10**9,
        max_pods=int(row.max_pods),
        accelerators=accelerators,
        accelerator_resource=row.accelerator_resource or NVIDIA_GPU,
        uncounted=bool(row.accelerator_resource) and not accelerators,
        gpu_model=row.gpu_model or None,
        resources=Resources({name: int(count) for name, count in devices.items() if count}),
        numa=numa,
        link_classes=next(classes, None) if accelerators > 1 else None,
        provider=provider,
    )


def _tpu_host(tpu: TpuType) -> Machine:
    return Machine(
        tpu.name,
        vcpu=tpu.vcpu,
        memory=tpu.memory_gib * GIB,
        accelerators=tpu.chips_per_host,
        accelerator_resource=GOOGLE_TPU,
        provider="gce",
        tpu=tpu,
    )
