"""`diff`: what differs in meaning between two states of a project."""

import math
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.options import (
    ChartVersion,
    Directory,
    Namespace,
    OnlyCluster,
    ReportAs,
    ReportFormat,
    Variables,
    Workflows,
    parse_variables,
)
from fleetgen.errors import UsageError


class Gate(StrEnum):
    REPLACES_NODES = "replaces-nodes"
    REINSTALL = "reinstall"
    REMOVAL = "removal"
    STRANDS_JOBS = "strands-jobs"
    NEW_PRIVILEGES = "new-privileges"
    ANY = "any"


def command(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[REF]", help="A branch, a tag or a commit. Default: HEAD.")
    ] = None,
    directory: Directory = None,
    cluster: OnlyCluster = None,
    against: Annotated[
        list[Path] | None,
        typer.Option("--against", metavar="PATH...", help="Compare with these files or folders, in place of a ref."),
    ] = None,
    against_context: Annotated[
        str | None,
        typer.Option("--against-context", metavar="NAME", help="Compare with this kubectl context's cluster."),
    ] = None,
    namespace: Namespace = None,
    chart_version: ChartVersion = None,
    variables: Variables = None,
    fail_on: Annotated[
        list[Gate] | None,
        typer.Option("--fail-on", help="Exit with status 1 on this impact, or on any change. May be repeated."),
    ] = None,
    max_monthly_increase: Annotated[
        float | None,
        typer.Option(metavar="USD", help="Exit with status 1 if a month with no jobs costs more by over this."),
    ] = None,
    workflows: Workflows = None,
    form: ReportAs = ReportFormat.TEXT,
    full: Annotated[bool, typer.Option("--all", help="Show long lists whole.")] = False,
) -> None:
    """Say what changes in each cluster, against a git ref or the files that you deploy today."""
    from fleetgen.commands.common.comparison import print_comparison
    from fleetgen.commands.common.sources import sources
    from fleetgen.comparing.against import compare_with_paths
    from fleetgen.comparing.projects import compare
    from fleetgen.project.folder import Folder

    if (against or against_context) and workflows:
        raise UsageError("--against does not look at workflows", "use `fleetgen validate --workflows` for them")
    if (against or against_context) and Gate.NEW_PRIVILEGES in (fail_on or ()):
        raise UsageError("--against does not compare privileges", "run `fleetgen lint` on each side")
    if max_monthly_increase is not None and (against or against_context or not max_monthly_increase < math.inf):
        raise UsageError("--max-monthly-increase takes a number, and compares with a git ref", "write it as 500")
    if against or against_context:  # an option takes one value, so the further paths arrive as arguments
        folder, given = Folder.find(directory), parse_variables(variables)
        paths, supplied = sources([*(against or ()), *map(Path, arguments or ())], against_context)
        comparison = compare_with_paths(folder, cluster, paths, given, namespace, chart_version, supplied)
    elif namespace or chart_version or variables:
        raise UsageError("--namespace, --chart-version and --var describe other files", "name those with --against")
    elif len(refs := arguments or ["HEAD"]) > 1:
        raise UsageError("diff compares the working tree with one ref", "name one ref, or files with --against")
    else:
        comparison = compare(Folder.find(directory), refs[0], cluster, workflows or ())
    print_comparison(comparison, form, full=full)
    objections = [comparison.objection(fail_on or ())]
    if max_monthly_increase is not None:
        objections.append(comparison.objection_to_cost(max_monthly_increase))
    for objection in filter(None, objections):
        sys.stdout.flush()
        print(objection, file=sys.stderr)
    raise typer.Exit(1 if any(objections) or not comparison.readable else 0)
