"""`validate`: every check, and no writing."""

import typer

from fleetgen.commands.common.findings.printing import default_format, print_findings, tally
from fleetgen.commands.common.options import Directory, FindingsAs, OnlyCluster, Strict
from fleetgen.commands.common.summary import extent, say, with_tally
from fleetgen.commands.common.terminal import progress
from fleetgen.generation import validate
from fleetgen.pipeline import Project
from fleetgen.project.folder import Folder


def command(
    directory: Directory = None, cluster: OnlyCluster = None, form: FindingsAs = None, strict: Strict = False
) -> None:
    """Do everything that generate does, except writing."""

    with progress("Rendering") as update:
        project = validate(Folder.find(directory), cluster, progress=update)
    print_findings(project, form or default_format())
    print_validated(project)
    raise typer.Exit(project.status(strict=strict))


def print_validated(project: Project) -> None:
    say(f"{tally(project)}." if project.has_errors else with_tally(f"Checked {extent(project)}", project))
