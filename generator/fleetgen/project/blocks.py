"""Splits pass-through blocks into layers that merge back to the same thing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from fleetgen.documents.node import PATCH
from fleetgen.kubernetes.merge import identity
from fleetgen.model.mappings import without_none

DELETE = {PATCH: "delete"}
_CONTAINERS = ("containers", "initContainers")
_RENDERED_INTO = ("pod", "values", "metadata", "spec", "containerMode", "syncPolicy", "destination", "source")
"""A def's own keys also put values in these mappings, so they are never deleted whole."""


def commonest(values: Iterable[Any]) -> Any:
    """The most common value other than None. In a tie, the first wins."""
    given = [value for value in values if value is not None]
    counts = Counter(map(repr, given))
    return max(given, key=lambda value: counts[repr(value)], default=None)


def common(values: Sequence[Any], key: str = "") -> Any:
    """The part that all the values share, such that each can be rebuilt by a merge over it. None if there is none."""
    first = values[0]
    if all(repr(one) == repr(first) for one in values):
        return first
    if all(_is_mapping(one) for one in values):
        shared = {name: common([one[name] for one in values], name) for name in first if _all_have(values, name)}
        return without_none(shared) or None
    if not all(_is_appended_to(key, one) for one in values):
        return None
    if key in _CONTAINERS:
        alike = takewhile(lambda items: len({item["name"] for item in items}) == 1, zip(*values, strict=False))
        return [common(items) for items in alike] or None
    equal = takewhile(lambda items: all(item == items[0] for item in items), zip(*values, strict=False))
    return [items[0] for items in equal] or None


def _is_mapping(value: Any) -> bool:
    return isinstance(value, dict) and PATCH not in value


def _all_have(mappings: Sequence[dict[str, Any]], key: str) -> bool:
    return all(key in one for one in mappings)


def _is_appended_to(key: str, items: Any) -> bool:
    """Whether a higher layer can add items to this list. That needs distinct names, and the runner first."""
    field = identity(key, items) if isinstance(items, list) and items else None
    names = [item[field] for item in items if PATCH not in item] if field else []
    return bool(names) and len(set(names)) == len(items) and "runner" not in (names[1:] if key in _CONTAINERS else ())


def rest(whole: Any, shared: Any, key: str = "") -> Any:
    """What has to be merged over `shared` to give `whole`, of which it is a part. None if they are equal."""
    if shared is None or whole == shared:
        return whole if shared is None else None
    if isinstance(whole, dict):
        left = {name: rest(value, shared.get(name), name) for name, value in whole.items()}
        return without_none(left) or None
    pairs = zip(whole, shared, strict=False) if key in _CONTAINERS else ()
    begun = [{"name": one["name"], **more} for one, part in pairs if (more := rest(one, part))]
    return [*begun, *whole[len(shared) :]] or None


def apart_from(shared: Any, own: Any, key: str = "") -> Any:
    """`shared` without anything that `own` sets. None if nothing is left."""
    if own is None or shared is None:
        return shared
    if _is_mapping(shared) and _is_mapping(own):
        left = {name: apart_from(value, own.get(name), name) for name, value in shared.items()}
        return without_none(left) or None
    if not (_is_appended_to(key, shared) and _is_appended_to(key, own)):
        return None
    field = identity(key, shared)
    owns = {item.get(field): item for item in own}
    if key in _CONTAINERS:
        return [{"name": one["name"], **(apart_from(one, owns.get(one["name"])) or {})} for one in shared]
    return list(takewhile(lambda item: item[field] not in owns, shared)) or None


def overriding(lower: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """The layer that turns `lower` into `wanted`, where mappings merge by key and all else is replaced."""
    layer: dict[str, Any] = {}
    for key in wanted | lower:
        old, new = lower.get(key), wanted.get(key)
        if old == new or (new is None and old == DELETE):
            continue
        if _is_mapping(old) and (_is_mapping(new) or (new is None and key in _RENDERED_INTO)):
            layer |= {key: inner} if (inner := overriding(old or {}, new or {})) else {}
        else:
            layer[key] = ([] if key == "containers" else DELETE) if new is None else new
    return layer


def layered(lower: Any, layer: Any) -> Any:
    """Merges as the layers of clusters.yaml do. Unlike in Helm, a `$patch: delete` is one value, and no mapping."""
    if _is_mapping(lower) and _is_mapping(layer):
        return lower | {key: layered(lower.get(key), value) for key, value in layer.items()}
    return layer


def with_deletions(pod: dict[str, Any], deletions: dict[str, Any]) -> dict[str, Any]:
    """Puts the pod spec `deletions` under the pod's own block, which wins where both have a key."""
    spec = dict(pod.get("spec", {}))
    for runner in deletions.get("containers", ()):
        containers = spec.get("containers", [])
        own = next((one for one in containers if one.get("name") == "runner"), None)
        both = runner | (own or {}) | {"env": runner["env"] + (own or {}).get("env", [])}
        spec["containers"] = [both if one is own else one for one in containers] if own else [both, *containers]
    return pod | {"spec": layered(deletions, spec)}


def without_empty_mappings(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value != {}}


def without_empty_runner(pod: Any) -> Any:
    """Drops a first container that has only the name `runner`. Returns None if the pod had nothing else."""
    containers = pod["spec"].get("containers") if _is_mapping(pod) and _is_mapping(pod.get("spec")) else None
    if not isinstance(containers, list) or containers[:1] != [{"name": "runner"}]:
        return pod
    spec = {key: containers[1:] if key == "containers" else value for key, value in pod["spec"].items()}
    if not containers[1:]:
        del spec["containers"]
    return {key: value for key, value in (pod | {"spec": spec}).items() if key != "spec" or spec} or None
