"""The stages in order: read, check schemas, resolve, rules, render, check output, write."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from fleetgen.errors import UsageError
from fleetgen.model.finding import Finding, FindingError, Origin, distinct
from fleetgen.model.text import quoted, suggestion
from fleetgen.project.cluster import Cluster
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.resolve.clusters import resolve
from fleetgen.project.runner import Runner
from fleetgen.rules.policy import Policy
from fleetgen.rules.registry import run_rules
from fleetgen.rules.templates import unused_templates

_UNREAD = ("yaml-syntax", "input-limit", "unreadable-file")
Progress = Callable[[int, int], None]
"""Told how many clusters are rendered, and how many there are."""


@dataclass(slots=True)
class Project:
    """A project as far as its faults let it be worked out. Nothing has been written."""

    folder: Folder
    inputs: Inputs
    only: str | None
    clusters: dict[str, Cluster]
    """Those that were asked for and whose own settings are sound."""
    findings: list[Finding]
    """Those that touch the clusters that were asked for."""
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """The rendered text, by cluster and path. Complete only if there are no errors."""
    errors_elsewhere: int = 0

    @property
    def has_errors(self) -> bool:
        return any(finding.is_error for finding in self.findings)

    @property
    def is_resolved(self) -> bool:
        """Whether every value is known, whatever the rules make of them."""
        all_there = self.only is not None or len(self.clusters) == len(self.inputs.clusters)
        sound = all(cluster.is_resolved for cluster in self.clusters.values())
        unread = any(finding.rule in _UNREAD for finding in self.findings)
        return bool(self.clusters) and all_there and sound and not unread

    def status(self, *, strict: bool) -> int:
        return int(self.has_errors or (strict and bool(self.findings)))

    def runner(self, name: str, cluster: str) -> Runner:
        if found := self.clusters[cluster].runner(name):
            return found
        modules = [one.module.name for one in self.inputs.definitions if (one.kind, one.name) == ("runner", name)]
        others = (runner.name for runner in self.clusters[cluster].runners)
        hint = f"it does not deploy the module {modules[0]}" if modules else suggestion(name, others)
        raise UsageError(f"{cluster} has no runner called {quoted(name)}", hint)


def build(folder: Folder, only: str | None = None, *, render: bool = True, progress: Progress | None = None) -> Project:
    """`only` narrows the result to one cluster. The rules still see all of them."""
    return build_from(folder, read_project(folder), only, render=render, progress=progress)


def build_from(
    folder: Folder, inputs: Inputs, only: str | None = None, *, render: bool = True, progress: Progress | None = None
) -> Project:
    if only is not None and inputs.clusters and only not in inputs.clusters:
        raise UsageError(f"no cluster is called {quoted(only)}", suggestion(only, inputs.clusters))
    policy = Policy(inputs)
    clusters, unresolved = resolve(inputs)
    findings = [*inputs.findings, *policy.findings, *unresolved, *run_rules(list(clusters.values()))]
    chosen = {name: cluster for name, cluster in clusters.items() if only in (None, name)}
    project = Project(folder, inputs, only, chosen, [])
    if render and chosen:
        findings += _render(project, findings, progress)
    is_whole = render and only is None and not any(finding.is_error for finding in findings)
    project.findings = distinct(policy.apply(findings, _fully_checked(clusters.values()) if is_whole else ()))
    if only is not None:
        _narrow(project, only)
    return project


def _render(project: Project, findings: list[Finding], progress: Progress | None) -> list[Finding]:
    """Defs with errors are left out: what they would render could only raise knock-on findings."""
    from fleetgen.render.clusters import render_clusters
    from fleetgen.render.environment import built_in_templates

    failed = {
        (c, owner) for finding in findings if finding.is_error for c in finding.clusters for owner in finding.owners
    }
    clusters = [
        replace(
            cluster,
            runners=tuple(r for r in cluster.runners if r.sound and (name, r.owner) not in failed),
            pools=tuple(pool for pool in cluster.pools if (name, pool.owner) not in failed),
        )
        for name, cluster in project.clusters.items()
    ]
    found = list(unused_templates(project.inputs, built_in_templates()))
    try:
        for cluster, rendering in zip(clusters, render_clusters(project.inputs, clusters), strict=True):
            project.files[cluster.id] = rendering.files
            found += rendering.findings
            if progress:
                progress(len(project.files), len(clusters))
    except FindingError as error:
        found.append(error.finding)
    return _one_for_each_fault(found)


def _one_for_each_fault(findings: list[Finding]) -> list[Finding]:
    """A wrong line of a template spoils every runner, each with other figures. The first stands for all."""
    first: dict[tuple[Origin, str], Finding] = {}
    return [
        replace(first.setdefault((one.origin, re.sub(r"\d\w*", "", one.message)), one), clusters=one.clusters)
        if one.rule == "invalid-output"
        else one
        for one in findings
    ]


def _fully_checked(clusters: Iterable[Cluster]) -> set[Origin]:
    """A paused def raises fewer warnings than it will when it runs again."""
    active: set[Origin] = set()
    resting: set[Origin] = set()
    for cluster in clusters:
        for runner in cluster.runners:
            (resting if runner.caps.stopped_by == "pause_runners" else active).add(runner.owner)
        active |= {pool.owner for pool in cluster.pools}
    return active - resting


def _narrow(project: Project, only: str) -> None:
    cluster = project.clusters.get(only)
    deployed = cluster.modules if cluster and cluster.is_resolved else None
    modules = project.inputs.modules
    foreign = {
        file for module in modules if deployed is not None and module.name not in deployed for file in module.files
    }
    touching = [f for f in project.findings if (only in f.clusters if f.clusters else f.origin.file not in foreign)]
    if deployed is not None or any(finding.is_error for finding in touching):
        project.errors_elsewhere = sum(f.is_error for f in project.findings) - sum(f.is_error for f in touching)
        project.findings = touching
