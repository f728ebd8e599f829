"""kustomize's patches of a custom resource. It has no schema for one, so a list is replaced and never merged."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from fleetgen.documents.dialects import go_data
from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import PATCH, YamlNode
from fleetgen.documents.placeholders import with_braces_shown
from fleetgen.documents.redaction import redacted

_CHANGEABLE = re.compile(r"/(?:spec|metadata)(?:/[^/]*){1,50}")
_SIMPLE_PATTERN = re.compile(r"(?:[\w|()-]|\.(?!\*)){0,300}+(?:\.\*[\w|()-]{0,100}+){0,2}")


class NotFollowedError(Exception):
    """fleetgen cannot tell what kustomize would make of a patch."""


def selects(target: Fragment, root: Fragment) -> bool:
    """kustomize takes each of these for a regular expression."""
    group, _, version = str(root.get("apiVersion")).rpartition("/")
    has = {"group": group, "version": version, "kind": root.get("kind"), "name": root.get("metadata", "name")}
    if not all(_matches(target.get(key), value) for key, value in has.items()):
        return False
    if target.entries().keys() - has.keys():  # earlier steps may have changed a namespace or a label
        raise NotFollowedError
    return True


def _matches(pattern: object, value: object) -> bool:
    try:
        if pattern and not _SIMPLE_PATTERN.fullmatch(str(pattern)):
            raise NotFollowedError
        return not pattern or re.fullmatch(str(pattern), str(value)) is not None
    except re.error:
        raise NotFollowedError from None


def patched(root: Fragment, target: Fragment, patches: Sequence[Fragment]) -> Fragment:
    """`patches` are the documents of one patch. Without a `target`, each names its object."""
    data, trees = root.data, [root.tree]
    for patch in patches:
        written = with_braces_shown(go_data(patch.tree))  # with its nulls
        if isinstance(written, list) and target:
            for operation, node in zip(written, patch.tree.items(), strict=True):
                data = _operated(data, operation, node, trees)
        elif not isinstance(written, dict):
            raise NotFollowedError
        elif target or _names(patch, root):
            identity = {key: data[key] for key in ("apiVersion", "kind")}
            names = {key: root.get("metadata", key) for key in ("name", "namespace")}
            data = _merged(_merged(data, written), identity | {"metadata": names})
            trees.append(patch.tree)
    if data is root.data:
        return root
    return Document(redacted(without_nulls(data)), root.document.fallback, partial(list, trees)).root


def _names(patch: Fragment, root: Fragment) -> bool:
    if any(patch.get(*path) != root.get(*path) for path in (("kind",), ("metadata", "name"))):
        return False
    if patch.get("metadata", "namespace") not in (None, root.get("metadata", "namespace")):
        raise NotFollowedError
    return True


def _merged(base: Any, patch: Any) -> Any:
    if PATCH in repr(patch) if isinstance(patch, list) else isinstance(patch, dict) and PATCH in patch:
        raise NotFollowedError
    if not isinstance(patch, dict):
        return patch
    entries = base if isinstance(base, dict) else {}
    return entries | {key: _merged(entries.get(key), value) for key, value in patch.items()}


def _operated(data: Any, operation: Any, node: YamlNode, trees: list[YamlNode]) -> Any:
    """One operation of RFC 6902. The place of its value is added to `trees`."""
    match operation:
        case {"op": "add" | "replace" | "remove" as name, "path": str(path)} if _CHANGEABLE.fullmatch(path):
            steps = [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]
        case _:
            raise NotFollowedError
    data, tree = _changed(data, steps, name, operation.get("value"), node.child("value") or node)
    trees.append(tree)
    return data


def _changed(data: Any, steps: Sequence[str], name: str, value: Any, node: YamlNode) -> tuple[Any, YamlNode]:
    """Returns the new data, and the node under its path."""
    step, *rest = steps
    key: Any = step
    if isinstance(data, list) and (step == "-" or (step.isdecimal() and len(step) < 9)):
        key = len(data) if step == "-" else int(step)
        is_there = key < len(data) + (name == "add" and not rest)
    else:
        is_there = isinstance(data, dict) and (key in data or (name != "remove" and not rest))
    if not is_there:
        raise NotFollowedError
    changed = data.copy()
    if rest:
        changed[key], node = _changed(data[key], rest, name, value, node)
    elif name == "remove":
        del changed[key]
    elif name == "add" and isinstance(data, list):
        changed.insert(key, value)
    else:
        changed[key] = value
    if isinstance(data, list):
        return changed, YamlNode([node])
    texts = {field: YamlNode(text) for field, text in changed.items() if isinstance(text, str)}  # they identify an item
    return changed, YamlNode(texts | {key: node})
