"""Guesses what only the defs' old generator knew: how jobs run, and how much of a node goes to overheads."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from fleetgen.engines import Assumption, engines, is_unset
from fleetgen.model.regex import regex
from fleetgen.model.text import counted, listed
from fleetgen.pipeline import Project
from fleetgen.project.runner import Runner
from fleetgen.render.escape.yaml_text import inline
from fleetgen.scaffolding.draft import Draft

_NODEPOOLS = ("defaults", "nodepools")
_CLASS_LABEL = regex(r"(?<![\w.-])([a-z0-9]+(?:[-.][a-z0-9]+){0,20})/runner-class\b")

_TYPICAL = {"daemonsets": {"cpu": "500m", "memory": "1536Mi"}, "vm_memory_overhead": 0.075}
_LEANER: tuple[dict[str, Any], ...] = (
    {"daemonsets": {"cpu": "250m", "memory": "768Mi"}},
    {"daemonsets": {"cpu": 0, "memory": 0}},
    {"daemonsets": {"cpu": 0, "memory": 0}, "vm_memory_overhead": 0.06},
)
"""Tried in this order. Karpenter's overhead is lowered last, because few sites change its default."""
_HOW_TO_CONFIRM = {
    "daemonsets": "Add up what your DaemonSets request on a node.",
    "vm_memory_overhead": "Compare it with Karpenter's vmMemoryOverheadPercent.",
}
_WHY_TYPICAL = {"daemonsets": "a typical figure.", "vm_memory_overhead": "Karpenter's default."}


def assume(draft: Draft) -> None:
    project = draft.project()
    runners = [runner for cluster in project.clusters.values() for runner in cluster.runners]
    draft.assumed += _label_domain(project)
    for engine in engines():
        clusters = [cluster for cluster in project.clusters.values() if any(map(engine.serves, cluster.runners))]
        draft.assumed += engine.assume(clusters, list(filter(engine.serves, runners)))
    draft.assumed += _overheads(draft, runners)


def _label_domain(project: Project) -> Iterator[Assumption]:
    files = {definition.node.at().file for definition in project.inputs.definitions}
    domains = Counter(domain for file in sorted(files) for domain in _CLASS_LABEL.findall(project.folder.text(file)))
    for domain, _ in domains.most_common(1):
        yield Assumption(("label_domain",), domain, f"the defs mention the label {domain}/runner-class.")


def _overheads(draft: Draft, runners: list[Runner]) -> list[Assumption]:
    """Typical figures, or else the first leaner ones with which the most runners fit."""
    in_pods = [runner for runner in runners if runner.values.in_pod]
    concerned = {"daemonsets": in_pods, "vm_memory_overhead": [runner for runner in in_pods if runner.fleet]}
    typical = {key: value for key, value in _TYPICAL.items() if is_unset(concerned[key], "nodepools", key)}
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
    return {one.name for one in placements if one.best_offer and not one.per_node}


def _overhead(key: str, value: Any, rescued: list[str]) -> Assumption:
    if value == _TYPICAL[key]:
        return Assumption((*_NODEPOOLS, key), value, f"{_WHY_TYPICAL[key]} {_HOW_TO_CONFIRM[key]}")
    reason = (
        f"with the typical {inline(_TYPICAL[key])}, {counted(len(rescued), 'runner')} would not fit: "
        f"{listed(rescued, limit=6)}. If the true figure is higher than this one, their jobs may wait for ever. "
        f"{_HOW_TO_CONFIRM[key]}"
    )
    return Assumption((*_NODEPOOLS, key), value, reason, to_fit=True)
