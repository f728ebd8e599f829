"""From a place in a rendered document back to the line that a user wrote."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.kubernetes.merge import identity
from fleetgen.model.finding import Finding, Origin, Path
from fleetgen.schemas.explain import Violation


class Source(NamedTuple):
    """Something of the user's that ends up at `path` in a document."""

    path: Path
    node: YamlNode


def blame(violation: Violation, data: Any, sources: Sequence[Source], template: Origin, *, own: bool) -> Finding:
    """At the source that reaches furthest towards the fault.

    With a site's `own` template, a source that stops short of it is innocent.
    """
    best: tuple[int, YamlNode] | None = None
    for source in sources:
        if violation.path[: len(source.path)] == source.path:
            depth, node = _follow(source, violation.path, data)
            if (depth == len(violation.path) or not own) and (best is None or depth >= best[0]):
                best = depth, node
    if best and best[1].place:
        origin = best[1].key if violation.rule == "unknown-key" else None
        return Finding(violation.rule, violation.message, origin or best[1].at(), violation.hint)
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in violation.path).lstrip(".")
    message = f"{where}: {violation.message}" if where else violation.message
    return Finding("invalid-output", message, template, violation.hint)


def _follow(source: Source, path: Path, data: Any) -> tuple[int, YamlNode]:
    for step in source.path:
        data = data[step]
    node = source.node
    for depth in range(len(source.path), len(path)):
        step = path[depth]
        inner = _item(node, data, step, path[depth - 1]) if isinstance(step, int) else node.child(step)
        if inner is None:
            return depth, node
        node, data = inner, data[step]
    return len(path), node


def _item(node: YamlNode, items: list[Any], index: int, key: str | int) -> YamlNode | None:
    """The written item that became `items[index]`: merging moves items, so it is known by its content."""
    field = identity(key, items)
    for item in reversed(node.items()):
        if item.get(field) == items[index][field] if field else item.data() == items[index]:
            return item
    return node.child(index) if len(node.items()) == len(items) else None
