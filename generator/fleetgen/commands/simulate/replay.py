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
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.text import listed, quoted
from fleetgen.model.workload import Role
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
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
    runners = cluster.runners
    named = {runner.name.lower(): runner for runner in runners}
    return named | {runner.values.label.lower(): runner for runner in runners if runner.values.label}


def replay(
    jobs: Sequence[Job],
    deployment: Deployment,
    conditions: Conditions,
    *,
    sampled: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Replay:
    """`jobs` are in the order of their submission. `progress` is told how many have finished."""
    result, known, cluster = Replay(), by_label(deployment.cluster), deployment.cluster
    matches = {
        labels: next((known[label.lower()] for label in labels if label.lower() in known), None)
        for labels in {job.labels for job in jobs}
    }
    named = {runner.name for runner in matches.values() if runner}
    working = {name: one for name, one in deployment.runners.items() if one.workload.role is Role.RUNNERS}
    runners = [one for name, one in working.items() if name in named or one.workload.floor.value]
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
            elif (placed := working.get(runner.name)) is None:
                result.refusals.append(
                    Refusal(job, runner.name, f"its engine is {runner.engine.name}, which runs no jobs")
                )
            elif reason := _obstacle(job, placed, queues[runner.name].limit, allocator.room(placed)):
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


def _queue(runner: Placement, scheduler: Scheduler) -> Queue:
    workers = runner.workload.workers
    return BlockQueue(runner, workers, scheduler) if workers else PodQueue(runner, scheduler)


def _obstacle(job: Job, runner: Placement, limit: float, room: float) -> str | None:
    """What would stop the job even if it had the cluster to itself."""
    workers, stopped_by = runner.workload.workers, runner.caps and runner.caps.stopped_by
    unit, each = ("workers", workers.each) if workers else ("runners", 1)
    if runner.workload.cap.value == 0 and (stopped_by or room):
        return f"{stopped_by or 'max_runners'} makes its cap 0"
    if not room and not runner.work.nodes.supplies:
        return "the cluster describes no nodes; give it an inventory, or list its Nodes under existing"
    if not room:
        return "no node that it may use holds it"
    if not limit:
        return "its strategy is none and min_runners is 0, so no block ever starts"
    if job.runners > limit:
        return f"it needs more {unit} at once than its cap allows ({limit:,})"
    if job.runners > room * each:
        return f"it needs more {unit} at once than its nodes hold ({room * each:,})"
    return None
