"""What a change does to live pools: which lose their nodes, and which have them replaced."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.objects import is_readable
from fleetgen.model.impact import Impact, ImpactKind
from fleetgen.model.output import Deployed, Removal
from fleetgen.model.text import listed
from fleetgen.nodes.karpenter.api import CLASS_SCHEMA, POOL_SCHEMA
from fleetgen.nodes.karpenter.drift import class_drift, may_be_reserved, pool_drift
from fleetgen.output.deployed import ClusterState
from fleetgen.output.impacts import NO_LONGER_RENDERED

_POOL, _CLASS = ("karpenter.sh", "NodePool"), ("karpenter.k8s.aws", "EC2NodeClass")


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
