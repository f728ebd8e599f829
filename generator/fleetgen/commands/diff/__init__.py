"""`diff`: what differs in meaning between two states of a project."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from fleetgen.commands.common.options import Directory, OnlyCluster, ReportAs, ReportFormat, Workflows


class Gate(StrEnum):
    REPLACES_NODES = "replaces-nodes"
    REINSTALL = "reinstall"
    REMOVAL = "removal"
    STRANDS_JOBS = "strands-jobs"
    ANY = "any"


def command(
    ref: Annotated[str, typer.Argument(metavar="[REF]", help="A branch, a tag or a commit.")] = "HEAD",
    directory: Directory = None,
    cluster: OnlyCluster = None,
    fail_on: Annotated[
        list[Gate] | None,
        typer.Option("--fail-on", help="Exit with status 1 on this impact, or on any change. May be repeated."),
    ] = None,
    workflows: Workflows = None,
    form: ReportAs = ReportFormat.TEXT,
    full: Annotated[bool, typer.Option("--all", help="Cut no list short.")] = False,
) -> None:
    """Say what changes in each cluster, against a git ref."""
    from fleetgen.commands.diff.printing import print_comparison
    from fleetgen.commands.diff.projects import compare
    from fleetgen.project.folder import Folder

    comparison = compare(Folder.find(directory), ref, cluster, workflows or ())
    print_comparison(comparison, form, full=full)
    if objection := comparison.objection(fail_on or ()):
        sys.stdout.flush()
        print(objection, file=sys.stderr)
    raise typer.Exit(1 if objection or not comparison.readable else 0)
