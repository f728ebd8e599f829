"""For commands that inspect a project. They also work on one that breaks rules: that is when they are needed."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    from fleetgen.pipeline import Project


def resolved(directory: Path | None, cluster: str | None, form: str, *, placed: bool = True) -> "Project":
    """Prints the findings and exits with 1 if a fault leaves a value unknown, or with `placed` a pod or its nodes."""
    from fleetgen.commands.common.printing import say
    from fleetgen.model.text import counted
    from fleetgen.pipeline import build, resolve_only
    from fleetgen.project.folder import Folder

    folder = Folder.find(directory)
    project = build(folder, cluster, inspect=True) if placed else resolve_only(folder, cluster)
    if not (project.is_placed if placed else project.is_resolved):
        give_up(project, form)
    if errors := sum(finding.is_error for finding in project.findings):
        say(f"note: the project has {counted(errors, 'error')}; see `fleetgen validate`")
    return project


def give_up(project: "Project", form: str) -> NoReturn:
    from fleetgen.commands.common.printing import print_findings, print_text

    if form == "json":
        print_findings(project, form)
    else:
        print_text(project, sys.stderr)
    raise typer.Exit(1)
