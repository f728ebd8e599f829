"""The lowest caps that keep a trace's waits short. A low cap lets jobs share warm nodes, and so costs less."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.advising.options import is_on_demand
from fleetgen.model.finding import Sourced
from fleetgen.model.mappings import grouped
from fleetgen.project.deployment import Deployment
from fleetgen.simulation.replay import Replay, replay
from fleetgen.simulation.scheduler import Conditions, Run
from fleetgen.simulation.spending import spending
from fleetgen.simulation.statistics import Figures, by_runner
from fleetgen.simulation.traces.job import Job

Caps = Mapping[str, int | None]
_POINTS = 8


class Trial(Struct, frozen=True):
    replay: Replay
    runners: dict[str, Figures]
    cost: float | None


class Bench(Struct, frozen=True):
    """The jobs of one cluster."""

    jobs: Sequence[Job]
    conditions: Conditions
    on_replay: Callable[[], None]

    def run(self, deployment: Deployment, caps: Caps | None = None) -> Trial:
        deployment = _with_caps(deployment, caps) if caps else deployment
        result = replay(self.jobs, deployment, self.conditions)
        spent = spending(result, deployment)
        self.on_replay()
        return Trial(result, by_runner(result, spent.runners), spent.overall)


def _with_caps(deployment: Deployment, caps: Caps) -> Deployment:
    placements = [
        replace(one, workload=replace(one.workload, cap=Sourced(caps[one.name], one.workload.cap.source)))
        if one.name in caps and deployment.runners[one.name] is one
        else one
        for one in deployment.placements
    ]
    return replace(deployment, placements=placements)


def _ranges(bench: Bench, deployment: Deployment) -> tuple[dict[str, tuple[int, int]], Trial]:
    """For each runner with jobs, the least cap that runs them all, and the one with which none of them queues."""
    free = [name for name, one in deployment.runners.items() if is_on_demand(one) and one.workload.cap.value != 0]
    trial = bench.run(deployment, dict.fromkeys(free))
    runs, ranges = grouped((run.runner, run) for run in trial.replay.runs), {}
    for name in filter(runs.__contains__, free):
        floor = deployment.runners[name].workload.floor.value
        ranges[name] = max(floor, *(run.job.runners for run in runs[name])), floor + _most_at_once(runs[name])
    return ranges, trial


def _most_at_once(runs: Sequence[Run]) -> int:
    steps = sorted(step for run in runs for step in ((run.job.submit, run.job.runners), (run.finish, -run.job.runners)))
    return max(*accumulate(change for _, change in steps), *(run.job.runners for run in runs))


def lowest_caps(bench: Bench, deployment: Deployment, max_wait: float, *, roughly: bool = False) -> dict[str, int]:
    """Bisects all runners' caps at once. It leaves out a runner whose jobs wait too long whatever its cap."""

    def is_quick(trial: Trial, name: str) -> bool:
        return (trial.runners[name].wait_p95_s or 0) <= max_wait

    ranges, trial = _ranges(bench, deployment)
    ranges = {name: ends for name, ends in ranges.items() if is_quick(trial, name)}
    while any(high - low > (high // 4 if roughly else 0) for low, high in ranges.values()):
        middles = {name: (low + high) // 2 for name, (low, high) in ranges.items()}
        trial = bench.run(deployment, middles)
        for name, (low, high) in ranges.items():
            ranges[name] = (low, middles[name]) if is_quick(trial, name) else (min(middles[name] + 1, high), high)
    return {name: high for name, (_, high) in ranges.items()}


def curves(bench: Bench, deployment: Deployment) -> dict[str, dict[int, Figures]]:
    """For each runner, the figures at some caps from a third of its peak upwards."""
    ranges, _ = _ranges(bench, deployment)
    found: dict[str, dict[int, Figures]] = {name: {} for name in ranges}
    for step in range(_POINTS):
        share = 3 ** (step / (_POINTS - 1) - 1)
        caps = {name: max(low, round(high * share)) for name, (low, high) in ranges.items()}
        trial = bench.run(deployment, caps)
        for name, cap in caps.items():
            found[name][cap] = trial.runners[name]
    return found
