from typing import Annotated

import typer

from fleetgen.cli.options import Directory, OnlyCluster, ReportAs, ReportFormat


def command(
    ref: Annotated[str, typer.Argument(metavar="[REF]", help="A branch, a tag or a commit.")] = "HEAD",
    directory: Directory = None,
    cluster: OnlyCluster = None,
    form: ReportAs = ReportFormat.TEXT,
    full: Annotated[bool, typer.Option("--all", help="Cut no list short.")] = False,
) -> None:
    """Say what changes in each cluster, against a git ref."""
    from fleetgen.compare.projects import compare
    from fleetgen.report.diff.printing import print_comparison
    from fleetgen.source.folder import Folder

    comparison = compare(Folder.find(directory), ref, cluster)
    print_comparison(comparison, form, full=full)
    raise typer.Exit(0 if comparison.readable else 1)
