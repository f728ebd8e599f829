"""The table that `nvidia-smi topo -m` prints, and the machine that it describes."""

import re
from dataclasses import dataclass
from typing import Any

from fleetgen.errors import BadValueError
from fleetgen.model.cpuset import CpuSet, parse_cpulist
from fleetgen.model.machine import Machine, NumaNode
from fleetgen.model.text import counted, quoted

MAX_GPUS = 64

# The header is underlined. Pasting keeps the escape character, drops it, or spells it in some other way.
_UNDERLINE = re.compile(r"(?:\x1b|\^\[|\\x1b|\\033|\\e|[\ufffd\u241b\u2190])?\[[0-9;]{0,20}m")
_ROW = re.compile(r"\s*GPU[0-9]+\s")
_LINK = re.compile(r"X|[A-Z]{2}[A-Z0-9#]{1,4}|C2C")
_AGAIN = "save the whole table, unwrapped: nvidia-smi topo -m > FILE"


@dataclass(frozen=True, slots=True)
class MachineDef:
    keys: dict[str, Any]
    """The def's keys as plain data."""
    missing: tuple[str, ...]
    """The keys without which it is not valid."""
    notes: tuple[str, ...]
    """What the table cannot tell, and what was inferred."""


def parse_topo(text: str) -> tuple[NumaNode, ...]:
    """The NUMA nodes that have GPUs, in the order of their GPUs. Raises only BadValueError."""
    lines = [_UNDERLINE.sub("", line) for line in text.splitlines()]
    found = [(number, line) for number, line in enumerate(lines, 1) if _ROW.match(line)]
    if not found or "CPU Affinity" not in " ".join(found[0][1].split()):
        raise BadValueError("there is no header with GPU0 and CPU Affinity, separated by tabs or spaces", _AGAIN)
    (_, header), *rows = found
    devices, _, further = " ".join(header.split()).partition("CPU Affinity")
    gpus = [name for name in devices.split() if name.startswith("GPU")]
    if len(gpus) > MAX_GPUS:
        raise BadValueError(f"the table has more than {MAX_GPUS} GPUs", "give the table of one machine")
    if [line.split()[0] for _, line in rows] != gpus or gpus != [f"GPU{index}" for index in range(len(gpus))]:
        message = f"the header names {counted(len(gpus), 'GPU')}, but the rows are not GPU0 to GPU{len(gpus) - 1}"
        raise BadValueError(message, f"give one table only, and {_AGAIN}")
    beside: dict[CpuSet, list[int]] = {}
    for index, (number, line) in enumerate(rows):
        try:
            cpus = _cpus(line, len(devices.split()), further.count("NUMA"))
            if any(cpus != other and cpus & other for other in beside):
                raise BadValueError("its CPUs overlap those of another NUMA node", _AGAIN)
        except BadValueError as error:
            raise BadValueError(f"line {number}, GPU{index}: {error.message}", error.hint) from None
        beside.setdefault(cpus, []).append(index)
    return tuple(NumaNode(len(cpus), tuple(indices), cpus) for cpus, indices in beside.items())


def _cpus(row: str, devices: int, further: int) -> CpuSet:
    """The row has a name, a link to each device, its CPUs, and `further` cells about NUMA."""
    cells = [cell.strip() for cell in row.strip().split("\t")]
    if len(cells) <= devices + 1:
        cells = row.split()
        if len(cells) != devices + 2 + further:  # without tabs, a NUMA id could pass for the CPUs
            raise BadValueError(f"it has {len(cells)} cells, and the header asks for {devices + 2 + further}", _AGAIN)
    elif further and len(cells) == devices + 2:
        raise BadValueError("it ends at its CPUs, which may be cut off", _AGAIN)
    if odd := [cell for cell in cells[1 : devices + 1] if not _LINK.fullmatch(cell)]:
        raise BadValueError(f"{quoted(odd[0])} is not a kind of link", _AGAIN)
    if cells[devices + 1] in ("", "N/A"):
        raise BadValueError("it has no CPU affinity", "run nvidia-smi on the host itself, outside any container")
    try:
        return parse_cpulist(cells[devices + 1])
    except BadValueError as error:
        raise BadValueError(error.message, _AGAIN) from None


def machine_def(name: str, nodes: tuple[NumaNode, ...], known: Machine | None) -> MachineDef:
    """`known` is the catalogue's entry, of which the def then overrides as little as it can."""
    sets = [node.cpus for node in nodes if node.cpus]
    least = max(cpus.bits.bit_length() for cpus in sets)
    gpus = sum(len(node.accelerators) for node in nodes)
    vcpu = max(least, known.vcpu if known else 0)
    keys: dict[str, Any] = {"name": name}
    notes = _against_catalogue(known, least, gpus) if known else _unknowns(least)
    if known is None or vcpu != known.vcpu:
        keys |= {"vcpu": vcpu, "threads_per_core": 1}
    if _has_siblings(sets, vcpu):
        keys["threads_per_core"] = 2
        notes.append(f"threads_per_core is inferred: CPUs c and c + {vcpu // 2} always share a node. Check with lscpu.")
    elif "vcpu" in keys or (known and known.threads_per_core == 1):
        keys["threads_per_core"] = 1
        notes.append("The table does not show hyperthreads, so threads_per_core is 1. Check with lscpu.")
    if unlisted := CpuSet.of(range(vcpu)) - CpuSet(sum(cpus.bits for cpus in sets)):
        notes.append(f"CPUs {unlisted} are beside no GPU, so the table does not give their NUMA nodes.")
    keys["accelerators"] = {"count": gpus, "resource": "nvidia.com/gpu"}
    keys["numa"] = [{"cpus": str(node.cpus), "accelerators": list(node.accelerators)} for node in nodes]
    return MachineDef(keys, () if known else ("memory",), tuple(notes))


def _unknowns(vcpu: int) -> list[str]:
    return [
        "The table cannot tell memory, which is required, nor arch (amd64 by default), disk or reserved.",
        f"vcpu counts up to the highest CPU beside a GPU, {vcpu - 1}. There may be more: check with nproc --all.",
    ]


def _against_catalogue(known: Machine, least: int, gpus: int) -> list[str]:
    notes = ["The table cannot tell memory, disk or arch; they come from the catalogue."]
    if gpus != known.accelerators or least > known.vcpu:
        notes.append(
            f"WARNING: the catalogue's {known.name} has {known.vcpu} vCPUs and {counted(known.accelerators, 'GPU')}; "
            f"the table shows CPUs up to {least - 1} and {counted(gpus, 'GPU')}. Is it this machine's?"
        )
    return notes


def _has_siblings(sets: list[CpuSet], vcpu: int) -> bool:
    """Linux numbers second threads from vcpu / 2. A node that holds every CPU shows nothing either way."""
    half = vcpu // 2
    mirrored = all(cpus.bits >> half == cpus.bits & (1 << half) - 1 for cpus in sets)
    return vcpu % 2 == 0 and mirrored and len(sets[0]) < vcpu
