"""Gives the judge the files that a team deploys with other tools. They may describe only a part of a cluster."""

import fnmatch
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from fleetgen.delivery import ways
from fleetgen.delivery.release import Installation
from fleetgen.documents.credentials import masked
from fleetgen.engines import Engine, engines
from fleetgen.foreign import reading
from fleetgen.foreign.files import ForeignFiles, Supplied
from fleetgen.foreign.repository import Repository, listed_kinds
from fleetgen.model.access import Trust
from fleetgen.model.finding import MOST_FINDINGS_IN_A_FILE, Finding, FindingError, Origin, Severity, distinct, graded
from fleetgen.model.mappings import grouped
from fleetgen.model.workload import RegisteredSet, Role
from fleetgen.pipeline.judging import examine
from fleetgen.project.resolve.clusters import undescribed_cluster
from fleetgen.workflows.access import judge_access
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners
from fleetgen.workflows.rules import judge_jobs

_MOST_UNMATCHED = 1000


class LintedWorkflows(Struct, frozen=True):
    findings: list[Finding] = []
    unmatched: list[str] = []
    """Each `runs-on` that matches nothing and is no near miss. It may be for runners that the files do not have."""
    at_run_time: list[Origin] = []
    jobs: list[Job] = []


class Linted(Struct, frozen=True):
    findings: list[Finding]
    installed: list[Installation] = []
    registered: list[RegisteredSet] = []
    kinds: Counter[str] = field(default_factory=Counter)
    """The number of objects of each kind that runs work or affects capacity."""
    unchecked: list[Finding] = []
    """What `validate` would report as `not-checked`."""
    unplaced: list[str] = []
    """The scale sets for which the files have no nodes."""
    workflows: LintedWorkflows = field(default_factory=LintedWorkflows)
    held_back: int = 0
    """How many more findings `pedantic` would give."""


def chart_engine() -> Engine:
    """The engine whose releases are looked for in other tools' files."""
    return next(engine for engine in engines() if engine.chart)


def read_files(
    paths: Sequence[Path],
    variables: Mapping[str, str],
    *,
    kinds: Set[str] = frozenset(),
    names: Set[str] = frozenset(),
    supplied: Supplied | None = None,
) -> ForeignFiles:
    chart, installers = chart_engine().chart, {kind: way.kinds[kind] for way in ways() for kind in way.kinds}
    assert chart
    workloads = {kind: version for engine in engines() for kind, version in engine.kinds.items()}
    files = reading.read_files(
        paths, variables, chart, installers, workloads, kinds=kinds, names=names, supplied=supplied or Supplied()
    )
    for way in ways():
        try:
            way.read_programs(files)
        except FindingError as error:
            files.findings.append(error.finding)
    return files


def lint(
    repository: Repository,
    *,
    region: str | None = None,
    memory_overhead: float | None = None,
    external_runners: Sequence[str] = (),
    is_whole_fleet: bool = False,
    pedantic: bool = False,
    trust: Mapping[str, Trust] | None = None,
) -> Linted:
    """`trust` is keyed by globs of labels. The last that matches counts."""
    files = repository.source
    if files.is_past_a_limit:
        return Linted(distinct(files.findings))
    cases = []
    for cluster in repository.clusters():
        cluster.admit()
        cases.append(examine(cluster, undescribed_cluster(region, memory_overhead)))
    subjects = [subject for case in cases for subject in case.subjects]
    if files.is_past_a_limit:
        return Linted(distinct(files.findings))
    registered = [case.registered(partial(_trust_of, trust or {})) for case in cases]
    runners = Runners(
        chain(*registered), external_runners, external_setting="--external-runners", is_partial=not is_whole_fleet
    )
    workflows = _lint_workflows(files, runners)
    judged = (finding for case in cases for finding in case.findings())
    exposed = (finding for sets in registered for finding in judge_access(sets, workflows.jobs))
    findings = distinct([*files.findings, *repository.unread_files(), *judged, *workflows.findings, *exposed])
    faults = [_in_plain_words(finding) for finding in findings if finding.rule != "not-checked"]
    reported = {(fault.origin, fault.message) for fault in faults}
    placements = (placement for case in cases for placement in case.deployment.placements)
    installed = [subject for subject in subjects if isinstance(subject, Installation)]
    if len(cases) > 1:  # clusters may share one
        installed = list(
            {
                (one.name, one.namespace, one.release.holder.at(), repr(one.release.values.data)): one
                for one in installed
            }.values()
        )
    listed = listed_kinds(files)
    unplaced = (placement.workload for placement in placements if not placement.work.nodes.supplies)
    return Linted(
        findings=list(_first_of_each_file(graded(_one_for_each_cause(faults), pedantic=pedantic))),
        installed=installed,
        registered=list(chain(*registered)),
        kinds=Counter(kind for one in files.objects if (kind := one.root.get("kind")) in listed),
        unchecked=[one for one in findings if one.rule == "not-checked" and (one.origin, one.message) not in reported],
        unplaced=[workload.name for workload in unplaced if workload.role is Role.RUNNERS],
        workflows=workflows,
        held_back=0 if pedantic else sum(fault.severity is Severity.PEDANTIC for fault in faults),
    )


def _trust_of(globs: Mapping[str, Trust], registered: RegisteredSet) -> Trust | None:
    labels = [label.lower() for label in registered.labels]
    return next((globs[glob] for glob in reversed(list(globs)) if fnmatch.filter(labels, glob.lower())), None)


def _lint_workflows(found_files: ForeignFiles, runners: Runners) -> LintedWorkflows:
    if not found_files.workflows:
        return LintedWorkflows()
    from fleetgen.workflows.expansion import expand
    from fleetgen.workflows.files import WorkflowFiles

    files = WorkflowFiles(found_files)
    files.add_found(found_files.workflows)
    found = expand(files.texts)
    unmatched = {job.target: job for job in found.jobs if not runners.route(job).is_matched}
    if len(unmatched) > _MOST_UNMATCHED:  # each is compared with every label
        message = f"the jobs ask for more than {_MOST_UNMATCHED:,} different runners that are not in these files"
        origin, hint = [*unmatched.values()][_MOST_UNMATCHED].runs_on, "check fewer folders in one run"
        return LintedWorkflows([Finding("input-limit", message, origin, hint)])
    judged = list(judge_jobs(found.jobs, runners))
    others = [target for target, job in unmatched.items() if not any(judge_jobs([job], runners))]
    return LintedWorkflows([*files.findings, *found.findings, *judged], others, sorted(found.at_run_time), found.jobs)


def _one_for_each_cause(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A line that many releases share gives each of them a finding, with the same fix."""
    for first, *others in grouped(((one.origin, one.name, one.hint), one) for one in findings).values():
        yield replace(first, message=f"{first.message} (and {len(others)} more like it)") if others else first


def _first_of_each_file(findings: Iterable[Finding]) -> Iterator[Finding]:
    for _, of_a_file in groupby(findings, lambda finding: finding.origin.file):
        yield from islice(of_a_file, MOST_FINDINGS_IN_A_FILE)


def _in_plain_words(finding: Finding) -> Finding:
    return replace(finding, message=masked(finding.message), hint=masked(finding.hint_without_defs or finding.hint))
