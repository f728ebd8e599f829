"""Finds the line that set a value, in a document that was put together from several sources."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from fleetgen.documents.dialects import go_data
from fleetgen.documents.node import YamlNode
from fleetgen.documents.redaction import is_redacted
from fleetgen.model.finding import Origin, Route

# Merging moves the items of a list, so an item is known by the first of these fields that it has.
_IDENTIFYING = ("mountPath", "name", "groupName", "topologyKey", "key")
_MOST_CANDIDATES = 32
"""The limit for one list item. Without it, the time would grow with the square of the list's length."""


def source(shape: Any, at: Origin | None = None) -> YamlNode:
    """Builds a source tree from plain data. Nodes in the data keep their origins, and all other values get `at`."""
    if isinstance(shape, YamlNode):
        return shape
    if isinstance(shape, dict):
        return YamlNode({key: source(inner, at) for key, inner in shape.items() if inner is not None}, at)
    if isinstance(shape, list):
        return YamlNode([source(inner, at) for inner in shape if inner is not None], at)
    return YamlNode(shape, at)


def traced(data: Any, sources: Sequence[YamlNode], fallback: Origin, template: str | None) -> YamlNode:
    """Returns the data as a tree of nodes, each of which has an origin."""

    def trace(value: Any, candidates: Sequence[YamlNode], route: Route) -> YamlNode:
        if isinstance(value, dict):
            held: Any = {
                key: trace(inner, [c.value[key] for c in candidates if key in c.entries()], (route, key))
                for key, inner in value.items()
            }
        elif isinstance(value, list):
            items = _Items([item for candidate in candidates for item in candidate.items()])
            held = [trace(inner, items.like(inner), (route, index)) for index, inner in enumerate(value)]
        else:
            held, candidates = value, [c for c in candidates if _spells(c, value)]
        if setter := next((c for c in reversed(candidates) if c.place), None):
            return YamlNode(held, setter.origin, setter.key, margin=setter.margin)
        return YamlNode(held, fallback if template is None else _in_template(fallback, template, route, value))

    return trace(data, sources, ())


def _spells(node: YamlNode, value: Any) -> bool:
    """Whether the node has this value. In the files of other tools, a scalar is still the text that was written."""
    return str(node.data()) == str(value) or (node.plain and go_data(node) == value) or is_redacted(value)


class _Items:
    """The items that the sources have for one list."""

    def __init__(self, items: list[YamlNode]) -> None:
        self._items = items
        self._by_identity: dict[object, list[YamlNode]] = {}
        for item in items:
            fields = {field: node for field in _IDENTIFYING if (node := item.child(field))}
            as_written = _identity({field: node.value for field, node in fields.items()})
            as_read = _identity({field: go_data(node) for field, node in fields.items() if node.plain})
            for identity in {as_written, as_read or as_written}:  # to Helm, a variable called N is called false
                self._by_identity.setdefault(identity, []).append(item)

    def like(self, value: Any) -> list[YamlNode]:
        alike = self._by_identity.get(_identity(value), [])
        return ((len(alike) > 1 and self._by_content.get(_content(value))) or alike)[-_MOST_CANDIDATES:]

    @cached_property
    def _by_content(self) -> dict[str, list[YamlNode]]:
        found: dict[str, list[YamlNode]] = {}
        for item in self._items:
            for content in {_content(item.data()), _content(go_data(item))}:
                found.setdefault(content, []).append(item)
        return found


def _content(data: Any) -> str:
    return json.dumps(data, sort_keys=True, default=str)


def _identity(item: Any) -> object:
    fields = (field for field in _IDENTIFYING if isinstance(item, dict) and field in item)
    return next(((field, str(item[field])) for field in fields), None)


def _in_template(file: Origin, text: str, route: Route, value: Any) -> Origin:
    """Finds the template's line that has the value. Otherwise gives the line of its key, or else the first line."""
    steps = file._replace(route=route).steps
    key = next((step for step in reversed(steps) if isinstance(step, str)), "")
    word = "" if isinstance(value, dict | list) else str(value)[:80]
    spelt = re.escape(word) if word.casefold() in text.casefold() else ""  # compiling a pattern takes far longer
    named = _key(key) if key and key in text else ""
    patterns = [named and spelt and rf"{named}.*(?i:{spelt})", named]
    if steps and isinstance(steps[-1], int):  # an item, whose key may be in the template that this one extends
        field = next((one for one in _IDENTIFYING if isinstance(value, dict) and one in value), "")
        name = str(value[field])[:80] if field else ""
        identity = rf"{_key(field)} *[\"']?{re.escape(name)}(?![\w./-])" if field and name in text else ""
        patterns.insert(1, identity or (spelt and rf"- [\"']?({spelt})"))
    for pattern in patterns:
        if pattern and (found := re.search(pattern, text)):
            start = found.start(1)
            line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
            return Origin(file.file, line, column, len(found[1]), route)
    return file._replace(route=route)


def _key(name: str) -> str:
    return rf"(?<![\w./-])({re.escape(name)})[\"']?:"
