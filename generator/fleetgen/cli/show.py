from typing import Annotated

import typer

from fleetgen.cli.loading import resolved
from fleetgen.cli.options import DataFormat, Directory, Format, OnlyCluster


def command(
    directory: Directory = None,
    cluster: OnlyCluster = None,
    key: Annotated[
        str, typer.Option("--key", metavar="KEY", help="The value in each cluster's column.")
    ] = "max_runners",
    form: Format = DataFormat.TEXT,
) -> None:
    """Show resolved values, runners by clusters."""
    from fleetgen.report.overview import overview_data, overview_table
    from fleetgen.report.terminal import print_json

    project = resolved(directory, cluster, form)
    if form is DataFormat.JSON:
        print_json(overview_data(project))
    else:
        overview_table(project, key).print()
