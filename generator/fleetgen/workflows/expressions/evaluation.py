"""Replaces the expressions in a part of a workflow with their values in one run."""

import json
from collections.abc import Callable
from contextlib import suppress
from operator import ge, gt, le, lt
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.regex import regex
from fleetgen.workflows.expressions.runs import Budget, Run
from fleetgen.workflows.expressions.syntax import Call, Context, Expression
from fleetgen.workflows.expressions.values import (
    OTHER_KEYS,
    Number,
    Text,
    Unknown,
    Value,
    as_number,
    as_text,
    is_known,
    order,
    origins,
    result_of,
    scalar,
)

_FORMAT_PIECES = regex(r"(\{\{|\}\}|\{[0-9]{1,3}\}|[{}])")
_POINT_ZERO = regex(r"(?m)\.0(?=,?$)")
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {"<": lt, "<=": le, ">": gt, ">=": ge}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": str.__contains__,
    "startswith": str.startswith,
    "endswith": str.endswith,
}


class Evaluator(NamedTuple):
    run: Run
    look_up: Callable[[Run, str], Value]
    """Gives what is known under a dotted name such as `inputs.size`, or else an Unknown."""

    def value(self, node: YamlNode | None) -> Value:
        self.run.budget.spend()
        if node is None:
            return None
        if isinstance(node.value, list):
            return list(map(self.value, node.value))
        if isinstance(node.value, dict):
            if any("${{" in key for key in node.value):
                return result_of("mapping", str(node.at()))
            return {key.lower(): self.value(inner) for key, inner in node.value.items()}
        self.run.budget.spend_on(node.value)
        return self._text(node.value, node.at()) if "${{" in node.value else scalar(node, node.at())

    def holds(self, condition: YamlNode | None) -> bool:
        """An `if` needs no `${{ }}` around it."""
        if condition is None or not isinstance(text := condition.value, str):
            return True
        self.run.budget.spend_on(text)
        return self.run.is_true(self._text(text if "${{" in text else "${{" + text + "}}", condition.at()))

    def _text(self, text: str, origin: Origin) -> Value:
        pieces = self.run.budget.parsed(text.strip())
        if pieces is None:
            return result_of("text", text)
        values = [self._expression(piece, origin) for piece in pieces]
        if len(values) == 1:
            return values[0]
        self.run.budget.spend_on(values)
        return _joined(values, origin, self.run.budget) if self._can_be_joined(values) else result_of("text", *values)

    def _can_be_joined(self, pieces: list[Value]) -> bool:
        """A guessed false stays out of a label: in `a && 'x' || b && 'y'`, the author may know that a or b holds."""
        return is_known(pieces) and not (any(one is False for one in pieces) and self.run.has_guessed)

    def _expression(self, expression: Expression, origin: Origin) -> Value:
        self.run.budget.spend()
        match expression:
            case Context(name):
                return self.look_up(self.run, name)
            case Call("&&" | "||" as operator, (left, right)):
                first = self._expression(left, origin)
                return first if self.run.is_true(first) == (operator == "||") else self._expression(right, origin)
            case Call("case", (*pairs, otherwise)) if len(pairs) % 2 == 0:
                arms = zip(pairs[::2], pairs[1::2], strict=True)
                taken = (arm for test, arm in arms if self.run.is_true(self._expression(test, origin)))
                return self._expression(next(taken, otherwise), origin)
            case Call(name, arguments):
                return self._call(name, [self._expression(one, origin) for one in arguments], origin)
            case str():
                return Text(expression).at(origin)
            case float():
                return Number(expression).at(origin)
        return expression

    def _call(self, name: str, arguments: list[Value], origin: Origin) -> Value:
        if name == "[]" and len(arguments) == 2:
            return self._member(*arguments)
        self.run.budget.spend_on(arguments)
        if name == "!":
            return not self.run.is_true(arguments[0])
        if name in ("==", "!="):
            return self.run.is_equal(*arguments) == (name == "==")
        if self._can_be_joined(arguments) if name == "format" else is_known(arguments):
            with suppress(ValueError):
                return _function(name, arguments, origin, self.run.budget)
        return result_of(name, *arguments)

    def _member(self, holder: Value, key: Value) -> Value:
        self.run.budget.spend_on(key)
        if isinstance(key, Unknown):
            self.run.budget.spend_on(holder)
            return result_of("[]", holder, key)
        if isinstance(holder, Unknown):
            return self.look_up(self.run, f"{holder.name}.{as_text(key).lower()}")
        if isinstance(holder, dict) and not isinstance(key, list | dict):
            return holder.get(as_text(key).lower(), holder.get(OTHER_KEYS))
        if isinstance(holder, list) and 0 <= (index := as_number(key)) < len(holder):
            return holder[int(index)]
        return None


def _function(name: str, arguments: list[Value], origin: Origin, budget: Budget) -> Value:
    """One of GitHub's functions, for arguments that are known. Raises ValueError where GitHub would fail."""
    match name, arguments:
        case "format", [pattern, *values]:
            return _joined([_filled(piece, values) for piece in _FORMAT_PIECES.split(as_text(pattern))], origin, budget)
        case "fromjson", [text]:
            budget.spend(len(as_text(text)))
            return _from_json(as_text(text), next(origins(text), origin))
        case "tojson", [value]:
            text = json.dumps(value, indent=2, ensure_ascii=False)
            return Text(_POINT_ZERO.sub("", text)).at(next(origins(value), origin))
        case "join", [list(items), *rest]:
            separator = rest[0] if rest and not isinstance(rest[0], list | dict) else ","
            return _joined([piece for item in items for piece in (separator, item)][1:], origin, budget)
        case "join", [value, *_]:
            return _joined([] if isinstance(value, dict) else [value], origin, budget)
        case "contains", [list(items), wanted]:
            return any(order(item, wanted) == 0 for item in items)
        case _, [left, right] if name in _COMPARISONS:
            return _COMPARISONS[name](order(left, right), 0)
        case _, [left, right] if name in _TEXT_TESTS:
            are_scalars = not any(isinstance(argument, list | dict) for argument in arguments)
            return are_scalars and _TEXT_TESTS[name](as_text(left).upper(), as_text(right).upper())
    raise ValueError(name)


def _joined(pieces: list[Value], origin: Origin, budget: Budget) -> Text:
    """A piece from another file is a caller's input, so findings about the text point to the caller."""
    budget.spend_on(pieces)
    from_callers = (place for place in origins(pieces) if place.file != origin.file)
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
