"""Runners that name no fleet, against the nodes that their own constraints admit."""

from collections.abc import Iterable, Iterator, Sequence

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.refusal import closest
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import ABSENT, TYPE_LABEL, UNKNOWN, Choices
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import listed, quoted
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import finding, rule


def _goes_to_unknown_nodes(placement: Placement) -> bool:
    """An unmodelled pool has a warning of its own."""
    work = placement.work
    is_lost = work.may_go_elsewhere and not work.nodes.unmodelled_may_admit(work.pod.needs)
    return placement.workload.intent is not None and is_lost


def _nodes_that_refuse(placement: Placement) -> Sequence[NodeSupply]:
    """For a runner with a type, those are the real Nodes of that type. A dump lacks a group that is scaled to 0."""
    supplies = placement.work.nodes.supplies
    best = placement.best_offer
    if placement.instance_type and best and best.supply.is_assumed and not placement.places:
        return [one for one in supplies if one.is_observed and one.machine.name == placement.instance_type]
    return supplies if _goes_to_unknown_nodes(placement) else ()


def _label_values(supplies: Iterable[NodeSupply], key: str) -> Choices:
    """The instance types of one pool may differ in a label."""
    known = [choices for one in supplies if (choices := one.labels.get(key, UNKNOWN)) != UNKNOWN]
    open_ended = next((choices for choices in known if choices.values is None), None)
    return open_ended or Choices(frozenset(value for choices in known for value in choices.values or ()))


@rule("selector-needs-nodes", on=Placement)
def no_described_node_admits(placement: Placement) -> Iterator[Finding]:
    supplies = _nodes_that_refuse(placement)
    if not (nearest := closest(placement.work, supplies)):
        return
    pod, supply, found = placement.work.pod, nearest.supply, nearest.match
    assert supply
    start, nodes = f"no node that the cluster describes admits {pod.role}", Related(supply.name_source.at(), "closest")
    if wanted := found.unmet or next(iter(found.unknown), None):
        has = _label_values((one for one in supplies if one.name == supply.name), wanted.key)
        yield finding(
            f"{start}: it asks for {wanted}, and {supply.name} has {has}",
            at=pod.at(*wanted.path),
            related=[nodes],
            hint="correct it, or describe such nodes with labels in the inventory, or under existing",
            hint_without_defs="correct it, or also name the file of the NodePool or the Nodes that have it",
        )
    elif taint := found.taint:
        value = f"value: {quoted(taint.value)}" if taint.value else "operator: Exists"
        yield finding(
            f"{start}: it does not tolerate the taint {taint.key} of {supply.name}",
            at=pod.at("spec", "tolerations"),
            related=[Related(supply.taint_origin(taint), "the taint")],
            hint=f"add tolerations: [{{key: {taint.key}, {value}}}]"
            + (f", or set node_fleet: {supply.fleet}" if supply.owner and supply.fleet else ""),
        )
    elif nearest.obstacle:
        reason = nearest.obstacle.reason
        message = f"{start}: {supply.name} can launch no {supply.machine.name}, as {reason.value}"
        yield finding(message, at=reason.origin, related=[nodes], hint=nearest.obstacle.hint)


@rule("selector-needs-nodes", on=Placement)
def nodes_have_no_type(placement: Placement) -> Iterator[Finding]:
    intent = placement.workload.intent
    nodes = [one for one in placement.work.nodes.supplies if one.is_observed]
    if intent and intent.instance_type and nodes and all(one.labels[TYPE_LABEL] == ABSENT for one in nodes):
        yield finding(
            f"it selects nodes by {TYPE_LABEL}, and none of the cluster's Nodes has that label",
            at=intent.keys.at("instance_type"),
            related=[Related(nodes[0].name_source.at(), "one of them")],
            hint="remove instance_type and use node_selector, or give the nodes the label",
        )


@rule("not-checked", on=Deployment)
def describes_no_nodes(deployment: Deployment) -> Iterator[Finding]:
    unchecked = [
        one for one in deployment.runners.values() if _goes_to_unknown_nodes(one) and not one.work.nodes.supplies
    ]
    if unchecked and deployment.cluster.complete:
        names = listed([one.name for one in unchecked], limit=4)
        yield finding(
            f"the cluster describes no nodes, so it is not checked that there is room for {names}",
            at=deployment.cluster.at(),
            hint="add an inventory, or list the output of `kubectl get nodes -o json` under existing",
            about=unchecked,
        )


@rule("no-inventory", on=Placement)
def no_inventory_admits(placement: Placement) -> Iterator[Finding]:
    workload, caps = placement.workload, placement.caps
    was_counted = caps and caps.asked == "auto" and caps.cap is not None and not caps.stopped_by
    if was_counted and placement.room is None and not placement.refusals:
        yield finding(
            f"auto has nothing to count: no entry of the inventory admits {placement.work.pod.role}",
            at=workload.cap.origin,
            hint="list its nodes in the inventory, with their labels, or write a number",
        )
