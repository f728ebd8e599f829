"""Names for shell completion, from the project that the command line is about."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from fleetgen.errors import FleetgenError

if TYPE_CHECKING:
    from fleetgen.project.load.inputs import Inputs


def _inputs(context: typer.Context) -> "Inputs":
    from fleetgen.project.folder import Folder
    from fleetgen.project.load.inputs import Inputs
    from fleetgen.project.load.project import read_project

    directory = context.params.get("directory")
    try:
        return read_project(Folder.find(Path(directory) if directory else None))
    except (FleetgenError, OSError):
        return Inputs()


def _matching(names: Iterable[str | None], incomplete: str) -> list[str]:
    """Shells expand what they are offered, and a faulty project may have any text for a name."""
    return sorted({name for name in names if name and name.startswith(incomplete) and re.fullmatch(r"[\w.-]+", name)})


def cluster_ids(context: typer.Context, incomplete: str) -> list[str]:
    return _matching(_inputs(context).clusters, incomplete)


def runner_names(context: typer.Context, incomplete: str) -> list[str]:
    return _matching((found.name for found in _inputs(context).definitions if found.kind == "runner"), incomplete)


def runner_and_fleet_names(context: typer.Context, incomplete: str) -> list[str]:
    return _matching((found.name for found in _inputs(context).definitions if found.kind != "machine"), incomplete)


def machine_names(context: typer.Context, incomplete: str) -> list[str]:
    from fleetgen.hardware import catalogue

    return _matching([*_inputs(context).machines, *catalogue.names()], incomplete)
