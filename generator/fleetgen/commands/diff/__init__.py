"""`diff`: what differs in meaning between two states of a project."""

from typing import Annotated

import typer

from fleetgen.commands.common.options import Directory, OnlyCluster, ReportAs, ReportFormat


def command(
    ref: Annotated[str, typer.Argument(metavar="[REF]", help="A branch, a tag or a commit.")] = "HEAD",
    directory: Directory = None,
    cluster: OnlyCluster = None,
    form: ReportAs = ReportFormat.TEXT,
    full: Annotated[bool, typer.Option("--all", help="Cut no list short.")] = False,
) -> None:
    """Say what changes in each cluster, against a git ref."""
    from fleetgen.commands.diff.printing import print_comparison
    from fleetgen.commands.diff.projects import compare
    from fleetgen.project.folder import Folder

    comparison = compare(Folder.find(directory), ref, cluster)
    print_comparison(comparison, form, full=full)
    raise typer.Exit(0 if comparison.readable else 1)
