"""What `lscpu` prints of a machine's CPUs. Unlike nvidia-smi, it shows all of them, also inside a job."""

import re

from msgspec import Struct

from fleetgen.errors import BadValueError
from fleetgen.model.cpuset import MAX_CPUS, CpuSet, parse_cpulist
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

MAX_NUMA_NODES = 64
_AGAIN = "save all of its output, in English and with no options: LC_ALL=C lscpu > FILE"
_NODE = regex(r"NUMA node([0-9]{1,4}) CPU\(s\)")
_ARCHES = {"x86_64": "amd64", "aarch64": "arm64"}


class Processors(Struct, frozen=True):
    vcpu: int
    threads_per_core: int
    arch: str | None
    """None for one that no def can name."""
    nodes: dict[int, CpuSet]
    """The NUMA nodes that have CPUs, in the order of their ids."""


def has_lscpu(text: str) -> bool:
    return "CPU(s)" in _fields(text)


def parse_lscpu(text: str) -> Processors:
    """It passes over other lines, such as a table of GPUs. Raises only BadValueError."""
    fields = _fields(text)
    vcpu, threads = _count(fields, "CPU(s)", MAX_CPUS), _count(fields, "Thread(s) per core", 8)
    online = _cpus(fields, "On-line CPU(s) list")
    labels = {int(found[1]): label for label in fields if (found := _NODE.fullmatch(label)) and fields[label]}
    if len(labels) > MAX_NUMA_NODES:
        raise BadValueError(f"lscpu lists more than {MAX_NUMA_NODES} NUMA nodes", "give the output of one machine")
    nodes = {number: _cpus(fields, labels[number]) for number in sorted(labels)}
    if not nodes and fields.get("NUMA node(s)", "1") == "1":  # a kernel without NUMA
        nodes = {0: online}
    placed = CpuSet.of(cpu for cpus in nodes.values() for cpu in cpus)
    if lost := online - placed:
        raise BadValueError(f"lscpu gives no NUMA node for the CPUs {quoted(lost)}", _AGAIN)
    if len(placed) < sum(map(len, nodes.values())):
        raise BadValueError("lscpu lists a CPU in two NUMA nodes", "give the output of one machine")
    vcpu = max(vcpu, placed.bits.bit_length())
    # Where only some cores have a second thread, a def has no way to say so.
    return Processors(vcpu, 1 if vcpu % threads else threads, _ARCHES.get(fields.get("Architecture", "")), nodes)


def _fields(text: str) -> dict[str, str]:
    """Keeps the first value of each label, since a machine with two kinds of core repeats some."""
    parts = (line.partition(":") for line in reversed(text.splitlines()))
    return {" ".join(label.split()): value.strip() for label, colon, value in parts if colon}


def _field(fields: dict[str, str], label: str) -> str:
    if label not in fields:
        raise BadValueError(f'the output of lscpu has no line "{label}:"', _AGAIN)
    return fields[label]


def _count(fields: dict[str, str], label: str, most: int) -> int:
    value = _field(fields, label)
    if not re.fullmatch("[1-9][0-9]{0,3}", value) or int(value) > most:
        raise BadValueError(f"lscpu's {label} is {quoted(value)}, and not a number from 1 to {most:,}", _AGAIN)
    return int(value)


def _cpus(fields: dict[str, str], label: str) -> CpuSet:
    value = _field(fields, label)
    try:
        return parse_cpulist(value)
    except BadValueError as error:
        raise BadValueError(f"lscpu's {label}: {error.message}", _AGAIN) from None
