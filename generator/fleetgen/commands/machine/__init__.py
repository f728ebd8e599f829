"""`machine`: describes a machine, or prints a def for one."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.completion import machine_names
from fleetgen.commands.common.options import DataFormat, Directory, Format
from fleetgen.commands.machine.description import print_machine
from fleetgen.commands.machine.from_topo import def_from_topo, print_def
from fleetgen.errors import UsageError
from fleetgen.project.machines import find_machine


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
        print_def(def_from_topo(name, from_topo, lscpu), form)
    elif lscpu:
        raise UsageError("--lscpu does not say where the GPUs are", "add --from-topo FILE, from nvidia-smi topo -m")
    else:
        print_machine(find_machine(name, directory), platform, form)
