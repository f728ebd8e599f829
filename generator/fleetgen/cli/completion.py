"""Names for shell completion, from the project that the command line is about."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from fleetgen.errors import FleetgenError

if TYPE_CHECKING:
    from fleetgen.load.inputs import Inputs


def _inputs(context: typer.Context) -> "Inputs":
    from fleetgen.load.inputs import Inputs
    from fleetgen.load.project import read_project
    from fleetgen.source.folder import Folder

    directory = context.params.get("directory")
    try:
        return read_project(Folder.find(Path(directory) if directory else None))
    except (FleetgenError, OSError):
        return Inputs()


def cluster_ids(context: typer.Context, incomplete: str) -> list[str]:
    return [name for name in _inputs(context).clusters if name.startswith(incomplete) and name.isprintable()]


def runner_names(context: typer.Context, incomplete: str) -> list[str]:
    names = {found.name for found in _inputs(context).definitions if found.kind == "runner"}
    return sorted(name for name in names if name and name.startswith(incomplete))
