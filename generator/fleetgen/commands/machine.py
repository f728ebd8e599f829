"""A machine as a table or as JSON, and the def for one that `nvidia-smi topo -m` describes."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from fleetgen.commands.common.completion import machine_names
from fleetgen.commands.common.options import DataFormat, Directory, Format
from fleetgen.commands.common.terminal import console, print_json, table
from fleetgen.commands.scan.target import find_machine
from fleetgen.documents.argument import read_argument
from fleetgen.errors import BadValueError, UsageError
from fleetgen.hardware import catalogue
from fleetgen.hardware.affinity import auto_affinity
from fleetgen.hardware.allocatable import Kubelet, allocatable, capacity
from fleetgen.hardware.topo import MachineDef, machine_def, parse_topo
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.finding import FindingError
from fleetgen.model.machine import Machine
from fleetgen.model.resources import PODS, Resources, amount_text, noun
from fleetgen.model.text import printable
from fleetgen.project.folder import MAX_FILE_SIZE, decode
from fleetgen.render.escape.yaml_text import inline
from fleetgen.schemas.library import Library
from fleetgen.schemas.validator import check_argument

_KUBELET = Kubelet()
_MODELS = {
    "ec2": f"Karpenter's, with the default vm_memory_overhead {_KUBELET.vm_memory_overhead}",
    "gke": "GKE's",
    None: "what the def does not reserve",
}


def _figures(machine: Machine) -> tuple[Resources, Resources]:
    """Capacity and allocatable. Without a disk of its own, that figure is the pool's to give."""
    disk = machine.disk or machine.nvme or None
    return capacity(machine, disk) + {PODS: machine.max_pods}, allocatable(machine, disk, _KUBELET)


def machine_data(machine: Machine) -> dict[str, Any]:
    """CPU is in millicores; memory and disk are in bytes."""
    whole, free = _figures(machine)
    return {
        "name": machine.name,
        "defined_at": str(machine.origin) if machine.origin else None,
        "arch": machine.arch,
        "vcpu": machine.vcpu,
        "threads_per_core": machine.threads_per_core,
        "accelerators": {
            "count": None if machine.uncounted else machine.accelerators,
            "resource": machine.accelerator_resource if machine.has_accelerators else None,
        },
        "capacity": whole,
        "allocatable": free,
        "numa": [
            {"vcpu": node.vcpu, "cpus": str(node.cpus) if node.cpus else None, "accelerators": node.accelerators}
            for node in machine.numa
        ],
        "auto_affinity": [str(cpus) for _, cpus in sorted(auto_affinity(machine).items())],
    }


def print_machine(machine: Machine, form: str) -> None:
    if form == "json":
        print_json({"machine": machine_data(machine)})
        return
    out = console()
    source = f"defined at {machine.origin}" if machine.origin else "from the catalogue"
    out.print(printable(f"{machine.name}: {machine.arch}, {source}"), end="\n\n")
    whole, free = _figures(machine)
    figures = table("resource", "capacity", "allocatable", numbers_from=1)
    for name in (name for name in whole if whole[name]):
        figures.add_row(noun(name), *(amount_text(name, amounts[name], exact=False) for amounts in (whole, free)))
    out.print(figures)
    out.print(f"\nAllocatable is {_MODELS[machine.provider]}. DaemonSets come off it.")
    out.print("`fleetgen capacity` has the figures under each cluster's own settings.")
    if machine.uncounted:
        out.print(f"The catalogue has no count of its {machine.accelerator_resource}; a machine def can give one.")
    if machine.numa:
        layout = table("NUMA node", "vCPUs", "CPU ids", "accelerators")
        for index, node in enumerate(machine.numa):
            beside = str(CpuSet.of(node.accelerators)) or "none"
            layout.add_row(str(index), str(node.vcpu), str(node.cpus or "unknown"), beside)
        out.print("", layout)
    if machine.has_accelerators and not machine.knows_cpu_ids and not machine.tpu:
        out.print(f"\nFor the CPUs beside each GPU: nvidia-smi topo -m | fleetgen machine {machine.name} --from-topo -")


def def_from_topo(name: str, path: Path) -> MachineDef:
    """`-` is standard input."""
    check_argument(name, Library()["placeName"], "the machine's name")
    source, data = read_argument(path, MAX_FILE_SIZE)
    try:
        if len(data) > MAX_FILE_SIZE:
            raise BadValueError("it is larger than 4 MiB", "give only the output of nvidia-smi topo -m")
        return machine_def(name, parse_topo(decode(data, source)), catalogue.find(name))
    except FindingError as error:
        raise UsageError(f"{error.finding.origin}: {error.finding.message}", error.finding.hint) from None
    except BadValueError as error:
        raise UsageError(f"{source}: {error.message}", error.hint) from None


def _def_lines(found: MachineDef) -> Iterator[str]:
    for note in found.notes:
        yield from textwrap.wrap(note, 110, initial_indent="# ", subsequent_indent="#   ")
    yield "machine:"
    yield from (f"  {key}: {inline(value)}" for key, value in found.keys.items() if key != "numa")
    yield from (f"  {key}:  # fill this in" for key in found.missing)
    yield "  numa:"
    yield from (f"    - {inline(node)}" for node in found.keys["numa"])


def print_def(found: MachineDef, form: str) -> None:
    if form == "json":
        data = asdict(found)
        print_json({"machine": data.pop("keys"), **data})
    else:
        print(*_def_lines(found), sep="\n")


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="An instance type or a machine.", autocompletion=machine_names)
    ],
    from_topo: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Print a def from the output of `nvidia-smi topo -m`; - for standard input."),
    ] = None,
    form: Format = DataFormat.TEXT,
    directory: Directory = None,
) -> None:
    """Show a machine's allocatable figures and NUMA layout, or print a def for one."""

    if from_topo:
        print_def(def_from_topo(name, from_topo), form)
    else:
        print_machine(find_machine(name, directory), form)
