"""Floors and caps, against each other and against the nodes that there can be."""

from collections import Counter
from collections.abc import Iterator

from fleetgen.kubernetes.placement import Placement, without_room_at_floor
from fleetgen.model.finding import Finding, Related
from fleetgen.model.pod import Charge
from fleetgen.model.resources import amount_text
from fleetgen.model.text import counted, listed
from fleetgen.model.workload import Role, Workload
from fleetgen.project.deployment import Deployment
from fleetgen.project.runner import Runner
from fleetgen.rules.oversubscription import factor_for_limits
from fleetgen.rules.registry import ERROR, WARNING, finding, rule


def _is_worth_counting(placement: Placement) -> bool:
    """False where another rule reports a fault that must be fixed first."""
    return placement.workload.has_known_caps and placement.per_node > 0 and not placement.refusals


@rule("min-above-max", ERROR, on=Placement)
def min_above_max(placement: Placement) -> Iterator[Finding]:
    """The floor is above the cap, which the chart and KubeRay refuse.

    Lower `min_runners` or raise the cap, for one cluster if need be.
    """
    workload = placement.workload
    floor, cap, caps = workload.floor, workload.cap, placement.caps
    is_counted = caps and caps.asked == "auto"
    if cap.value is not None and floor.value > cap.value and (not is_counted or _is_worth_counting(placement)):
        yield finding(
            f"{workload.floor_key} ({floor.value}) is above {workload.cap_key} ({cap.value})",
            at=floor.origin,
            related=[Related(cap.origin, "the cap")],
            hint=f"lower {workload.floor_key} or raise the cap",
        )


@rule("no-inventory", ERROR, on=Runner)
def no_inventory(runner: Runner) -> Iterator[Finding]:
    """`max_runners: auto` counts the cluster's inventory, which lists no node of the runner's type.

    List the nodes under `inventory`, or give this cluster a number.
    """
    if runner.caps.asked == "auto" and not (runner.is_inventoried or runner.is_excluded):
        name = runner.instance_type
        yield finding(
            f"auto has nothing to count: the inventory lists no {name or 'nodes'}",
            at=runner.at("max_runners"),
            hint=f"add {{instance_type: {name or 'TYPE'}, nodes: N}} to the cluster's inventory, or write a number",
        )


@rule("auto-is-zero", WARNING, on=Placement)
def auto_is_zero(placement: Placement) -> Iterator[Finding]:
    """`max_runners: auto` comes to 0, although the inventory has nodes for the runner. No job would start.

    Add a node, or make room on those that are there. To stop a runner on purpose, write 0.
    """
    caps = placement.caps
    is_zero = caps and caps.asked == "auto" and caps.cap == 0 and not caps.stopped_by
    if is_zero and placement.places and _is_worth_counting(placement):
        message = f"auto comes to 0: {_holding(placement)}"
        yield finding(message, at=placement.workload.cap.origin, hint="add a node, or make the runner smaller")


@rule("over-capacity", ERROR, on=Placement)
def over_capacity(placement: Placement) -> Iterator[Finding]:
    """One def's cap or floor exceeds what its nodes can ever hold, so the further runners wait for ever.

    Lower it, or write `max_runners: auto`.
    """
    workload = placement.workload
    key, wanted = (
        (workload.floor_key, workload.floor) if workload.cap.value is None else (workload.cap_key, workload.cap)
    )
    if not (wanted.value and _is_worth_counting(placement)) or (most := placement.most) is None or wanted.value <= most:
        return
    if workload.role is Role.SERVICE:
        message = f"{workload.pod.role} finds no room: {_holding(placement)}"
        yield finding(
            message, at=workload.pod.at("spec", "tolerations"), hint="add a node, or send it to another fleet"
        )
        return
    inventory = [group for offer in placement.work.usable for group in offer.supply.inventory or ()]
    yield finding(
        f"{key} is {wanted.value}, but {_holding(placement)}",
        at=wanted.origin,
        related=[Related(group.origin, "the inventory") for group in inventory[:1]],
        hint=f"write {most} or less{', or auto' if key == 'max_runners' and inventory else ''}",
    )


def _holding(placement: Placement) -> str:
    workload, reach = placement.workload, placement.work
    if placement.companion and placement.most == placement.most_companions != placement.most_work:
        return f"the nodes that {placement.companion.pod.role} may use hold {placement.most}"
    counts = {offer.fit.count for offer in placement.offers_of_type if offer.is_usable}
    least = f"{min(counts)} to " if len(counts) > 1 else ""
    each = f"{least}{placement.per_node} on each" if workload.hosts == 1 else f"{workload.hosts} for each runner"
    details = ", ".join([each, *placement.narrowing])
    if not reach.is_inventory_only:
        return f"at most {placement.most} can run at once ({details})"
    offers = reach.usable or placement.offers_of_type
    nodes = len({place for offer in offers for place in offer.places or ()})
    types = listed(dict.fromkeys(offer.supply.machine.name for offer in offers), limit=3)
    where = " at its location" if placement.is_located else ""
    return f"{counted(nodes, 'node')} of {types}{where} hold {placement.most} ({details})"


@rule("over-capacity", on=Deployment)
def scan_over_capacity(deployment: Deployment) -> Iterator[Finding]:
    for placement in deployment.runners.values():
        workload = placement.workload
        if workload.role is Role.TASK and workload.intent and _is_worth_counting(placement) and placement.room == 0:
            yield finding(
                f"the scan needs {counted(workload.hosts, 'node')}, and the inventory has {len(placement.places)}",
                at=workload.intent.keys.at("tpu_topology"),
                hint="correct the topology, the location or the inventory",
                about=[placement],
            )


@rule("floors-do-not-fit", WARNING, on=Deployment)
def floors_do_not_fit(deployment: Deployment) -> Iterator[Finding]:
    """The inventory holds each def's `min_runners` by itself, but not all of them at once.

    Lower a floor, or add nodes. Idle runners keep their room, so other shapes' jobs wait too.
    """
    fitting = [one for one in deployment.placements if one.workload.floor.value and _holds_its_floor(one)]
    for placement, bound in without_room_at_floor(fitting):
        workload = placement.workload
        others = [one for one in fitting if one is not placement and not set(one.places).isdisjoint(placement.places)]
        idle = counted(workload.floor.value, "idle runner")
        yield finding(
            f"beside the floors of {listed([one.name for one in others], limit=4) or 'the others'}, "
            f"the inventory has room for {bound} of the {idle} of {workload.name}",
            at=workload.floor.origin,
            related=[Related(one.workload.floor.origin, "another floor") for one in others[:2]],
            hint="lower one of the floors, or add nodes",
            about=[placement, *others],
        )


def _holds_its_floor(placement: Placement) -> bool:
    return _is_worth_counting(placement) and (
        placement.most is None or placement.workload.floor.value <= placement.most
    )


@rule("uncapped", WARNING, on=Placement)
def uncapped(placement: Placement) -> Iterator[Finding]:
    """A scale set has no cap, but its nodes are reserved or inventoried, so they can run out.

    Set `max_runners`. GitHub then keeps further jobs in its queue, where another cluster can take them.
    """
    workload, intent, offers = placement.workload, placement.workload.intent, placement.work.offers
    if not (intent and placement.caps and placement.caps.asked == "unlimited" and workload.role is Role.RUNNERS):
        return
    is_fixed = any(offer.places is not None for offer in placement.offers_of_type)
    is_fixed = is_fixed and (intent.instance_type is not None or placement.work.is_inventory_only)
    nodes = f"{intent.instance_type} nodes" if intent.instance_type else "nodes"
    if workload.cap.value is None and (is_fixed or (offers and all(offer.supply.is_reserved for offer in offers))):
        yield finding(
            f"there is no cap, and its {nodes} are {'fixed' if is_fixed else 'reserved'}",
            at=intent.keys.at("max_runners"),
            hint=f"set {workload.cap_key}{': auto' if is_fixed else ''}",
        )


@rule("oversubscribed", on=Deployment)
def above_a_quota(deployment: Deployment) -> Iterator[Finding]:
    claims: dict[tuple[str, str, str], tuple[Charge, Counter[Workload]]] = {}
    for workload in (placement.workload for placement in deployment.placements):
        count = workload.floor.value if workload.cap.value is None else workload.cap.value
        if workload.role is Role.TASK or not workload.has_known_caps:
            continue
        for pod in workload.pods:
            pods = count * (workload.hosts if pod is workload.pod else 1)
            for charge in pod.charges:
                if pods and 0 < charge.amount <= charge.most.value:
                    _, totals = claims.setdefault((pod.namespace, charge.quota, charge.key), (charge, Counter()))
                    totals[workload] += charge.amount * pods
    for charge, totals in claims.values():
        most, claimed = charge.most.value, totals.total()
        if max(totals.values()) > most or claimed > most * factor_for_limits(deployment.cluster):
            terms = listed([f"{one.name} {amount_text(charge.resource, n)}" for one, n in totals.items()], limit=6)
            yield finding(
                f"the caps claim {amount_text(charge.resource, claimed)} of {charge.key} ({terms}), "
                f"and the ResourceQuota {charge.quota} allows {amount_text(charge.resource, most)}",
                at=charge.most.origin,
                hint="lower the caps, or raise the quota",
                about=totals,
            )
