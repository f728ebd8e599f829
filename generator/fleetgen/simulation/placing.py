"""Where the runners of one shape would land on an empty cluster."""

import math
from collections.abc import Collection
from random import Random

from msgspec import Struct

from fleetgen.errors import FleetgenError
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.location import LEVELS, Place
from fleetgen.model.text import counted
from fleetgen.project.cluster import Cluster
from fleetgen.simulation.allocator import Allocator
from fleetgen.simulation.hosts import Host

MAX_PODS = 30_000_000
SAME = "same"
# Those of Monarch's simulator. They are not measurements.
_DEFAULT_SECONDS = {"region": (0.5, 1.0), "dc": (0.05, 0.1), "zone": (0.005, 0.01)}
_BETA_MEAN, _BETA_VARIANCE = 2 / 3, 1 / 18
_MOST_DRAWS = 32


def widest_distance(places: Collection[Place]) -> str:
    """The first level at which any two of the places differ. Accelerators of one host are in the same place."""
    return next((level for level in LEVELS if len({place.name(level) for place in places}) > 1), SAME)


class Latency(Struct, frozen=True):
    """One message takes `least + Beta(2, 1) * (most - least)` seconds."""

    least: float
    most: float
    is_default: bool

    @classmethod
    def across(cls, distance: str, cluster: Cluster) -> "Latency":
        least, most = (_DEFAULT_SECONDS | cluster.latency).get(distance, (0.0, 0.0))
        return cls(least, most, distance not in cluster.latency)

    @property
    def mean(self) -> float:
        return self.least + _BETA_MEAN * (self.most - self.least)

    def total(self, messages: int, random: Random) -> float:
        """The time of so many messages in a row. A long sum is as good as normal, and then takes one draw."""
        if messages <= _MOST_DRAWS:
            draws = sum(random.betavariate(2, 1) for _ in range(messages))
        else:
            draws = random.gauss(messages * _BETA_MEAN, math.sqrt(messages * _BETA_VARIANCE))
        return messages * self.least + draws * (self.most - self.least)


class Placed(Struct, frozen=True):
    runner: Placement
    cluster: Cluster
    count: int
    hosts: list[Host]
    """The host of each pod, runner by runner. An object for each pod would take ten times the memory."""
    accelerators: list[tuple[int, ...]]
    """The indices of each pod's accelerators, in the same order."""
    widest_distance: str
    latency: Latency


def place(runner: Placement, cluster: Cluster, count: int | None = None) -> Placed:
    """The default count is the runner's cap, or else as many as the inventory holds."""
    room, cap, kind = runner.room, runner.workload.cap.value, runner.instance_type
    if room is None:
        raise FleetgenError(
            f"the inventory of {cluster.id} lists no {kind or 'suitable node'}, so {runner.name} has nowhere to go",
            f"add {{instance_type: {kind or 'TYPE'}, nodes: N}} to the cluster's inventory",
        )
    if room == 0:
        message = f"the inventory of {cluster.id} has no room for {runner.name}"
        raise FleetgenError(message, "`fleetgen capacity` and `fleetgen validate` show what is lacking")
    if count is None and cap == 0:
        key = (runner.caps and runner.caps.stopped_by) or "max_runners"
        message = f"{key} makes the cap of {runner.name} 0 in {cluster.id}"
        raise FleetgenError(message, f"give --count, up to {room}")
    count = count or cap or room
    pods = count * runner.workload.hosts
    if count <= room and pods > MAX_PODS:
        hint = f"give --count {MAX_PODS // runner.workload.hosts} or less"
        raise FleetgenError(f"{runner.name} has {pods:,} pods, and place lists up to {MAX_PODS:,}", hint)
    hosts, accelerators = [], []
    alike: dict[tuple[int, ...], tuple[int, ...]] = {}
    for seat in Allocator(cluster, [runner]).seats(runner, count):
        hosts.append(seat.host)
        accelerators.append(alike.setdefault(seat.accelerators, seat.accelerators))
    if len(hosts) < pods:
        narrowed = ["at its location", *runner.narrowing] if runner.is_located else runner.narrowing
        holding = f"the inventory holds {room:,}" + (f" ({', '.join(narrowed)})" if narrowed else "")
        message = f"no room for {counted(count, 'runner')} of {runner.name}: {holding}"
        raise FleetgenError(message, f"give --count {room} or less")
    distance = widest_distance([host.place for host in set(hosts)])
    return Placed(runner, cluster, count, hosts, accelerators, distance, Latency.across(distance, cluster))
