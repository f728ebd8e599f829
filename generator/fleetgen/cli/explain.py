from fleetgen.cli.loading import give_up
from fleetgen.cli.options import DataFormat, Directory, Format, InCluster, RunnerName


def command(
    runner: RunnerName, cluster: InCluster, directory: Directory = None, form: Format = DataFormat.TEXT
) -> None:
    """Show where each of a runner's values was set, and why it is capped at 0 or absent."""
    from fleetgen.pipeline import build
    from fleetgen.report.explanation import explain, explanation_data, print_explanation
    from fleetgen.report.terminal import print_json
    from fleetgen.source.folder import Folder

    project = build(Folder.find(directory), cluster, render=False)
    found = explain(project, runner, project.clusters[cluster]) if cluster in project.clusters else None
    if found is None:
        give_up(project, form)
    if form is DataFormat.JSON:
        print_json(explanation_data(found))
    else:
        print_explanation(found, project)
