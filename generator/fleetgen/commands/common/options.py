"""Options and arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.completion import cluster_ids, runner_names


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


class FindingsFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


FindingsAs = Annotated[
    FindingsFormat | None,
    typer.Option("--format", case_sensitive=False, help="Default: github on GitHub Actions, otherwise text."),
]
ReportAs = Annotated[ReportFormat, typer.Option("--format", case_sensitive=False, help="How to print.")]
OnlyCluster = Annotated[
    str | None, typer.Option("--cluster", metavar="ID", help="Only this cluster.", autocompletion=cluster_ids)
]
InCluster = Annotated[str, typer.Option("--cluster", metavar="ID", help="The cluster.", autocompletion=cluster_ids)]
RunnerName = Annotated[str, typer.Argument(metavar="RUNNER", help="A runner's name.", autocompletion=runner_names)]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]
