"""The table that `nvidia-smi topo -m` prints, and the machine that it describes."""

import re
from dataclasses import dataclass
from typing import Any

from fleetgen.errors import BadValueError
from fleetgen.hardware.lscpu import Processors
from fleetgen.model.cpuset import CpuSet, parse_cpulist
from fleetgen.model.machine import NVIDIA_GPU, Machine, NumaNode
from fleetgen.model.text import counted, quoted

MAX_GPUS = 64

# The header is underlined. Pasting keeps the escape character, drops it, or spells it in some other way.
_UNDERLINE = re.compile(r"(?:\x1b|\^\[|\\x1b|\\033|\\e|[\ufffd\u241b\u2190])?\[[0-9;]{0,20}m")
_ROW = re.compile(r"\s*GPU[0-9]+\s")
_LINK = re.compile(r"X|[A-Z]{2}[A-Z0-9#]{1,4}|C2C")
_AGAIN = "save the whole table, unwrapped: nvidia-smi topo -m > FILE"
_WITH_LSCPU = "save the output of lscpu on that machine too, and add --lscpu FILE"
_EMPTY = ("", "N/A")


@dataclass(frozen=True, slots=True)
class MachineDef:
    keys: dict[str, Any]
    """The def's keys as plain data."""
    missing: tuple[str, ...]
    """The keys without which it is not valid."""
    notes: tuple[str, ...]
    """What the table cannot tell, and what was inferred."""


def parse_topo(text: str, processors: Processors | None = None) -> tuple[NumaNode, ...]:
    """The NUMA nodes that have GPUs, in the order of their GPUs; with `processors`, all. Raises only BadValueError."""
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
            cells = _affinity_cells(line, len(devices.split()), further.count("NUMA"))
            cpus = _whole_nodes(cells, processors) if processors else _listed_cpus(cells[0])
            if any(cpus != other and cpus & other for other in beside):
                raise BadValueError("its CPUs overlap those of another NUMA node", _AGAIN)
        except BadValueError as error:
            raise BadValueError(f"line {number}, GPU{index}: {error.message}", error.hint) from None
        beside.setdefault(cpus, []).append(index)
    nodes = [NumaNode(len(cpus), tuple(indices), cpus) for cpus, indices in beside.items()]
    return tuple(_with_the_rest(nodes, processors) if processors else nodes)


def _affinity_cells(row: str, devices: int, further: int) -> list[str]:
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
    return cells[devices + 1 :]


def _cpulist(text: str) -> CpuSet:
    try:
        return parse_cpulist(text)
    except BadValueError as error:
        raise BadValueError(error.message, _AGAIN) from None


def _listed_cpus(cell: str) -> CpuSet:
    if cell in _EMPTY:
        raise BadValueError("it has no CPU affinity", f"run nvidia-smi outside any job or container, or {_WITH_LSCPU}")
    cpus = _cpulist(cell)
    # Where CPUs alternate between sockets, nvidia-smi prints only the first few. Whole nodes have longer runs.
    runs = [len(parse_cpulist(run)) for run in str(cpus).split(",")]
    if 3 <= len(runs) <= 6 and max(runs) <= 2:
        raise BadValueError(f"its CPUs, {cpus}, look cut off: nvidia-smi shortens such lists", _WITH_LSCPU)
    return cpus


def _whole_nodes(cells: list[str], processors: Processors) -> CpuSet:
    """All CPUs of the GPU's NUMA nodes. The table may have only some of them, or inside a job none."""
    listed = CpuSet() if cells[0] in _EMPTY else _cpulist(cells[0].removesuffix(","))
    numbers = [number for number, cpus in processors.nodes.items() if cpus & listed]
    if stated := [int(cell) for cell in cells[1:2] if re.fullmatch("[0-9]{1,4}", cell)]:
        numbers = stated
    whole = CpuSet(sum(cpus.bits for number, cpus in processors.nodes.items() if number in numbers))
    if listed - whole:
        message = (
            f"lscpu does not have the CPUs {quoted(listed - whole)}{f' in NUMA node {stated[0]}' if stated else ''}"
        )
        raise BadValueError(message, "take both from the same machine")
    if not (whole or len(processors.nodes) == 1):
        raise BadValueError(
            "it has neither CPUs nor a NUMA node with some", "run nvidia-smi outside any job or container"
        )
    return whole or next(iter(processors.nodes.values()))


def _with_the_rest(nodes: list[NumaNode], processors: Processors) -> list[NumaNode]:
    """With the nodes that have no GPU, in the kernel's order."""
    taken = CpuSet(sum(node.cpus.bits for node in nodes if node.cpus))
    rest = [NumaNode(len(cpus), (), cpus) for cpus in processors.nodes.values() if not cpus & taken]
    numbers = processors.nodes.items()
    return sorted([*nodes, *rest], key=lambda node: min(n for n, cpus in numbers if node.cpus and cpus & node.cpus))


def machine_def(
    name: str, nodes: tuple[NumaNode, ...], known: Machine | None, processors: Processors | None = None
) -> MachineDef:
    """`known` is the catalogue's entry, of which the def then overrides as little as it can."""
    gpus = sum(len(node.accelerators) for node in nodes)
    counts, notes = _counted(processors, gpus, known) if processors else _inferred(nodes, gpus, known)
    keys: dict[str, Any] = {"name": name, **counts, "accelerators": {"count": gpus, "resource": NVIDIA_GPU}}
    keys["numa"] = [{"cpus": str(node.cpus), "accelerators": list(node.accelerators)} for node in nodes]
    return MachineDef(keys, () if known else ("memory",), tuple(notes))


def _counted(processors: Processors, gpus: int, known: Machine | None) -> tuple[dict[str, Any], list[str]]:
    keys: dict[str, Any] = {"vcpu": processors.vcpu, "threads_per_core": processors.threads_per_core}
    if known:
        differs = (known.vcpu, known.accelerators) != (processors.vcpu, gpus)
        return keys, ["Memory and disk come from the catalogue.", *[_mismatch(known, processors.vcpu, gpus)] * differs]
    keys |= {"arch": processors.arch} if processors.arch else {}
    return keys, ["The table and lscpu cannot tell memory, which is required, nor disk or reserved."]


def _inferred(nodes: tuple[NumaNode, ...], gpus: int, known: Machine | None) -> tuple[dict[str, Any], list[str]]:
    sets = [node.cpus for node in nodes if node.cpus]
    least = max(cpus.bits.bit_length() for cpus in sets)
    vcpu = max(least, known.vcpu if known else 0)
    keys: dict[str, Any] = {}
    notes = _against_catalogue(known, least, gpus) if known else _unknowns(least)
    if known is None or vcpu != known.vcpu:
        keys |= {"vcpu": vcpu, "threads_per_core": 1}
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


def _unknowns(vcpu: int) -> list[str]:
    return [
        "The table cannot tell memory, which is required, nor arch (amd64 by default), disk or reserved.",
        f"vcpu counts up to the highest CPU beside a GPU, {vcpu - 1}. There may be more: add --lscpu to be sure.",
    ]


def _against_catalogue(known: Machine, least: int, gpus: int) -> list[str]:
    notes = ["The table cannot tell memory, disk or arch; they come from the catalogue."]
    return [*notes, _mismatch(known, least, gpus)] if gpus != known.accelerators or least > known.vcpu else notes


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
