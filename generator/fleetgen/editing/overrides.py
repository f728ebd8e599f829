"""`--set KEY=VALUE`: keys of clusters that are given for one run."""

from collections.abc import Sequence

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import MAX_DEPTH, is_null
from fleetgen.editing.per_cluster import parse_key, split_key
from fleetgen.editing.spelling import typed_value
from fleetgen.errors import UsageError
from fleetgen.model.finding import Origin
from fleetgen.model.text import quoted
from fleetgen.project.resolve.layers import layered
from fleetgen.project.settings import COMMAND_LINE
from fleetgen.schemas.library import Library

_MOST_NODES = 20_000
_FORM = "write KEY=VALUE, such as arc-runners.runner_image=example.com/runner:7"


def parse_overrides(assignments: Sequence[str]) -> YamlNode:
    """Returns one layer, which no schema has checked yet. If a key is given twice, the later value wins."""
    library, layers, nodes = Library(), [], 0
    for number, text in enumerate(assignments, 1):
        layers.append(_layer(text, library))
        nodes += _place(layers[-1], Origin(COMMAND_LINE, number))
        if nodes > _MOST_NODES:
            raise UsageError(f"--set gives more than {_MOST_NODES:,} values", "put them in clusters.yaml")
    return layered(*layers)


def _layer(text: str, library: Library) -> YamlNode:
    dotted, sign, typed = text.partition("=")
    if not sign:
        raise UsageError(f"--set {quoted(text)} has no value", _FORM)
    if len(steps := split_key(dotted)) > MAX_DEPTH:
        raise UsageError(f"--set {quoted(dotted)} is more than {MAX_DEPTH} keys deep", _FORM)
    if not typed or is_null(node := typed_value(typed)):  # as from a variable that the shell did not have
        hint = "--set cannot remove a key; for empty text, write KEY='\"\"'"
        raise UsageError(f"--set {quoted(text)} has no value", hint)
    for key in reversed(parse_key(steps, library, "cluster").path):
        node = YamlNode({key: node})
    return node


def _place(node: YamlNode, origin: Origin) -> int:
    """Gives every node this origin, and returns how many nodes there are."""
    node.origin = node.key = origin
    return 1 + sum(_place(inner, origin) for inner in node.inner())
