"""`machine`: a machine's allocatable figures and NUMA layout, or a def from what `nvidia-smi` and `lscpu` print."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from fleetgen.commands.common.completion import machine_names
from fleetgen.commands.common.options import DataFormat, Directory, Format
from fleetgen.commands.common.terminal import console, print_json, print_table, table
from fleetgen.errors import BadValueError, UsageError
from fleetgen.hardware import catalogue
from fleetgen.hardware.allocatable import KARPENTER, VM_MEMORY_OVERHEAD, Kubelet, allocatable, capacity, deductions
from fleetgen.hardware.lscpu import has_lscpu, parse_lscpu
from fleetgen.hardware.machine_def import MachineDef, machine_def
from fleetgen.hardware.numa import auto_affinity
from fleetgen.hardware.platforms import default_taints, platform_of
from fleetgen.hardware.topo import links_key, parse_topo
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.finding import FindingError
from fleetgen.model.machine import Machine
from fleetgen.model.resources import PODS, Resources, amount_text, noun
from fleetgen.model.text import listed, printable
from fleetgen.project.file_texts import MAX_FILE_SIZE, decode, read_argument
from fleetgen.project.machines import find_machine
from fleetgen.render.escape.yaml_text import inline
from fleetgen.schemas.validator import check_argument

_MODELS = {
    KARPENTER: f"Karpenter's, with vm_memory_overhead {VM_MEMORY_OVERHEAD}; for a node group, add --platform eks",
    "eks": "that of an EKS node group",
    "gke": "GKE's",
    "aks": "that of AKS from Kubernetes 1.29",
    None: "what the def does not reserve",
}
_Deductions = dict[str, Resources]


class Platform(StrEnum):
    EKS = "eks"
    GKE = "gke"
    AKS = "aks"


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="An instance type or a machine.", autocompletion=machine_names)
    ],
    from_topo: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Print a def from the output of `nvidia-smi topo -m`; - for standard input."),
    ] = None,
    lscpu: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --from-topo: the same machine's output of `lscpu`, for all its CPUs."),
    ] = None,
    platform: Annotated[
        Platform | None, typer.Option(help="Whose formula to use. Default: Karpenter's on EC2, or else its cloud's.")
    ] = None,
    form: Format = DataFormat.TEXT,
    directory: Directory = None,
) -> None:
    """Show a machine's allocatable figures and NUMA layout, or print a def for one."""

    if from_topo:
        _print_def(_def_from_topo(name, from_topo, lscpu), form)
    elif lscpu:
        raise UsageError("--lscpu does not say where the GPUs are", "add --from-topo FILE, from nvidia-smi topo -m")
    else:
        _print_machine(find_machine(name, directory), platform, form)


def _print_machine(machine: Machine, platform: str | None, form: str) -> None:
    model = platform or (KARPENTER if machine.provider == "ec2" else platform_of(machine, None))
    # The disk counts only if the machine has its own. Otherwise a pool chooses its size.
    disk = machine.disk or (machine.nvme if model == KARPENTER else None) or None
    whole = capacity(machine, disk) + {PODS: machine.max_pods}
    held = {
        name: Resources({resource: amount for resource, amount in part.items() if resource in whole})
        for name, part in deductions(machine, disk, model, Kubelet()).items()
    }
    show = _print_data if form == "json" else _print_tables
    show(machine, model, whole, held, allocatable(machine, disk, model, Kubelet()))


def _print_data(machine: Machine, model: str | None, whole: Resources, held: _Deductions, free: Resources) -> None:
    """CPU is in millicores; memory and disk are in bytes."""
    data = {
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
        "model": model,
        "deductions": {name.replace(" ", "_"): part for name, part in held.items()},
        "allocatable": free,
        "numa": [
            {"vcpu": node.vcpu, "cpus": str(node.cpus) if node.cpus else None, "accelerators": node.accelerators}
            for node in machine.numa
        ],
        "auto_affinity": [str(cpus) for _, cpus in sorted(auto_affinity(machine).items())],
    }
    print_json({"machine": data})


def _print_tables(machine: Machine, model: str | None, whole: Resources, held: _Deductions, free: Resources) -> None:
    out = console()
    source = f"defined at {machine.origin}" if machine.origin else "from the catalogue"
    out.print(printable(f"{machine.name}: {machine.arch}, {source}"), end="\n\n")
    figures = table("resource", "capacity", *held, "allocatable", numbers_from=1)
    for name in (name for name in whole if whole[name]):
        less = (f"-{amount_text(name, part[name], exact=False)}" if part[name] else "" for part in held.values())
        size, left = (amount_text(name, amounts[name], exact=False) for amounts in (whole, free))
        figures.add_row(noun(name), size, *less, left)
    print_table(figures)
    out.print(f"\nAllocatable is {_MODELS[model]}.")
    if taints := default_taints(model, machine):
        out.print(f"Its nodes are tainted {listed(f'{taint.key}={taint.value}' for taint in taints)}.")
    out.print("DaemonSets come off it; `fleetgen capacity` has the figures under each cluster's own settings.")
    if machine.uncounted:
        out.print(f"The catalogue has no count of its {machine.accelerator_resource}; a machine def can give one.")
    if machine.numa:
        layout = table("NUMA node", "vCPUs", "CPU ids", "accelerators")
        for index, node in enumerate(machine.numa):
            beside = str(CpuSet.of(node.accelerators)) or "none"
            layout.add_row(str(index), str(node.vcpu), str(node.cpus or "unknown"), beside)
        out.print()
        print_table(layout)
    if machine.has_accelerators and not machine.knows_cpu_ids and not machine.tpu:
        out.print("\nFor the CPUs beside each GPU, run on one:")
        out.print(f"  (nvidia-smi topo -m; LC_ALL=C lscpu) | fleetgen machine {machine.name} --from-topo -")


def _def_from_topo(name: str, topo: Path, lscpu: Path | None) -> MachineDef:
    """`-` is standard input. The output of lscpu may also be in the table's own file."""
    check_argument(name, "placeName", "the machine's name")
    processors = None
    if lscpu and lscpu != topo:
        with _reading(lscpu) as text:
            processors = parse_lscpu(text)
    with _reading(topo) as text:
        if processors is None and (lscpu or has_lscpu(text)):
            processors = parse_lscpu(text)
        found = machine_def(name, parse_topo(text, processors), catalogue.find(name), processors)
        return replace(found, keys=found.keys | links_key(text))


@contextmanager
def _reading(path: Path) -> Iterator[str]:
    """Gives a file's text, and puts its name before what is wrong with it."""
    source, data = read_argument(path, MAX_FILE_SIZE)
    try:
        if len(data) > MAX_FILE_SIZE:
            raise BadValueError("it is larger than 4 MiB", "give only the output of nvidia-smi topo -m and of lscpu")
        yield decode(data, source)
    except FindingError as error:
        raise UsageError(f"{error.finding.origin}: {error.finding.message}", error.finding.hint) from None
    except BadValueError as error:
        raise UsageError(f"{source}: {error.message}", error.hint) from None


def _print_def(found: MachineDef, form: str) -> None:
    if form == "json":
        print_json({"machine": found.keys, "missing": found.missing, "notes": found.notes})
        return
    for note in found.notes:
        print(textwrap.fill(note, 110, initial_indent="# ", subsequent_indent="#   "))
    lists = {key: value for key, value in found.keys.items() if isinstance(value, list)}
    lines = [f"  {key}: {inline(value)}" for key, value in found.keys.items() if key not in lists]
    lines += (f"  {key}:  # fill this in" for key in found.missing)
    for key, items in lists.items():
        lines += [f"  {key}:", *(f"    - {inline(item)}" for item in items)]
    print("machine:", *lines, sep="\n")
