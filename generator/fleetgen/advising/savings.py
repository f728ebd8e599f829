"""What a draft changes and saves, by the same sums that `cost` and `simulate` make."""

from collections.abc import Iterator, Mapping, Sequence

from fleetgen.advising.advice import Advice, Consultation, RunnerAdvice, Saving, room_for_a_daemonset
from fleetgen.advising.adviser import Adviser, Draft
from fleetgen.advising.caps import Trial
from fleetgen.advising.machines import drawbacks
from fleetgen.costs.monthly import ClusterCost, rise, total
from fleetgen.costs.wording import price_notes
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed
from fleetgen.pipeline import Project
from fleetgen.project.bill import Bill

Runners = Mapping[str, Sequence[str]]
"""The clusters of each."""


class _State:
    def __init__(self, project: Project, scope: Sequence[str], trials: Mapping[str, Trial]) -> None:
        self.project, self.trials = project, trials
        self.costs = {name: ClusterCost(project.clusters[name], project.outlines[name].bill) for name in scope}

    def values(self, name: str, cluster: str) -> dict[str, object]:
        runner, cost = self.project.runner(name, cluster), self.costs[cluster]
        priced = cost.runner(next(item for item in cost.bill.items if item.name == name))
        figures = self.trials[cluster].runners.get(name) if self.trials else None
        return {
            "instance_type": priced.instance_type,
            "vcpu": runner.size.vcpu and str(runner.size.vcpu),
            "memory": runner.size.memory and str(runner.size.memory),
            "max_runners": runner.caps.cap,
            "per_node": priced.per_node,
            "runner_hour": priced.runner_hour,
            "wait_p95_s": figures and figures.wait_p95_s,
        }

    def spent_by(self, runners: Runners) -> float | None:
        figures = (self.trials[cluster].runners.get(name) for name, some in runners.items() for cluster in some)
        return total(found.cost for found in figures if found)


def consult(adviser: Adviser, max_wait: float | None) -> tuple[Consultation, Draft]:
    earlier = adviser.trials(adviser.project)
    draft, later = adviser.with_a_trace(earlier, max_wait) if earlier else (adviser.without_a_trace(), {})
    before, after = _State(adviser.project, adviser.scope, earlier), _State(draft.project, adviser.scope, later)
    advice, taken = [], dict(before.costs)
    for runners, fleet in _pieces(draft, before, after):
        previous, taken = taken, _with(taken, after, runners)
        spent = _less(before.spent_by(runners), after.spent_by(runners)) if earlier else None
        changed = [_advice(name, clusters, before, after) for name, clusters in runners.items()]
        advice.append(Advice(changed, fleet, _saving(previous, taken, spent)))
    advice.sort(key=lambda piece: (piece.saving.trace or piece.saving.cap_month or 0, _hourly(piece)), reverse=True)
    spent = _less(*(total(trial.cost for trial in trials.values()) for trials in (earlier, later))) if earlier else None
    changing = {runner.runner for piece in advice for runner in piece.runners}
    priced = (cost.of_only(changing) if changing else cost for cost in after.costs.values())
    notes = [*adviser.notes, *_to_do(draft), *price_notes(priced)]
    saving = _saving(before.costs, after.costs, spent)
    return Consultation(advice, saving, list(room_for_a_daemonset(after.costs)), notes, draft.files), draft


def _pieces(draft: Draft, before: _State, after: _State) -> Iterator[tuple[Runners, str | None]]:
    """The moves, and then the runners that only get another cap."""
    moved = set()
    for move, fleet in draft.moves:
        pairs = [(movable.name, cluster) for movable in move.options for cluster in movable.placements]
        moved.update(pairs)
        yield grouped(pairs), fleet
    for cluster in before.trials:
        for old, new in zip(before.costs[cluster].bill.items, after.costs[cluster].bill.items, strict=True):
            if old.cap != new.cap and (old.name, cluster) not in moved:
                yield {old.name: [cluster]}, None


def _with(costs: Mapping[str, ClusterCost], after: _State, runners: Runners) -> dict[str, ClusterCost]:
    """Each piece's saving is that of taking it after the earlier ones, so that they add up."""
    changed = dict(costs)
    for cluster in {cluster for some in runners.values() for cluster in some}:
        new = {item.name: item for item in after.costs[cluster].bill.items if cluster in runners.get(item.name, ())}
        items = tuple(new.get(item.name, item) for item in costs[cluster].bill.items)
        changed[cluster] = ClusterCost(costs[cluster].cluster, Bill(items, costs[cluster].bill.inventory))
    return changed


def _saving(before: Mapping[str, ClusterCost], after: Mapping[str, ClusterCost], trace: float | None) -> Saving:
    pairs = [(after[cluster], old) for cluster, old in before.items()]
    return Saving(
        standing_month=total(rise(new.standing(), old.standing()) for new, old in pairs),
        cap_month=total(rise(new.at_caps(old.uncapped), old.at_caps()) for new, old in pairs),
        trace=trace,
    )


def _less(before: float | None, after: float | None) -> float | None:
    return None if before is None or after is None else before - after


def _advice(name: str, clusters: Sequence[str], before: _State, after: _State) -> RunnerAdvice:
    """The figures are those of the first cluster in which it runs."""
    cluster = max(clusters, key=lambda cluster: before.project.runner(name, cluster).caps.cap != 0)
    old, new = before.values(name, cluster), after.values(name, cluster)
    changes = {key: (old[key], new[key]) for key in old if old[key] != new[key]}
    return RunnerAdvice(
        name, list(clusters), changes, list(drawbacks(str(old["instance_type"]), str(new["instance_type"])))
    )


def _hourly(piece: Advice) -> float:
    pairs = (runner.changes.get("runner_hour") for runner in piece.runners)
    return sum(old - new for old, new in filter(None, pairs) if isinstance(old, float) and isinstance(new, float))


def _to_do(draft: Draft) -> Iterator[str]:
    moves = [move for move, _ in draft.moves if move.purchase]
    unmanaged = {move.purchase.instance_type for move in moves if move.purchase and not next(iter(move.options)).pool}
    if unmanaged:
        yield f"fleetgen does not make these clusters' nodes. Add node pools of {listed(sorted(unmanaged))} first."
    used = {runner.fleet for cluster in draft.project.clusters.values() for runner in cluster.runners}
    if left := {movable.pool.fleet for move in moves for movable in move.options if movable.pool} - used:
        yield f"No def is left on {listed(sorted(left), limit=6)}. Remove such a fleet once no pod needs its nodes."
