"""How many runners a node holds."""

from fleetgen.hardware.numa import admitted_count
from fleetgen.model.machine import Demand, Fit, NodeShape, is_accelerator

NUMA = "numa"


def fit(demand: Demand, node: NodeShape) -> Fit:
    free = node.free
    counts = {name: free[name] // asked for name, asked in demand.total.items() if asked and name in free}
    if unmet := _foreign_accelerator(demand, node):
        counts[unmet] = 0
    admitted = admitted_count(demand, node)
    if admitted is not None and admitted < min(counts.values()):
        counts[NUMA] = admitted
    return Fit(node, counts, min(counts.values()))


def _foreign_accelerator(demand: Demand, node: NodeShape) -> str | None:
    """A kind of accelerator that is asked for, on a machine that is known to have none or another kind."""
    kinds = filter(is_accelerator, demand.total)
    return next((name for name in kinds if name != node.machine.accelerator_resource and name not in node.free), None)


def unchecked(demand: Demand, found: Fit) -> list[str]:
    """The resources that are asked for, but that the machine has no figure for."""
    return [name for name, asked in demand.total.items() if asked and name not in found.counts]
