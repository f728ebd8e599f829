"""What the queues of all runners share: the clock, the nodes, and the order in which they get room."""

import heapq
import itertools
import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple, Protocol

from msgspec import Struct
from simpy import Environment, Event
from simpy.events import ProcessGenerator

from fleetgen.kubernetes.placement import Placement
from fleetgen.project.cluster import Cluster
from fleetgen.simulation.allocator import Allocator
from fleetgen.simulation.hosts import Allocation
from fleetgen.simulation.nodes import Nodes
from fleetgen.simulation.placing import Latency, widest_distance
from fleetgen.simulation.traces.job import Job


class Conditions(Struct, frozen=True):
    """The inputs of a simulation that do not come from the project's files."""

    seed: int
    node_startup: float
    block_startup: float


class Run(NamedTuple):
    job: Job
    start: float
    finish: float
    allocations: Sequence[Allocation]
    """One for each of the job's runners. A node of a Parsl block is there once for each worker that it gave."""
    accelerators: float
    """How many of the inventory's accelerators it uses. A Parsl worker counts its share of its node's."""

    @property
    def runner(self) -> str:
        return self.allocations[0].runner


class Queue(Protocol):
    """The jobs of one runner, first in, first out."""

    runner: Placement

    def submit(self, job: Job) -> None: ...

    def unserved(self) -> list[Job]: ...

    def adjust(self) -> None:
        """Does whatever needs no further room, such as releasing spare runners."""

    def ticket(self) -> float | None:
        """Its place in the line for room, where the lowest goes first. None if it needs no room."""

    def claim(self) -> bool:
        """Takes the room that its ticket is for, if there is any."""


class _Turn(NamedTuple):
    ticket: float
    number: int
    """Settles ties."""
    queue: Queue


class Scheduler:
    def __init__(self, cluster: Cluster, allocator: Allocator, conditions: Conditions, horizon: float) -> None:
        self.horizon = horizon
        """When the last job is submitted."""
        self.env = Environment()
        self.nodes = Nodes(self.env, allocator)
        self.conditions = conditions
        self.tickets = itertools.count()
        self.started = 0
        self.accelerators = 0.0
        """How many of the inventory's accelerators jobs are using."""
        self.runs: list[Run] = []
        self.lost: list[Run] = []
        self._cluster = cluster
        self._random = Random(f"{conditions.seed} latency")
        self._awake: dict[Queue, None] = {}
        self._blocked: dict[Queue, _Turn] = {}  # those that found no room
        self._allocator, self._version = allocator, allocator.version
        self._turns = itertools.count()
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
        awake, self._awake = self._awake, {}
        for queue in awake:
            self._blocked.pop(queue, None)
            queue.adjust()
        turns = [turn for queue in awake if (turn := self._turn(queue))]
        if self._version != self._allocator.version:
            self._version = self._allocator.version
            turns += self._blocked.values()
        heapq.heapify(turns)
        while turns:
            queue = (turn := heapq.heappop(turns)).queue
            if queue in self._blocked and not self._allocator.is_worth_retrying(queue.runner):
                continue
            if not queue.claim():
                self._blocked[queue] = turn
                continue
            self._blocked.pop(queue, None)
            if following := self._turn(queue):
                heapq.heappush(turns, following)

    def _turn(self, queue: Queue) -> _Turn | None:
        return None if (ticket := queue.ticket()) is None else _Turn(ticket, next(self._turns), queue)

    def work(
        self, job: Job, allocations: Sequence[Allocation], workers: int = 1, until: float = math.inf
    ) -> ProcessGenerator:
        """Runs a job on runners that are ready, and that end at `until`. It fills one of each one's `workers`."""
        start = self.env.now
        self.started += 1
        for allocation in allocations:
            self.nodes.start_work(allocation)
        accelerators = _on_the_inventory(job, allocations, workers)
        self.accelerators += accelerators
        needed = job.duration + self._messaging(job, allocations)
        is_lost = start + needed > until
        seconds = max(until - start, 0) if is_lost else needed
        yield self.env.timeout(seconds)
        for allocation in allocations:
            self.nodes.stop_work(allocation, seconds / workers)
        self.accelerators -= accelerators
        (self.lost if is_lost else self.runs).append(Run(job, start, self.env.now, allocations, accelerators))

    def _messaging(self, job: Job, allocations: Sequence[Allocation]) -> float:
        if not job.messages:
            return 0.0
        distance = widest_distance({seat.host.place for allocation in allocations for seat in allocation.seats})
        return Latency.across(distance, self._cluster).total(job.messages, self._random)


def _on_the_inventory(job: Job, allocations: Sequence[Allocation], workers: int) -> float:
    """The inventory's accelerators that the job uses. If it states its size, the rest of its runners' are unused."""
    fixed = (seat for allocation in allocations for seat in allocation.seats if seat.host.keep_empty is None)
    held = sum(seat.pod.accelerators for seat in fixed) / workers
    return min(held, job.size.gpus) if job.size else held
