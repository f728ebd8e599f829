"""What a NodePool itself says, whichever cluster has it."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from fleetgen.documents.document import Document, Fragment
from fleetgen.kubernetes.values import hard_taints, requirement
from fleetgen.model.finding import Sourced
from fleetgen.model.labels import ANY, ARCH_LABEL, OLDER_LABELS, OS_LABEL, TYPE_LABEL, Choices, Requirement, Taint
from fleetgen.model.quantity import parse_duration
from fleetgen.model.supply import MinValues
from fleetgen.nodes.karpenter.clouds import AUTO_MODE_INSTANCE, CLOUDS, EC2, Cloud
from fleetgen.nodes.karpenter.labels import INSTANCE

_OF_TYPES = (TYPE_LABEL, ARCH_LABEL, OS_LABEL, INSTANCE, AUTO_MODE_INSTANCE, "karpenter.azure.com/sku-")


class PoolSpec(Struct, frozen=True):
    name: Fragment
    class_reference: Sourced[str]
    cloud: Cloud
    requirements: list[Requirement]
    """To Karpenter, the template's labels are requirements too."""
    choices: Mapping[str, Sourced[Choices]]
    """The values that those allow for each label. The source is the last requirement on it."""
    min_values: tuple[MinValues, ...]
    """Those of the labels that tell types apart."""
    taints: tuple[Taint, ...]
    """Without the startup taints, which are gone before a pod is placed."""
    consolidation: Fragment | None
    """The policy, if it evicts pods from nodes that are not full."""
    consolidate_after: str

    @classmethod
    @lru_cache(maxsize=1024)  # clusters share their pools' documents
    def of(cls, document: Document) -> "PoolSpec":
        root = document.root
        node, disruption = root["spec"]["template"]["spec"], root["spec"]["disruption"]
        stated = [(requirement(item, root), item) for item in node["requirements"]]
        requirements = [*_labels(root), *(wanted for wanted, _ in stated)]
        return cls(
            name=root["metadata"]["name"],
            class_reference=node["nodeClassRef"]["name"].sourced(),
            cloud=CLOUDS.get(node.get("nodeClassRef", "kind"), EC2),
            requirements=requirements,
            choices=_choices(root, requirements),
            min_values=tuple(
                MinValues(wanted.key, item["minValues"].sourced())
                for wanted, item in stated
                if item.get("minValues") and wanted.key.startswith(_OF_TYPES)
            ),
            taints=hard_taints(node["taints"]),
            consolidation=disruption["consolidationPolicy"] if _evicts(disruption) else None,
            consolidate_after=disruption.get("consolidateAfter", default="0s"),
        )

    @property
    def keep_empty(self) -> float:
        """In seconds."""
        return math.inf if self.consolidate_after == "Never" else parse_duration(self.consolidate_after)


def _labels(root: Fragment) -> list[Requirement]:
    path = ("spec", "template", "metadata", "labels")
    labels = root.get(*path, default={})
    return [Requirement(OLDER_LABELS.get(key, key), "In", (value,), (*path, key)) for key, value in labels.items()]


def _choices(root: Fragment, requirements: Sequence[Requirement]) -> dict[str, Sourced[Choices]]:
    left: dict[str, Sourced[Choices]] = {}
    for wanted in requirements:
        before = left[wanted.key].value if wanted.key in left else ANY
        left[wanted.key] = Sourced(before.meeting(wanted), root.follow(wanted.path))
    return left


def _evicts(disruption: Fragment) -> bool:
    """A budget of no nodes, at all times, switches consolidation off."""
    if disruption.get("consolidationPolicy") == "WhenEmpty" or disruption.get("consolidateAfter") == "Never":
        return False
    always = (budget for budget in disruption["budgets"] if not budget["schedule"])
    return not any(
        str(budget.get("nodes")) in ("0", "0%") and "Underutilized" in budget.get("reasons", default=["Underutilized"])
        for budget in always
    )
