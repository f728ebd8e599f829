"""What GKE asks of pods on its nodes."""

from collections.abc import Iterator

from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding
from fleetgen.rules.registry import finding, rule

_PLACEMENT_POLICY = "cloud.google.com/placement-policy-name"


@rule("missing-key", on=Placement)
def needs_a_placement_policy(placement: Placement) -> Iterator[Finding]:
    workload, tpu = placement.workload, placement.home and placement.home.supply.machine.tpu
    is_large = tpu and tpu.generation == "7x" and workload.hosts > 1
    if (
        is_large
        and workload.intent
        and all(one.key != _PLACEMENT_POLICY for one in workload.pod.needs.every_requirement)
    ):
        message = "a 7x slice of several hosts needs its placement policy"
        hint = f"add node_selector: {{{_PLACEMENT_POLICY}: NAME}}"
        yield finding(message, at=workload.intent.keys.at("tpu_topology"), hint=hint)
