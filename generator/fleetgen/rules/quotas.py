"""Caps against the ResourceQuotas of their namespaces."""

from collections.abc import Iterator

from fleetgen.model.finding import Finding
from fleetgen.model.pod import Charge
from fleetgen.model.resources import amount_text
from fleetgen.model.text import listed
from fleetgen.model.workload import Role, Workload
from fleetgen.project.deployment import Deployment
from fleetgen.rules.oversubscription import factor_for_limits
from fleetgen.rules.registry import finding, rule


@rule("oversubscribed", on=Deployment)
def above_a_quota(deployment: Deployment) -> Iterator[Finding]:
    claims: dict[tuple[str, str, str], list[tuple[Workload, Charge, int]]] = {}
    for workload in (one.workload for one in deployment.placements):
        count = workload.floor.value if workload.cap.value is None else workload.cap.value
        for pod in workload.pods if workload.role is not Role.TASK else ():
            pods = count * (workload.hosts if pod is workload.pod else 1) if workload.has_known_caps else 0
            for charge in (one for one in pod.charges if pods and 0 < one.amount <= one.most.value):
                claims.setdefault((pod.namespace, charge.quota, charge.key), []).append((workload, charge, pods))
    for found in claims.values():
        charge, totals = found[0][1], dict.fromkeys((workload for workload, _, _ in found), 0)
        for workload, one, pods in found:
            totals[workload] += one.amount * pods
        most, claimed = charge.most.value, sum(totals.values())
        if max(totals.values()) > most or claimed > most * factor_for_limits(deployment.cluster):
            terms = listed([f"{one.name} {amount_text(charge.resource, n)}" for one, n in totals.items()], limit=6)
            yield finding(
                f"the caps claim {amount_text(charge.resource, claimed)} of {charge.key} ({terms}), "
                f"and the ResourceQuota {charge.quota} allows {amount_text(charge.resource, most)}",
                at=charge.most.origin,
                hint="lower the caps, or raise the quota",
                about=totals,
            )
