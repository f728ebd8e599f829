"""One trace replayed against each scenario."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleetgen.pipeline import Progress
from fleetgen.simulate import statistics
from fleetgen.simulate.replay import Refusal, Sample, replay
from fleetgen.simulate.scenarios import Scenario
from fleetgen.simulate.scheduler import Conditions
from fleetgen.simulate.statistics import Figures
from fleetgen.simulate.traces.job import Job


@dataclass(frozen=True, slots=True)
class Outcome:
    scenario: Scenario
    overall: Figures
    runners: dict[str, Figures]
    refusals: list[Refusal]
    timeline: list[Sample]


def compare(
    jobs: Sequence[Job],
    scenarios: Sequence[Scenario],
    conditions: Conditions,
    progress: Progress,
    *,
    sampled: bool = False,
) -> list[Outcome]:
    """`sampled` keeps a timeline of each."""
    outcomes: list[Outcome] = []

    def report(finished: int) -> None:
        progress(len(outcomes) * len(jobs) + finished, len(scenarios) * len(jobs))

    for scenario in scenarios:
        result = replay(jobs, scenario.cluster, conditions, sampled=sampled, progress=report)
        overall, runners = statistics.overall(result), statistics.by_runner(result)
        outcomes.append(Outcome(scenario, overall, runners, result.refusals, result.timeline))
    return outcomes
