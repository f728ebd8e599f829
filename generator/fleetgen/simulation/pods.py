"""The queue of a scale set or a Ray worker group, where each job has its runners to itself."""

import math
from collections import deque

from simpy.events import ProcessGenerator

from fleetgen.kubernetes.placement import Placement
from fleetgen.simulation.hosts import Allocation
from fleetgen.simulation.scheduler import Scheduler
from fleetgen.simulation.supply import most_runners
from fleetgen.simulation.traces.job import Job


class PodQueue:
    def __init__(self, runner: Placement, scheduler: Scheduler) -> None:
        self.runner, self._scheduler = runner, scheduler
        workload = runner.workload
        self._cap = most_runners(workload)
        self._floor = 0 if workload.companion else workload.floor.value  # an idle runner is then only the small pod
        self._waiting: deque[tuple[int, Job]] = deque()
        self._spare: deque[Allocation] = deque()
        self._busy = 0
        while self._lacks_spare() and self._add_spare(startup=0):
            pass

    def submit(self, job: Job) -> None:
        self._waiting.append((next(self._scheduler.tickets), job))
        self._scheduler.wake(self)

    def unserved(self) -> list[Job]:
        return [job for _, job in self._waiting]

    def adjust(self) -> None:
        while len(self._spare) > self._spares_wanted():
            self._scheduler.nodes.give_back(self._spare.pop())

    def ticket(self) -> float | None:
        if self._may_start():
            return self._waiting[0][0]
        return math.inf if self._lacks_spare() else None

    def claim(self) -> bool:
        startup = self._scheduler.conditions.node_startup
        if not self._may_start():
            return self._add_spare(startup)
        job = self._waiting[0][1]
        warm = min(job.runners, len(self._spare))
        fresh = self._scheduler.nodes.take(self.runner, job.runners - warm, startup)
        if fresh is None:
            return False
        self._waiting.popleft()
        self._busy += job.runners
        self._scheduler.env.process(self._run(job, [self._spare.popleft() for _ in range(warm)] + fresh))
        return True

    def _run(self, job: Job, allocations: list[Allocation]) -> ProcessGenerator:
        scheduler = self._scheduler
        if (delay := scheduler.nodes.ready_at(allocations) - scheduler.env.now) > 0:
            yield scheduler.env.timeout(delay)
        yield from scheduler.work(job, allocations)
        self._busy -= job.runners
        self._spare.extendleft(allocations)
        scheduler.wake(self)

    def _may_start(self) -> bool:
        return bool(self._waiting) and self._busy + self._waiting[0][1].runners <= self._cap

    def _spares_wanted(self) -> float:
        """ARC keeps `minRunners` idle beside the busy ones; Ray's `minReplicas` counts the busy ones too."""
        wanted = self._floor + self._busy if self.runner.workload.floor_is_spare else self._floor
        return max(0, min(wanted, self._cap) - self._busy)

    def _lacks_spare(self) -> bool:
        return len(self._spare) < self._spares_wanted()

    def _add_spare(self, startup: float) -> bool:
        fresh = self._scheduler.nodes.take(self.runner, 1, startup)
        self._spare.extend(fresh or ())
        return fresh is not None
