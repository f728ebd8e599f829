"""`explain`: where each of a runner's values came from, and why it is capped at 0 or absent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fleetgen.commands.common.findings.data import finding_data, origin_data
from fleetgen.commands.common.findings.text import findings_text
from fleetgen.commands.common.loading import give_up
from fleetgen.commands.common.options import DataFormat, Directory, Format, InCluster, RunnerName
from fleetgen.commands.common.tables import Table
from fleetgen.commands.common.terminal import print_json
from fleetgen.documents.node import YamlNode
from fleetgen.errors import UsageError
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.resources import noun
from fleetgen.model.text import counted, listed, printable, quoted, suggestion
from fleetgen.pipeline import Project, build
from fleetgen.project.cluster import Cluster
from fleetgen.project.folder import Folder
from fleetgen.project.runner import Runner
from fleetgen.render.escape.languages import as_text
from fleetgen.schemas.library import Library

_NODE_KEYS = ("provisioner", "vm_memory_overhead", "daemonsets", "accelerator_daemonsets")


@dataclass(slots=True)
class Explanation:
    runner: str
    cluster: str
    deployed: bool
    reasons: list[tuple[str, Origin | None]] = field(default_factory=list)
    values: dict[str, YamlNode] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    daemonset_tolerations: list[dict[str, str]] = field(default_factory=list)


def explain(project: Project, name: str, cluster: Cluster) -> Explanation | None:
    """`name` may also be the `runs-on` label. None if faults leave the answer unknown."""
    if runner := cluster.runner(name):
        placement = project.deployments[cluster.id].runners.get(runner.name)
        findings = [finding for finding in project.findings if runner.owner in finding.owners]
        reasons = list(_reasons(runner, cluster, placement))
        values = dict(_values(runner, project.inputs.library))
        tolerations = _daemonset_tolerations(placement) if placement else []
        found = Explanation(runner.name, cluster.id, True, reasons, values, findings, tolerations)
        return found if runner.is_valid else None
    runners = [found for found in project.inputs.definitions if found.kind == "runner" and found.name]
    homes = [found for found in runners if found.name == name]
    if any(found.module.name in cluster.modules for found in homes) or (not homes and project.inputs.may_define(name)):
        return None
    if not homes:
        raise UsageError(
            f"no runner is called {quoted(name)}", suggestion(name, {str(found.name) for found in runners})
        )
    reasons = [(f"It is defined in the module {found.module.name}", found.node.at("name")) for found in homes]
    absent = listed([found.module.name for found in homes], "or")
    return Explanation(
        name, cluster.id, False, [*reasons, (f"{cluster.id} does not deploy {absent}", cluster.at("modules"))]
    )


def _reasons(runner: Runner, cluster: Cluster, placement: Placement | None) -> Iterator[tuple[str, Origin | None]]:
    caps = runner.caps
    if runner.values.summary:
        yield runner.values.summary, None
    if placement and (home := placement.home):
        where = f" of the fleet {runner.fleet}" if runner.fleet else ""
        if runner.machine is None:
            types = list(dict.fromkeys(offer.supply.machine.name for offer in placement.work.usable))
            yield f"It names no instance type, and fits {listed(types, limit=6) or 'no node that admits it'}", None
        limits = listed(map(noun, home.fit.limits))
        text = f"Each {home.supply.machine.name}{where} holds {home.fit.count}, limited by {limits}"
        yield text, home.supply.name_source.at() if home.supply.is_pool else None
    elif placement and runner.machine is None:
        yield "It names no instance type, and the cluster describes no node that admits it", None
    if caps.stopped_by == "pause_runners":
        yield "Its cap is 0, because the cluster is paused", cluster.at("pause_runners")
    elif caps.stopped_by:
        pool = next(pool for pool in cluster.fleets[runner.fleet or ""] if pool.excluded)
        yield f"Its cap is 0, because the fleet {runner.fleet} excludes {cluster.region}", pool.at("exclude_regions")
    elif caps.asked == "auto" and placement and runner.is_inventoried:
        nodes = f"{counted(len(placement.places), 'node')}{' at its location' * placement.is_located}"
        under = f", {listed(placement.narrowing)}" if placement.narrowing else ""
        yield f"Its cap is {caps.cap}: auto counts what the inventory's {nodes} hold{under}", cluster.at("inventory")
    elif "jobs" in runner.engine.offers:
        yield "It has no cap" if caps.cap is None else f"Its cap is {caps.cap}, as set", runner.at("max_runners")


def _daemonset_tolerations(placement: Placement) -> list[dict[str, str]]:
    """For the nodes of all of a runner's pods."""
    supplies = (offer.supply for reach in placement.reaches for offer in reach.usable or reach.offers)
    taints = {(taint.key, taint.value, taint.effect) for supply in supplies for taint in supply.taints}
    return [
        {"key": key, **({"value": value} if value else {"operator": "Exists"}), "effect": effect}
        for key, value, effect in sorted(taints)
        if effect != "PreferNoSchedule"
    ]


def _values(runner: Runner, library: Library) -> Iterator[tuple[str, YamlNode]]:
    leaves = dict(runner.source.leaves())
    in_the_def = [path for path, _ in runner.written.leaves() if path in leaves]
    yield from ((".".join(path), leaves[path]) for path in dict.fromkeys([*in_the_def, *leaves]))
    for block in (name for name in runner.engine.blocks if name not in runner.engine.honours):
        keys = library.expand(library["cluster"]["properties"][block])["properties"]
        for path, node in runner.settings.entries()[block].leaves((block,)):
            if path[:2] not in runner.engine.inherits and "x-unexplained" not in keys.get(path[1], ()):
                yield ".".join(path), node
    pool = next((pool for pool in runner.pools if pool.instance_type == runner.instance_type), None)
    for path, node in (pool.settings if pool else runner.settings).leaves() if runner.values.in_pod else ():
        if path[0] == "nodepools" and path[1] in _NODE_KEYS:
            yield ".".join(path), node


def _overridden(node: YamlNode) -> Iterator[YamlNode]:
    while node.overrode is not None:
        node = node.overrode
        yield node


def _text(node: YamlNode) -> str:
    return as_text(node.data()) or '""'


def _value_data(node: YamlNode) -> dict[str, Any]:
    return {
        "value": node.data(),
        **(origin_data(node.place) if node.place else dict.fromkeys(("file", "line", "column"))),
    }


def explanation_data(found: Explanation) -> dict[str, Any]:
    return {
        "runner": found.runner,
        "cluster": found.cluster,
        "deployed": found.deployed,
        "reasons": [{"message": text, **(origin_data(at) if at else {})} for text, at in found.reasons],
        "values": [
            {"key": key, **_value_data(node), "overrode": [_value_data(old) for old in _overridden(node)]}
            for key, node in found.values.items()
        ],
        "findings": [finding_data(finding) for finding in found.findings],
        "daemonset_tolerations": found.daemonset_tolerations,
    }


def print_explanation(found: Explanation, project: Project) -> None:
    print(printable(f"{found.runner} {'in' if found.deployed else 'is not in'} {found.cluster}"))
    for text, origin in found.reasons:
        print(printable(f"  {text}{f' ({origin})' if origin else ''}."))
    if found.values:
        table = Table(["key", "value", "set at", "overrode"])
        for key, node in found.values.items():
            overrode = ", ".join(f"{_text(old)} ({old.place or 'built in'})" for old in _overridden(node))
            table.rows.append([key, _text(node), str(node.place or "built in"), overrode])
        print()
        table.print()
    if found.daemonset_tolerations:
        print("\nA DaemonSet needs these tolerations to reach the nodes of this runner's pods:")
        for toleration in found.daemonset_tolerations:
            print(printable(f"  - {as_text(toleration)}"))
    if found.findings:
        print(f"\n{findings_text(found.findings, project.folder)}", end="")


def command(
    runner: RunnerName, cluster: InCluster, directory: Directory = None, form: Format = DataFormat.TEXT
) -> None:
    """Show where each of a runner's values was set, and why it is capped at 0 or absent."""

    project = build(Folder.find(directory), cluster, inspect=True)
    found = explain(project, runner, project.clusters[cluster]) if cluster in project.deployments else None
    if found is None:
        give_up(project, form)
    if form is DataFormat.JSON:
        print_json(explanation_data(found))
    else:
        print_explanation(found, project)
