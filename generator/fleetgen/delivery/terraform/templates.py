"""Renders HCL's templates: quoted text, heredocs and the files of `templatefile`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import tree_sitter_hcl
from tree_sitter import Node

from fleetgen.delivery.terraform.values import NotKnownError, Value, is_known, text_of, truth
from fleetgen.documents.woven import Strand, Woven
from fleetgen.foreign.syntax import Source, descendants, parts
from fleetgen.model.finding import Origin
from fleetgen.model.regex import regex

if TYPE_CHECKING:
    from fleetgen.delivery.terraform.expressions import Evaluator

_END = "END_OF_THE_TEMPLATE"
_ESCAPE = regex(r"\$\$\{|%%\{|\\u[0-9a-fA-F]{4}|\\.")
_SPECIAL = {"\\n": "\n", "\\t": "\t", "\\r": "\r"}


def parsed(text: str, name: str, prefix: str = "") -> Source:
    return Source(tree_sitter_hcl.language(), text, Origin(name), prefix)


def parsed_file(content: Woven) -> tuple[Source, Node]:
    return _as_a_heredoc(str(content), content.file or "")


@lru_cache(maxsize=64)
def _as_a_heredoc(text: str, name: str) -> tuple[Source, Node]:
    """The grammar has no rule for a template by itself."""
    source = parsed(f"{text}\n{_END}\n", name, f"template = <<{_END}\n")
    if source.root.has_error:
        raise NotKnownError
    return source, next(descendants(source.root, "heredoc_template"))


def quoted(evaluator: "Evaluator", node: Node) -> Value | Woven:
    """Text that is one interpolation and nothing else gives that value, of any type."""
    first, *inner, last = parts(node)
    if [part.type for part in inner] == ["template_interpolation"] and (
        inner[0].start_byte == first.end_byte and inner[0].end_byte == last.start_byte
    ):
        return evaluator.value(next(iter(parts(inner[0], "expression")), inner[0]))
    return Woven.joined(_Rendering(evaluator, is_quoted=True).between(first, inner, last))


def heredoc(evaluator: "Evaluator", node: Node) -> Woven:
    start, first, *inner, last = parts(node)
    source = evaluator.source
    lines = source.between(first.end_byte, last.start_byte).split("\n")[1:-1]
    margins = (len(line) - len(line.lstrip()) for line in lines if line.strip() and source.text(start) == "<<-")
    text = Woven.joined(_Rendering(evaluator, margin=min(margins, default=0)).between(first, inner, last))
    return text.cut(text.find("\n") + 1, len(text.rstrip(" \t")))


class _Rendering:
    def __init__(self, evaluator: "Evaluator", *, is_quoted: bool = False, margin: int = 0) -> None:
        self._evaluator, self._source = evaluator, evaluator.source
        self._is_quoted, self._margin = is_quoted, margin

    def between(self, before: Node, inner: Sequence[Node], after: Node) -> Iterator[Woven]:
        """The grammar leaves the spaces out of its literals, so they are taken from between the other parts."""
        for node in (part for part in inner if part.type != "template_literal"):
            yield self._literal(before, node)
            yield from self._tag(node if node.type == "template_interpolation" else parts(node)[0])
            before = node
        yield self._literal(before, after)

    def _literal(self, before: Node, after: Node) -> Woven:
        """In a heredoc or a file, `~` strips no further than to the end of its line."""
        start, end = before.end_byte, after.start_byte
        opening = self._source.text(after)
        end += len(opening) - len(opening.lstrip())
        text = self._source.written(start, end)
        if self._source.text(before).endswith("~}") and (space := re.match(r"[ \t]*\n?", text)):
            text = text.cut(space.end())
        if opening.lstrip().startswith(("${~", "%{~")):
            last_line = text.rfind("\n", 0, len(text) - 1) + 1
            text = text.cut(0, last_line + len(text[last_line:].rstrip()))
        return Woven(map(self._unescaped, text.strands))

    def _unescaped(self, strand: Strand) -> Strand:
        text, origin = strand.text, strand.origin
        if origin.column == 1 and self._margin:
            skipped = min(self._margin, len(text) - len(text.lstrip(" \t")))
            text, origin = text[skipped:], origin._replace(column=1 + skipped)
        return Strand(_ESCAPE.sub(self._meaning, text), origin, is_written=True)

    def _meaning(self, escape: re.Match[str]) -> str:
        text = escape[0]
        if text[0] != "\\":
            return text[1:]
        if not self._is_quoted:
            return text
        is_a_character = len(text) == 6 and not 0xD800 <= int(text[2:], 16) <= 0xDFFF
        return chr(int(text[2:], 16)) if is_a_character else _SPECIAL.get(text, text[1:])

    def _tag(self, node: Node) -> Iterator[Woven]:
        """Where a condition or a list is not known, the first branch is rendered once, and marked as a guess."""
        evaluator = self._evaluator
        if node.type == "template_interpolation":
            yield from (text_of(evaluator.value(expression)) for expression in parts(node, "expression"))
            return
        intro, *inner, end = parts(node)
        subject = evaluator.value(parts(intro, "expression")[0])
        if not is_known(subject):
            yield Woven.unknown("", self._source.at(intro))
        if node.type == "template_for":
            for iteration in evaluator.iterations(intro):
                rendering = _Rendering(iteration, is_quoted=self._is_quoted, margin=self._margin)
                yield from rendering.between(intro, inner, end)
            return
        middle = next((index for index, part in enumerate(inner) if part.type == "template_else_intro"), None)
        if not is_known(subject) or truth(subject):
            yield from self.between(intro, inner[:middle], end if middle is None else inner[middle])
        elif middle is not None:
            yield from self.between(inner[middle], inner[middle + 1 :], end)
