"""GitHub's functions, for arguments that are known. One that GitHub would fail on raises ValueError."""

import json
import re
from collections.abc import Callable

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader
from fleetgen.model.finding import FindingError, Origin
from fleetgen.workflows.expressions.runs import Budget
from fleetgen.workflows.expressions.values import Text, Value, as_text, order, origins, scalar

_FORMAT_PIECES = re.compile(r"(\{\{|\}\}|\{[0-9]{1,3}\}|[{}])")
_POINT_ZERO = re.compile(r"(?m)\.0(?=,?$)")
_TESTS: dict[str, Callable[[Value, Value], bool]] = {
    "<": lambda left, right: order(left, right) < 0,
    "<=": lambda left, right: order(left, right) <= 0,
    ">": lambda left, right: order(left, right) > 0,
    ">=": lambda left, right: order(left, right) >= 0,
}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": str.__contains__,
    "startswith": str.startswith,
    "endswith": str.endswith,
}


def call(name: str, arguments: list[Value], origin: Origin, budget: Budget) -> Value:
    match name, arguments:
        case "format", [pattern, *values]:
            return joined([_filled(one, values) for one in _FORMAT_PIECES.split(as_text(pattern))], origin, budget)
        case "fromjson", [text]:
            budget.spend(len(as_text(text)))
            return _from_json(as_text(text), next(origins(text), origin))
        case "tojson", [value]:
            text = json.dumps(value, indent=2, ensure_ascii=False)
            return Text(_POINT_ZERO.sub("", text)).at(next(origins(value), origin))
        case "join", [list(items), *rest]:
            separator = rest[0] if rest and not isinstance(rest[0], list | dict) else ","
            return joined([piece for item in items for piece in (separator, item)][1:], origin, budget)
        case "join", [value, *_]:
            return joined([] if isinstance(value, dict) else [value], origin, budget)
        case "contains", [list(items), wanted]:
            return any(order(item, wanted) == 0 for item in items)
        case _, [left, right] if name in _TESTS:
            return _TESTS[name](left, right)
        case _, [left, right] if name in _TEXT_TESTS:
            are_scalars = not any(isinstance(one, list | dict) for one in arguments)
            return are_scalars and _TEXT_TESTS[name](as_text(left).upper(), as_text(right).upper())
    raise ValueError(name)


def joined(pieces: list[Value], origin: Origin, budget: Budget) -> Text:
    """A piece from another file is a caller's input, so findings about the text point to the caller."""
    budget.spend_on(pieces)
    from_callers = (one for one in origins(pieces) if one.file != origin.file)
    return Text("".join(map(as_text, pieces))).at(next(from_callers, origin))


def _filled(piece: str, values: list[Value]) -> Value:
    if piece in ("{{", "}}"):
        return piece[0]
    if not _FORMAT_PIECES.fullmatch(piece):
        return piece
    if (index := int(piece[1:-1])) >= len(values):
        raise ValueError(piece)
    return values[index]


def _from_json(text: str, origin: Origin) -> Value:
    """GitHub takes bare keys, single quotes and trailing commas too, and so does YAML's flow style."""

    def value(node: YamlNode) -> Value:
        if isinstance(node.value, dict):
            return {key.lower(): value(inner) for key, inner in node.value.items()}
        return list(map(value, node.value)) if isinstance(node.value, list) else scalar(node, origin)

    reader = Reader()
    try:
        nodes = reader.documents(f"[{text}\n]", origin.file)
    except FindingError:
        raise ValueError(text) from None
    if reader.findings or len(nodes) != 1 or len(nodes[0].items()) != 1 or reader.nodes > len(text) + 1:
        raise ValueError(text)  # the last is for aliases, which JSON does not have
    return value(nodes[0].items()[0])
