"""Parses text that has `${{ }}` in it."""

import math
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from fleetgen.workflows.expressions.values import as_number

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

LONGEST = 21_000
"""GitHub's limit."""
_KEYWORDS = {"true": True, "false": False, "null": None, "nan": math.nan, "infinity": math.inf}


class Context(NamedTuple):
    name: str


class Call(NamedTuple):
    """A call of a function or an operator. `a.b` and `a[b]` are calls of `[]`."""

    name: str
    arguments: tuple["Expression", ...]


Expression: TypeAlias = Context | Call | bool | float | str | None


def parse(text: str) -> list[Expression] | None:
    """The pieces that make up the text, or None if it cannot be parsed."""
    data = text.encode(errors="replace")
    if len(text) > LONGEST or (root := _parser().parse(data).root_node).has_error:
        return None
    return [piece for piece in _pieces(root, data) if piece != ""] or [""]


@cache
def _parser() -> "Parser":
    import tree_sitter_ghactions
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_ghactions.language()))


def _pieces(root: "Node", data: bytes) -> Iterator[Expression]:
    """The grammar takes white space for a part of the next token, so text is cut from the source."""
    start = 0
    for node in root.children:
        if node.type == "${{":
            yield data[start : node.end_byte - len("${{")].decode()
        elif node.type == "}}":
            start = node.end_byte
        elif node.type != "text":
            yield _expression(node)
    yield data[start:].decode()


def _expression(node: "Node") -> Expression:
    inner = node.named_children
    match node.type:
        case "string":
            return _text(node)[1:-1].replace("''", "'")
        case "number":
            return float(as_number(_text(node)))
        case "parenthesized_expression":
            return _expression(inner[0])
        case "function_call":
            return Call(_text(inner[0]).lower(), tuple(map(_expression, inner[1].named_children)))
        case "dereference_expression":
            is_filter = len(inner) < 2 or _text(inner[1]) == "*"
            holder = _expression(inner[0])
            return Call("*", (holder,)) if is_filter else Call("[]", (holder, _text(inner[1])))
        case "subscript_expression":
            return Call("[]", tuple(map(_expression, inner)))
        case "unary_expression" | "binary_expression":
            return Call(node.children[-2].type, tuple(map(_expression, inner)))
    return _KEYWORDS.get(word := _text(node).lower(), Context(word))


def _text(node: "Node") -> str:
    return (node.text or b"").decode().strip()
