"""Labels and taints of nodes, and what pods ask of them."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.model.finding import Origin, Path
from fleetgen.model.text import listed

FLEET_LABEL = "node-fleet"
TYPE_LABEL = "node.kubernetes.io/instance-type"
ARCH_LABEL = "kubernetes.io/arch"
OS_LABEL = "kubernetes.io/os"
HOST_LABEL = "kubernetes.io/hostname"
ZONE_LABEL = "topology.kubernetes.io/zone"
REGION_LABEL = "topology.kubernetes.io/region"
OLDER_LABELS = {
    "beta.kubernetes.io/arch": ARCH_LABEL,
    "beta.kubernetes.io/os": OS_LABEL,
    "beta.kubernetes.io/instance-type": TYPE_LABEL,
    "failure-domain.beta.kubernetes.io/zone": ZONE_LABEL,
    "failure-domain.beta.kubernetes.io/region": REGION_LABEL,
}
"""Deprecated labels, each with its replacement. Nodes still carry both, with the same value."""
HARD_AFFINITY = "requiredDuringSchedulingIgnoredDuringExecution"

_COMPARISONS = {"Gt": ">", "Gte": ">=", "Lt": "<", "Lte": "<="}


class Requirement(Struct, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()
    path: Path = ()
    """Its path in the object that has it."""

    @property
    def needs_label(self) -> bool:
        return self.operator not in ("NotIn", "DoesNotExist")

    def holds(self, labels: Mapping[str, str]) -> bool:
        return bool((only(labels[self.key]) if self.key in labels else ABSENT).meeting(self))

    def __str__(self) -> str:
        if self.operator in ("Exists", "DoesNotExist"):
            return f"{'the' if self.needs_label else 'no'} label {self.key}"
        sign = {"In": "=", "NotIn": "!=", **_COMPARISONS}.get(self.operator, f" {self.operator} ")
        return f"{self.key}{sign}{listed(self.values, 'or' if self.needs_label else 'and', limit=6)}"


class Choices(Struct, frozen=True):
    """The values that one label may have on a node that is yet to be launched. It is false if none is left."""

    values: frozenset[str] | None = None
    """None means any value that the other fields allow."""
    may_lack: bool = False
    """Whether the node may be without the label."""
    excluded: frozenset[str] = frozenset()
    least: float = -math.inf
    most: float = math.inf
    pattern: str = ""

    def __bool__(self) -> bool:
        return self.may_lack or (self.least <= self.most if self.values is None else bool(self.values))

    def __str__(self) -> str:
        if self.values is None:
            return "other values"
        return listed(sorted(self.values), "or", limit=6) or "no such label"

    @property
    def single(self) -> str | None:
        """The value, if there is no choice."""
        return next(iter(self.values)) if self.values and len(self.values) == 1 and not self.may_lack else None

    def allows(self, value: str) -> bool:
        if self.values is not None and value not in self.values:
            return False
        is_bounded = (self.least, self.most) != (-math.inf, math.inf)
        in_range = not is_bounded or (_is_integer(value) and self.least <= int(value) <= self.most)
        return in_range and value not in self.excluded and bool(not self.pattern or re.fullmatch(self.pattern, value))

    def meeting(self, requirement: Requirement) -> "Choices":
        """The choices that are left once the requirement has to hold."""
        return _meeting(self, requirement.operator, requirement.values)


ANY = Choices()
UNKNOWN = Choices(may_lack=True)
ABSENT = Choices(frozenset(), may_lack=True)


@lru_cache(maxsize=4096)
def only(value: str) -> Choices:
    return Choices(frozenset([value]))


def _is_integer(text: str) -> bool:
    return re.fullmatch("[-+]?[0-9]{1,19}", text) is not None


@lru_cache(maxsize=4096)
def _meeting(choices: Choices, operator: str, values: tuple[str, ...]) -> Choices:
    left = replace(choices, may_lack=choices.may_lack and operator in ("NotIn", "DoesNotExist"))
    candidates: Iterable[str] | None = choices.values
    if operator == "In":
        candidates = values
    elif operator == "NotIn":
        left = replace(left, excluded=choices.excluded.union(values))
    elif operator in _COMPARISONS and len(values) == 1 and _is_integer(values[0]):
        bound = int(values[0]) + {"Gt": 1, "Lt": -1}.get(operator, 0)
        is_floor = operator.startswith("G")
        left = replace(left, least=max(left.least, bound)) if is_floor else replace(left, most=min(left.most, bound))
    elif operator != "Exists":
        candidates = ()
    return left if candidates is None else replace(left, values=frozenset(filter(left.allows, candidates)))


class Taint(Struct, frozen=True):
    key: str
    value: str = ""
    effect: str = "NoSchedule"
    path: Path = ()
    origin: Origin | None = None
    """Where it is set, if not in the document that describes the nodes."""
    is_tolerated_on_request: bool = False
    """Whether admission adds a toleration to a pod that selects the taint's key as a label, or requests it."""

    @property
    def identity(self) -> tuple[str, str, str]:
        """The fields that make two taints equal, wherever they are written."""
        return self.key, self.value, self.effect


class Toleration(Struct, frozen=True):
    key: str
    value: str | None
    """None is any value."""
    effect: str

    def tolerates(self, taint: Taint) -> bool:
        return self.key in ("", taint.key) and self.value in (None, taint.value) and self.effect in ("", taint.effect)
