"""`show`: resolved values, runners by clusters."""

from typing import Annotated, Any

import typer

from fleetgen.commands.common.loading import resolved
from fleetgen.commands.common.options import DataFormat, Directory, Format, OnlyCluster
from fleetgen.commands.common.tables import Table
from fleetgen.commands.common.terminal import print_json
from fleetgen.errors import UsageError
from fleetgen.model.text import quoted, suggestion
from fleetgen.pipeline import Project
from fleetgen.render.escape.languages import as_text
from fleetgen.render.views import View, Views

_SHAPE = ("engine", "instance_type", "vcpu", "memory", "gpu")


def overview_data(project: Project) -> dict[str, Any]:
    """Has the same values that templates see."""
    clusters = []
    for name, cluster in project.clusters.items():
        views = Views(cluster, project.inputs.library)
        runners = [views.runner(runner) | {"file": runner.owner.file} for runner in cluster.runners]
        fleets = [views.fleet(fleet) for fleet in views.fleet_names]
        clusters.append({"id": name, "settings": views.cluster(), "runners": runners, "fleets": fleets})
    return {"clusters": clusters}


def overview_table(project: Project, key: str) -> Table:
    """A row for each def, with the value of `key` in a column for each cluster."""
    found: dict[tuple[str, str], dict[str, View]] = {}
    for name, cluster in project.clusters.items():
        views = Views(cluster, project.inputs.library)
        for runner in cluster.runners:
            found.setdefault((runner.module, runner.name), {})[name] = views.runner(runner)
    _check_key(key, [view for views in found.values() for view in views.values()])
    headings = ["runner", "module", *_SHAPE, *project.clusters]
    table = Table(headings, numeric=range(4, len(headings)))
    for (module, name), by_cluster in found.items():
        shape = [{_shape_text(view, part) for view in by_cluster.values()} for part in _SHAPE]
        cells = [_cell(by_cluster[cluster], key) if cluster in by_cluster else "-" for cluster in project.clusters]
        table.rows.append([name, module, *(values.pop() if len(values) == 1 else "varies" for values in shape), *cells])
    return table


def _shape_text(view: View, part: str) -> str:
    if view[part] is None and view["engine"] != "none":
        return "any" if part == "instance_type" else "none"
    return as_text(view[part])


def _check_key(key: str, views: list[View]) -> None:
    known = {name for view in views for name in (*view, *view["extra"])}
    if views and key.partition(".")[0] not in known:
        raise UsageError(f"no runner has a key {quoted(key)}", suggestion(key, known))


def _cell(view: View, key: str) -> str:
    value: Any = view["extra"] | view
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if value is None and key == "max_runners":
        return "scan only" if view["engine"] == "none" else "unlimited"
    return "not set" if value is None else as_text(value)


def command(
    directory: Directory = None,
    cluster: OnlyCluster = None,
    key: Annotated[
        str, typer.Option("--key", metavar="KEY", help="The value in each cluster's column.")
    ] = "max_runners",
    form: Format = DataFormat.TEXT,
) -> None:
    """List the runners, with their cap or another value in each cluster."""

    project = resolved(directory, cluster, form, placed=False)
    if form is DataFormat.JSON:
        print_json(overview_data(project))
    else:
        overview_table(project, key).print()
