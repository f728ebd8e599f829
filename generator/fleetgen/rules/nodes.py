"""Whether a cluster has nodes whose labels and taints admit a pod."""

from collections.abc import Iterator

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.refusal import Refusal
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import OS_LABEL, UNKNOWN
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import listed, nearest, quoted
from fleetgen.model.workload import Intent
from fleetgen.rules.registry import ERROR, WARNING, finding, rule


@rule("no-pool", ERROR, on=Placement)
def no_pool(placement: Placement) -> Iterator[Finding]:
    """The cluster has no nodes for a pod: its fleet is not deployed, lacks the type, launches none, or repels the pod.

    Add the fleet's module to the cluster or the type to the fleet, or fix the requirement, limit or toleration.
    """
    workload = placement.workload
    for refusal in (one for one in placement.refusals if not one.by_location):
        if refusal.supply is None:
            yield _without_nodes(refusal, workload.intent if refusal.reach is placement.work else None)
        elif refusal.obstacle and workload.cap.value != 0:  # a limit of 0 is a way to close a pool that is not in use
            reason = refusal.obstacle.reason
            message = f"{refusal.supply.name} can launch no {refusal.supply.machine.name}: {reason.value}"
            yield finding(message, at=reason.origin, hint=refusal.obstacle.hint, related=_the_pool(refusal.supply))
        elif not refusal.match.admits:
            yield _repelled(refusal, refusal.supply)


def _the_pool(supply: NodeSupply) -> list[Related]:
    return [Related(supply.name_source.at(), "the pool")] if supply.is_pool else []


def _repelled(refusal: Refusal, supply: NodeSupply) -> Finding:
    pod, unmet, taint = refusal.reach.pod, refusal.match.unmet, refusal.match.taint
    start = f"{pod.role} cannot run on {supply.name}"
    if unmet is None:
        assert taint
        value = f", value: {quoted(taint.value)}" if taint.value else ", operator: Exists"
        return finding(
            f"{start}: it does not tolerate the nodes' taint {taint.key}",
            at=pod.at("spec", "tolerations"),
            related=[Related(supply.taint_origin(taint), "the taint")],
            hint=f"give {pod.role} the toleration {{key: {taint.key}{value}}}",
        )
    has = supply.labels.get(unmet.key, UNKNOWN)
    if has.meeting(unmet):  # the nodes would do, but for what else the pod asks of that label
        others = [one for one in pod.needs.every_requirement if one.key == unmet.key and one != unmet]
        return finding(
            f"{start}: it asks for {unmet}, and also for {listed([str(one) for one in others], limit=3)}",
            at=pod.at(*unmet.path),
            related=[Related(pod.at(*one.path), "the other") for one in others[:1]],
            hint="remove one of them: a node has one value for each label",
        )
    reason = f"it asks for {unmet}, and the nodes have {has}"
    hint = "remove that, or change the pool's labels" if supply.is_pool else "remove that"
    plain = ""
    if unmet.key == OS_LABEL and supply.is_pool:
        image = "windows2022@latest" if "windows" in unmet.values else "al2023@latest"
        remedy = "" if "windows" in unmet.values else ", or os: windows in the runner's def"
        hint = f"the node's image decides its OS: set node_image: {image} in the fleet{remedy}"
        plain = f"the node's image decides its OS: send the pod to a pool whose class has the alias {image}"
    where = pod.at(*unmet.path)
    return finding(f"{start}: {reason}", at=where, related=_the_pool(supply), hint=hint, hint_without_defs=plain)


def _without_nodes(refusal: Refusal, intent: Intent | None) -> Finding:
    pod, nodes, choosing = refusal.reach.pod, refusal.reach.nodes, refusal.fleet_requirement
    fleet = intent.fleet if intent else listed(choosing.values, "or") if choosing else None
    members = [supply for supply in nodes.supplies if fleet and supply.fleet == fleet]
    if intent and members:
        types = listed(dict.fromkeys(one.machine.name for one in members if one.is_release == intent.is_release))
        key = "release" if intent.is_release else "instances"
        lacking = intent.instance_type or "type"
        return finding(
            f"the fleet {fleet} has no {lacking} under {key}{f'; it has {types}' if types else ''}",
            at=intent.keys.at("instance_type"),
            related=[Related(members[0].owner, "the fleet")] if members[0].owner else [],
            hint="add the type there, or change instance_type or node_fleet",
        )
    wanted = choosing or refusal.match.unmet
    reason, hint = f"no node has {wanted}", "remove that, or add a pool with it"
    if fleet and fleet in nodes.excluded:
        reason, hint = nodes.excluded[fleet].reason.value, nodes.excluded[fleet].hint
    elif fleet:
        reason = f"the cluster does not deploy the fleet {fleet}"
        hint = f"add the module that defines {fleet} to its modules"
    return finding(
        reason if intent else f"{pod.role} would have no nodes: {reason}",
        at=pod.at(*wanted.path) if wanted else pod.at(),
        related=[Related(nodes.modules, "the cluster's modules")] if nodes.modules else [],
        hint=hint,
    )


@rule("selector-needs-nodes", WARNING, on=Placement)
def selector_needs_nodes(placement: Placement) -> Iterator[Finding]:
    """A pod asks for a label that its pool does not declare, so Karpenter launches no node for it. Or a runner names
    no nodes, and none of those that its cluster describes admits it.

    Declare the label with `extra_labels` in the fleet's entry, or correct the selector, the tolerations or the
    description of the nodes.
    """
    for pod, supply, wanted in placement.undeclared:
        if wanted.key not in supply.levels:
            value = wanted.values[0] if wanted.operator == "In" else "VALUE"
            hint = f"add extra_labels: {{{wanted.key}: {quoted(value)}}} to the fleet's entry"
            labels = [*supply.levels, *supply.labels]
            by_name = next((label for label in labels if label.endswith(f"/{wanted.key}")), None)
            if meant := nearest(wanted.key, [*supply.labels, *supply.levels], cutoff=0.85) or by_name:
                hint = f"did you mean {meant}? Otherwise {hint}"
            message = f"{supply.name} does not declare {wanted.key}, so only nodes that already run can match"
            plain = f"correct it, or add the label to spec.template.metadata.labels of {supply.name}"
            yield finding(message, at=pod.at(*wanted.path), hint=hint, hint_without_defs=plain)
