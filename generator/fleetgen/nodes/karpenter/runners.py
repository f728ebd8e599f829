"""What Karpenter needs from the pods of runners."""

from collections.abc import Iterator

from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Related
from fleetgen.model.resources import CPU, MEMORY
from fleetgen.model.workload import Role
from fleetgen.rules.registry import WARNING, finding, rule

_PROTECTION, _OLDER = "karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"


@rule("may-be-evicted", WARNING, on=Placement)
def may_be_evicted(placement: Placement) -> Iterator[Finding]:
    """Karpenter may evict a runner in the middle of a job, to consolidate its node or to replace it.

    Annotate its pods with `karpenter.sh/do-not-disrupt: "true"`, or let the pool consolidate only `WhenEmpty`.
    """
    if placement.workload.role is not Role.RUNNERS:
        return
    for reach in placement.reaches:
        annotations = reach.pod.annotations
        if annotations.get(_PROTECTION, "false") != "false":
            continue
        pools = [offer.supply for offer in reach.usable if offer.supply.is_pool]
        hint = f'give the pod the annotation {_PROTECTION}: "true"'
        if _OLDER in annotations and pools:
            message = f"Karpenter v1 no longer reads {_OLDER}, and may evict {reach.pod.role} during a job"
            yield finding(message, at=reach.pod.at("metadata", "annotations", _OLDER), hint=hint)
        elif (supply := next((pool for pool in pools if pool.consolidation), None)) and supply.consolidation:
            yield finding(
                f"the pool {supply.name} consolidates busy nodes, which evicts {reach.pod.role} during a job",
                at=reach.pod.at("metadata", "annotations"),
                related=[Related(supply.consolidation.at(), "the pool")],
                hint=hint,
            )


@rule("no-requests", on=Placement)
def node_is_sized_by_nothing(placement: Placement) -> Iterator[Finding]:
    work, requests = placement.work, placement.workload.pod.requests + placement.workload.overhead
    is_on_pools = work.usable and all(offer.supply.is_pool and offer.places is None for offer in work.usable)
    is_sized = requests[CPU] or requests[MEMORY] or any(offer.fit.count == 1 for offer in work.usable)
    if placement.workload.role is Role.RUNNERS and is_on_pools and not (is_sized or placement.instance_type):
        yield finding(
            f"{work.pod.role} has no requests, so Karpenter puts all the runners on one small node",
            at=work.pod.at(*work.pod.main.path, "resources"),
            hint="set vcpu and memory",
            hint_without_defs="give it resources.requests, with the cpu and memory that a job needs",
        )
