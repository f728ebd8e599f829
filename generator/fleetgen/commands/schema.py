"""`schema`: the JSON Schema of a kind of file, for editors."""

from enum import StrEnum
from typing import Annotated

import typer

from fleetgen.commands.common.options import Directory
from fleetgen.scaffolding.editors import schema_text, site_of


class Kind(StrEnum):
    DEF = "def"
    RUNNER = "runner"
    FLEET = "fleet"
    NODEPOOL = "nodepool"
    MACHINE = "machine"
    CLUSTERS = "clusters"
    SETTINGS = "settings"


def command(
    kind: Annotated[
        Kind,
        typer.Argument(metavar="KIND", case_sensitive=False, help=f"One of {', '.join(Kind)}; def is any def file."),
    ],
    directory: Directory = None,
) -> None:
    """Print the JSON Schema of a kind of file. In a project, it includes your extra_keys."""

    print(schema_text(kind.value, site_of(directory)), end="")
