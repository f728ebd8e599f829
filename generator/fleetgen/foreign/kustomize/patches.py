"""kustomize's patches. It has no schema for a custom resource, so there a list is replaced and never merged."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from fleetgen.documents.changed import changed
from fleetgen.documents.dialects import go_data
from fleetgen.documents.document import Fragment, without_nulls
from fleetgen.documents.node import PATCH, YamlNode
from fleetgen.documents.placeholders import with_braces_shown
from fleetgen.documents.redaction import redacted
from fleetgen.foreign.built import Built, LostPath
from fleetgen.foreign.kustomize.selecting import NotFollowedError, is_named_by
from fleetgen.model.regex import regex

_CHANGEABLE = regex(r"/(?:spec|metadata|data|stringData|subjects|roleRef|rules)(?:/[^/]*){0,50}")
_WITH_MERGED_LISTS = ("DaemonSet", "ServiceAccount")


class Patch(NamedTuple):
    tree: YamlNode
    data: Any
    """With its nulls."""

    @classmethod
    def of(cls, tree: YamlNode) -> "Patch":
        return cls(tree, with_braces_shown(go_data(tree)))


class _NotThereError(Exception):
    def __init__(self, steps_left: int) -> None:
        self.steps_left = steps_left


class NoSuchPathError(NotFollowedError):
    def __init__(self, lost: LostPath) -> None:
        self.lost = lost


def patched(built: Built, patch: Patch, *, is_targeted: bool) -> Built | None:
    """Applies one document of a patch. Returns None if that deletes the object."""
    root, written = built.root, patch.data
    if isinstance(written, dict) and not (is_targeted or is_named_by(Fragment(root.document, (), written), built)):
        return built
    data = root.data
    trees: list[YamlNode] = []
    if built.is_opaque:
        raise NotFollowedError
    if isinstance(written, list) and is_targeted:
        for operation, node in zip(written, patch.tree.items(), strict=True):
            data = _operated(data, operation, node, trees)
    elif not isinstance(written, dict) or (root.get("kind") in _WITH_MERGED_LISTS and "[" in repr(written)):
        raise NotFollowedError
    elif written.get(PATCH) == "delete":
        return None
    else:
        names = {key: root.get("metadata", key) for key in ("name", "namespace")}
        identity = {"apiVersion": data["apiVersion"], "kind": data["kind"], "metadata": names}
        data, trees = _merged(_merged(data, written), identity), [patch.tree]
    return built.becoming(changed(root, redacted(without_nulls(data)), partial(list, trees)))


def with_value(root: Fragment, path: Sequence[str], value: Fragment) -> Fragment:
    """Sets a value, and makes the mappings that lead to it."""
    data, tree = value.data, value.tree
    for key in reversed(path):
        data, tree = {key: data}, YamlNode({key: tree})
    return changed(root, _merged(root.data, data), partial(list, [tree]))


def _merged(base: Any, patch: Any) -> Any:
    if isinstance(patch, list) and PATCH in repr(patch):
        raise NotFollowedError
    if not isinstance(patch, dict):
        return patch
    if patch.get(PATCH) == "delete":
        return None
    entries = base if isinstance(base, dict) and patch.get(PATCH) != "replace" else {}
    return entries | {key: _merged(entries.get(key), value) for key, value in patch.items() if key != PATCH}


def _operated(data: Any, operation: Any, node: YamlNode, trees: list[YamlNode]) -> Any:
    """One operation of RFC 6902. The place of its value is added to `trees`."""
    match operation:
        case {"op": "add" | "replace" | "remove" as name, "path": str(path)} if _CHANGEABLE.fullmatch(path):
            steps = [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]
        case _:
            raise NotFollowedError
    try:
        data, tree = _operated_at(data, steps, name, operation.get("value"), node.child("value") or node)
    except _NotThereError as error:
        raise NoSuchPathError(LostPath(tuple(steps[: len(steps) - error.steps_left]), node.at("path"))) from None
    trees.append(tree)
    return data


def _operated_at(data: Any, steps: Sequence[str], name: str, value: Any, node: YamlNode) -> tuple[Any, YamlNode]:
    """Returns the new data, and the node under its path."""
    step, *rest = steps
    key: Any = step
    if isinstance(data, list) and (step == "-" or (step.isdecimal() and len(step) < 9)):
        key = len(data) if step == "-" else int(step)
        is_there = key < len(data) + (name == "add" and not rest)
    else:
        is_there = isinstance(data, dict) and (key in data or (name != "remove" and not rest))
    if not is_there:
        raise _NotThereError(len(rest))
    copy = data.copy()
    if rest:
        copy[key], node = _operated_at(data[key], rest, name, value, node)
    elif name == "remove":
        del copy[key]
    elif name == "add" and isinstance(data, list):
        copy.insert(key, value)
    else:
        copy[key] = value
    if isinstance(data, list):
        return copy, YamlNode([node])
    texts = {field: YamlNode(text) for field, text in copy.items() if isinstance(text, str)}  # they identify an item
    return copy, YamlNode(texts | {key: node})
