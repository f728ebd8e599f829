from typing import Annotated

import typer

from fleetgen.cli.options import DataFormat, Directory, Format, InCluster, RunnerName

Count = Annotated[
    int | None, typer.Option("--count", metavar="N", min=1, help="Default: the cap, or as many as the inventory holds.")
]


def command(
    runner: RunnerName,
    cluster: InCluster,
    count: Count = None,
    directory: Directory = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """Show where each runner would land, and how far apart they are."""
    from fleetgen.cli.loading import resolved
    from fleetgen.report.placement import print_placed
    from fleetgen.simulate.placing import place

    project = resolved(directory, cluster, form)
    print_placed(place(project.runner(runner, cluster), project.clusters[cluster], count), form)
