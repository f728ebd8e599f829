"""The options of the commands that replay a trace, and its reading."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fleetgen.errors import BadValueError

if TYPE_CHECKING:
    from fleetgen.pipeline import Project
    from fleetgen.simulation.traces.job import Trace

NODE_STARTUP, BLOCK_STARTUP = 120, 60


def seconds(text: str) -> float:
    from fleetgen.model.quantity import parse_duration

    try:
        return parse_duration(str(text))
    except BadValueError as error:
        raise typer.BadParameter(f"{error.message}; {error.hint}") from None


TraceOption = Annotated[
    Path | None, typer.Option("--trace", metavar="FILE", help="Past jobs: CSV, GitHub's JSON, or sacct's output.")
]
NodeStartup = Annotated[
    float, typer.Option(metavar="TIME", parser=seconds, help="How long a new node takes to be ready, as 180 or 3m.")
]


def read_trace(file: Path, project: "Project", form: str) -> "Trace":
    """Prints its findings and exits with 1, if it has any."""
    from fleetgen.commands.common.printing import Report, print_findings, say
    from fleetgen.model.finding import FindingError
    from fleetgen.model.text import listed, quoted
    from fleetgen.project.file_texts import read_argument
    from fleetgen.project.folder import Folder
    from fleetgen.simulation.traces.reading import MAX_TRACE_SIZE, parse_trace, runner_names

    _, data = read_argument(file, MAX_TRACE_SIZE)
    trace = parse_trace(data, str(file), runner_names(project))
    if trace.findings:
        folder = Folder(Path.cwd(), {trace.file: data})
        with contextlib.suppress(FindingError):  # a file that is not text has no lines to show
            folder.text(trace.file)
        print_findings(Report(trace.findings, folder), "json" if form == "json" else "text")
        raise typer.Exit(1)
    if trace.unread_columns:
        say(f"note: these columns are not read: {listed(map(quoted, trace.unread_columns))}")
    return trace
