"""One trace replayed against each scenario."""

from collections.abc import Sequence

from msgspec import Struct

from fleetgen.pipeline import Progress
from fleetgen.simulation import statistics
from fleetgen.simulation.assignment import Refusal
from fleetgen.simulation.replay import Sample, replay
from fleetgen.simulation.scenarios import Scenario
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.statistics import Figures
from fleetgen.simulation.traces.job import Job


class Outcome(Struct, frozen=True):
    scenario: Scenario
    overall: Figures
    runners: dict[str, Figures]
    refusals: list[Refusal]
    timeline: list[Sample]
    accelerators: int
    """How many the inventory has."""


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
        overall, runners = statistics.overall(result), statistics.by_runner(result)
        outcomes.append(Outcome(scenario, overall, runners, result.refusals, result.timeline, result.accelerators))
    return outcomes
