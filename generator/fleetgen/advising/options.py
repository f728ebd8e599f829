"""The runners that could have other nodes, and the nodes and sizes that each could have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.advising.machines import replacements
from fleetgen.costs.prices import Prices
from fleetgen.hardware import catalogue
from fleetgen.hardware.fit import fit, unchecked
from fleetgen.hardware.platforms import default_labels, platform_of
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.labels import TYPE_LABEL, only
from fleetgen.model.machine import Demand, Machine, NodeShape
from fleetgen.model.mappings import grouped
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import CPU, MEMORY, Resources
from fleetgen.model.workload import Role
from fleetgen.nodes.karpenter.labels import INSTANCE, type_labels
from fleetgen.nodes.karpenter.rendering import default_disk
from fleetgen.project.bill import Market, Purchase, paid_offer, purchase_of
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner

_HEADROOM = 0.01
"""The share of a machine's memory that is left for DaemonSets that grow."""
_STEPS = {CPU: 100, MEMORY: 64 * MIB}
_MORE_FOR_IMAGES = 100 * GIB
OF_ITS_TYPE = ("type", "instance_type", "name", "weight", "node_disk_size")
"""The keys of a pool that do not carry over to another type."""


class Limits(NamedTuple):
    """What the advice may change."""

    shrink: float = 0
    same_cpu: bool = False


class Option(NamedTuple):
    purchase: Purchase
    per_node: int
    smaller: Resources
    """The new figure of each resource that shrinks."""


class Movable(Struct, frozen=True, eq=False):
    """One def, in the clusters in which it has the same size and nodes."""

    runner: Runner
    offer: Offer
    pool: Pool | None
    placements: dict[str, Placement]

    @property
    def name(self) -> str:
        return self.runner.name

    @property
    def neighbourhood(self) -> tuple[object, ...]:
        """Runners with the same one can share new nodes. Separate fleets stay separate."""
        pool, purchase = self.pool, purchase_of(self.offer)
        if pool is None:
            return purchase.instance_type, purchase.market, purchase.is_windows
        return pool.module, pool.fleet, pool.release, repr(kept_keys(pool))


def kept_keys(pool: Pool) -> dict[str, Any]:
    return {key: value for key, value in pool.written.data().items() if key not in OF_ITS_TYPE}


def is_on_demand(placement: Placement) -> bool:
    """Whether it pays for its nodes by the hour. The inventory and reservations are paid for already."""
    offer, workload = paid_offer(placement), placement.workload
    is_one_pod = workload.role is Role.RUNNERS and workload.hosts == 1 and not workload.workers
    return bool(is_one_pod and offer and offer.places is None and purchase_of(offer).market is not Market.RESERVED)


def movables(deployments: Mapping[str, Deployment]) -> Iterator[Movable]:
    """CPU masks are written for one machine, so a def that has them stays."""
    found = []
    for cluster, deployment in deployments.items():
        for runner in deployment.cluster.runners:
            placement = deployment.runners.get(runner.name)
            if placement is None or runner.affinity or not is_on_demand(placement):
                continue
            offer = placement.work.launch_order[0]
            pool = next((pool for pool in runner.pools if pool.name == offer.supply.name), None)
            if offer.supply.set_up and (pool or (runner.machine and not offer.supply.is_pool)):
                movable = Movable(runner, offer, pool, {cluster: placement})
                nodes = (purchase_of(offer), *offer.fit.node.free.items(), *offer.demand.total.items())
                found.append(((runner.owner, movable.neighbourhood, nodes), movable))
    for first, *others in grouped(found).values():
        yield replace(first, placements=first.placements | {k: v for one in others for k, v in one.placements.items()})


def staying(movable: Movable, limits: Limits) -> Option:
    offer = movable.offer
    return Option(purchase_of(offer), *_seats(movable, offer.fit.node, limits.shrink))


def moves(
    movable: Movable, limits: Limits, clusters: Sequence[Cluster], prices: Mapping[str, Prices]
) -> Iterator[Option]:
    """To each type that all of `clusters` can launch, and that has a price."""
    offer, present = movable.offer, purchase_of(movable.offer)
    if offer.supply.set_up is None:
        return
    has_nvme = movable.pool is not None and movable.pool.source.get("has_nvme")
    needs, regions = offer.demand.total, {cluster.region for cluster in clusters}
    fixed = {name for cluster in clusters for name in (*cluster.inventory_types, *cluster.machines)}
    for machine in replacements(offer.supply.machine, same_cpu=limits.same_cpu):
        is_too_small = machine.vcpu * 1000 < needs[CPU] * (1 - limits.shrink) or (has_nvme and not machine.nvme)
        if is_too_small or machine.name in fixed:
            continue
        if any(catalogue.is_missing_from(region, machine.name) for region in regions):
            continue
        purchase = replace(present, instance_type=machine.name, volume=_volume(movable, machine), pool="")
        if not all(prices[cluster].of(purchase) for cluster in movable.placements):
            continue
        node = replace(offer.supply.set_up(machine, purchase.volume), daemonsets=offer.fit.node.daemonsets)
        count, smaller = _seats(movable, node, limits.shrink)
        if count and _is_sound(movable, node, count, smaller) and _is_selected(movable, machine):
            yield Option(purchase, count, smaller)


def _volume(movable: Movable, machine: Machine) -> int | None:
    """A stated disk may be large for the sake of images. If the def states no disk_size, it may be so for the jobs."""
    pool, present = movable.pool, movable.offer.supply.volume
    if pool is None or present is None or pool.source.get("has_nvme"):
        return present
    enough = default_disk(replace(pool, machines=(machine,)), [movable.runner]).whole
    if not is_disk_stated(pool):
        return enough
    return max(enough, min(present, enough + _MORE_FOR_IMAGES) if movable.runner.size.disk else present)


def is_disk_stated(pool: Pool) -> bool:
    return any(layer.child("node_disk_size") for layer in (pool.written, pool.fleet_source))


def _seats(movable: Movable, node: NodeShape, shrink: float) -> tuple[int, Resources]:
    """How many a node holds if the runner may shrink by that share, and the least shrinking that gives this."""
    demand, size = movable.offer.demand, Resources.of(movable.runner.size.as_requests())
    most = 1 if movable.offer.fit.counts.keys() & {"exclusive", "hostPort", "anti-affinity"} else node.machine.max_pods
    count = min(fit(demand, node).count, most)
    if not shrink:
        return count, Resources()
    least = Resources({name: size[name] - int(size[name] * shrink) for name in _STEPS if size[name]})
    free = node.free.less({MEMORY: int(node.machine.memory * _HEADROOM)})
    steps = _STEPS | ({CPU: 1000} if node.pins_cpus else {})
    for wanted in range(min(fit(_resized(demand, size, least), node).count, most), count, -1):
        room = {name: free[name] // wanted - (demand.total[name] - size[name]) for name in least}
        smaller = Resources(
            {name: room[name] // steps[name] * steps[name] for name in least if room[name] < size[name]}
        )
        if all(amount >= least[name] for name, amount in smaller.items()):
            return wanted, smaller
    return count, Resources()


def _resized(demand: Demand, size: Resources, smaller: Resources) -> Demand:
    cut = {name: size[name] - amount for name, amount in smaller.items()}
    containers = (*(first.less(cut) for first in demand.containers[:1]), *demand.containers[1:])
    return replace(demand, total=demand.total.less(cut), containers=containers)


def _is_sound(movable: Movable, node: NodeShape, count: int, smaller: Resources) -> bool:
    """What the rules would warn of. They have the last word, but each of their refusals costs a round."""
    demand = movable.offer.demand
    is_tight = count == 1 and not smaller and node.free[MEMORY] - demand.total[MEMORY] < node.machine.memory * _HEADROOM
    lacks_figures = len(unchecked(demand, fit(demand, node))) > len(unchecked(demand, movable.offer.fit))
    return not (is_tight or lacks_figures or (node.is_strict and not node.machine.numa))


def _is_selected(movable: Movable, machine: Machine) -> bool:
    """By the pod's own selectors. One for the def's instance type follows the def."""
    if movable.pool:
        labels = {key: value for key, value in type_labels(machine).items() if key.startswith(INSTANCE)}
    else:
        labels = default_labels(platform_of(machine, None), machine)
    labels[TYPE_LABEL] = only(machine.name)
    wanted = (requirement for pod in movable.offer.pods for requirement in pod.needs.every_requirement)
    own = (TYPE_LABEL, (movable.runner.instance_type,))
    return all(labels[one.key].meeting(one) for one in wanted if one.key in labels and (one.key, one.values) != own)
