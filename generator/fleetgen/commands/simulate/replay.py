"""Runs a trace's jobs against one cluster."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from simpy.events import ProcessGenerator

from fleetgen.commands.simulate.allocator import Allocator
from fleetgen.commands.simulate.blocks import BlockQueue
from fleetgen.commands.simulate.nodes import Usage
from fleetgen.commands.simulate.pods import PodQueue
from fleetgen.commands.simulate.scheduler import Conditions, Queue, Run, Scheduler
from fleetgen.commands.simulate.traces.job import Job
from fleetgen.model.text import listed, quoted
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner

_STEPS_BETWEEN_REPORTS = 4096


class Refusal(NamedTuple):
    """A job that can never run."""

    job: Job
    runner: str | None
    reason: str


class Sample(NamedTuple):
    """How things stand from this time on."""

    time: float
    queued: int
    busy: int
    idle: int


@dataclass(slots=True)
class Replay:
    runs: list[Run] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    usage: dict[str, Usage] = field(default_factory=dict)
    timeline: list[Sample] = field(default_factory=list)


def by_label(cluster: Cluster) -> dict[str, Runner]:
    """Runners by name and by `runs-on` label, in lower case as GitHub compares them."""
    named = {runner.name.lower(): runner for runner in cluster.runners}
    return named | {runner.scale_set.name.lower(): runner for runner in cluster.runners if runner.scale_set}


def replay(
    jobs: Sequence[Job],
    cluster: Cluster,
    conditions: Conditions,
    *,
    sampled: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Replay:
    """`jobs` are in the order of their submission. `progress` is told how many have finished."""
    result, known = Replay(), by_label(cluster)
    matches = {
        labels: next((known[label.lower()] for label in labels if label.lower() in known), None)
        for labels in {job.labels for job in jobs}
    }
    named = {runner.name for runner in matches.values() if runner}
    runners = [runner for runner in cluster.runners if runner.name in named or runner.caps.floor]
    allocator = Allocator(cluster, runners)
    scheduler = Scheduler(cluster, allocator, conditions)
    queues = {runner.name: _queue(runner, scheduler) for runner in runners}
    env, nodes = scheduler.env, scheduler.nodes
    submitted = 0

    def arrivals() -> ProcessGenerator:
        nonlocal submitted
        for job in jobs:
            if job.submit > env.now:
                yield env.timeout(job.submit - env.now)
            if (runner := matches[job.labels]) is None:
                wanted = listed(map(quoted, job.labels), "or") or "a job without labels"
                result.refusals.append(Refusal(job, None, f"no runner of {cluster.id} answers to {wanted}"))
            elif reason := _obstacle(job, runner, queues[runner.name].limit, allocator.room(runner)):
                result.refusals.append(Refusal(job, runner.name, reason))
            else:
                submitted += 1
                queues[runner.name].submit(job)

    env.process(arrivals())
    steps = 0
    while env.peek() < math.inf:
        env.step()
        steps += 1
        if sampled and env.peek() > env.now:
            result.timeline.append(Sample(env.now, submitted - scheduler.started, nodes.busy, nodes.idle))
        if progress and steps % _STEPS_BETWEEN_REPORTS == 0:
            progress(len(scheduler.runs))

    nodes.close(nodes.last_change)
    for name, queue in queues.items():
        reason = "its queue waits for room that other runners never give up, as under min_runners"
        result.refusals += (Refusal(job, name, reason) for job in queue.unserved())
    result.runs, result.usage = scheduler.runs, dict(nodes.usage)
    return result


def _queue(runner: Runner, scheduler: Scheduler) -> Queue:
    return BlockQueue(runner, runner.parsl, scheduler) if runner.parsl else PodQueue(runner, scheduler)


def _obstacle(job: Job, runner: Runner, limit: float, room: float) -> str | None:
    """What would stop the job even if it had the cluster to itself."""
    unit, each = ("workers", len(runner.parsl.workers)) if runner.parsl else ("runners", 1)
    if runner.engine == "none":
        return "its engine is none, which runs no jobs"
    if runner.caps.cap == 0 and (runner.caps.stopped_by or room):
        return f"{runner.caps.stopped_by or 'max_runners'} makes its cap 0"
    if not room:
        return "no node that it may use holds it"
    if not limit:
        return "its strategy is none and min_runners is 0, so no block ever starts"
    if job.runners > limit:
        return f"it needs more {unit} at once than its cap allows ({limit:,})"
    if job.runners > room * each:
        return f"it needs more {unit} at once than its nodes hold ({room * each:,})"
    return None
