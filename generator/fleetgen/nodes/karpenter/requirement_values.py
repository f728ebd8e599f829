"""The values in a pool's requirements that no instance type has, and whether a newer one may."""

import re
from collections.abc import Iterator
from functools import cache

from fleetgen.model.finding import Finding
from fleetgen.model.labels import ARCH_LABEL, OS_LABEL, TYPE_LABEL, Requirement
from fleetgen.model.text import suggestion
from fleetgen.nodes.karpenter.clouds import Cloud
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.rules.registry import finding

_NEWER_VALUES = {
    "instance-family": r"[a-z]{1,5}-?[0-9][-a-z0-9]*",
    "instance-size": r"[0-9]+xlarge|metal-[0-9]+xl",
    "gpu-name": "[-a-z0-9]+",
    "accelerator-name": "[-a-z0-9]+",
}
"""What a value looks like that may be newer than the catalogue. Any number may be, too."""
_USUAL_VALUES = {ARCH_LABEL: {"amd64", "arm64"}, CAPACITY_TYPE_LABEL: {"on-demand", "spot"}}


@cache
def known_values(cloud: Cloud, label: str) -> frozenset[str] | None:
    """The values that the catalogue's types have for a label. None if it does not know the label."""
    if label == OS_LABEL:
        return frozenset({"linux", "windows"})
    first = next(cloud.machines())
    if label not in cloud.labels(first):
        return None
    machines = [first] if label == CAPACITY_TYPE_LABEL else cloud.machines()
    return frozenset(value for one in machines for value in cloud.labels(one)[label].values or ()) or None


def unknown_values(pool: NodePool, wanted: Requirement) -> Iterator[tuple[int, str, bool]]:
    """Each value that no type has, by its index, with whether a newer type may have it."""
    own = _own_values(pool, wanted.key)
    if own.issuperset(wanted.values) or wanted.operator not in ("In", "NotIn"):
        return
    if (known := known_values(pool.cloud, wanted.key)) is None:
        return
    for index, value in enumerate(wanted.values):
        if value and value not in own and value not in known:
            yield index, value, _may_be_newer(pool.cloud, wanted.key, value)


def _own_values(pool: NodePool, label: str) -> set[str]:
    """Values that need no search of the catalogue, which is all that a fleet's pool has."""
    if label == TYPE_LABEL:
        return {*(pool.entry.instance_types if pool.entry else ()), *filter(pool.cloud.may_have, pool.cluster.machines)}
    return _USUAL_VALUES.get(label, set())


def _may_be_newer(cloud: Cloud, label: str, value: str) -> bool:
    if label == TYPE_LABEL or label.endswith("sku-name"):
        sizes = {name.partition(".")[2] for name in known_values(cloud, label) or ()}
        size = value.partition(".")[2]
        return cloud.may_have(value) and (
            size in sizes or re.fullmatch(_NEWER_VALUES["instance-size"], size) is not None
        )
    forms = (form for end, form in _NEWER_VALUES.items() if label.endswith(end))
    is_a_figure = value.isdigit() and not label.endswith(("family", "category", "size"))
    return is_a_figure or any(re.fullmatch(form, value) for form in forms)


def mistaken_values(pool: NodePool, wanted: Requirement, effect: str) -> Iterator[Finding]:
    for index, value, may_be_newer in unknown_values(pool, wanted):
        if not may_be_newer:
            what = "instance type" if wanted.key == TYPE_LABEL else f"value of {wanted.key}"
            known = known_values(pool.cloud, wanted.key) or ()
            yield finding(
                f"{value} is no {pool.cloud.name} {what}, so {effect}",
                at=pool.source.follow(wanted.path).at("values", index),
                hint=suggestion(value, known, "name one that exists" if len(known) > 30 else None),
            )


def has_only_mistakes(pool: NodePool, wanted: Requirement) -> bool:
    mistakes = sum(not may_be_newer for _, _, may_be_newer in unknown_values(pool, wanted))
    return wanted.operator == "In" and mistakes == len(wanted.values) > 0
