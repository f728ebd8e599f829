"""The words of findings about sizes."""

from fleetgen.kubernetes.reach import MAIN_CONTAINER, Offer
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import DISK, MEMORY, SIZE_KEYS, amount_text, noun
from fleetgen.model.supply import DaemonSet, NodeSupply
from fleetgen.model.text import listed
from fleetgen.model.workload import Workload


def size_key(resource: str) -> str:
    return SIZE_KEYS.get(resource, "gpu")


def what_to_lower(workload: Workload, resource: str) -> str:
    """Names the def's key if the def set the request, and otherwise the request."""
    asked, pod = workload.intent.size[resource] if workload.intent else 0, workload.pod
    is_the_defs = asked and 0 <= pod.main.requests[resource] - asked < pod.granted_in.get(resource, 1)
    return size_key(resource) if is_the_defs else f"the request for {noun(resource)}"


def figure(resource: str, amount: int) -> str:
    """Memory in MiB, so that the figures of one subtraction can be compared."""
    return f"{amount // MIB}Mi" if resource == MEMORY else amount_text(resource, amount, exact=False)


def largest_request(offer: Offer, resource: str, count: int = 1) -> int:
    """The most that the main container may ask for, if `count` runners are to fit."""
    others = offer.demand.total[resource] - offer.demand.parts[MAIN_CONTAINER][resource]
    most = max(0, offer.fit.node.free[resource] // count - others)
    step = {MEMORY: MIB, DISK: GIB, **offer.pods[0].granted_in}.get(resource, 1)
    return most // step * step


def subtraction(offer: Offer, resource: str) -> str:
    parts = {name: part[resource] for name, part in offer.demand.parts.items() if part[resource] > 0}
    own, node = offer.pods[0].main.written.get(resource, "no"), offer.fit.node
    more = [f"{amount_text(resource, amount)} for {name}" for name, amount in parts.items() if name != MAIN_CONTAINER]
    text = f"{own}{'' if resource == MEMORY else f' {noun(resource)}'} asked"
    text += f", plus {listed(more)}" if more else ""
    text += f"; {node.machine.name} has {figure(resource, node.allocatable[resource])} allocatable"
    if node.daemonsets[resource]:
        named = [
            f"{one.name} takes {amount_text(resource, n)}" for one, n in largest_daemonsets(offer.supply, resource)
        ]
        text += f", {figure(resource, node.free[resource])} after DaemonSets"
        text += f" ({listed(named, limit=4)})" if named else ""
    return text


def largest_daemonsets(supply: NodeSupply, resource: str) -> list[tuple[DaemonSet, int]]:
    """The DaemonSets that take any of the resource, with their amounts, from the largest down."""
    taking = [(one, amount) for one in supply.daemonsets if (amount := one.pod.requests[resource])]
    return sorted(taking, key=lambda pair: -pair[1])
