"""The labels and taints of a pool's nodes, and whether a pod can be scheduled to them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

FLEET_LABEL = "node-fleet"
TYPE_LABEL = "node.kubernetes.io/instance-type"
ARCH_LABEL = "kubernetes.io/arch"
HARD_AFFINITY = "requiredDuringSchedulingIgnoredDuringExecution"


class Mismatch(NamedTuple):
    path: tuple[str, ...]
    """In the pod's spec."""
    reason: str


class NodeMarks(NamedTuple):
    labels: dict[str, tuple[str, ...]]
    """The values that each declared label may have. Empty for a label that may have any."""
    taints: list[dict[str, Any]]

    @classmethod
    def of(cls, node_pool: Mapping[str, Any]) -> "NodeMarks":
        template = node_pool["spec"]["template"]
        labels: dict[str, tuple[str, ...]] = {
            key: (value,) for key, value in ((template.get("metadata") or {}).get("labels") or {}).items()
        }
        for wanted in template["spec"].get("requirements") or ():
            if wanted.get("operator") != "DoesNotExist":
                values = wanted.get("values", ()) if wanted.get("operator") == "In" else ()
                labels.setdefault(wanted.get("key", ""), tuple(values))
        return cls(labels, template["spec"].get("taints") or [])

    def mismatches(self, spec: Mapping[str, Any]) -> Iterator[Mismatch]:
        """Why a pod can never be on these nodes. A label that is not declared here may still be there."""
        for key, value in (spec.get("nodeSelector") or {}).items():
            if not self._allows({"key": key, "operator": "In", "values": [value]}):
                has = " or ".join(self.labels[key])
                yield Mismatch(("nodeSelector", key), f"it selects {key}={value}, and the nodes have {has}")
        terms = (((spec.get("affinity") or {}).get("nodeAffinity") or {}).get(HARD_AFFINITY) or {}).get(
            "nodeSelectorTerms"
        )
        if terms and not any(all(map(self._allows, term.get("matchExpressions") or ())) for term in terms):
            yield Mismatch(("affinity", "nodeAffinity"), "its node affinity excludes the nodes' labels")
        for taint in self.taints:
            tolerated = any(_tolerates(toleration, taint) for toleration in spec.get("tolerations") or ())
            if taint.get("effect") != "PreferNoSchedule" and not tolerated:
                yield Mismatch(("tolerations",), f"it does not tolerate the nodes' taint {taint.get('key')}")

    def _allows(self, expression: Mapping[str, Any]) -> bool:
        possible = set(self.labels.get(expression.get("key", ""), ()))
        named = set(expression.get("values") or ())
        verdicts = {"In": possible & named, "NotIn": possible - named, "DoesNotExist": set()}
        return not possible or bool(verdicts.get(expression.get("operator", ""), possible))


def _tolerates(toleration: Mapping[str, Any], taint: Mapping[str, Any]) -> bool:
    if toleration.get("effect") not in (None, taint.get("effect")):
        return False
    if toleration.get("operator") == "Exists":
        return not toleration.get("key") or toleration["key"] == taint.get("key")
    return (toleration.get("key"), toleration.get("value", "")) == (taint.get("key"), taint.get("value", ""))
