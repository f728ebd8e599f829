"""What a cluster buys: the kinds of node, and how much of one each runner takes. It has no prices."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from fleetgen.hardware.platforms import SPOT_LABELS
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer, reach_of
from fleetgen.model.labels import ABSENT, OS_LABEL
from fleetgen.model.location import NodeGroup
from fleetgen.model.resources import CPU, MEMORY, PODS
from fleetgen.model.supply import NodeSupply
from fleetgen.model.workload import Role


class Market(StrEnum):
    ON_DEMAND = "on-demand"
    SPOT = "spot"
    RESERVED = "reserved"


class Purchase(Struct, frozen=True):
    """Nodes that cost the same, and that runners can share."""

    instance_type: str
    market: Market = Market.ON_DEMAND
    volume: int | None = None
    """The bytes of its network disks. None is the platform's default."""
    is_windows: bool = False
    is_inventoried: bool = False
    pool: str = ""


class Portion(Struct, frozen=True):
    """A pod's part of a node that is full of such pods."""

    purchase: Purchase
    per_node: int
    used: float = 1
    """The share of the machine that they ask for, of the resource of which they take most."""
    spare: dict[str, int] = {}
    """The CPU and memory that they leave. Empty outside Kubernetes."""


class BillItem(Struct, frozen=True):
    """One runner, or a service such as Ray's head. A portion is None if no node is known for the pod."""

    name: str
    is_a_runner: bool
    floor: int
    cap: int | None
    hosts: int
    work: Portion | None
    beside: tuple[Portion | None, ...]
    """The runner pod's, if that has other nodes than the work."""
    idle: Portion | None
    """All that an idle runner takes."""


class Bill(Struct, frozen=True):
    items: tuple[BillItem, ...] = ()
    inventory: tuple[tuple[Purchase, int], ...] = ()
    """Each with its number of nodes."""


def bill_of(placements: Sequence[Placement], inventory: Sequence[NodeGroup]) -> Bill:
    """A service counts only where it keeps a node of its own up."""
    items = [
        _item(placement)
        for placement in placements
        if placement.workload.role is Role.RUNNERS
        or (placement.workload.role is Role.SERVICE and placement.launched_first)
    ]
    offers = (offer for placement in placements for reach in placement.reaches for offer in reach.offers)
    supplies = {offer.supply.machine.name: offer.supply for offer in offers} if inventory else {}
    return Bill(tuple(items), tuple((_inventoried(group, supplies), len(group.places)) for group in inventory))


def paid_offer(placement: Placement) -> Offer | None:
    """The inventory's nodes are used before any is launched."""
    best = placement.best_offer
    return best if best and best.places and best.is_usable else placement.launched_first


def _item(placement: Placement) -> BillItem:
    workload, offer = placement.workload, paid_offer(placement)
    idle = work = _portion(offer)
    if workload.companion:
        reach = placement.companion or reach_of(workload.companion, placement.work.nodes)
        idle = _portion(next(iter(reach.launch_order), None))
    is_apart = workload.companion and offer and len(offer.pods) == 1
    return BillItem(
        name=workload.name,
        is_a_runner=workload.role is Role.RUNNERS,
        floor=workload.floor.value,
        cap=workload.cap.value if workload.role is Role.RUNNERS else workload.floor.value,
        hosts=workload.hosts,
        work=work,
        beside=(idle,) if is_apart else (),
        idle=idle,
    )


def _portion(offer: Offer | None) -> Portion | None:
    if offer is None:
        return None
    machine, count, asked, free = offer.supply.machine, offer.fit.count, offer.demand.total, offer.fit.node.free
    whole = {CPU: machine.vcpu * 1000, MEMORY: machine.memory, machine.accelerator_resource: machine.accelerators}
    used = max(asked[name] * count / has for name, has in whole.items() if has)
    spare = {name: free[name] - asked[name] * count for name in (CPU, MEMORY) if PODS in free}
    return Portion(purchase_of(offer), count, used, spare)


def purchase_of(offer: Offer) -> Purchase:
    supply, wanted = offer.supply, offer.pods[-1].needs.every_requirement
    is_spot = False
    for label, value in SPOT_LABELS.items():
        choices = supply.labels.get(label, ABSENT)
        for requirement in (requirement for requirement in wanted if requirement.key == label):
            choices = choices.meeting(requirement)
        # Karpenter buys spot wherever it may. Other nodes are spot only if they must be.
        is_spot |= value in (choices.values or ()) if supply.is_pool else choices.single == value
    return _purchase(supply, is_spot, is_inventoried=offer.places is not None)


def _inventoried(group: NodeGroup, supplies: Mapping[str, NodeSupply]) -> Purchase:
    is_spot = any(group.labels.get(label) == value for label, value in SPOT_LABELS.items())
    if supply := supplies.get(group.instance_type):
        return _purchase(supply, is_spot, is_inventoried=True)
    return Purchase(group.instance_type, Market.SPOT if is_spot else Market.ON_DEMAND, is_inventoried=True)


def _purchase(supply: NodeSupply, is_spot: bool, *, is_inventoried: bool) -> Purchase:
    return Purchase(
        instance_type=supply.machine.name,
        market=Market.RESERVED if supply.is_reserved else Market.SPOT if is_spot else Market.ON_DEMAND,
        volume=supply.volume if supply.is_pool else supply.machine.disk,
        is_windows=supply.labels.get(OS_LABEL, ABSENT).single == "windows",
        is_inventoried=is_inventoried,
        pool=supply.name if supply.is_pool else "",
    )
