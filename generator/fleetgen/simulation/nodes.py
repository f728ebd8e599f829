"""Nodes over time: when they are ready, when they are released, and which runners their hours are charged to."""

import math
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct, field
from simpy import Environment
from simpy.events import ProcessGenerator

from fleetgen.kubernetes.placement import Placement
from fleetgen.project.bill import Purchase
from fleetgen.simulation.allocator import Allocator
from fleetgen.simulation.hosts import Allocation, Host

_INSTANT = 1e-9  # so that a node that only ran jobs of no duration is still charged to their runners


class Usage(Struct):
    """Node-seconds."""

    held: float = 0.0
    worked: float = 0.0
    bought: dict[Purchase, float] = {}
    """`held`, by the kind of node."""


class _Lease(Struct):
    """The time from a node's launch to its release. For a node of the inventory, from its first pod to its last."""

    since: float
    ready_at: float
    purchase: Purchase
    pods: int = 0
    working: int = 0
    times_used: int = 0
    usage: dict[str, Usage] = field(default_factory=lambda: defaultdict(Usage))


class Nodes:
    def __init__(self, env: Environment, allocator: Allocator) -> None:
        self._env, self._allocator = env, allocator
        self._leases: dict[Host, _Lease] = {}
        self._since: dict[Allocation, float] = {}
        self.busy = 0
        self.last_change = 0.0
        self.usage: dict[str, Usage] = defaultdict(Usage)
        """The node time of each runner, from the leases that have ended."""

    @property
    def idle(self) -> int:
        """How many nodes are held but run no job."""
        return len(self._leases) - self.busy

    def take(self, runner: Placement, count: int, startup: float) -> list[Allocation] | None:
        """`startup` is how long a node takes if it has to be launched."""
        allocations = self._allocator.take(runner, count)
        now = self._env.now
        for allocation in allocations or ():
            self._since[allocation] = now
            for host, pod, _ in allocation.seats:
                if host not in self._leases:
                    self._leases[host] = _Lease(now, now if host.keep_empty is None else now + startup, pod.purchase)
                lease = self._leases[host]
                lease.pods += 1
                lease.times_used += 1
        return allocations

    def ready_at(self, allocations: Iterable[Allocation]) -> float:
        return max(self._leases[seat.host].ready_at for allocation in allocations for seat in allocation.seats)

    def start_work(self, allocation: Allocation) -> None:
        for seat in allocation.seats:
            lease = self._leases[seat.host]
            self.busy += not lease.working
            lease.working += 1

    def stop_work(self, allocation: Allocation, seconds: float) -> None:
        self.last_change = self._env.now
        for seat in allocation.seats:
            lease = self._leases[seat.host]
            lease.working -= 1
            self.busy -= not lease.working
            lease.usage[allocation.runner].worked += seat.pod.share * seconds

    def give_back(self, allocation: Allocation) -> None:
        self._allocator.give_back(allocation)
        self.last_change = self._env.now
        self._charge(allocation, self._env.now)
        for host, _, _ in allocation.seats:
            lease = self._leases[host]
            lease.pods -= 1
            if lease.pods:
                continue
            if host.keep_empty is None:
                self._end(host, self._env.now)
            elif host.keep_empty < math.inf:
                self._env.process(self._consolidate(host, host.keep_empty, lease.times_used))

    def _consolidate(self, host: Host, after: float, times_used: int) -> ProcessGenerator:
        yield self._env.timeout(after)
        if not host.is_gone and self._leases[host].times_used == times_used:
            host.is_gone = True
            self.last_change = self._env.now
            self._end(host, self._env.now)

    def close(self, end: float) -> None:
        """Charges the nodes that are still held when the simulation ends."""
        for allocation in list(self._since):
            self._charge(allocation, end)
        for host in list(self._leases):
            self._end(host, end)

    def _charge(self, allocation: Allocation, until: float) -> None:
        seconds = max(until - self._since.pop(allocation), _INSTANT)
        for seat in allocation.seats:
            self._leases[seat.host].usage[allocation.runner].held += seat.pod.share * seconds

    def _end(self, host: Host, until: float) -> None:
        """A node's whole time is split among its runners by how much of it they held."""
        lease = self._leases.pop(host)
        seconds = max(0.0, until - lease.since)
        scale = seconds / sum(usage.held for usage in lease.usage.values())
        for runner, usage in lease.usage.items():
            self.usage[runner].held += usage.held * scale
            bought = self.usage[runner].bought
            bought[lease.purchase] = bought.get(lease.purchase, 0) + usage.held * scale
            # Shapes that fill different resources can add up to more than the node.
            self.usage[runner].worked += usage.worked * min(1.0, scale)
