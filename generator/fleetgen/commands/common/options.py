"""Options and arguments that several commands share."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.completion import cluster_ids, runner_and_fleet_names, runner_names
from fleetgen.commands.common.terminal import DIRECTORY
from fleetgen.errors import UsageError


class DataFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def _noted(directory: Path | None) -> Path | None:
    DIRECTORY.set(str(directory or ""))
    return directory


Directory = Annotated[
    Path | None,
    typer.Option(
        "-C",
        "--directory",
        metavar="DIR",
        help="The project's folder. Default: the nearest one upwards with a clusters.yaml.",
        callback=_noted,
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
RunnerOrFleet = Annotated[
    str, typer.Argument(metavar="NAME", help="A runner's or a fleet's name.", autocompletion=runner_and_fleet_names)
]
OnlyFleets = Annotated[bool, typer.Option("--fleet", help="Use the fleet called NAME, not the runner.")]
Workflows = Annotated[
    list[Path] | None,
    typer.Option(
        "--workflows",
        metavar="PATH",
        help="Also check these GitHub workflows: a repository, a folder or a file. May be repeated.",
    ),
]
Pedantic = Annotated[bool, typer.Option("--pedantic", help="Also warn of what you may rightly live with.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]


def _held_to(schema: str) -> Callable[[typer.CallbackParam, str | None], str | None]:
    """For a flag that stands for a key of a project, and takes the same values."""

    def checked(flag: typer.CallbackParam, text: str | None) -> str | None:
        if text is not None:
            from fleetgen.schemas.validator import check_argument  # --help does without the schemas

            check_argument(text, schema, flag.opts[0])
        return text

    return checked


Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        metavar="NAME",
        help="The namespace of releases that do not state one.",
        callback=_held_to("namespace"),
    ),
]
ChartVersion = Annotated[
    str | None,
    typer.Option(
        "--chart-version",
        metavar="VERSION",
        help="The chart's version, for releases that do not state one.",
        callback=_held_to("version"),
    ),
]
Region = Annotated[
    str | None,
    typer.Option(
        "--region", metavar="NAME", help="The cluster's region, such as us-east-2.", callback=_held_to("placeName")
    ),
]
Variables = Annotated[
    list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="What ${NAME} stands for. May be repeated.")
]


def parse_variables(assignments: list[str] | None) -> dict[str, str]:
    parts = [one.partition("=") for one in assignments or ()]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise UsageError("--var needs a name and a value", "write it as --var NAME=VALUE")
    if any("\ud800" <= character <= "\udfff" for one in assignments or () for character in one):
        raise UsageError("--var has bytes that are not UTF-8", "set your terminal's locale to UTF-8")
    return {name.strip(): value for name, _, value in parts}


ReadContext = Annotated[
    str | None,
    typer.Option(
        "--context", metavar="NAME", help="Read this kubectl context's cluster. Paths then give only the releases."
    ),
]
