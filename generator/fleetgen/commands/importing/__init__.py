"""`import`: defs whose output is what a team's own files deploy.

`run` has the steps. Each scale set becomes a def that inherits nothing (`drafts`, `pod_keys`, `secrets`, `delivery`).
`planning` moves what those share into layers (`sharing`, `blocks`), and `writing` turns the plan into files (`layout`).
"""

from typing import Annotated

import typer

from fleetgen.commands.common.options import (
    ChartVersion,
    Directory,
    Namespace,
    Paths,
    Region,
    Variables,
    parse_variables,
)

NewCluster = Annotated[str, typer.Option("--cluster", metavar="ID", help="The id of their cluster in the project.")]


def command(
    paths: Paths,
    cluster: NewCluster,
    namespace: Namespace = None,
    chart_version: ChartVersion = None,
    region: Region = None,
    variables: Variables = None,
    directory: Directory = None,
) -> None:
    """Write defs for the scale sets that you already run. Starts a project, or adds to one."""
    from fleetgen.commands.importing.printing import print_import
    from fleetgen.importing.run import Options, run_import

    done = run_import(paths, parse_variables(variables), directory, Options(cluster, namespace, chart_version, region))
    print_import(done)
    raise typer.Exit(int(not done.is_clean))
