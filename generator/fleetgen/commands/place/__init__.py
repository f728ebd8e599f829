"""`place`: where the runners of one shape would land."""

from typing import Annotated

import typer

from fleetgen.commands.common.options import DataFormat, Directory, Format, InCluster, RunnerName

Count = Annotated[
    int | None,
    typer.Option("--count", metavar="N", min=1, help="How many runners. Default: the cap, or as many as fit."),
]


def command(
    runner: RunnerName,
    cluster: InCluster,
    count: Count = None,
    directory: Directory = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """Show where each runner would land, and how far apart they are."""
    from fleetgen.commands.common.loading import resolved
    from fleetgen.commands.place.data import print_data
    from fleetgen.commands.place.tree import print_tree
    from fleetgen.simulation.placing import place

    project = resolved(directory, cluster, form)
    show = print_data if form is DataFormat.JSON else print_tree
    show(place(project.placement(runner, cluster), project.clusters[cluster], count))
