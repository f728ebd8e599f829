"""Options and arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class DataFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


Directory = Annotated[
    Path | None,
    typer.Option(
        "-C",
        "--directory",
        metavar="DIR",
        help="The project's folder. Default: the nearest one upwards with a clusters.yaml.",
    ),
]
Format = Annotated[DataFormat, typer.Option("--format", case_sensitive=False, help="How to print.")]
