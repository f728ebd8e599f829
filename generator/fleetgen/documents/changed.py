"""A document after a tool has changed it on its way to the cluster."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import traced


class _Changed(Document, eq=False, dict=True):
    before: Fragment | None = None

    @cached_property
    def tree(self) -> YamlNode:
        assert self.before is not None
        return _grafted(self.data, self.before.data, self.before.tree, list(self.sources()))


def changed(root: Fragment, data: Any, sources: Callable[[], Iterable[YamlNode]] = tuple) -> Fragment:
    """A new value points to the source that has it, or else to the value that it replaces."""
    if data == root.data:
        return root
    old = root.document
    return _Changed(data, old.fallback, sources, owners=old.owners, embedded=old.embedded, before=root).root


def _grafted(data: Any, old: Any, node: YamlNode, sources: Sequence[YamlNode]) -> YamlNode:
    if data == old:
        return node
    if isinstance(data, dict) and isinstance(old, dict):
        entries = {}
        for key, inner in data.items():
            setting = [child for source in sources if (child := source.child(key))]
            entries[key] = _grafted(inner, old.get(key), node.child(key) or YamlNode(None, node.place), setting)
        return node.holding(entries)
    if sources or isinstance(data, dict):
        return traced(data, [node, *sources], (sources[-1].place if sources else None) or node.at(), None)
    if isinstance(data, list) and isinstance(old, list) and len(data) == len(old) == len(node.items()):
        return node.holding([_grafted(*each, ()) for each in zip(data, old, node.items(), strict=True)])
    if isinstance(data, list):
        return traced(data, [node], node.at(), None)
    return YamlNode(data, node.origin, node.key, margin=node.margin)
