from fleetgen.cli.editing import DottedKey, DryRun, InModule, edit
from fleetgen.cli.options import Directory, OnlyCluster, RunnerName


def command(
    runner: RunnerName,
    key: DottedKey,
    cluster: OnlyCluster = None,
    module: InModule = None,
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Remove a key of a runner, or one cluster's value for it."""
    from fleetgen.edit.values import unset_value

    edit(directory, lambda folder: unset_value(folder, runner, key, cluster, module), dry_run)
