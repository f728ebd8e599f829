"""What a fleet's old generator knew and its files do not say: how jobs run, and what nodes lose to overheads."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fleetgen.commands.init.draft import Assumption, Draft
from fleetgen.model.text import counted, listed
from fleetgen.pipeline import Project
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.render.escape.yaml_text import inline

_ARC_RUNNERS = ("defaults", "arc-runners")
_NODEPOOLS = ("defaults", "nodepools")
_FOR_RUNNER_PODS = re.compile(r"(^|[-._])(runners?|control)($|[-._])")
_CLASS_LABEL = re.compile(r"(?<![\w.-])([a-z0-9]+(?:[-.][a-z0-9]+){0,20})/runner-class\b")

_TYPICAL = {"daemonsets": {"cpu": "500m", "memory": "1536Mi"}, "vm_memory_overhead": 0.075}
_LEANER: tuple[dict[str, Any], ...] = (
    {"daemonsets": {"cpu": "250m", "memory": "768Mi"}},
    {"daemonsets": {"cpu": 0, "memory": 0}},
    {"daemonsets": {"cpu": 0, "memory": 0}, "vm_memory_overhead": 0.06},
)
"""Tried in this order. Karpenter's default overhead is a fact unless a site changes it, so it gives way last."""
_HOW_TO_CONFIRM = {
    "daemonsets": "Add up what your DaemonSets request on a node.",
    "vm_memory_overhead": "Compare it with Karpenter's vmMemoryOverheadPercent.",
}
_WHY_TYPICAL = {"daemonsets": "a typical figure.", "vm_memory_overhead": "Karpenter's default."}


def assume(draft: Draft) -> None:
    project = draft.project()
    draft.assumed += [*_label_domain(project), *_arc(project)]
    draft.assumed += _overheads(draft, project)


def _runners(project: Project) -> list[Runner]:
    return [runner for cluster in project.clusters.values() for runner in cluster.runners]


def _is_unset(runners: list[Runner], *path: str) -> bool:
    """Whether some runner has only the built-in default."""
    nodes = (runner.settings.child(*path) for runner in runners)
    return any(node is None or node.place is None for node in nodes)


def _label_domain(project: Project) -> Iterator[Assumption]:
    files = {definition.node.at().file for definition in project.inputs.definitions}
    domains = Counter(domain for file in sorted(files) for domain in _CLASS_LABEL.findall(project.folder.text(file)))
    for domain, _ in domains.most_common(1):
        yield Assumption(("label_domain",), domain, f"the defs mention the label {domain}/runner-class.")


def _arc(project: Project) -> Iterator[Assumption]:
    runners = [runner for runner in _runners(project) if runner.engine.name == "arc"]
    clusters = [cluster for cluster in project.clusters.values() if not set(runners).isdisjoint(cluster.runners)]
    forks = [arc for cluster in clusters if "-" in (arc := cluster.source.get("arc")).get("chart_version", "")]
    if forks and _is_unset(runners, "arc", "chart"):
        reason = (
            f"GitHub's chart, though the version {forks[0]['chart_version']} suggests a fork. If so, give its address."
        )
        yield Assumption(("defaults", "arc", "chart"), forks[0]["chart"], reason)
    if _is_unset([r for r in runners if not r.written.child("container_mode")], "arc-runners", "container_mode"):
        yield from _container_mode(clusters, runners)
    if _is_unset(runners, "arc-runners", "job_overhead"):
        reason = "nothing is injected into the pod that does the work. Count any sidecars here."
        yield Assumption((*_ARC_RUNNERS, "job_overhead"), {"cpu": 0, "memory": 0}, reason)


def _container_mode(clusters: list[Cluster], runners: list[Runner]) -> Iterator[Assumption]:
    """Only in `kubernetes-novolume` mode can the runner pods have nodes of their own."""
    fleets = _fleets_for_runner_pods(clusters)
    names_a_fleet = not _is_unset(runners, "arc-runners", "runner_fleet")
    if (len(fleets) != 1 and not names_a_fleet) or any(runner.written.child("image") for runner in runners):
        reason = "nothing points to another mode. Compare it with containerMode in your chart values."
        yield Assumption((*_ARC_RUNNERS, "container_mode"), "none", reason)
        return
    reason = "runner pods seem to have a fleet of their own. Compare it with containerMode in your chart values."
    yield Assumption((*_ARC_RUNNERS, "container_mode"), "kubernetes-novolume", reason)
    if not names_a_fleet:
        reason = "its name says so, every cluster with ARC runners deploys it, and no runner's jobs use it."
        yield Assumption((*_ARC_RUNNERS, "runner_fleet"), fleets[0], reason)


def _fleets_for_runner_pods(clusters: list[Cluster]) -> list[str]:
    used = {runner.fleet for cluster in clusters for runner in cluster.runners}
    spare = {pool.fleet for cluster in clusters for pool in cluster.pools if pool.fleet not in used}
    return [
        fleet
        for fleet in sorted(spare)
        if _FOR_RUNNER_PODS.search(fleet)
        and all(any(not (p.release or p.excluded) for p in cluster.fleets.get(fleet, ())) for cluster in clusters)
    ]


def _overheads(draft: Draft, project: Project) -> list[Assumption]:
    """Typical figures, or the first leaner ones under which the most runners fit."""
    in_pods = [runner for runner in _runners(project) if runner.values.in_pod]
    concerned = {"daemonsets": in_pods, "vm_memory_overhead": [r for r in in_pods if r.fleet]}
    typical = {key: value for key, value in _TYPICAL.items() if _is_unset(concerned[key], "nodepools", key)}
    chosen, left = typical, (too_large := _too_large(draft, typical))
    for leaner in _LEANER:
        figures = {key: leaner.get(key, value) for key, value in typical.items()}
        if left and figures != chosen and (still := _too_large(draft, figures)) < left:
            chosen, left = figures, still
    rescued = sorted(too_large - left)
    return [_overhead(key, value, rescued) for key, value in chosen.items()]


def _too_large(draft: Draft, figures: dict[str, Any]) -> set[str]:
    trial = [Assumption((*_NODEPOOLS, key), value, "") for key, value in figures.items()]
    project = replace(draft, assumed=draft.assumed + trial).project()
    placements = (one for deployment in project.deployments.values() for one in deployment.runners.values())
    return {one.name for one in placements if one.home and not one.per_node}


def _overhead(key: str, value: Any, rescued: list[str]) -> Assumption:
    if value == _TYPICAL[key]:
        return Assumption((*_NODEPOOLS, key), value, f"{_WHY_TYPICAL[key]} {_HOW_TO_CONFIRM[key]}")
    reason = (
        f"with the typical {inline(_TYPICAL[key])}, {counted(len(rescued), 'runner')} would not fit: "
        f"{listed(rescued, limit=6)}. If the true figure is higher than this one, their jobs may wait for ever. "
        f"{_HOW_TO_CONFIRM[key]}"
    )
    return Assumption((*_NODEPOOLS, key), value, reason, to_fit=True)
