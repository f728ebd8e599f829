"""Which changes make Karpenter replace a pool's nodes.

Karpenter hashes a NodePool's template and an EC2NodeClass's spec. It does not hash requirements and selectors, but
checks each node against them.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.errors import BadValueError
from fleetgen.hardware import catalogue
from fleetgen.kubernetes.custom_resources import with_defaults
from fleetgen.kubernetes.objects import is_readable
from fleetgen.kubernetes.values import requirement
from fleetgen.model.labels import ABSENT, ANY, OS_LABEL, REGION_LABEL, TYPE_LABEL, UNKNOWN, Choices, Requirement, only
from fleetgen.model.output import Deployed, Impact, ImpactKind, Removal
from fleetgen.model.quantity import parse_duration, parse_quantity
from fleetgen.model.text import listed
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL, CLASS_SCHEMA, POOL_SCHEMA, image_family, type_labels
from fleetgen.output.deployed import ClusterState
from fleetgen.output.impacts import NO_LONGER_RENDERED
from fleetgen.schemas.library import Library

_SUBNETS, _RESERVATIONS = "subnetSelectorTerms", "capacityReservationSelectorTerms"
_MAY_CHANGE = {"requirements", "ipPrefixCount", _SUBNETS, _RESERVATIONS}
"""Fields that are not hashed.

The selectors of images and security groups are not listed, because a node must have exactly what they select.
"""
_LEFT_OUT_IF_ZERO = {"role", "rootVolume"}
"""Other fields are pointers, lists or maps, so that false, `[]` and `{}` hash differently from no value."""
_FREE_TEXT = {"labels", "annotations", "tags"}
_SET_BY_OTHERS = ("kubernetes.io/", "karpenter.sh/", "k8s.aws/", "aws.com/")
_POOL, _CLASS = ("karpenter.sh", "NodePool"), ("karpenter.k8s.aws", "EC2NodeClass")


def pool_drift(old: Fragment, new: Fragment, old_class: Fragment | None) -> list[str]:
    """The changed fields of the NodePool that make Karpenter replace nodes."""
    was, now = (_spec(pool, POOL_SCHEMA).get("template", {}) for pool in (old, new))
    fields = [key for part in ("metadata", "spec") for key in _differing(was.get(part, {}), now.get(part, {}))]
    return fields + ["requirements"] * _is_narrower(old, new, old_class)


def class_drift(old: Fragment, new: Fragment, *, is_reserved: bool) -> list[str]:
    """The changed fields of the EC2NodeClass that replace nodes.

    A changed selector is assumed to select other things.
    """
    was, now = (_spec(one, CLASS_SCHEMA) for one in (old, new))
    was["amiFamily"], now["amiFamily"] = _family(old), _family(new)
    one_of_which = (_SUBNETS, _RESERVATIONS) if is_reserved else (_SUBNETS,)  # a node uses one, so adding is safe
    lost = [key for key in one_of_which if not all(_is_selected(term, now.get(key, [])) for term in was.get(key, []))]
    return [*_differing(was, now), *lost]


def may_be_reserved(pool: Fragment, node_class: Fragment | None) -> bool:
    """`node_class` is None if it is deployed elsewhere."""
    on_capacity_type = [one for one in _requirements(pool) if one.key == CAPACITY_TYPE_LABEL]
    has_reservations = bool(on_capacity_type) if node_class is None else bool(node_class.get("spec", _RESERVATIONS))
    return has_reservations and reduce(Choices.meeting, on_capacity_type, ANY).allows("reserved")


def _spec(root: Fragment, schema: str) -> dict[str, Any]:
    spec: dict[str, Any] = with_defaults(root.get("spec", default={}), Library()[schema]["properties"]["spec"])
    return spec


def _family(node_class: Fragment) -> str:
    return image_family(node_class.get("spec", default={})) or "custom"


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    changed = (key for key in old | new if key not in _MAY_CHANGE and old.get(key) != new.get(key))
    return [key for key in changed if _hashed(key, old.get(key)) != _hashed(key, new.get(key))]


def _hashed(key: str, value: Any) -> Any:
    """Returns a form in which two values are equal exactly if Karpenter's hashes of them are."""
    if key in _FREE_TEXT:
        return sorted(value.items()) if isinstance(value, dict) else value
    if key == "kubelet":  # it is hashed as JSON
        return value or None
    if isinstance(value, list):
        return sorted({repr(_hashed(key, item)) for item in value})
    if isinstance(value, dict):
        entries = ((name, _hashed(name, inner)) for name, inner in sorted(value.items()))
        return [(name, inner) for name, inner in entries if inner is not None]
    with suppress(BadValueError):  # as for `Never`
        if key in ("expireAfter", "terminationGracePeriod"):
            return parse_duration(str(value))
        if key == "volumeSize":
            return parse_quantity(str(value)).milli
    return None if key in _LEFT_OUT_IF_ZERO and not value else value


def _is_selected(term: dict[str, Any], terms: list[dict[str, Any]]) -> bool:
    """Whether one of the terms selects all that this one does."""

    def covers(other: dict[str, Any]) -> bool:
        tags = term.get("tags", {})
        has_tags = all(key in tags and value in ("*", tags[key]) for key, value in other.get("tags", {}).items())
        return has_tags and all(term.get(key) == value for key, value in other.items() if key != "tags")

    return any(map(covers, terms))


def _requirements(pool: Fragment) -> list[Requirement]:
    return [replace(requirement(one, pool), path=()) for one in pool["spec"]["template"]["spec"]["requirements"]]


def _is_narrower(old: Fragment, new: Fragment, old_class: Fragment | None) -> bool:
    """Whether the old pool can have launched a node that the new requirements refuse."""
    was = _requirements(old)
    added = [one for one in _requirements(new) if one not in was]
    for labels in _possible_labels(old, was, old_class) if added else ():
        for wanted in added:
            had = labels.get(wanted.key, ANY if any(sign in wanted.key for sign in _SET_BY_OTHERS) else ABSENT)
            is_the_clusters_own = wanted.key == REGION_LABEL and had == ANY
            if not is_the_clusters_own and _loses_some(had, had.meeting(wanted)):
                return True
    return False


def _possible_labels(
    pool: Fragment, requirements: list[Requirement], node_class: Fragment | None
) -> Iterator[dict[str, Choices]]:
    """Yields the labels of each instance type that the pool can launch."""
    fixed = {key: only(value) for key, value in pool.get("spec", "template", "metadata", "labels", default={}).items()}
    if node_class and (family := _family(node_class)) != "custom":
        fixed[OS_LABEL] = only("windows" if family.startswith("windows") else "linux")
    if not may_be_reserved(pool, node_class):
        fixed[CAPACITY_TYPE_LABEL] = Choices(frozenset({"on-demand", "spot"}))
    named = reduce(Choices.meeting, (one for one in requirements if one.key == TYPE_LABEL), ANY).values
    for name in catalogue.names("ec2") if named is None else named:
        machine = catalogue.find(name)
        labels = (type_labels(machine) if machine else {}) | {TYPE_LABEL: only(name)} | fixed
        for one in requirements:
            labels[one.key] = labels.get(one.key, UNKNOWN).meeting(one)
        if all(labels.values()):
            yield labels


def _loses_some(had: Choices, left: Choices) -> bool:
    if had.values is not None or left.values is not None:
        return (had.values, had.may_lack) != (left.values, left.may_lack)
    is_tighter = (had.least, had.most, had.may_lack) != (left.least, left.most, left.may_lack)
    return is_tighter or any(map(had.allows, left.excluded))


def impacts(before: ClusterState, after: ClusterState) -> Iterator[Impact]:
    old_pools, new_pools = (_objects(side, _POOL, POOL_SCHEMA) for side in (before, after))
    old_classes, new_classes = (_objects(side, _CLASS, CLASS_SCHEMA) for side in (before, after))
    for name, old in old_pools.items():
        old_class, new_class = (classes.get(_class_name(old)) for classes in (old_classes, new_classes))
        is_reserved = old is not None and may_be_reserved(old, old_class)
        if name not in new_pools:  # after the runners, whose pods would keep its nodes from draining
            why = f"{NO_LONGER_RENDERED}, and deleting a pool drains its nodes"
            yield Impact(ImpactKind.REMOVAL, "pool", name, why, _removal(_POOL, name, stage=2), is_reserved)
            continue
        new = new_pools[name]
        if old and new and bool(old["spec"]["replicas"]) != bool(new["spec"]["replicas"]):
            why = "the API server refuses to give replicas to a live pool, or to take them away; deleting it drains it"
            removal = _removal(_POOL, name, stage=2)._replace(why_first=why, returns=True)
            yield Impact(ImpactKind.REINSTALL, "pool", name, why, removal, is_reserved)
            continue
        fields = pool_drift(old, new, old_class) if old and new and old.data != new.data else []
        if fields := fields + _class_fields(old_class, new_class, is_reserved):
            yield Impact(ImpactKind.REPLACES_NODES, "pool", name, _why(fields), None, is_reserved)
    used = set(map(_class_name, old_pools.values()))
    for name, old in old_classes.items():
        if name not in new_classes:  # its finalizer waits until the nodes of its pools are gone
            yield Impact(ImpactKind.REMOVAL, _CLASS[1], name, NO_LONGER_RENDERED, _removal(_CLASS, name, stage=3))
        elif name not in used and (fields := _class_fields(old, new_classes[name], is_reserved=True)):
            yield Impact(ImpactKind.REPLACES_NODES, _CLASS[1], name, _why(fields))  # its pools are deployed elsewhere


def _objects(state: ClusterState, kind: tuple[str, str], schema: str) -> dict[str, Fragment | None]:
    """The objects by name. None stands for one that is so malformed that it can never have been applied."""
    return {name: root if is_readable(root, schema) else None for name, root in state.of_kind(*kind).items()}


def _class_name(pool: Fragment | None) -> str:
    return str(pool.get("spec", "template", "spec", "nodeClassRef", "name")) if pool else ""


def _class_fields(old: Fragment | None, new: Fragment | None, is_reserved: bool) -> list[str]:
    return class_drift(old, new, is_reserved=is_reserved) if old and new and old.data != new.data else []


def _why(fields: list[str]) -> str:
    return f"Karpenter replaces nodes on a change of {listed(sorted(fields))}"


def _removal(kind: tuple[str, str], name: str, *, stage: int) -> Removal:
    return Removal(Deployed(kind[1], name, group=kind[0]), stage=stage)
