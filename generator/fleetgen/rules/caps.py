"""Floors and caps, against each other and against the inventory."""

from collections.abc import Iterator
from fractions import Fraction

from fleetgen.model.finding import Related
from fleetgen.model.text import counted, listed
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule


def _has_room(runner: Runner) -> bool:
    """Whether its caps are worth checking: otherwise another rule has something to say first."""
    return runner.sound and runner.per_node > 0 and not runner.is_nowhere


@rule("min-above-max", ERROR)
def min_above_max(runner: Runner) -> Iterator[Problem]:
    """The floor is above the cap, which the chart and KubeRay refuse.

    Lower `min_runners` or raise the cap, for one cluster if need be.
    """
    floor, cap = runner.caps.floor, runner.caps.cap
    if cap is not None and floor > cap and (runner.caps.asked != "auto" or _has_room(runner)):
        yield Problem(
            f"min_runners ({floor}) is above max_runners ({cap})",
            at=runner.at("min_runners"),
            related=[Related(runner.at("max_runners"), "the cap")],
            hint="lower min_runners or raise the cap",
        )


@rule("no-inventory", ERROR)
def no_inventory(runner: Runner) -> Iterator[Problem]:
    """`max_runners: auto` counts the cluster's inventory, which lists no node of the runner's type.

    List the nodes under `inventory`, or give this cluster a number.
    """
    if runner.caps.asked == "auto" and runner.caps.room is None and not runner.excluded:
        name = runner.machine.name
        hint = f"add {{instance_type: {name}, nodes: N}} to the cluster's inventory, or write a number"
        yield Problem(f"auto has nothing to count: the inventory lists no {name}", runner.at("max_runners"), hint)


@rule("over-capacity", ERROR)
def over_capacity(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    """One def's cap or floor exceeds what the inventory holds, so the further runners wait for ever.

    Lower it, or write `max_runners: auto`.
    """
    caps = runner.caps
    key, wanted = ("min_runners", caps.floor) if caps.cap is None else ("max_runners", caps.cap)
    if caps.room is None or wanted <= caps.room or not _has_room(runner):
        return
    nodes, location = len(runner.places), runner.location
    has = f"{counted(nodes, 'node')} of {runner.machine.name}{' at its location' if location.names else ''}"
    each = f"{runner.per_node} on each" if runner.hosts == 1 else f"{runner.hosts} for each runner"
    narrowed = [f"within one {location.within}"] * bool(location.within)
    narrowed += [f"spread evenly by {location.spread}"] * bool(location.spread)
    message = f"{key} is {wanted}, but {has} hold {caps.room} ({', '.join([each, *narrowed])})"
    groups = [group for group in cluster.inventory if group.instance_type == runner.machine.name]
    hint = f"write {caps.room} or less{', or auto' if key == 'max_runners' else ''}"
    yield Problem(message, runner.at(key), hint, [Related(groups[0].origin, "the inventory")])


@rule("over-capacity")
def scan_over_capacity(runner: Runner) -> Iterator[Problem]:
    if runner.engine == "none" and runner.link_scan and runner.caps.room == 0 and _has_room(runner):
        message = f"the scan needs {counted(runner.hosts, 'node')}, and the inventory has {len(runner.places)}"
        yield Problem(message, runner.at("tpu_topology"), "correct the topology, the location or the inventory")


@rule("oversubscribed", WARNING)
def oversubscribed(cluster: Cluster) -> Iterator[Problem]:
    """The caps of the shapes on one instance type together claim more nodes than `oversubscribe` allows.

    Lower the caps, or set `oversubscribe` to say that the shapes are meant to compete.
    """
    for name, group in {group.instance_type: group for group in reversed(cluster.inventory)}.items():
        runners = [
            runner
            for runner in cluster.runners_on(name)
            if runner.claimed_nodes and runner.sound and (runner.caps.cap or 0) <= (runner.caps.room or 0)
        ]
        claimed, nodes = sum(runner.claimed_nodes for runner in runners), cluster.nodes(name)
        if nodes and claimed > nodes * Fraction(str(cluster.oversubscribe)):
            terms = listed([f"{one.name} {float(one.claimed_nodes):.4g}" for one in runners], limit=6)
            message = f"the caps claim {float(claimed):.4g} nodes of {name} ({terms}), and there are {nodes}"
            needed = -(-claimed * 100 // nodes) / 100
            hint = f"lower the caps, or set oversubscribe: {needed:g} if the shapes are meant to compete"
            yield Problem(message, group.origin, hint, about=runners)


@rule("uncapped", WARNING)
def uncapped(runner: Runner) -> Iterator[Problem]:
    """A scale set has no cap, but its nodes are reserved or inventoried, so they can run out.

    Set `max_runners`. GitHub then keeps further jobs in its queue, where another cluster can take them.
    """
    reserved = runner.pools and all(pool.capacity_type == "reserved" for pool in runner.pools)
    fixed = runner.caps.room is not None
    if runner.scale_set and runner.sound and runner.caps.asked == "unlimited" and runner.caps.cap is None:
        message = f"there is no cap, and its {runner.machine.name} nodes are {'fixed' if fixed else 'reserved'}"
        if fixed or reserved:
            yield Problem(message, runner.at("max_runners"), f"set max_runners{': auto' if fixed else ''}")
