"""Searches for cheaper nodes and caps, and holds each result to the rules before it is offered."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from fleetgen.advising.caps import Bench, Trial, lowest_caps
from fleetgen.advising.edits import Edits
from fleetgen.advising.loads import AtTheCaps, Load, UnderATrace
from fleetgen.advising.options import Limits, Movable, Option, movables, moves, staying
from fleetgen.advising.search import Move, Search
from fleetgen.costs.prices import Prices
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed, span
from fleetgen.pipeline import Project, build
from fleetgen.pipeline.finding_changes import only_in
from fleetgen.project.folder import Folder

_MOST_REFUSALS, _MOST_ROUNDS = 2, 6
NewCaps = Mapping[str, Mapping[str, int]]
"""By cluster and runner."""


class Draft(NamedTuple):
    """The project as it would be."""

    project: Project
    files: dict[str, bytes]
    moves: list[tuple[Move, str | None]]
    """Each with the name of its new fleet."""


class Adviser:
    def __init__(self, project: Project, scope: Sequence[str], limits: Limits, benches: Mapping[str, Bench]) -> None:
        """`project` has all clusters, and only those of `scope` may change. `benches` is empty without a trace."""
        self.project, self.scope, self.benches = project, scope, benches
        self.notes: list[str] = []
        self._prices = {cluster: Prices(project.clusters[cluster]) for cluster in scope}
        every = movables({cluster: project.deployments[cluster] for cluster in scope})
        self._stays = {movable: staying(movable, limits) for movable in every if self._is_priced(movable, limits)}
        self._moves = {
            movable: {option.purchase.instance_type: option for option in self._options(movable, limits)}
            for movable in self._stays
        }
        self._refusals: Counter[Movable] = Counter()

    def _is_priced(self, movable: Movable, limits: Limits) -> bool:
        return all(self._prices[cluster].of(staying(movable, limits).purchase) for cluster in movable.placements)

    def _options(self, movable: Movable, limits: Limits) -> Iterator[Option]:
        """A new fleet goes to each cluster that has the old one."""
        clusters = (self.project.clusters[cluster] for cluster in self.scope)
        fleet = movable.pool.fleet if movable.pool else ""
        reached = [
            cluster
            for cluster in clusters
            if cluster.id in movable.placements or any(not pool.excluded for pool in cluster.fleets.get(fleet, ()))
        ]
        return moves(movable, limits, reached, self._prices)

    def trials(self, project: Project, caps: NewCaps | None = None) -> dict[str, Trial]:
        return {
            cluster: bench.run(project.deployments[cluster], (caps or {}).get(cluster))
            for cluster, bench in self.benches.items()
        }

    def without_a_trace(self) -> Draft:
        return self._checked(AtTheCaps())

    def with_a_trace(self, before: Mapping[str, Trial], max_wait: float | None) -> tuple[Draft, dict[str, Trial]]:
        """The types are chosen for caps that are about right, and then the caps for those types."""
        rough = {} if max_wait is None else self._caps(self.project, max_wait, roughly=True)
        basis = self.trials(self.project, rough) if rough else before
        startup = next(iter(self.benches.values())).conditions.node_startup
        load = UnderATrace({cluster: trial.replay for cluster, trial in basis.items()}, startup)
        draft = self._checked(load)
        if draft.moves:
            replayed = self.trials(draft.project, rough)
            paying = [move for move, _ in draft.moves if _cost_of(move, replayed) < _cost_of(move, basis)]
            draft = draft if len(paying) == len(draft.moves) else self._draft(paying)
        if max_wait is not None:
            draft = self._with_caps(draft, max_wait)
        after = self.trials(draft.project) if draft.files else dict(before)
        waits = [(name, one.wait_p95_s or 0) for trial in after.values() for name, one in trial.runners.items()]
        if max_wait is not None and (slow := sorted({name for name, wait in waits if wait > max_wait})):
            self.notes.append(
                f"Jobs of {listed(slow, limit=6)} still wait longer than {span(max_wait)}. They wait for a new node, "
                "which only a floor can spare them, or for room on nodes that are paid for already."
            )
        return draft, after

    def _caps(self, project: Project, max_wait: float, *, roughly: bool = False) -> NewCaps:
        return {
            cluster: lowest_caps(bench, project.deployments[cluster], max_wait, roughly=roughly)
            for cluster, bench in self.benches.items()
        }

    def _with_caps(self, draft: Draft, max_wait: float) -> Draft:
        caps, kept = self._caps(draft.project, max_wait), [move for move, _ in draft.moves]
        capped = self._draft(kept, caps)
        if new := self._new_findings(capped):
            owners = {owner for finding in new for owner in finding.owners}
            blamed = {found.name for found in capped.project.inputs.definitions if found.node.at("name") in owners}
            self.notes.append(f"Some caps stay as they are. With the best ones: {new[0].message}.")
            caps = {cluster: {name: some[name] for name in some.keys() - blamed} for cluster, some in caps.items()}
            capped = self._draft(kept, caps)
        return draft if self._new_findings(capped) else capped

    def _checked(self, load: Load) -> Draft:
        """What the rules refuse is struck off, and the search is made again."""
        for _ in range(_MOST_ROUNDS):
            search = Search(self._stays, self._moves, self._prices, load)
            fleets = grouped((movable.neighbourhood, movable) for movable in self._stays)
            draft = self._draft([move for neighbours in fleets.values() for move in search.best(neighbours)])
            if not (refused := list(self._refused(draft))):
                return draft
            for move, reason in refused:
                self._strike_off(move, reason)
        self.notes.append("The rules refused each round of advice on instance types, so there is none.")
        return self._draft([])

    def _draft(self, found: Iterable[Move], caps: NewCaps | None = None) -> Draft:
        edits = Edits(self.project, self.scope)
        made = [(move, edits.move(move)) for move in found]
        for cluster, some in (caps or {}).items():
            for name, cap in some.items():
                if (runner := self.project.runner(name, cluster)).caps.cap != cap:
                    edits.set(runner, [cluster], "max_runners", str(cap))
        if not (files := edits.files):
            return Draft(self.project, {}, [])
        return Draft(build(Folder(self.project.folder.root, files), inspect=bool(self.benches)), files, made)

    def _new_findings(self, draft: Draft) -> list[Finding]:
        return only_in(draft.project.findings, self.project.findings, {})

    def _refused(self, draft: Draft) -> Iterator[tuple[Move, str]]:
        """A finding that is about none of the changed defs counts against all."""
        new, blamed = self._new_findings(draft), False
        for move, fleet in draft.moves:
            names = {fleet, *(movable.name for movable in move.options)}
            own = {found.node.at("name") for found in draft.project.inputs.definitions if found.name in names}
            files = {origin.file for origin in own}
            reasons = [one.message for one in new if own.intersection(one.owners) or one.origin.file in files]
            if reasons or not (new or _is_as_planned(move, draft.project)):
                blamed = True
                yield move, reasons[0] if reasons else "its templates or pass-through blocks would give it other nodes"
        if new and not blamed:
            yield from ((move, new[0].message) for move, _ in draft.moves)

    def _strike_off(self, move: Move, reason: str) -> None:
        for movable in move.options:
            self._refusals[movable] += 1
            if move.purchase and self._refusals[movable] < _MOST_REFUSALS:
                del self._moves[movable][move.purchase.instance_type]
            else:
                del self._stays[movable]
                self.notes.append(f"{movable.name} stays as it is. With cheaper nodes: {reason}.")


def _is_as_planned(move: Move, project: Project) -> bool:
    for movable, option in move.options.items():
        for cluster in movable.placements:
            name, count = project.outlines[cluster].first_nodes.get(movable.name, ("", 0))
            if name != option.purchase.instance_type or count < option.per_node:
                return False
    return True


def _cost_of(move: Move, trials: Mapping[str, Trial]) -> float:
    figures = (trials[cluster].runners.get(one.name) for one in move.options for cluster in one.placements)
    return sum(found.cost or 0 for found in figures if found)
