"""One trace replayed against each scenario."""

from collections.abc import Sequence

from msgspec import Struct

from fleetgen.commands.simulate import statistics
from fleetgen.commands.simulate.assignment import Refusal
from fleetgen.commands.simulate.replay import Sample, replay
from fleetgen.commands.simulate.scenarios import Scenario
from fleetgen.commands.simulate.scheduler import Conditions
from fleetgen.commands.simulate.statistics import Figures
from fleetgen.commands.simulate.traces.job import Job
from fleetgen.pipeline import Progress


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
