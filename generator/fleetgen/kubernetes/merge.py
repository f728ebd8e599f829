"""Merging a pass-through block over a Kubernetes object."""

from collections.abc import Iterable
from typing import Any

from fleetgen.documents.node import PATCH, Deletion, YamlNode
from fleetgen.model.labels import HARD_AFFINITY

_IDENTIFIED_BY = {"volumeMounts": "mountPath", "requirements": "key", "topologySpreadConstraints": "topologyKey"}
# Replacing one of these would drop what takes a pod to its nodes, or keeps other pods off them.
_ADDED_TO = {"tolerations", "taints", HARD_AFFINITY}
# An object has only one key of each set, so the block's key removes the other.
_EITHER = ({"value", "valueFrom"}, {"role", "instanceProfile"})


def identity(key: str | int, items: list[Any]) -> str | None:
    """The field that tells the items of the list under `key` apart, if they have one."""
    field = _IDENTIFIED_BY.get(str(key), "name")
    named = all(isinstance(item, dict) and isinstance(item.get(field), str) for item in items)
    return field if named and not str(key).endswith("SelectorTerms") else None


def merged(base: Any, blocks: Iterable[YamlNode]) -> Any:
    """Merges each pass-through block over `base`, in order."""
    for block in blocks:
        base = overlaid(base, block.data())
    return base


def with_requests_and_limits(template: YamlNode) -> YamlNode:
    """Completes a block for a pod: a container that has only a request or only a limit gets the other as well.

    Left alone, a LimitRange's small default limit would fall below the request and the pod be refused.
    """
    spec = template.child("spec")
    lists = {key: node for key, node in template.entries("spec").items() if key in ("containers", "initContainers")}
    done = {key: node.holding(list(map(_with_both_sides, node.value))) for key, node in lists.items() if node.items()}
    return template.holding(template.value | {"spec": spec.holding(spec.value | done)}) if spec and done else template


def _with_both_sides(container: YamlNode) -> YamlNode:
    if not (sides := container.entries("resources")):
        return container
    resources = container.value["resources"]
    for side, other in (("requests", "limits"), ("limits", "requests")):
        stated = resources.value.get(side, YamlNode({}))
        lent = {name: node for name, node in resources.entries(other).items() if not isinstance(node.value, Deletion)}
        if lent and isinstance(stated.value, dict):
            sides = sides | {side: stated.holding(lent | stated.value)}
    return container.holding(container.value | {"resources": resources.holding(sides)})


def _is_deletion(data: Any) -> bool:
    return isinstance(data, dict) and PATCH in data


def _applied(over: Any) -> Any:
    """Returns a block without its deletions, for a place where the base has nothing."""
    if isinstance(over, dict):
        return {key: _applied(value) for key, value in over.items() if not _only_deletes(value)}
    return [_applied(item) for item in over if not _is_deletion(item)] if isinstance(over, list) else over


def _only_deletes(data: Any) -> bool:
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return _is_deletion(data) or (bool(inner) and all(map(_only_deletes, inner)))


def _is_named_by(item: Any, deletion: dict[str, str]) -> bool:
    return isinstance(item, dict) and all(
        str(item.get(key)) == value for key, value in deletion.items() if key != PATCH
    )


def overlaid(base: Any, over: Any, key: str = "") -> Any:
    """Mappings merge by key and named list items by name; other lists and scalars are replaced."""
    if isinstance(base, dict) and isinstance(over, dict):
        return _overlaid_mapping(base, over, key)
    if not (isinstance(base, list) and isinstance(over, list)):
        return _applied(over)
    if deletions := [item for item in over if _is_deletion(item)]:
        base = [item for item in base if not any(_is_named_by(item, deletion) for deletion in deletions)]
        return overlaid(base, rest, key) if (rest := [item for item in over if not _is_deletion(item)]) else base
    if key in _ADDED_TO:
        return base + [item for item in over if item not in base]
    if key == "nodeSelectorTerms":  # terms are alternatives, and both sides must hold
        return [_both(ours, theirs) for ours in base for theirs in over] or base
    field = identity(key, base + over)
    if field is None:
        return _applied(over)
    items = list(base)
    positions = {item[field]: index for index, item in enumerate(base)}
    for item in over:
        if item[field] in positions:
            index = positions.pop(item[field])
            items[index] = overlaid(items[index], item, key)
        else:
            items.append(_applied(item))
    return items


def _overlaid_mapping(base: dict[str, Any], over: dict[str, Any], key: str) -> dict[str, Any]:
    if key == "volumes" and len(over) > 1 and not (base.keys() & over.keys()) - {"name"}:
        base = {}  # a volume has one source
    entries = dict(base)
    for choices in _EITHER:
        if key in ("env", "spec") and not choices.isdisjoint(over):
            entries = {name: value for name, value in entries.items() if name not in choices - over.keys()}
    for name, value in over.items():
        entries[name] = overlaid(entries.get(name), value, name)
        if _is_deletion(value) or (not entries[name] and _only_deletes(value)):
            del entries[name]  # a value that a deletion empties goes too
    return entries


def _both(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    return {key: ours.get(key, []) + theirs.get(key, []) for key in {**ours, **theirs}}


def without(block: YamlNode, taken: Any, key: str = "") -> YamlNode:
    """Removes from the block the values that `taken` has in the same places. A variable is removed as a whole."""
    if isinstance(block.value, dict) and isinstance(taken, dict):
        kept = {
            name: node for name, node in block.value.items() if name == "name" or not isinstance(taken.get(name), str)
        }
        left = {name: without(node, taken.get(name), name) for name, node in kept.items()}
        return block.holding({name: node for name, node in left.items() if node.value or not kept[name].value})
    if isinstance(block.value, list) and isinstance(taken, list):
        named = {item["name"]: item for item in taken}
        items = (item for item in block.value if key != "env" or item.get("name") not in named)
        return block.holding([without(item, named.get(item.get("name"))) for item in items])
    return block
