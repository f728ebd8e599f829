"""Two trees of values, compared key by key."""

from collections.abc import Iterator
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.documents.redaction import shown

Values = dict[str, YamlNode]
"""Keyed by the dotted path."""


def flattened(node: YamlNode | None, *without: str) -> Values:
    """A list of scalars is one value. The items of other lists go by their names, or else their positions."""
    entries = node.entries() if node else {}
    return {key: leaf for top, inner in entries.items() if top not in without for key, leaf in _leaves(inner, top)}


def _leaves(node: YamlNode, key: str) -> Iterator[tuple[str, YamlNode]]:
    if isinstance(node.value, dict) and node.value:
        for name, inner in node.value.items():
            yield from _leaves(inner, f"{key}.{name}")
    elif isinstance(node.value, list) and any(item.entries() for item in node.value):
        names = [str(item.get("name", default=item.get("id", default=""))) for item in node.value]
        named = all(names) and len(set(names)) == len(names)
        for position, (name, item) in enumerate(zip(names, node.value, strict=True)):
            yield from _leaves(item, f"{key}[{name if named else position}]")
    else:
        yield key, node


def differing(before: Values, after: Values) -> Iterator[tuple[str, Any, Any]]:
    """Yields each key that differs, with both values, or None where it is not set. `1024Mi` equals `1Gi`."""
    for key in {**before, **after}:
        old, new = before.get(key, YamlNode(None)), after.get(key, YamlNode(None))
        if old.unwrapped() != new.unwrapped() and old.data() != new.data() and not (old.has_fault() or new.has_fault()):
            name = key.removesuffix("].value")  # a variable goes by its name
            before_value, after_value = (shown(node.data(), name, (), with_literals=True) for node in (old, new))
            yield key, before_value, after_value
