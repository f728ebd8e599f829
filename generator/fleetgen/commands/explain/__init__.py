"""`explain`: where each value of a runner or a fleet came from, and why it is capped at 0 or absent."""

from fleetgen.commands.common.loading import give_up
from fleetgen.commands.common.options import (
    DataFormat,
    Directory,
    Format,
    InCluster,
    OnlyFleets,
    RunnerOrFleet,
    Workflows,
)
from fleetgen.commands.common.terminal import print_json
from fleetgen.commands.explain.printing import explanation_data, print_explanation
from fleetgen.explaining.explanation import Explanation
from fleetgen.explaining.fleets import explain_fleet, pools_called
from fleetgen.explaining.runners import explain_runner
from fleetgen.pipeline import Project, build
from fleetgen.project.cluster import Cluster
from fleetgen.project.folder import Folder


def explain(project: Project, name: str, cluster: Cluster, *, only_fleets: bool = False) -> Explanation | None:
    """A runner wins over a fleet of the same name. Returns None if errors leave the answer unknown."""
    defined = {found.noun for found in project.inputs.definitions if found.name == name}
    is_runner = cluster.runner(name) or "runner" in defined
    is_fleet = pools_called(name, cluster) or "fleet" in defined
    return (explain_fleet if only_fleets or (is_fleet and not is_runner) else explain_runner)(project, name, cluster)


def command(
    name: RunnerOrFleet,
    cluster: InCluster,
    fleet: OnlyFleets = False,
    directory: Directory = None,
    workflows: Workflows = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """Show where each value of a runner or a fleet was set, and why it is capped at 0 or absent."""

    project = build(Folder.find(directory), cluster, inspect=True, workflows=workflows or ())
    is_read = cluster in project.deployments
    found = explain(project, name, project.clusters[cluster], only_fleets=fleet) if is_read else None
    if found is None:
        give_up(project, form)
    if form is DataFormat.JSON:
        print_json(explanation_data(found))
    else:
        print_explanation(found, project)
