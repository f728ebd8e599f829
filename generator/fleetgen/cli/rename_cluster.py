from typing import Annotated

import typer

from fleetgen.cli.completion import cluster_ids
from fleetgen.cli.editing import DryRun, edit
from fleetgen.cli.options import Directory


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The cluster's id.", autocompletion=cluster_ids)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new id.")],
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Change a cluster's id in every file. Its names in the cloud stay."""
    from fleetgen.edit.renaming import rename_cluster

    edit(directory, lambda folder: rename_cluster(folder, old, new), dry_run)
