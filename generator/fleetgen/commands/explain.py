"""`explain`: where each value of a runner or a fleet came from, and why it is capped at 0 or absent."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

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
from fleetgen.commands.common.printing import fitted
from fleetgen.commands.common.tables import Table
from fleetgen.commands.common.terminal import print_json
from fleetgen.documents.node import YamlNode
from fleetgen.explaining.explanation import Explanation, Value, explain_fleet, explain_runner, pools_called
from fleetgen.model.text import counted, listed, printable
from fleetgen.pipeline import Project, build
from fleetgen.project.cluster import Cluster
from fleetgen.project.folder import Folder
from fleetgen.render.escape.languages import as_text
from fleetgen.reports.data import finding_data, job_data, job_text, origin_data
from fleetgen.reports.text import findings_text

_WIDEST_CELL = 80
_MOST_ROWS_OF_A_BLOCK = 6
_MOST_JOBS = 20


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


def _overridden(node: YamlNode) -> Iterator[YamlNode]:
    while node.overrode is not None:
        node = node.overrode
        yield node


def _value_data(node: YamlNode) -> dict[str, Any]:
    return {
        "value": node.data(),
        **(origin_data(node.place) if node.place else dict.fromkeys(("file", "line", "column"))),
    }


def explanation_data(found: Explanation) -> dict[str, Any]:
    return {
        found.noun: found.name,
        "cluster": found.cluster,
        "deployed": found.deployed,
        "reasons": [{"message": text, **(origin_data(at) if at else {})} for text, at in found.reasons],
        "values": [
            {"key": ".".join(value.path), **_value_data(value.node)}
            | {"overrode": [_value_data(old) for old in _overridden(value.node)]}
            | ({"pool": value.pool} if found.noun == "fleet" else {})
            for value in found.values
        ],
        "findings": [finding_data(finding) for finding in found.findings],
        "daemonset_tolerations": found.daemonset_tolerations,
        "jobs": list(map(job_data, found.jobs)),
    }


def print_explanation(found: Explanation, project: Project) -> None:
    subject = found.name if found.noun == "runner" else f"The fleet {found.name}"
    print(printable(f"{subject} {'in' if found.deployed else 'is not in'} {found.cluster}"))
    for text, origin in found.reasons:
        print(fitted(f"{text}{f' ({origin})' if origin else ''}.", sys.stdout, "  "))
    if found.values:
        print()
        _print_values(found.values)
    if found.daemonset_tolerations:
        nodes = "the nodes of this runner's pods" if found.noun == "runner" else "its nodes"
        print(f"\nA DaemonSet needs these tolerations to reach {nodes}:")
        for toleration in found.daemonset_tolerations:
            print(printable(f"  - {as_text(toleration)}"))
    if found.jobs:
        print(f"\nIt is asked for by {counted(len(found.jobs), 'job')}:")
        print(*(printable(f"  {job_text(job)}") for job in found.jobs[:_MOST_JOBS]), sep="\n")
        if len(found.jobs) > _MOST_JOBS:
            print(f"  ... and {len(found.jobs) - _MOST_JOBS:,} more, which --format json has")
    if found.findings:
        print(f"\n{findings_text(found.findings, project.folder)}", end="")


def _print_values(values: Sequence[Value]) -> None:
    groups: dict[object, list[Value]] = {}
    for value in values:  # a pass-through block is one group for each file that adds to it
        place = value.node.place
        groups.setdefault((value.pool, value.block or value.path, place and place.file), []).append(value)
    table = Table(["key", "value", "set at", "overrode"])
    for group in groups.values():
        table.rows += [_block_row(group)] if len(group) > _MOST_ROWS_OF_A_BLOCK else map(_row, group)
    table.print()
    nodes = (node for value in values for node in (value.node, *_overridden(value.node)))
    if len(table.rows) < len(values) or any(len(_text(node)) > _WIDEST_CELL for node in nodes):
        print("\nLarge values are shortened here. --format json has them whole.")


def _row(value: Value) -> list[str]:
    node, text = value.node, _duration_text if value.is_duration else _text
    overrode = ", ".join(f"{_short(text(old))} ({old.place or 'built in'})" for old in _overridden(node))
    return [_key(value, value.path), _short(text(node)), str(node.place or "built in"), overrode]


def _block_row(values: Sequence[Value]) -> list[str]:
    first = values[0]
    parts = dict.fromkeys(".".join(value.path[len(first.block) :][:2]) for value in values)
    summary = f"{counted(len(values), 'value')}, under {listed(parts, limit=4)}"
    start = min((value.node.place for value in values if value.node.place), default="built in")
    return [_key(first, first.block), _short(summary), str(start), ""]


def _key(value: Value, path: tuple[str, ...]) -> str:
    return f"{f'{value.pool}: ' if value.pool else ''}{'.'.join(path)}"


def _text(node: YamlNode) -> str:
    return as_text(node.data()) or '""'


def _duration_text(node: YamlNode) -> str:
    """In the largest unit of which it is a whole number."""
    if not isinstance(seconds := node.value, int | float):
        return _text(node)
    unit, size = next(((unit, size) for unit, size in (("h", 3600), ("m", 60)) if seconds % size == 0), ("s", 1))
    return f"{seconds / size:.12g}{unit}"


def _short(text: str) -> str:
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."
