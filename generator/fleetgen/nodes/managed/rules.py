"""The rules for nodes that no provisioner describes."""

from collections.abc import Iterable, Iterator

from fleetgen.hardware.platforms import TAINTS_BY_LABEL
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding
from fleetgen.model.labels import Requirement, Taint
from fleetgen.model.pod import NodeNeeds
from fleetgen.model.resources import CPU, PODS
from fleetgen.model.workload import Workload
from fleetgen.rules.registry import WARNING, finding, rule

_PLACEMENT_POLICY = "cloud.google.com/placement-policy-name"


@rule("missing-key", on=Placement)
def needs_a_placement_policy(placement: Placement) -> Iterator[Finding]:
    workload, tpu = placement.workload, placement.best_offer and placement.best_offer.supply.machine.tpu
    is_large = tpu and tpu.generation == "7x" and workload.hosts > 1
    if (
        is_large
        and workload.intent
        and all(one.key != _PLACEMENT_POLICY for one in workload.pod.needs.every_requirement)
    ):
        message = "a 7x slice of several hosts needs its placement policy"
        hint = f"add node_selector: {{{_PLACEMENT_POLICY}: NAME}}"
        yield finding(message, at=workload.intent.keys.at("tpu_topology"), hint=hint)


@rule("nothing-reserved", WARNING, on=Placement)
def nothing_reserved(placement: Placement) -> Iterator[Finding]:
    """Pods are counted against the whole of a machine, but the kernel and the kubelet keep part of every node.

    Set `reserved` in the machine def to its size less the Allocatable of `kubectl describe node`. For a cloud's
    custom type, set `nodepools.platform`.
    """
    for offer in placement.offers_of_type:
        machine, offered = offer.supply.machine, offer.supply.node.allocatable
        if machine.origin and not machine.reserved and PODS in offered and offered[CPU] == machine.vcpu * 1000:
            yield finding(
                f"nothing of {machine.name} is reserved, so pods may seem to fit that a real node has no room for",
                at=machine.origin,
                hint="set reserved: {cpu, memory} to its size less a real node's allocatable, "
                "or set nodepools.platform to eks, gke or aks",
            )


@rule("no-pool", on=Workload)
def selects_tainted_nodes(workload: Workload) -> Iterator[Finding]:
    for pod in workload.pods:
        needs = pod.needs
        repelled = [_repelled(needs, (*needs.requirements, *term)) for term in needs.alternatives]
        for wanted, taint in repelled[0] if repelled and all(repelled) else ():
            yield finding(
                f"{pod.role} asks for {wanted}, and does not tolerate those nodes' taint {taint.key}",
                at=pod.at(*wanted.path),
                hint=f"give {pod.role} the toleration {{key: {taint.key}, value: {taint.value}}}",
            )


def _repelled(needs: NodeNeeds, requirements: Iterable[Requirement]) -> list[tuple[Requirement, Taint]]:
    """The requirements that only tainted nodes meet, each with the taint, if the pod does not tolerate it."""
    insisting = (one for one in requirements if one.operator == "In" and len(one.values) == 1)
    taints = ((one, TAINTS_BY_LABEL.get((one.key, one.values[0]))) for one in insisting)
    return [(one, taint) for one, taint in taints if taint and not needs.tolerates(taint)]
