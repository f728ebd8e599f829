from fleetgen.cli.editing import ClusterId, DryRun, edit
from fleetgen.cli.options import Directory


def command(cluster: ClusterId, dry_run: DryRun = False, directory: Directory = None) -> None:
    """Give a paused cluster's runners their caps back."""
    from fleetgen.edit.pausing import resume

    edit(directory, lambda folder: resume(folder, cluster), dry_run)
