"""`diff`: a project in the working tree, against the same project at a git ref."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from itertools import filterfalse
from pathlib import Path

from fleetgen.comparing.clusters import Action, Difference, State, caps, differences, differing, shared, values_of
from fleetgen.comparing.comparison import ClaimChange, Comparison, NewPrivilege
from fleetgen.comparing.explained import Explanations, changed_fields
from fleetgen.comparing.money import CostChange
from fleetgen.comparing.snapshot import Commit, snapshot
from fleetgen.comparing.wording import finding_in_a_line
from fleetgen.costs.monthly import ClusterCost
from fleetgen.documents.credentials import masked
from fleetgen.errors import UsageError
from fleetgen.model.access import Grant
from fleetgen.model.finding import Finding
from fleetgen.model.output import Impact, ImpactKind
from fleetgen.model.text import counted, listed, quoted, suggestion
from fleetgen.output.differences import ChangedField, shared_changes
from fleetgen.pipeline import Project, build
from fleetgen.pipeline.clusters import impact_finder
from fleetgen.pipeline.finding_changes import appearing_and_going, only_in
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Claim
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.settings import CLUSTERS_FILE
from fleetgen.project.writing import locked
from fleetgen.reports.data import distinct_jobs
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners


def compare(folder: Folder, ref: str, only: str | None = None, workflows: Sequence[Path] = ()) -> Comparison:
    commit = Commit.find(folder.root, ref)
    with locked(folder.root, shared=True):
        after = build(folder, workflows=workflows)
    with ExitStack() as stack:
        past = stack.enter_context(snapshot(commit, folder.root))
        earlier = [] if past.has(CLUSTERS_FILE) else _lost_projects(commit)
        if len(earlier) == 1:
            past = stack.enter_context(snapshot(commit, earlier[0]))
        existed = past.has(CLUSTERS_FILE)
        before = build(past, workflows=workflows) if existed else Project(past, Inputs(), None, {}, [])
    sides = _Sides(before, after, existed, only)
    readable = after.is_resolved
    comparison = Comparison(ref, commit.id, list(sides.old_ids), readable=readable, has_errors=not sides.is_rendered)
    comparison.notes += sides.notes(ref)
    comparison.gaps += sides.gaps(ref)
    if len(earlier) == 1:
        comparison.notes.append(f"At {ref} the project was in {os.path.relpath(earlier[0], commit.top)}/.")
    elif earlier:
        folders = listed(f"{os.path.relpath(path, commit.top)}/" for path in earlier)
        comparison.gaps.append(f"the project at {ref}, which may have been in any of {folders}")
    if submodules := sorted(set(past.submodules)):
        comparison.gaps.append(f"the files in submodules at {ref}, which therefore seem new: {listed(submodules)}")
    found = list(sides.differences())
    comparison.changes = shared(found)
    comparison.impacts = dict(sides.impacts())
    comparison.stranded = stranded_jobs(before, after, sides.old_ids.values())
    comparison.privileges = list(sides.new_privileges())
    comparison.capacity = list(sides.claim_changes())
    comparison.costs = list(sides.cost_changes())
    comparison.rendered = shared_changes(sides.unexplained(found))
    appearing, going = appearing_and_going(before.findings, after.findings, sides.renamed)
    comparison.appearing = sides.touching(appearing)
    # A def that cannot be resolved raises no further findings, which does not mean that it has none.
    comparison.going = sides.touching(going) if readable else []
    return comparison


def _lost_projects(commit: Commit) -> list[Path]:
    """The folders that have a project at the commit, and no whole one in the working tree. One may have moved here."""
    paths = [commit.top / entry.path for entry in commit.tree()]
    with_defs = {folder.parent for path in paths for folder in path.parents if folder.name == "defs"}
    return [
        path.parent
        for path in paths
        if path.name == CLUSTERS_FILE
        and (not os.path.lexists(path) or (path.parent in with_defs and not os.path.lexists(path.parent / "defs")))
    ]


def _renders(project: Project, cluster: str) -> bool:
    """Whether all of a cluster's files are there."""
    errors = (finding for finding in project.findings if finding.is_error)
    return cluster in project.files and not any(cluster in f.clusters or not f.clusters for f in errors)


def _reach(grants: Sequence[Grant]) -> set[tuple[str, bool]]:
    """What only a container beside them had is new once the steps have it."""
    return {(grant.what, by_steps) for grant in grants for by_steps in (False, grant.is_for_steps)}


def _cost(project: Project, cluster: str) -> ClusterCost | None:
    outline, known = project.outlines.get(cluster), project.clusters.get(cluster)
    return ClusterCost(known, outline.bill) if outline and outline.is_complete and known and known.is_resolved else None


class _Sides:
    """The two states, with their clusters paired."""

    def __init__(self, before: Project, after: Project, existed: bool, only: str | None) -> None:
        self.before, self.after, self._existed, self._only = before, after, existed, only
        self.renamed = _renamed(before, after)
        was = {new: old for old, new in self.renamed.items()}
        ids = [*after.inputs.clusters, *(old for old in before.inputs.clusters if old not in self.renamed)]
        self.old_ids = {new: was.get(new, new) for new in ids if only in (None, new, was.get(new, new))}
        if only is not None and ids and not self.old_ids:
            raise UsageError(f"no cluster is called {quoted(only)}", suggestion(only, ids))

    def pairs(self) -> Iterator[tuple[Cluster, Cluster]]:
        for new, old in self.old_ids.items():
            if old in self.before.clusters and new in self.after.clusters:
                yield self.before.clusters[old], self.after.clusters[new]

    def claim_changes(self) -> Iterator[ClaimChange]:
        """For the pairs of clusters in which no error left anything unknown."""
        for old, new in self.pairs():
            was, now = self.before.outlines.get(old.id), self.after.outlines.get(new.id)
            if not (was and now and old.is_resolved and new.is_resolved and was.is_complete and now.is_complete):
                continue
            for name in dict.fromkeys([*old.inventory_types, *new.inventory_types]):
                if (before := was.claims.get(name, Claim())) != (after := now.claims.get(name, Claim())):
                    yield ClaimChange(new.id, name, before, after)

    def new_privileges(self) -> Iterator[NewPrivilege]:
        """A new runner gains what it has beyond that which all the runners of its cluster had."""
        for new, old in self.old_ids.items():
            if old not in self.before.registered and new not in self._added():
                continue
            had = {was.runner or was.name: _reach(was.access.grants) for was in self.before.registered.get(old, ())}
            usual = set.intersection(*had.values()) if had else set()
            for now in self.after.registered.get(new, ()):
                gained = _reach(now.access.grants) - had.get(now.runner or now.name, usual)
                yield from (NewPrivilege(new, now.name, masked(what)) for what in sorted(dict(gained)))

    def cost_changes(self) -> Iterator[CostChange]:
        for new, old in self.old_ids.items():
            before, after = _cost(self.before, old), _cost(self.after, new)
            is_known = (before or new in self._added()) and (after or new in self._gone())
            yield CostChange(new, before, after, bool(is_known))

    def _gone(self) -> list[str]:
        known = self.after.inputs.clusters
        return [cluster for cluster in self.old_ids if known and cluster not in known]

    def _added(self) -> list[str]:
        known = self.before.inputs.clusters
        return [new for new, old in self.old_ids.items() if (known or not self._existed) and old not in known]

    def differences(self) -> Iterator[tuple[str | None, Difference]]:
        yield from ((cluster, Difference(Action.REMOVE, "cluster")) for cluster in self._gone())
        yield from ((cluster, Difference(Action.ADD, "cluster")) for cluster in self._added())
        for cluster in filter(None, map(self.after.clusters.get, self._added())):
            yield from ((cluster.id, Difference(Action.ADD, "runner", runner.name)) for runner in cluster.runners)
            yield from ((cluster.id, Difference(Action.ADD, "pool", p.name)) for p in cluster.pools if not p.excluded)
        if self.before.inputs.clusters and self.after.inputs.clusters:
            was, now = (values_of(side.inputs.settings.source, "defaults") for side in (self.before, self.after))
            yield from ((None, Difference(Action.CHANGE, "settings", "", *one)) for one in differing(was, now))
        for old, new in self.pairs():
            if old.id != new.id:
                yield new.id, Difference(Action.RENAME, "cluster", "", "id", old.id, new.id)
            states = (
                State(side.inputs, one, side.outlines.get(one.id))
                for side, one in ((self.before, old), (self.after, new))
            )
            yield from ((new.id, one) for one in differences(*states))

    def impacts(self) -> Iterator[tuple[str, list[Impact]]]:
        finder = impact_finder()
        for new, old in self.old_ids.items():
            before, after = self.before.files.get(old, {}), self.after.files.get(new, {})
            if before and before != after:
                found = finder.between(before, after)
                # After an error, what seems to be gone may only have failed to render.
                yield new, [one for one in found if self._is_rendered(new) or one.kind is not ImpactKind.REMOVAL]

    def unexplained(self, found: list[tuple[str | None, Difference]]) -> Iterator[ChangedField]:
        for old, new in self.pairs():
            before, after = self.before.files.get(old.id, {}), self.after.files.get(new.id, {})
            fields = changed_fields(new.id, before, after)
            if not (_renders(self.before, old.id) and _renders(self.after, new.id)):
                fields = (one for one in fields if one.path in before and one.path in after)
            values = [*(one for cluster, one in found if cluster in (None, new.id)), *caps(old, new)]
            defs = [*(r.name for c in (old, new) for r in c.runners), *(p.name for c in (old, new) for p in c.pools)]
            yield from filterfalse(Explanations(values, defs, impact_finder().members(after)).explain, fields)

    @property
    def is_rendered(self) -> bool:
        return all(map(self._is_rendered, self.old_ids))

    def _is_rendered(self, cluster: str) -> bool:
        return cluster in self._gone() or _renders(self.after, cluster)

    def touching(self, findings: list[Finding]) -> list[Finding]:
        ids = {*self.old_ids, *self.old_ids.values()}
        return [finding for finding in findings if not (finding.clusters and ids.isdisjoint(finding.clusters))]

    def gaps(self, ref: str) -> Iterator[str]:
        """Without all of a cluster's old files, what goes or is replaced there is not known."""
        known = self.before.inputs.clusters
        lost = [old for old in self.old_ids.values() if old in known and old not in self.before.fully_rendered]
        if self._existed and (lost or not known):
            causes = (f" ({found.rule} at {found.origin})" for found in self.before.findings if found.is_error)
            where = f"{listed(lost, limit=4) or 'the project'} at {ref}"
            yield f"{where}, where errors hide what was deployed{next(causes, '')}"

    def notes(self, ref: str) -> Iterator[str]:
        if not self._existed:
            yield f"There is no project in this folder at {ref}, so everything is new."
        errors = [finding for finding in self.after.findings if finding.is_error]
        is_hiding = not (self.after.is_resolved and self.after.fully_rendered.issuperset(self.after.clusters))
        if errors := only_in(errors, self.before.findings, self.renamed) or (errors if is_hiding else []):
            lost = "impacts and rendered changes" if self.after.is_resolved else "changes"
            yield (
                f"The working tree has {counted(len(errors), 'error')}, so {lost} may be missing here. "
                f"The first is {finding_in_a_line(errors[0])}"
            )


def _renamed(before: Project, after: Project) -> dict[str, str]:
    """Maps old ids to new ones. A removed and an added id are a rename if only they share a name and region."""
    gone = {c.id: (c.name, c.region) for c in before.clusters.values() if c.id not in after.inputs.clusters}
    come = {c.id: (c.name, c.region) for c in after.clusters.values() if c.id not in before.inputs.clusters}
    counts = Counter([*gone.values(), *come.values()])
    by_name = {name: new for new, name in come.items()}
    return {old: by_name[name] for old, name in gone.items() if name in by_name and counts[name] == 2}


def stranded_jobs(before: Project, after: Project, clusters: Collection[str]) -> list[Job]:
    """Jobs of today's workflows that a scale set in `clusters` took before the change, and that none takes now."""
    if not (after.jobs and (now := after.runners_of_jobs)):
        return []
    then = Runners(one for cluster in clusters for one in before.registered.get(cluster, ()))
    return distinct_jobs(job for job in after.jobs if then.route(job).running and not now.route(job).is_served)
