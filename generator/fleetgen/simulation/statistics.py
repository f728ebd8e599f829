"""The figures by which scenarios are compared."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from fleetgen.model.mappings import grouped
from fleetgen.pipeline import Progress
from fleetgen.simulation.assignment import Refusal
from fleetgen.simulation.nodes import Usage
from fleetgen.simulation.replay import Replay, Sample, replay
from fleetgen.simulation.scenarios import Scenario
from fleetgen.simulation.scheduler import Conditions, Run
from fleetgen.simulation.spending import spending
from fleetgen.simulation.traces.job import Job


class Figures(Struct, frozen=True):
    """The names are the keys of the JSON. A figure is None where there is nothing to measure."""

    jobs: int
    completed: int
    lost: int
    never_run: int
    wait_mean_s: float | None
    wait_p50_s: float | None
    wait_p95_s: float | None
    makespan_s: float | None
    node_hours: float
    utilisation: float | None
    """The share of the held nodes' time that jobs used."""
    accelerator_utilisation: float | None
    """The share of all the inventory's accelerators that jobs used, over the makespan of all jobs."""
    cost: float | None
    node_hours_by_type: dict[str, float]


def overall(replay: Replay, cost: float | None = None) -> Figures:
    unfinished = len(replay.lost), len(replay.refusals)
    return _figures(replay.runs, *unfinished, replay.usage.values(), _accelerator_seconds(replay), cost)


def by_runner(replay: Replay, costs: Mapping[str, float | None] | None = None) -> dict[str, Figures]:
    runs, costs = grouped((run.runner, run) for run in replay.runs), costs or {}
    refused = Counter(refusal.runner for refusal in replay.refusals if refusal.runner)
    lost = Counter(run.runner for run in replay.lost)
    available = _accelerator_seconds(replay)
    return {
        name: _figures(
            runs.get(name, []),
            lost[name],
            refused[name],
            [replay.usage.get(name, Usage())],
            available,
            costs.get(name, 0),
        )
        for name in sorted({*runs, *refused, *replay.usage, *costs})
    }


def _makespan(runs: list[Run]) -> float | None:
    return max(run.finish for run in runs) - min(run.job.submit for run in runs) if runs else None


def _accelerator_seconds(replay: Replay) -> float:
    return replay.accelerators * (_makespan(replay.runs) or 0)


def _figures(
    runs: list[Run], lost: int, refused: int, usages: Collection[Usage], accelerator_seconds: float, cost: float | None
) -> Figures:
    waits = sorted(max(0.0, run.start - run.job.submit) for run in runs)  # the clock can round a hair short
    held = math.fsum(usage.held for usage in usages)
    used = math.fsum(run.accelerators * (run.finish - run.start) for run in runs)
    types = grouped((kind.instance_type, seconds) for usage in usages for kind, seconds in usage.bought.items())
    return Figures(
        jobs=len(runs) + lost + refused,
        completed=len(runs),
        lost=lost,
        never_run=refused,
        wait_mean_s=math.fsum(waits) / len(waits) if waits else None,
        wait_p50_s=_percentile(waits, 0.5),
        wait_p95_s=_percentile(waits, 0.95),
        makespan_s=_makespan(runs),
        node_hours=held / 3600,
        utilisation=math.fsum(usage.worked for usage in usages) / held if held else None,
        accelerator_utilisation=used / accelerator_seconds if accelerator_seconds else None,
        cost=cost,
        node_hours_by_type={name: math.fsum(seconds) / 3600 for name, seconds in types.items()},
    )


def _percentile(ordered: list[float], fraction: float) -> float | None:
    """Interpolated between neighbours, as NumPy and spreadsheets do."""
    if not ordered:
        return None
    position = fraction * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


class Waits(Struct, frozen=True):
    wait_mean_s: float
    wait_p50_s: float | None
    wait_p95_s: float | None

    @classmethod
    def of(cls, waits: list[float]) -> "Waits":
        ordered = sorted(waits)
        return cls(math.fsum(ordered) / len(ordered), _percentile(ordered, 0.5), _percentile(ordered, 0.95))


class Calibration(Struct, frozen=True):
    """The waits of the jobs that ran both in the simulation and in reality."""

    jobs: int
    recorded: Waits
    simulated: Waits


def _calibration(runs: Sequence[Run]) -> Calibration | None:
    pairs = [(run.job.waited, max(0.0, run.start - run.job.submit)) for run in runs if run.job.waited is not None]
    return Calibration(len(pairs), *(Waits.of(list(side)) for side in zip(*pairs, strict=True))) if pairs else None


class Outcome(Struct, frozen=True):
    scenario: Scenario
    overall: Figures
    runners: dict[str, Figures]
    refusals: list[Refusal]
    timeline: list[Sample]
    accelerators: int
    """How many the inventory has."""
    lost: list[Run] = []
    calibration: Calibration | None = None


def use_accelerators(outcomes: Sequence[Outcome]) -> bool:
    """Whether jobs used any of the inventory's accelerators. If not, their share is not shown."""
    return any(outcome.overall.accelerator_utilisation for outcome in outcomes)


def compare(
    jobs: Sequence[Job],
    scenarios: Sequence[Scenario],
    conditions: Conditions,
    progress: Progress,
    *,
    sampled: bool = False,
) -> list[Outcome]:
    """With `sampled`, each outcome has a timeline for the plot."""
    outcomes: list[Outcome] = []

    def report(finished: int) -> None:
        progress(len(outcomes) * len(jobs) + finished, len(scenarios) * len(jobs))

    for scenario in scenarios:
        result = replay(jobs, scenario.deployment, conditions, sampled=sampled, progress=report)
        spent = spending(result, scenario.deployment)
        total, runners = overall(result, spent.overall), by_runner(result, spent.runners)
        calibration = None if outcomes else _calibration([*result.runs, *result.lost])
        details = result.refusals, result.timeline, result.accelerators, result.lost
        outcomes.append(Outcome(scenario, total, runners, *details, calibration))
    return outcomes
