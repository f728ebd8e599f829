"""What a trace cost, beside what GitHub's hosted runners would have."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from fleetgen.costs.hosted import billed_minutes, hosted_minute
from fleetgen.model.mappings import grouped
from fleetgen.pipeline import Progress
from fleetgen.project.deployment import Deployment
from fleetgen.simulation.assignment import by_cluster
from fleetgen.simulation.replay import replay
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.spending import spending
from fleetgen.simulation.traces.job import Job


class RunnerExpense(Struct, frozen=True):
    """The names are the keys of the JSON, here and below."""

    runner: str
    jobs: int
    job_hours: float
    cost: float | None
    hosted_cost: float | None
    """None where GitHub has no runner of that size."""


class ClusterExpense(Struct, frozen=True):
    cluster: str
    hours: float
    never_run: int
    cost: float | None
    runners: list[RunnerExpense]


def expenses(
    jobs: Sequence[Job], deployments: Mapping[str, Deployment], conditions: Conditions, progress: Progress
) -> Iterator[ClusterExpense]:
    done = 0

    def report(finished: int) -> None:
        progress(done + finished, len(jobs))

    for cluster, its_jobs in by_cluster(jobs, deployments).items():
        deployment = deployments[cluster]
        result = replay(its_jobs, deployment, conditions, progress=report)
        done += len(its_jobs)
        spent, runs = spending(result, deployment), grouped((run.runner, run.job) for run in result.runs)
        runners = []
        for name, cost in spent.runners.items():
            ran, minute = runs.get(name, []), hosted_minute(deployment.runners[name])
            durations = [job.duration for job in ran for _ in range(job.runners)]
            hosted = minute and minute * billed_minutes(durations)
            runners.append(RunnerExpense(name, len(ran), sum(durations) / 3600, cost, hosted))
        hours = max((run.finish for run in result.runs), default=0) / 3600
        yield ClusterExpense(cluster, hours, len(result.refusals), spent.overall, runners)
