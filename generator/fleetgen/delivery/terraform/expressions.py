"""Evaluates HCL's expressions, as far as the files say what they give."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Protocol

from tree_sitter import Node

from fleetgen.delivery.terraform import templates
from fleetgen.delivery.terraform.functions import FUNCTIONS
from fleetgen.delivery.terraform.values import (
    AbsentError,
    NotKnownError,
    Value,
    element,
    entries_of,
    given,
    is_known,
    items_of,
    known,
    pairs_of,
    text_of,
    truth,
    unknown,
    value_of,
)
from fleetgen.documents.node import YamlNode
from fleetgen.documents.woven import Woven
from fleetgen.foreign.syntax import Budget, Source, parts
from fleetgen.model.finding import FindingError
from fleetgen.model.regex import regex

_NUMERIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_WRAPPERS = ("literal_value", "template_expr", "collection_value", "for_expr", "operation")
_MOST_VALUES, _VALUES_IN_A_STEP = 50_000, 4
_REFERENCE = regex(r"[\w.-]+")


class Scope(Protocol):
    """A module, as its expressions see it."""

    budget: Budget
    given: Mapping[str, str]
    """The values of `--var`."""

    def look_up(self, names: Sequence[str]) -> tuple[Value, int]:
        """What a reference such as `var.a.b` starts with, and how many of its names that takes."""

    def file(self, path: str) -> Woven: ...


class Evaluator:
    def __init__(self, scope: Scope, source: Source, bound: Mapping[str, Value]) -> None:
        self.scope, self.source, self._bound = scope, source, bound

    def binding(self, names: Mapping[str, Value]) -> "Evaluator":
        return Evaluator(self.scope, self.source, {**self._bound, **names})

    def value(self, node: Node) -> Value:
        """What cannot be worked out is named after the reference that it is, or else after its line."""
        try:
            return self._strictly(node)
        except NotKnownError:
            text, origin = self.source.text(node), self.source.at(node)
            name = text if _REFERENCE.fullmatch(text) and len(text) <= 100 else f"line-{origin.line}"
            return given(self.scope.given[name], origin) if name in self.scope.given else unknown(name, origin)

    def _strictly(self, node: Node) -> Value:
        origin = self.source.at(node)
        self.scope.budget.spend(origin)
        if node.has_error:
            raise NotKnownError
        if node.type in _WRAPPERS:
            return self._strictly(parts(node)[0])
        if (evaluate := getattr(self, f"_{node.type}", None)) is None:
            raise NotKnownError
        value = value_of(evaluate(node), origin)
        if node.type != "expression":  # values that share their parts can be far larger than their files
            self.scope.budget.spend(origin, _size(value) // _VALUES_IN_A_STEP)
        return value

    def _expression(self, node: Node) -> Value:
        return self._term(parts(node))

    def _term(self, nodes: Sequence[Node]) -> Value:
        first, *steps = nodes
        if first.type != "variable_expr":
            return self._following(self._strictly(first), steps)
        if (name := self.source.text(first)) in self._bound:
            return self._following(self._bound[name], steps)
        attributes = takewhile(lambda step: step.type == "get_attr", steps)
        value, taken = self.scope.look_up([name, *(self.source.text(step)[1:] for step in attributes)])
        return self._following(value, steps[taken - 1 :])

    def _following(self, value: Value, steps: Sequence[Node]) -> Value:
        for step in steps:
            origin, inner = self.source.at(step), parts(step)[0]
            if step.type == "splat":
                items = [] if value.value is None else value.items() or [value]
                value = value_of([self._following(item, parts(inner)) for item in items], origin)
            elif inner.type == "new_index":
                value = element(value, self._strictly(parts(inner)[0]))
            else:
                value = element(value, value_of(self.source.text(inner).lstrip("."), origin))
        return value

    def _numeric_lit(self, node: Node) -> float:
        text = self.source.text(node)
        return int(text) if text.isdecimal() and len(text) < 19 else _number(text)

    def _bool_lit(self, node: Node) -> bool:
        return self.source.text(node) == "true"

    def _null_lit(self, node: Node) -> None:
        return None

    def _quoted_template(self, node: Node) -> Value | Woven:
        return templates.quoted(self, node)

    _string_lit = _quoted_template

    def _heredoc_template(self, node: Node) -> Woven:
        return templates.heredoc(self, node)

    def _tuple(self, node: Node) -> list[Value]:
        return [self.value(item) for item in parts(node, "expression")]

    def _object(self, node: Node) -> dict[str, Value]:
        entries = {}
        for key, written in (parts(entry, "expression") for entry in parts(node, "object_elem")):
            text = self.source.text(key)
            name = text if re.fullmatch(r"[\w-]+", text) else text_of(self.value(key))
            entries[name] = YamlNode((value := self.value(written)).value, value.origin, self.source.at(key))
        return entries

    def _conditional(self, node: Node) -> Value:
        """The grammar groups a chain of these from the left, and Terraform from the right."""
        chain = parts(node, "expression")
        while [child.type for child in chain[0].children] == ["conditional"]:
            chain[:1] = parts(chain[0].children[0], "expression")
        pairs = zip(chain[:-1:2], chain[1::2], strict=True)
        return self._strictly(next((then for condition, then in pairs if truth(self._strictly(condition))), chain[-1]))

    def _unary_operation(self, node: Node) -> Any:
        value = self._term(parts(node))
        return not truth(value) if node.children[0].type == "!" else -_number(known(value))

    def _binary_operation(self, node: Node) -> Any:
        sign = next(child for child in node.children if not child.is_named and child.type not in "()")
        left = self._term([part for part in parts(node) if part.end_byte <= sign.start_byte])
        if sign.type in ("&&", "||") and truth(left) == (sign.type == "||"):
            return truth(left)
        right = self._term([part for part in parts(node) if part.start_byte >= sign.end_byte])
        if sign.type in ("==", "!="):
            return (known(left) == known(right)) == (sign.type == "==")
        if sign.type not in _NUMERIC:
            return truth(right)
        try:
            result = _NUMERIC[sign.type](_number(known(left)), _number(known(right)))
        except ZeroDivisionError:
            raise NotKnownError from None
        return result if isinstance(result, bool) else _number(result)

    def iterations(self, intro: Node) -> Iterator["Evaluator"]:
        """For the `for ... in ...` of an expression or a template."""
        names = [self.source.text(name) for name in parts(intro, "identifier")]
        for pair in pairs_of(self.value(parts(intro, "expression")[0])):
            self.scope.budget.spend(self.source.at(intro))
            yield self.binding(dict(zip(reversed(names), reversed(pair), strict=False)))

    def _kept(self, node: Node) -> Iterator["Evaluator"]:
        conditions = [parts(condition)[0] for condition in parts(node, "for_cond")]
        for inner in self.iterations(parts(node, "for_intro")[0]):
            if all(truth(inner.value(condition)) for condition in conditions):
                yield inner

    def _for_tuple_expr(self, node: Node) -> list[Value]:
        return [inner.value(parts(node, "expression")[0]) for inner in self._kept(node)]

    def _for_object_expr(self, node: Node) -> dict[str, Value]:
        if parts(node, "ellipsis"):
            raise NotKnownError
        key, value = parts(node, "expression")
        return {text_of(inner.value(key)): inner.value(value) for inner in self._kept(node)}

    def _function_call(self, node: Node) -> Any:
        name, lists = self.source.text(parts(node)[0]), parts(node, "function_arguments")
        written = parts(lists[0], "expression") if lists else []
        if name in ("try", "can"):
            found = self._first_present(written)
            return found if name == "try" or (found and not is_known(found)) else found is not None
        arguments = list(map(self.value, written))
        if lists and parts(lists[0], "ellipsis"):
            arguments += items_of(arguments.pop())
        self.scope.budget.spend(self.source.at(node), sum(map(_size, arguments)) // _VALUES_IN_A_STEP)
        try:
            if name == "file":
                return self.scope.file(known(arguments[0]))
            if name == "templatefile":
                return self._templatefile(*arguments)
            return FUNCTIONS[name](*arguments)
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):  # Terraform would refuse it
            raise NotKnownError from None

    def _first_present(self, nodes: Sequence[Node]) -> Value | None:
        for node in nodes:
            try:
                return self._strictly(node)
            except AbsentError:
                continue
        return None

    def _templatefile(self, path: Value, variables: Value) -> Woven:
        source, template = templates.parsed_file(self.scope.file(known(path)))
        return templates.heredoc(Evaluator(self.scope, source, entries_of(variables)), template)


def _number(data: Any) -> float:
    try:
        number = float(data)
    except (TypeError, ValueError):
        raise NotKnownError from None
    if not abs(number) < 2**53:
        raise NotKnownError
    return int(number) if number.is_integer() else number


def _size(value: Value) -> int:
    waiting, size = [value], 0
    while waiting:
        size += 1 + len(text) // 100 if isinstance(text := waiting[-1].value, str) else 1
        waiting += waiting.pop().inner()
        if size > _MOST_VALUES:
            message = f"this gives more than {_MOST_VALUES:,} values"
            raise FindingError("input-limit", message, value.at(), "name the rendered output instead")
    return size
