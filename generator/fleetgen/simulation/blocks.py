"""A Parsl executor: tasks share blocks, which the selector fills and the strategy requests and releases."""

import itertools
import math
from collections import deque
from random import Random

from msgspec import Struct
from simpy.events import ProcessGenerator

from fleetgen.kubernetes.placement import Placement
from fleetgen.model.workload import Workers
from fleetgen.simulation.hosts import Allocation
from fleetgen.simulation.scheduler import Scheduler
from fleetgen.simulation.supply import most_runners
from fleetgen.simulation.traces.job import Job


class _Block(Struct, eq=False):
    id: str
    """Text, because Parsl sorts it as text: block 9 is filled before block 11."""
    allocation: Allocation
    managers: list["_Manager"] = []
    """Empty while it starts."""
    idle_since: float | None = -math.inf
    """None while it has tasks. Parsl takes a block that has not connected yet for the longest idle."""
    end: float = math.inf
    """Its walltime counts from when it takes tasks."""
    is_open: bool = True
    """Whether it takes tasks. Until it is gone, Parsl counts it all the same."""
    was_used: bool = False

    @property
    def free(self) -> int:
        return sum(manager.free for manager in self.managers)


class _Manager(Struct, eq=False):
    """The workers on one node of a block. It is among these that the selector chooses."""

    block: _Block
    node: Allocation
    free: int


class BlockQueue:
    def __init__(self, runner: Placement, workers: Workers, scheduler: Scheduler) -> None:
        self.runner, self._settings, self._scheduler, self._env = runner, workers, scheduler, scheduler.env
        self._workers, self._per_node = workers.each, workers.each // runner.workload.hosts
        self._cap = most_runners(runner.workload)
        self._floor = int(min(runner.workload.floor.value, self._cap))
        self._random = Random(f"{scheduler.conditions.seed} {runner.name}")
        self._ids = map(str, itertools.count())
        self._waiting: deque[Job] = deque()
        self._requests: deque[tuple[int, str]] = deque()  # the ticket and id of each block that has no node yet
        self._blocks: list[_Block] = []
        self._tasks = 0
        self._free = 0
        self._last_finish = 0.0
        self._alarm = math.inf
        self._request(int(min(max(workers.first, self._floor), self._cap)))
        while self._requests and (block := self._grant()):
            self._connect(block)
        if workers.first > self._floor:
            scheduler.wake(self)

    def submit(self, job: Job) -> None:
        self._waiting.append(job)
        self._tasks += job.runners
        self._scheduler.wake(self)

    def unserved(self) -> list[Job]:
        return list(self._waiting)

    def adjust(self) -> None:
        self._send_tasks()
        self._scale()

    def ticket(self) -> float | None:
        return self._requests[0][0] if self._requests else None

    def claim(self) -> bool:
        if block := self._grant():
            self._env.process(self._start(block))
        return block is not None

    def _grant(self) -> _Block | None:
        allocations = self._scheduler.nodes.take(self.runner, 1, startup=0)  # a block's start-up includes its node's
        if allocations is None:
            return None
        self._blocks.append(_Block(self._requests.popleft()[1], allocations[0]))
        return self._blocks[-1]

    def _start(self, block: _Block) -> ProcessGenerator:
        yield self._env.timeout(self._scheduler.conditions.block_startup)
        if block in self._blocks:
            self._connect(block)
            self._scheduler.wake(self)

    def _connect(self, block: _Block) -> None:
        nodes = (Allocation(self.runner.name, (seat,)) for seat in block.allocation.seats)
        block.managers, block.idle_since = [_Manager(block, node, self._per_node) for node in nodes], self._env.now
        self._free += self._workers
        block.end = self._env.now + (self._settings.walltime or math.inf)
        if (seconds := min(self._settings.drain or math.inf, self._settings.walltime or math.inf)) < math.inf:
            self._env.process(self._close(block, seconds))

    def _close(self, block: _Block, seconds: float) -> ProcessGenerator:
        """After the last job has come, a block stays if another would only take its place, time and again."""
        yield self._env.timeout(seconds)
        is_wanted = not block.was_used if self._tasks else len(self._blocks) <= self._floor
        if block not in self._blocks or (is_wanted and self._env.now > self._scheduler.horizon):
            block.end = math.inf
            return
        block.is_open, self._free = False, self._free - block.free
        if block.idle_since is not None:
            self._remove(block)
        self._scheduler.wake(self)

    def _remove(self, block: _Block) -> None:
        self._blocks.remove(block)
        self._free -= block.free if block.is_open else 0
        self._scheduler.nodes.give_back(block.allocation)

    def _send_tasks(self) -> None:
        """As the interchange does: the selector orders the managers, and the last one is filled first."""
        order: list[_Manager] = []
        while self._waiting and self._waiting[0].runners <= self._free:
            order = order or self._selected()
            job, managers = self._waiting.popleft(), []
            self._free -= job.runners
            for _ in range(job.runners):
                managers.append(manager := order[-1])
                manager.free -= 1
                manager.block.idle_since, manager.block.was_used = None, True
                if not manager.free:
                    order.pop()
            self._env.process(self._run(job, managers))

    def _selected(self) -> list[_Manager]:
        managers = [manager for block in self._blocks if block.is_open for manager in block.managers if manager.free]
        if self._settings.selector == "block_id":
            return sorted(managers, key=lambda manager: manager.block.id)
        self._random.shuffle(managers)
        return managers

    def _run(self, job: Job, managers: list[_Manager]) -> ProcessGenerator:
        end = min(manager.block.end for manager in managers)
        yield from self._scheduler.work(job, [manager.node for manager in managers], self._per_node, end)
        self._tasks -= job.runners
        self._last_finish = self._env.now
        for manager in managers:
            manager.free += 1
            self._free += (block := manager.block).is_open
            if manager.free == self._per_node and block.free == self._workers:
                block.idle_since = self._env.now
                if not block.is_open:
                    self._remove(block)
        self._scheduler.wake(self)

    def _request(self, count: int) -> None:
        self._requests.extend((next(self._scheduler.tickets), next(self._ids)) for _ in range(count))

    def _scale(self) -> None:
        if self._settings.strategy == "none":
            return
        slots = max(self._tasks * self._settings.parallelism, self._waiting[0].runners if self._waiting else 0)
        wanted = int(min(max(math.ceil(slots / self._workers), self._floor), self._cap))
        surplus = len(self._blocks) + len(self._requests) - wanted
        self._request(-surplus)
        if surplus <= 0:
            return
        if not self._tasks:  # every strategy then times the executor as a whole, not its blocks
            if self._has_idled(self._last_finish):
                self._release(surplus, only_expired=False)
        elif self._settings.strategy == "htex_auto_scale":
            self._release(surplus, only_expired=True)

    def _release(self, count: int, *, only_expired: bool) -> None:
        """The longest idle go first."""
        while count and self._requests:
            self._requests.pop()
            count -= 1
        idle = [(block.idle_since, block) for block in self._blocks if block.idle_since is not None]
        for since, block in sorted(idle, key=lambda pair: pair[0])[:count]:
            if only_expired and not self._has_idled(since):
                break
            self._remove(block)

    def _has_idled(self, since: float) -> bool:
        """Whether `max_idletime` has passed. If not, the executor is woken when it has."""
        due = since + self._settings.max_idletime
        if self._env.now < due < self._alarm:
            self._alarm = due
            self._env.process(self._wake_at(due))
        return due <= self._env.now

    def _wake_at(self, due: float) -> ProcessGenerator:
        yield self._env.timeout(due - self._env.now)
        if self._alarm == due:
            self._alarm = math.inf
            self._scheduler.wake(self)
