"""Expands the words of a shell script: its quotes, variables and arrays."""

import os
import re
from collections.abc import Iterator

from tree_sitter import Node

from fleetgen.documents.woven import Woven
from fleetgen.foreign.syntax import Budget, Source, descendants, parts
from fleetgen.model.finding import Origin
from fleetgen.model.regex import regex

Words = list[Woven]
Variables = dict[str, Words]
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_OWN_FOLDER = regex(
    r"""dirname (?:-- )?["$({ ]*(?:(?:realpath|readlink -f)[-"${ ]*)?(?:0|BASH_SOURCE)[^/]*((?:/\.\.)*)"""
)


class Expander:
    """A default, as in `${NAME:-default}`, is taken to hold."""

    def __init__(self, source: Source, variables: Variables, budget: Budget) -> None:
        self._source, self._budget = source, budget
        self._variables, self._given = dict(variables), variables

    def _unknown(self, name: str, origin: Origin) -> Woven:
        """Unless it is known from outside the script, as by `--var`."""
        return self._given[name][0] if self._given.get(name) else Woven.unknown(name, origin)

    def _words(self, node: Node) -> Words:
        """An array gives several, and so does a variable without quotes."""
        inner = parts(node)[0] if node.type in ("command_name", "string") and len(parts(node)) == 1 else node
        if inner.type in ("simple_expansion", "expansion") and self._source.text(node).strip('"') == self._source.text(
            inner
        ):
            words = self._expansion(inner)
            return words if node.type == "string" else [part for word in words for part in _split(word)]
        return [self._text(inner if node.type == "command_name" else node)]

    def _text(self, node: Node) -> Woven:
        source = self._source
        self._budget.spend(source.at(node))
        match node.type:
            case "concatenation":
                return Woven.joined(map(self._text, parts(node)))
            case "string":
                return self._expanded(node, node.start_byte + 1, node.end_byte - 1, r'\\([$`\\"])|\\\n')
            case "raw_string":
                return source.written(node.start_byte + 1, node.end_byte - 1)
            case "word" | "number":
                return Woven.made(re.sub(r"\\(.)", r"\1", source.text(node)), source.at(node))
            case "simple_expansion" | "expansion":
                space = Woven.made(" ", source.at(node))
                return Woven.joined([part for word in self._expansion(node) for part in (space, word)][1:])
            case "command_substitution":
                return self._output_of(node)
        return self._unknown(f"line-{source.at(node).line}", source.at(node))

    def _expanded(self, node: Node, start: int, end: int, escape: str) -> Woven:
        pieces = []
        for part in (*parts(node, *_EXPANSIONS), None):
            stop = end if part is None else part.end_byte - len(self._source.text(part).lstrip().encode())
            strands = self._source.written(start, stop).strands
            pieces.append(Woven(strand._replace(text=re.sub(escape, r"\1", strand.text)) for strand in strands))
            if part:
                pieces.append(self._text(part))
                start = part.end_byte
        return Woven.joined(pieces)

    def _expansion(self, node: Node) -> Words:
        text, origin = self._source.text(node).strip(), self._source.at(node)
        found = re.fullmatch(r"(?s)\$\{?(\w+|@)(\[[@*]\])?(?:(:?[-=?]).*)?\}?", text)
        if found is None:
            return [self._unknown(f"line-{origin.line}", origin)]
        name, is_an_array, sign = found[1], found[2] or found[1] == "@", found[3] or ""
        words = self._variables.get(name)
        if sign.endswith(("-", "=")) and (words is None or (words == [""] and sign[0] == ":")):
            default = Woven.joined(map(self._text, parts(node)[1:]))
            words = [default] if default else None  # an empty default only keeps `set -u` quiet
            self._variables |= {name: words} if words and sign.endswith("=") else {}
        if words is None:
            return [self._unknown(name if name.isidentifier() else "argument", origin)]
        return words if is_an_array else words[:1]

    def _output_of(self, node: Node) -> Woven:
        """Only the usual ways to find the script's own folder are known."""
        text, origin = self._source.text(node), self._source.at(node)
        if own := _OWN_FOLDER.search(text):
            return Woven.made(os.path.abspath(os.path.dirname(self._source.file) or os.curdir) + own[1], origin)
        commands = [self._words(part) for command in descendants(node, "command") for part in parts(command)[:2]]
        match [word for words in commands for word in words]:
            case ["cd", folder, "pwd"] | ["realpath", folder]:
                return folder
            case ["dirname", path] if path.is_known:
                return Woven.made(os.path.dirname(os.path.normpath(path)), origin)
        return self._unknown(f"line-{origin.line}", origin)


def _split(word: Woven) -> Iterator[Woven]:
    return (word.cut(*found.span()) for found in re.finditer(r"\S+", word))
