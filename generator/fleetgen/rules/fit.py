"""Whether one runner fits its node, and how well."""

from collections.abc import Iterator

from fleetgen.hardware.fit import NUMA, unchecked
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import MAIN_CONTAINER, THE_REST, Offer
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import FLEET_LABEL
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import DISK, MEMORY, PODS, SIZE_KEYS, amount_text, noun
from fleetgen.model.supply import DaemonSet, NodeSupply
from fleetgen.model.text import counted, listed
from fleetgen.model.workload import Workload
from fleetgen.rules.registry import ERROR, WARNING, finding, rule


def _lacking(offer: Offer) -> list[str]:
    return [name for name, count in offer.fit.counts.items() if count == 0 and name != NUMA]


def _lower_the_rest(offer: Offer, resource: str) -> str:
    """The hint for a pod that would not fit with any size of its main container."""
    parts = offer.demand.parts
    name = max(parts, key=lambda name: (name != MAIN_CONTAINER, parts[name][resource]))
    if not parts[name][resource]:
        return f"ask for less {noun(resource)}"
    also = ", a LimitRange's defaults included" if name == THE_REST else ""
    return f"lower the {noun(resource)} of {name}{also}"


def _room_for(resource: str, supply: NodeSupply) -> str:
    if not supply.is_pool:
        return f"add nodes with more {noun(resource)}"
    if resource == DISK:
        return f"give the nodes of {supply.name} a larger volume"
    return f"let the pool {supply.name} launch a type with more {noun(resource)}"


def _daemonsets(supply: NodeSupply, resource: str) -> list[Related]:
    known, stated = largest_daemonsets(supply, resource), supply.daemonsets_source
    related = [Related(one.pod.request_origin(resource), one.pod.role) for one, _ in known[:2]]
    if stated and supply.node.daemonsets[resource] > sum(amount for _, amount in known):
        related.append(Related(stated.at({DISK: "disk"}.get(resource, resource)), "DaemonSets"))
    return related


@rule("does-not-fit", ERROR, on=Placement)
def does_not_fit(placement: Placement) -> Iterator[Finding]:
    """One runner needs more CPU, memory, disk or accelerators than its nodes have free, or than a LimitRange or a
    ResourceQuota allows.

    Ask for at most what the finding says fits, or choose a larger type. A Parsl block also needs a CPU for
    each worker.
    """
    workload, best = placement.workload, placement.best_offer
    if not (best and workload.intent):
        return
    supply = best.supply
    for resource in _lacking(best):
        if resource == PODS:
            message = f"{supply.machine.name} has no pod slots left after DaemonSets"
            yield finding(
                message, at=workload.intent.keys.at("instance_type"), hint="choose a type with a higher pod limit"
            )
            continue
        most = amount_text(resource, amount) if (amount := largest_request(best, resource)) else None
        lower = f"lower {what_to_lower(workload, resource)} to {most}, or " if most else ""
        if not most and best.fit.node.free[resource]:
            lower = f"{_lower_the_rest(best, resource)}, or "
        grow = "raise the pool's node_disk_size" if resource == DISK and supply.is_pool else "choose a larger type"
        message = f"{subtraction(best, resource)}; {f'at most {most} fits' if most else 'nothing fits'}"
        if resource not in supply.node.allocatable and supply.machine.has_accelerators:
            message = f"{resource} is asked for, and {supply.machine.name} has {supply.machine.accelerator_resource}"
            grow = "set the def's gpu, which takes the resource's name from the machine"
        if len(placement.offers_of_type) > 1 and not placement.instance_type:
            message = f"none of the nodes that admit it has room, and {supply.machine.name} comes closest: {message}"
        elif resource == supply.machine.accelerator_resource and not (supply.is_pool or supply.machine.accelerators):
            grow = "choose a type with accelerators, or give attached ones as accelerators.count in a machine def"
        yield finding(
            message,
            at=workload.pod.request_origin(resource),
            related=_daemonsets(supply, resource),
            hint=lower + grow,
            hint_without_defs=f"{lower}{_room_for(resource, supply)}",
        )


@rule("does-not-fit", on=Placement)
def side_pod_does_not_fit(placement: Placement) -> Iterator[Finding]:
    for reach in placement.side_reaches:
        if reach.may_go_elsewhere or not reach.offers or not all(map(_lacking, reach.offers)):
            continue
        pod, offer = reach.pod, reach.offers[0]
        name, fleet = _lacking(offer)[0], offer.supply.fleet
        choosing = next((one for one in pod.needs.requirements if one.key == FLEET_LABEL), None)
        asked, free = amount_text(name, offer.demand.total[name]), figure(name, offer.fit.node.free[name])
        yield finding(
            f"{pod.role}: {asked} {noun(name)} asked; no type of {fleet or 'its nodes'} has that free "
            f"({offer.supply.machine.name} has {free})",
            at=pod.at(*choosing.path) if choosing else pod.request_origin(name),
            related=[Related(pod.request_origin(name), "its size")],
            hint=f"ask for less, or add a larger instance type{f' to {fleet}' if fleet else ''}",
        )


@rule("thin-headroom", WARNING, on=Placement)
def thin_headroom(placement: Placement) -> Iterator[Finding]:
    """One runner fits, but leaves under 1% of the machine's memory, so a DaemonSet that grows will stop it.

    Ask for a little less.
    """
    workload, best = placement.workload, placement.best_offer
    if not (workload.intent and best and placement.per_node and PODS in best.fit.node.free):
        return
    left, margin = best.fit.node.free[MEMORY] - best.demand.total[MEMORY], best.supply.machine.memory // 100
    if left < margin:
        most = (largest_request(best, MEMORY) - margin) // MIB
        lower = f"lower {what_to_lower(workload, MEMORY)} to {most}Mi"
        yield finding(
            f"{subtraction(best, MEMORY)}; that leaves {left // MIB}Mi, under 1% of the machine",
            at=workload.pod.request_origin(MEMORY),
            hint=lower if most > 0 else _lower_the_rest(best, MEMORY),
        )


@rule("stranded-accelerators", WARNING, on=Placement)
def stranded_accelerators(placement: Placement) -> Iterator[Finding]:
    """A node runs out of CPU, memory or disk while it still has accelerators for another runner.

    Ask for what the hint says, and every accelerator can be used.
    """
    workload, best, per_node = placement.workload, placement.best_offer, placement.per_node
    if not (workload.intent and best and per_node):
        return
    machine = best.supply.machine
    if any(offer.is_usable and offer.supply.machine.name != machine.name for offer in placement.offers_of_type):
        return  # no size suits every type
    if (possible := best.fit.counts.get(machine.accelerator_resource, 0)) <= per_node:
        return
    idle = machine.accelerators - per_node * best.demand.total[machine.accelerator_resource]
    for resource in (name for name in best.fit.limits if name in SIZE_KEYS):
        most = largest_request(best, resource, possible)
        lower = f"with {what_to_lower(workload, resource)} at {amount_text(resource, most)} or less, {possible} fit"
        yield finding(
            f"{noun(resource)} runs out after {counted(per_node, 'runner')} on {machine.name}, "
            f"leaving {idle} of {machine.accelerators} accelerators idle",
            at=workload.pod.request_origin(resource),
            hint=lower if most else _lower_the_rest(best, resource),
        )


@rule("not-checked", on=Placement)
def resource_not_checked(placement: Placement) -> Iterator[Finding]:
    best = placement.best_offer if placement.workload.intent else None
    for resource in unchecked(best.demand, best.fit) if best else ():
        if best and resource != PODS:
            machine = best.supply.machine
            key = {DISK: "disk", machine.accelerator_resource: "accelerators.count"}.get(resource, "resources")
            yield finding(
                f"{noun(resource)} is not checked: there is no figure for it on {machine.name}",
                at=placement.workload.pod.request_origin(resource),
                hint=f"set {key} in a machine def, or check it by hand and accept this with allow",
            )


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
