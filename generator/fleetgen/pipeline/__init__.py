"""The stages in order: read, check schemas, resolve, render, extract, judge."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.credentials import masked
from fleetgen.errors import UsageError
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, FindingError, Origin, distinct
from fleetgen.model.text import quoted, suggestion
from fleetgen.model.workload import RegisteredSet
from fleetgen.pipeline.checking import is_to_be_counted
from fleetgen.pipeline.clusters import PluginResolver, verdicts
from fleetgen.pipeline.ties import tied_to
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment, Outline
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.resolve.clusters import resolve
from fleetgen.project.runner import Runner
from fleetgen.project.settings import Settings
from fleetgen.render.environment import built_in_templates
from fleetgen.render.templates import uses_clusters
from fleetgen.rules.policy import Policy
from fleetgen.rules.registry import judge_across
from fleetgen.rules.templates import unused_templates
from fleetgen.workflows.access import judge_access
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners
from fleetgen.workflows.rules import judge_jobs

_OF_DOCUMENTS = ("invalid-value", "missing-key", "unknown-key")
_UNREAD = ("yaml-syntax", "input-limit", "unreadable-file")
Progress = Callable[[int, int], None]
"""Is called with the number of clusters that are rendered so far, and the total."""


class Project(Struct):
    """A project as far as its faults let it be worked out. Nothing has been written."""

    folder: Folder
    inputs: Inputs
    only: str | None
    clusters: dict[str, Cluster]
    """The clusters that were asked for and whose own settings are valid."""
    findings: list[Finding]
    """The findings that concern the clusters that were asked for."""
    files: dict[str, dict[str, str]] = {}
    """The rendered text, by cluster and path. Complete only if there are no errors."""
    fully_rendered: set[str] = set()
    """The clusters that have all their files, whatever the rules say of them."""
    deployments: dict[str, Deployment] = {}
    """Filled in only with `inspect`."""
    outlines: dict[str, Outline] = {}
    errors_elsewhere: int = 0
    """With `only`: the errors in the files and settings of other clusters."""
    ignored: int = 0
    """How many findings a comment accepts."""
    held_back: int = 0
    """How many more findings `pedantic` would give."""
    jobs: list[Job] = []
    """The jobs of the workflows."""
    registered: dict[str, list[RegisteredSet]] = {}
    """The scale sets of each cluster that was judged, unless a fault hides one."""

    @property
    def runners_of_jobs(self) -> Runners | None:
        """The runners that jobs can get. None unless every scale set is known, since a job may ask for any of them."""
        if any(one.is_error for one in self.inputs.findings) or self.registered.keys() != self.inputs.clusters.keys():
            return None
        return Runners(chain.from_iterable(self.registered.values()), self.inputs.settings.external_runners)

    @property
    def has_errors(self) -> bool:
        return any(finding.is_error for finding in self.findings)

    @property
    def is_resolved(self) -> bool:
        """Whether every value is known, even if rules report some of them."""
        all_there = self.only is not None or len(self.clusters) == len(self.inputs.clusters)
        known = all(cluster.is_resolved for cluster in self.clusters.values())
        unread = any(finding.rule in _UNREAD for finding in self.findings)
        return bool(self.clusters) and all_there and known and not unread

    @property
    def is_placed(self) -> bool:
        """Whether every runner's pods and nodes are known too."""
        placed = [one for one in self.deployments.values() if one.is_complete]
        return self.is_resolved and len(placed) == len(self.clusters)

    def status(self, *, strict: bool) -> int:
        return int(self.has_errors or (strict and bool(self.findings)))

    def runner(self, name: str, cluster: str) -> Runner:
        if found := self.clusters[cluster].runner(name):
            return found
        modules = [one.module.name for one in self.inputs.definitions if (one.kind, one.name) == ("runner", name)]
        others = (runner.name for runner in self.clusters[cluster].runners)
        hint = f"it does not deploy the module {modules[0]}" if modules else suggestion(name, others)
        raise UsageError(f"{cluster} has no runner called {quoted(name)}", hint)

    def placement(self, name: str, cluster: str) -> Placement:
        runner = self.runner(name, cluster)
        if runner.name not in self.deployments[cluster].runners:
            raise UsageError(f"{runner.name} renders nothing that runs on a node", "give it an engine, or a link_scan")
        return self.deployments[cluster].runners[runner.name]


def build(
    folder: Folder,
    only: str | None = None,
    *,
    inputs: Inputs | None = None,
    inspect: bool = False,
    workflows: Sequence[Path] = (),
    pedantic: bool = False,
    progress: Progress | None = None,
) -> Project:
    """`only` narrows the result to one cluster. With `inspect`, it has the `deployments` too."""
    inputs = inputs or read_project(folder)
    project, clusters, policy, unresolved = _resolved(folder, inputs, only, pedantic=pedantic)
    known = list(clusters.values())
    has_jobs = bool(workflows or inputs.settings.source.items("workflows"))  # a job may ask for any cluster's runners
    others = [] if inspect else tied_to(project.clusters, known, inputs, is_to_all=has_jobs)
    judged = _judge(project, others, known, inspect, progress) if project.clusters else ()
    findings = [*inputs.findings, *policy.findings, *unresolved, *_blaming_templates(judged, inputs)]
    project.jobs, unread = _read_jobs(folder, inputs.settings, workflows)
    findings += unread
    if project.jobs and (runners := project.runners_of_jobs):
        findings += judge_jobs(project.jobs, runners)
    for cluster, sets in project.registered.items():
        findings += (replace(found, clusters=(cluster,)) for found in judge_access(sets, project.jobs))
    is_whole = only is None and not any(finding.is_error for finding in findings)
    shown = distinct(policy.apply(findings, _fully_checked(known) if is_whole and policy.has_allowances else ()))
    project.findings = [replace(found, message=masked(found.message), hint=masked(found.hint)) for found in shown]
    project.ignored, project.held_back = len(distinct(policy.ignored)), len(distinct(policy.held_back))
    _narrow(project, clusters)
    return project


def resolve_only(folder: Folder, only: str | None = None) -> Project:
    """The values of the defs, without rendering or judging them. Only a cap of `auto` needs that."""
    project, clusters, policy, unresolved = _resolved(folder, inputs := read_project(folder), only, pedantic=False)
    if any(is_to_be_counted(runner) for cluster in project.clusters.values() for runner in cluster.runners):
        return build(folder, only, inputs=inputs)
    project.findings = distinct(policy.apply([*inputs.findings, *policy.findings, *unresolved], ()))
    _narrow(project, clusters)
    return project


def require_cluster(name: str | None, inputs: Inputs) -> None:
    if name is not None and inputs.clusters and name not in inputs.clusters:
        raise UsageError(f"no cluster is called {quoted(name)}", suggestion(name, inputs.clusters))


def _resolved(
    folder: Folder, inputs: Inputs, only: str | None, *, pedantic: bool
) -> tuple[Project, dict[str, Cluster], Policy, list[Finding]]:
    require_cluster(only, inputs)
    clusters, unresolved = resolve(inputs, PluginResolver())
    project = Project(folder, inputs, only, {name: c for name, c in clusters.items() if only in (None, name)}, [])
    return project, clusters, Policy(inputs, folder, pedantic=pedantic), unresolved


def _read_jobs(folder: Folder, settings: Settings, others: Sequence[Path]) -> tuple[list[Job], list[Finding]]:
    """`others` are further workflows, beside those of the settings. Their reader is imported only if need be."""
    listed = [entry for entry in settings.source.items("workflows") if not entry.has_fault()]
    if not listed and not others:
        return [], []
    from fleetgen.workflows.expansion import expand
    from fleetgen.workflows.files import WorkflowFiles

    files = WorkflowFiles(folder)
    files.add_listed(folder, listed)
    files.add_paths(others)
    found = expand(files.texts)
    return found.jobs, files.findings + found.findings


def _judge(
    project: Project, others: list[Cluster], known: list[Cluster], inspect: bool, progress: Progress | None
) -> Iterator[Finding]:
    """`others` were not asked for, and are judged only for the checks across clusters."""
    clusters = [*project.clusters.values(), *others]
    yield from unused_templates(project.inputs, built_in_templates())
    notes = {}
    try:
        for cluster, verdict in zip(
            clusters, verdicts(project.inputs, clusters, known, keep_deployments=inspect), strict=True
        ):
            notes[cluster.id] = verdict.notes
            if verdict.registered is not None:
                project.registered[cluster.id] = verdict.registered
            if cluster.id in project.clusters:
                yield from verdict.findings
                project.files[cluster.id], project.outlines[cluster.id] = verdict.files, verdict.outline
                project.clusters[cluster.id] = cluster.with_caps(verdict.outline.caps)
            if verdict.has_all_files and not any(finding.is_error for finding in project.inputs.findings):
                project.fully_rendered.add(cluster.id)
            if verdict.deployment:
                project.deployments[cluster.id] = verdict.deployment
                project.clusters[cluster.id] = verdict.deployment.cluster
            if progress:
                progress(len(notes), len(clusters))
    except FindingError as error:
        is_elsewhere = project.files.keys() == project.clusters.keys() and len(notes) < len(clusters)
        yield replace(error.finding, clusters=(clusters[len(notes)].id,) if is_elsewhere else ())
        return
    if len(clusters) == len(project.inputs.clusters) or not inspect:
        yield from judge_across({name: notes[name] for name in project.inputs.clusters if name in notes})


def _blaming_templates(findings: Iterable[Finding], inputs: Inputs) -> Iterator[Finding]:
    """Reports a wrong line of a site's template once, although it gives each runner a finding with other figures."""
    templates = {f"{inputs.settings.templates}/{name}" for name in inputs.templates}
    first: dict[object, Finding] = {}
    for found in findings:
        origin = found.origin
        if origin.file not in templates:
            yield found
            continue
        # One line in a loop renders many items of a list.
        place = (origin._replace(route=()), *(step for step in origin.steps if isinstance(step, str)))
        if not found.is_error:
            yield replace(found, origin=first.setdefault((place, found.rule, found.message), found).origin)
            continue
        if found.rule in _OF_DOCUMENTS:
            message = f"{origin.path}: {found.message}" if origin.route else found.message
            found = replace(found, name=found.name.replace(found.rule, "invalid-output", 1), message=message)
        fault = found.rule if origin.route else re.sub(r"\d\w*", "", found.message)
        yield replace(first.setdefault((place, fault), found), clusters=found.clusters)


def _fully_checked(clusters: Iterable[Cluster]) -> set[Origin]:
    """The defs that are paused nowhere. A paused def has fewer warnings than it will have when it runs again."""
    active: set[Origin] = set()
    paused: set[Origin] = set()
    for cluster in clusters:
        for runner in cluster.runners:
            (paused if runner.caps.stopped_by == "pause_runners" else active).add(runner.owner)
        active |= {pool.owner for pool in cluster.pools}
    return active - paused


def _narrow(project: Project, clusters: dict[str, Cluster]) -> None:
    only, inputs = project.only, project.inputs
    is_all_known = len(clusters) == len(inputs.clusters) and all(one.is_resolved for one in clusters.values())
    if only is None or (uses_clusters(inputs) and not is_all_known):
        return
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
