from pathlib import Path
from typing import Annotated

import typer

from fleetgen.cli.completion import machine_names
from fleetgen.cli.options import DataFormat, Directory, Format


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
    from fleetgen.report.machine import def_from_topo, print_def, print_machine
    from fleetgen.scan.target import find_machine

    if from_topo:
        print_def(def_from_topo(name, from_topo), form)
    else:
        print_machine(find_machine(name, directory), form)
