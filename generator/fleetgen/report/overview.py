"""`show`: resolved values, runners by clusters."""

from typing import Any

from fleetgen.errors import UsageError
from fleetgen.model.text import quoted, suggestion
from fleetgen.pipeline import Project
from fleetgen.render.escape.languages import as_text
from fleetgen.render.views import View, Views
from fleetgen.report.tables import Table

_SHAPE = ("engine", "instance_type", "vcpu", "memory", "gpu")


def overview_data(project: Project) -> dict[str, Any]:
    """The same values that templates see."""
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
        shape = [{as_text(view[part]) for view in by_cluster.values()} for part in _SHAPE]
        cells = [_cell(by_cluster[cluster], key) if cluster in by_cluster else "-" for cluster in project.clusters]
        table.rows.append([name, module, *(values.pop() if len(values) == 1 else "varies" for values in shape), *cells])
    return table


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
