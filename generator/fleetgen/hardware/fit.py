"""How many runners a node holds, and how many an inventory does."""

from collections import Counter
from collections.abc import Sequence

from fleetgen.hardware.numa import admitted_count
from fleetgen.model.location import Location, Place
from fleetgen.model.machine import Demand, Fit, NodeShape

NUMA = "numa"


def fit(demand: Demand, node: NodeShape) -> Fit:
    free = node.free
    counts = {name: free[name] // asked for name, asked in demand.total.items() if asked and name in free}
    if unmet := _foreign_accelerator(demand, node):
        counts[unmet] = 0
    admitted = admitted_count(demand, node)
    if admitted is not None and admitted < min(counts.values()):
        counts[NUMA] = admitted
    return Fit(node, counts)


def _foreign_accelerator(demand: Demand, node: NodeShape) -> str | None:
    """A kind of accelerator that is asked for, on a machine that is known to have none or another kind."""
    kinds = (name for name in demand.total if name.endswith((".com/gpu", ".com/tpu", ".com/neuron")))
    return next((name for name in kinds if name != node.machine.accelerator_resource), None)


def unchecked(demand: Demand, found: Fit) -> list[str]:
    """The resources that are asked for, but that the machine has no figure for."""
    return [name for name, asked in demand.total.items() if asked and name not in found.counts]


def room(places: Sequence[Place], location: Location, per_node: int) -> int:
    """How many pods the scheduler binds to these hosts, which the location already admits."""
    if not location.within:
        return _spread_room(places, location.spread, per_node)
    groups: dict[tuple[str | None, ...], list[Place]] = {}
    for place in places:
        groups.setdefault(place.path(location.within), []).append(place)
    return max((_spread_room(group, location.spread, per_node) for group in groups.values()), default=0)


def _spread_room(places: Sequence[Place], level: str | None, per_node: int) -> int:
    """No place gets more than one pod above the emptiest. The scheduler knows a place by its label alone."""
    if not level or not places:
        return len(places) * per_node
    sizes = [nodes * per_node for nodes in Counter(place.name(level) for place in places).values()]
    ceiling = min(sizes) + 1
    return sum(min(size, ceiling) for size in sizes)
