from fleetgen.cli.editing import ClusterId, DryRun, edit
from fleetgen.cli.options import Directory


def command(cluster: ClusterId, dry_run: DryRun = False, directory: Directory = None) -> None:
    """Drain a cluster: cap all its runners at 0, and keep them installed."""
    from fleetgen.edit.pausing import pause

    edit(directory, lambda folder: pause(folder, cluster), dry_run)
