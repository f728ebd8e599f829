"""Where a runner's nodes come from: the inventory, or launches on demand."""

import itertools
import math
from dataclasses import dataclass

from fleetgen.commands.simulate.hosts import Footprint, Kind
from fleetgen.hardware.fit import fit
from fleetgen.model.location import LEVELS
from fleetgen.model.machine import Fit, Machine
from fleetgen.model.quantity import parse_duration
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner

Path = tuple[str | None, ...]
_UNNAMED_PLACES = ("#1", "#2", "#3")  # what `spread` has to choose from where nothing lists the places


@dataclass(frozen=True, slots=True)
class Launch:
    """The node that is started for a pod that has no room."""

    kind: Kind
    machine: Machine
    keep_empty: float
    sites: tuple[Path, ...]
    """Where it may be, down to the rack."""


@dataclass(frozen=True, slots=True)
class Supply:
    footprints: dict[Kind, Footprint]
    """The kinds of host that hold the runner."""
    launch: Launch | None
    room: float
    """The most runners that could be up at once, with the cluster to themselves."""


def supply_of(runner: Runner, cluster: Cluster) -> Supply:
    own = Kind(runner.machine.name)
    if runner.caps.room is not None:
        holds = {own: Footprint(runner, runner.fit)} if runner.fit and runner.fit.count else {}
        return Supply(holds, None, runner.caps.room)
    # Nothing says how long a node that is managed elsewhere stays, so it goes with its last pod.
    offers = _pool_offers(runner, cluster) if runner.fleet else [(own, runner.fit, 0.0)]
    usable = [(kind, found, keep) for kind, found, keep in offers if found and found.count]
    sites = _sites(runner, cluster)
    if not (usable and sites):
        return Supply({}, None, 0)
    kind, first, keep = usable[0]
    return Supply(
        {kind: Footprint(runner, found) for kind, found, _ in usable},
        Launch(kind, first.node.machine, keep, sites),
        first.count // runner.hosts if runner.location.within == "host" else math.inf,
    )


def _pool_offers(runner: Runner, cluster: Cluster) -> list[tuple[Kind, Fit | None, float]]:
    """In the order in which Karpenter tries them."""
    spec = runner.pod.spec if runner.pod else None
    pools = [
        pool
        for pool in runner.pools
        if not cluster.nodes(pool.instance_type) and not (spec and any(pool.marks.mismatches(spec)))
    ]
    pools.sort(key=lambda pool: (-(pool.weight or 0), pool is not runner.pool))
    return [(Kind(pool.instance_type, pool.name), fit(runner.demand, pool.node), _keep_empty(pool)) for pool in pools]


def _keep_empty(pool: Pool) -> float:
    return math.inf if pool.consolidate_after == "Never" else parse_duration(pool.consolidate_after)


def _sites(runner: Runner, cluster: Cluster) -> tuple[Path, ...]:
    """Empty if the location asks for what no launch can give: a host by its name, or another region."""
    names, spread = runner.location.names, runner.location.spread
    regions = [name for name in names.get("region", [cluster.region]) if cluster.region in (None, name)]
    below = [names.get(level) or (_UNNAMED_PLACES if level == spread else (None,)) for level in LEVELS[1:-1]]
    return () if "host" in names else tuple(itertools.product(regions, *below))
