"""What the queues of all runners share: the clock, the nodes, and the order in which they get room."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Protocol

from simpy import Environment, Event
from simpy.events import ProcessGenerator

from fleetgen.commands.simulate.allocator import Allocator
from fleetgen.commands.simulate.distance import Latency, widest_distance
from fleetgen.commands.simulate.hosts import Allocation
from fleetgen.commands.simulate.nodes import Nodes
from fleetgen.commands.simulate.traces.job import Job
from fleetgen.project.cluster import Cluster


@dataclass(frozen=True, slots=True)
class Conditions:
    """What the project's files do not say."""

    seed: int
    node_startup: float
    block_startup: float


class Run(NamedTuple):
    job: Job
    start: float
    finish: float
    allocations: Sequence[Allocation]
    """One for each of the job's runners. A Parsl block is there once for each worker that it gave."""

    @property
    def runner(self) -> str:
        return self.allocations[0].runner


class Queue(Protocol):
    """The jobs of one runner, first in, first out."""

    @property
    def limit(self) -> float:
        """The most `runners` that its settings let one job have."""

    def submit(self, job: Job) -> None: ...

    def unserved(self) -> list[Job]: ...

    def adjust(self) -> None:
        """Does what needs no further room."""

    def ticket(self) -> float | None:
        """Its turn for room, lowest first. None if it wants none."""

    def claim(self) -> bool:
        """Takes the room that its ticket is for, if there is any."""


class Scheduler:
    def __init__(self, cluster: Cluster, allocator: Allocator, conditions: Conditions) -> None:
        self.env = Environment()
        self.nodes = Nodes(self.env, allocator)
        self.conditions = conditions
        self.tickets = itertools.count()
        self.started = 0
        self.runs: list[Run] = []
        self._cluster = cluster
        self._random = Random(f"{conditions.seed} latency")
        self._awake: dict[Queue, None] = {}
        self._is_due = False

    def wake(self, queue: Queue) -> None:
        """One round follows all that happens at one instant, so jobs that end together free their node together."""
        self._awake[queue] = None
        if not self._is_due:
            self._is_due = True
            self.env.timeout(0).callbacks.append(self._round)

    def _round(self, _: Event) -> None:
        """The oldest claim goes first, but nothing is kept free for it: a smaller one behind it may take the room."""
        self._is_due = False
        for queue in self._awake:
            queue.adjust()
        tickets = {queue: ticket for queue in self._awake if (ticket := queue.ticket()) is not None}
        self._awake = {}
        while tickets:
            queue = min(tickets, key=tickets.__getitem__)
            del tickets[queue]
            if not queue.claim():
                self._awake[queue] = None
            elif (ticket := queue.ticket()) is not None:
                tickets[queue] = ticket

    def work(self, job: Job, allocations: Sequence[Allocation], workers: int = 1) -> ProcessGenerator:
        """Runs a job on runners that are ready. It fills one of the `workers` of each."""
        start = self.env.now
        self.started += 1
        for allocation in allocations:
            self.nodes.start_work(allocation)
        seconds = job.duration + self._messaging(job, allocations)
        yield self.env.timeout(seconds)
        for allocation in allocations:
            self.nodes.stop_work(allocation, seconds / workers)
        self.runs.append(Run(job, start, self.env.now, allocations))

    def _messaging(self, job: Job, allocations: Sequence[Allocation]) -> float:
        if not job.messages:
            return 0.0
        distance = widest_distance({seat.host.place for allocation in allocations for seat in allocation.seats})
        return Latency.across(distance, self._cluster).total(job.messages, self._random)
