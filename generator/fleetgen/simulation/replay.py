"""Runs a trace's jobs against one cluster."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct
from simpy.events import ProcessGenerator

from fleetgen.hardware import catalogue
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.simulation.allocator import Allocator
from fleetgen.simulation.assignment import Assigner, Assignment, Refusal
from fleetgen.simulation.blocks import BlockQueue
from fleetgen.simulation.nodes import Usage
from fleetgen.simulation.pods import PodQueue
from fleetgen.simulation.scheduler import Conditions, Queue, Run, Scheduler
from fleetgen.simulation.traces.job import Job

_STEPS_BETWEEN_REPORTS = 4096
_NO_ROOM = "its queue waits for room that other runners never give up, as under min_runners"
_EXPIRED = "its blocks have reached their walltime, and the strategy none starts no more"


class Sample(NamedTuple):
    """The state of the cluster from this time until the next sample."""

    time: float
    queued: int
    busy: int
    idle: int
    accelerators: float
    """How many of the inventory's accelerators jobs are using."""


class Replay(Struct):
    accelerators: int
    """How many the inventory has, whether or not any runner can use them."""
    runs: list[Run] = []
    lost: list[Run] = []
    """Those that a block's walltime cut off."""
    refusals: list[Refusal] = []
    usage: dict[str, Usage] = {}
    timeline: list[Sample] = []


def replay(
    jobs: Sequence[Job],
    deployment: Deployment,
    conditions: Conditions,
    *,
    sampled: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Replay:
    """`jobs` are in the order of their submission. `progress` is told how many have finished."""
    cluster, assigner = deployment.cluster, Assigner(deployment)
    result = Replay(_accelerators(cluster))
    assigned = [assigner.assign(job) for job in jobs]
    named = {one.runner.name for one in assigned if isinstance(one, Assignment)}
    runners = [one for name, one in assigner.working.items() if name in named or one.workload.floor.value]
    scheduler = Scheduler(cluster, Allocator(cluster, runners), conditions, jobs[-1].submit if jobs else 0)
    queues: dict[str, Queue] = {}
    for runner in runners:
        workers = runner.workload.workers
        queues[runner.name] = BlockQueue(runner, workers, scheduler) if workers else PodQueue(runner, scheduler)
    env, nodes = scheduler.env, scheduler.nodes
    submitted = 0

    def arrivals() -> ProcessGenerator:
        nonlocal submitted
        for one in assigned:
            if one.job.submit > env.now:
                yield env.timeout(one.job.submit - env.now)
            if isinstance(one, Refusal):
                result.refusals.append(one)
            else:
                submitted += 1
                queues[one.runner.name].submit(one.job)

    env.process(arrivals())
    steps = 0
    while env.peek() < math.inf:
        env.step()
        steps += 1
        if sampled and env.peek() > env.now:
            state = submitted - scheduler.started, nodes.busy, nodes.idle, scheduler.accelerators
            # A timer may ring for a block or a node that is long gone.
            if not result.timeline or state != result.timeline[-1][1:]:
                result.timeline.append(Sample(env.now, *state))
        if progress and steps % _STEPS_BETWEEN_REPORTS == 0:
            progress(len(scheduler.runs))

    nodes.close(nodes.last_change)
    for name, queue in queues.items():
        workers = queue.runner.workload.workers
        reason = _EXPIRED if workers and workers.strategy == "none" and workers.walltime else _NO_ROOM
        result.refusals += (Refusal(job, name, reason) for job in queue.unserved())
    result.runs, result.lost, result.usage = scheduler.runs, scheduler.lost, dict(nodes.usage)
    return result


def _accelerators(cluster: Cluster) -> int:
    machines = ((catalogue.find_among(cluster.machines, group.instance_type), group) for group in cluster.inventory)
    return sum(machine.accelerators * len(group.places) for machine, group in machines if machine)
