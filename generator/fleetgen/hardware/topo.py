"""The table that `nvidia-smi topo -m` prints, as NUMA nodes."""

import re

from fleetgen.errors import BadValueError
from fleetgen.hardware.lscpu import Processors
from fleetgen.model.cpuset import CpuSet, parse_cpulist
from fleetgen.model.machine import NumaNode
from fleetgen.model.regex import regex
from fleetgen.model.text import counted, quoted
from fleetgen.runtime.linkscan.classes import parse_classes, rows_of_table

MAX_GPUS = 64

# The header is underlined. Pasting keeps the escape character, drops it, or spells it in some other way.
_UNDERLINE = regex(r"(?:\x1b|\^\[|\\x1b|\\033|\\e|[\ufffd\u241b\u2190])?\[[0-9;]{0,20}m")
_ROW = regex(r"\s*GPU[0-9]+\s")
_LINK = regex(r"X|[A-Z]{2}[A-Z0-9#]{1,4}|C2C")
_AGAIN = "save the whole table, unwrapped: nvidia-smi topo -m > FILE"
_WITH_LSCPU = "save the output of lscpu on that machine too, and add --lscpu FILE"
_EMPTY = ("", "N/A")


def parse_topo(text: str, processors: Processors | None = None) -> tuple[NumaNode, ...]:
    """Returns the NUMA nodes that have GPUs, in GPU order, or all if `processors` is given. Raises BadValueError."""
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
    """Adds the NUMA nodes that have no GPU, in the kernel's order."""
    taken = CpuSet(sum(node.cpus.bits for node in nodes if node.cpus))
    rest = [NumaNode(len(cpus), (), cpus) for cpus in processors.nodes.values() if not cpus & taken]
    numbers = processors.nodes.items()
    return sorted([*nodes, *rest], key=lambda node: min(n for n, cpus in numbers if node.cpus and cpus & node.cpus))


def links_key(table: str) -> dict[str, str | list[str]]:
    """Gives one class if all pairs are alike. If the table names none, it gives nothing, and a scan asks the node."""
    rows = rows_of_table(table)
    try:
        classes = set(parse_classes("/".join(rows), len(rows)).values())
    except ValueError:
        return {}
    return {"links": rows if len(classes) > 1 else classes.pop()} if classes else {}
