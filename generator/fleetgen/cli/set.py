from typing import Annotated

import typer

from fleetgen.cli.editing import DottedKey, DryRun, InModule, edit
from fleetgen.cli.options import Directory, OnlyCluster, RunnerName


def command(
    runner: RunnerName,
    key: DottedKey,
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Text, or a YAML list or mapping in brackets.")],
    cluster: OnlyCluster = None,
    module: InModule = None,
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Set a value of a runner, keeping the file's comments and layout."""
    from fleetgen.edit.values import set_value

    edit(directory, lambda folder: set_value(folder, runner, key, value, cluster, module), dry_run)
