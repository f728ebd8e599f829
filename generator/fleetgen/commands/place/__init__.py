"""`place`: where the runners of one shape would land."""

from typing import Annotated

import typer

from fleetgen.commands.common.options import DataFormat, Directory, Format, InCluster, RunnerName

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
    from fleetgen.commands.common.loading import resolved
    from fleetgen.commands.place.placing import place
    from fleetgen.commands.place.printing import print_placed

    project = resolved(directory, cluster, form)
    print_placed(place(project.placement(runner, cluster), project.clusters[cluster], count), form)
