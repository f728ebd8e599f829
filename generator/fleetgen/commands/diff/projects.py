"""`diff`: a project in the working tree, against the same project at a git ref."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from fleetgen.commands.common.findings.comparing import only_in
from fleetgen.commands.diff.capacity import ClaimChange, claim_changes
from fleetgen.commands.diff.changes import Action, Change, Difference, shared
from fleetgen.commands.diff.clusters import State, differences
from fleetgen.commands.diff.git import Commit
from fleetgen.commands.diff.rendered import Files, RenderedChange, rendered_changes, with_new_templates
from fleetgen.commands.diff.snapshot import snapshot
from fleetgen.commands.diff.values import differing, flattened
from fleetgen.errors import UsageError
from fleetgen.model.finding import Finding
from fleetgen.model.output import Deployed
from fleetgen.model.text import counted, listed, quoted, suggestion
from fleetgen.output.deployed import leaving
from fleetgen.pipeline import Project, build
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.lock import locked
from fleetgen.project.settings import CLUSTERS_FILE


@dataclass(slots=True)
class Comparison:
    commit: Commit
    clusters: list[str]
    """All that were looked at, on either side. One that was renamed has its new id."""
    complete: bool
    """False if a fault on either side left values unknown."""
    readable: bool
    """False if that is so in the working tree."""
    notes: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    removals: dict[str, list[Deployed]] = field(default_factory=dict)
    """By cluster: what leaves the output, and stays deployed until it is removed by hand."""
    capacity: list[ClaimChange] = field(default_factory=list)
    rendered: list[RenderedChange] = field(default_factory=list)
    appearing: list[Finding] = field(default_factory=list)
    going: list[Finding] = field(default_factory=list)


def compare(folder: Folder, ref: str, only: str | None = None) -> Comparison:
    commit = Commit.find(folder.root, ref)
    with locked(folder.root, shared=True):
        after = build(folder, inspect=True)
    with snapshot(commit, folder.root) as past:
        existed = past.has(CLUSTERS_FILE)
        before = build(past, inspect=True) if existed else Project(past, Inputs(), None, {}, [])
    sides = _Sides(before, after, existed, only)
    readable = after.is_resolved
    comparison = Comparison(commit, list(sides.old_ids), readable and (before.is_resolved or not existed), readable)
    comparison.notes += sides.notes(ref)
    if submodules := sorted(set(past.submodules)):
        comparison.notes.append(f"Files in submodules were not read at {ref}, so they seem new: {listed(submodules)}.")
    found = list(sides.differences())
    comparison.changes = shared(found)
    comparison.removals = dict(sides.removals())
    comparison.capacity = [one for old, new in sides.deployments() for one in claim_changes(old, new)]
    comparison.rendered = rendered_changes(dict(sides.unexplained_files({cluster for cluster, _ in found})))
    comparison.appearing = sides.touching(only_in(after.findings, before.findings, sides.renamed))
    # A def that cannot be resolved raises no further findings, which does not mean that it has none.
    comparison.going = sides.touching(only_in(before.findings, after.findings, sides.renamed)) if readable else []
    return comparison


def _renders(project: Project, cluster: str) -> bool:
    """Whether all of a cluster's files are there."""
    errors = (finding for finding in project.findings if finding.is_error)
    return cluster in project.files and not any(cluster in f.clusters or not f.clusters for f in errors)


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

    def deployments(self) -> Iterator[tuple[Deployment, Deployment]]:
        """The pairs of which all is known."""
        for old, new in self.pairs():
            was, now = self.before.deployments.get(old.id), self.after.deployments.get(new.id)
            if was and now and old.is_resolved and new.is_resolved and was.is_complete and now.is_complete:
                yield was, now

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
            settings = (flattened(side.inputs.settings.source, "defaults") for side in (self.before, self.after))
            yield from ((None, Difference(Action.CHANGE, "settings", "", *one)) for one in differing(*settings))
        for old, new in self.pairs():
            if old.id != new.id:
                yield new.id, Difference(Action.RENAME, "cluster", "", "id", old.id, new.id)
            states = (
                State(side.inputs, one, side.deployments.get(one.id))
                for side, one in ((self.before, old), (self.after, new))
            )
            yield from ((new.id, one) for one in differences(*states))

    def removals(self) -> Iterator[tuple[str, list[Deployed]]]:
        for new, old in self.old_ids.items():
            is_known = new in self._gone() or _renders(self.after, new)
            if is_known and (gone := leaving(self.before.files.get(old, {}), self.after.files.get(new, {}))):
                yield new, gone

    def unexplained_files(self, changed: set[str | None]) -> Iterator[tuple[str, tuple[Files, Files]]]:
        """Pairs of a cluster's files between which no value differs, as far as such a pair can be had."""
        pairs = [(a.id, b.id) for a, b in self.pairs() if _renders(self.before, a.id) and _renders(self.after, b.id)]
        mixed = with_new_templates(self.before, self.after) if changed and pairs else None
        for old, new in pairs:
            if mixed and _renders(mixed, old):
                yield new, (self.before.files[old], mixed.files[old])
            elif mixed or new not in changed:
                yield new, (self.before.files[old], self.after.files[new])

    def touching(self, findings: list[Finding]) -> list[Finding]:
        ids = {*self.old_ids, *self.old_ids.values()}
        return [finding for finding in findings if not (finding.clusters and ids.isdisjoint(finding.clusters))]

    def notes(self, ref: str) -> Iterator[str]:
        if not self._existed:
            yield f"There is no project in this folder at {ref}, so everything is new."
        for project, where in ((self.before, f"At {ref} the project"), (self.after, "The working tree")):
            if errors := [finding for finding in project.findings if finding.is_error]:
                lost = "commands and rendered changes" if project.is_resolved else "changes"
                yield (
                    f"{where} has {counted(len(errors), 'error')}, so {lost} may be missing here. "
                    f"The first is {errors[0].rule}, at {errors[0].origin}."
                )


def _renamed(before: Project, after: Project) -> dict[str, str]:
    """New ids by the old: one id has gone and one has come, and only they have that cluster_name in that region."""
    gone = {c.id: (c.name, c.region) for c in before.clusters.values() if c.id not in after.inputs.clusters}
    come = {c.id: (c.name, c.region) for c in after.clusters.values() if c.id not in before.inputs.clusters}
    counts = Counter([*gone.values(), *come.values()])
    by_name = {name: new for new, name in come.items()}
    return {old: by_name[name] for old, name in gone.items() if name in by_name and counts[name] == 2}
