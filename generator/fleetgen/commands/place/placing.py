"""Where the runners of one shape would land on an empty cluster."""

from dataclasses import dataclass

from fleetgen.commands.simulate.allocator import Allocator
from fleetgen.commands.simulate.distance import Latency, widest_distance
from fleetgen.commands.simulate.hosts import Allocation
from fleetgen.errors import FleetgenError
from fleetgen.model.text import counted
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner


@dataclass(frozen=True, slots=True)
class Placed:
    runner: Runner
    cluster: Cluster
    allocations: list[Allocation]
    widest_distance: str
    latency: Latency


def place(runner: Runner, cluster: Cluster, count: int | None = None) -> Placed:
    """Without a count: the cap, or else as many as the inventory holds."""
    room, cap = runner.caps.room, runner.caps.cap
    if room is None:
        raise FleetgenError(
            f"the inventory of {cluster.id} lists no {runner.machine.name}, so there is nowhere to place {runner.name}",
            f"add {{instance_type: {runner.machine.name}, nodes: N}} to the cluster's inventory",
        )
    if room == 0:
        message = f"the inventory of {cluster.id} has no room for {runner.name}"
        raise FleetgenError(message, "`fleetgen capacity` and `fleetgen validate` show what is lacking")
    if count is None and cap == 0:
        message = f"{runner.caps.stopped_by or 'max_runners'} makes the cap of {runner.name} 0 in {cluster.id}"
        raise FleetgenError(message, f"give --count, up to {room}")
    count = count or cap or room
    allocations = Allocator(cluster, [runner]).take(runner, count)
    if allocations is None:
        raise FleetgenError(
            f"no room for {counted(count, 'runner')} of {runner.name}: {_holding(runner)}",
            f"give --count {room} or less",
        )
    distance = widest_distance({seat.host.place for allocation in allocations for seat in allocation.seats})
    return Placed(runner, cluster, allocations, distance, Latency.across(distance, cluster))


def _holding(runner: Runner) -> str:
    location = runner.location
    narrowed = ["at its location"] * bool(location.names)
    narrowed += [f"within one {location.within}"] * bool(location.within)
    narrowed += [f"spread evenly by {location.spread}"] * bool(location.spread)
    return f"the inventory holds {runner.caps.room:,}" + (f" ({', '.join(narrowed)})" if narrowed else "")
