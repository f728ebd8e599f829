"""The Jinja extension that passes every `{{ expression }}` to the language's writer.

Places are worked out once, when a template is compiled. Jinja's own `finalize` cannot tell them apart.
"""

from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from typing import Any

from jinja2 import TemplateSyntaxError
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from msgspec import json
from msgspec.structs import replace

from fleetgen.render.escape.cursors import Cursor, InsideScalarError, Spot
from fleetgen.render.escape.languages import Language, Rendered, Writer

_FILTER = "_write"


class PartOfAScalarError(TemplateSyntaxError):
    hint = 'join text inside the expression, as in {{ "ci-" ~ name }}; quotes are added as needed'


class Escaping(Extension):
    """The environment must have a `language`."""

    def __init__(self, environment: Any) -> None:
        super().__init__(environment)
        self._language: Language = environment.language
        self._writers: dict[str, tuple[Writer, Writer, str]] = {}
        environment.filters[_FILTER] = self._write

    def _write(self, value: Any, place: str) -> str:
        """`place` has a Spot as text, which is what a compiled template can keep."""
        if place not in self._writers:
            write = self._language.writer(spot := json.decode(place, type=Spot))
            self._writers[place] = write, lru_cache(maxsize=1024)(write), spot.lead
        write, write_text, lead = self._writers[place]
        if type(value) is str and len(value) < 1000:  # most of what is written is a few short texts, over and over
            return write_text(value)
        return lead + value if type(value) is Rendered else write(value)

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        tokens = list(stream)
        walk = _Walk(self._language.cursor)
        try:
            for index in range(len(tokens)):
                walk.step(tokens, index)
        except InsideScalarError:
            message = "an expression must be a whole scalar, with no quotes or other text around it"
            raise PartOfAScalarError(message, walk.expression_line, stream.name, stream.filename) from None
        return iter(walk.out)


class _Walk:
    def __init__(self, cursor: type[Cursor]) -> None:
        self.out: list[Token] = []
        self.expression_line = 1
        self._fresh = cursor
        self._cursor = cursor()
        self._saved: list[Cursor] = []
        self._call: list[Token] = []
        self._extends = False
        self._open_blocks = 0

    def step(self, tokens: list[Token], index: int) -> None:
        token = tokens[index]
        if token.type == "data":
            self._cursor.feed(token.value)
        elif token.type == "block_begin" and index + 1 < len(tokens):
            self._tag(tokens, index)
        elif token.type == "variable_begin":
            self._begin(tokens, index)
            return
        elif token.type == "variable_end":
            self.out += self._call
        self.out.append(token)

    def _tag(self, tokens: list[Token], index: int) -> None:
        """Each branch starts where its `if` did, and what a macro or `set` captures is not written here."""
        name = tokens[index + 1].value
        self._follow_blocks(name)
        inside = tokens[index : _find(tokens, index, "block_end")]
        captures = name == "macro" or (name == "set" and all(token.type != "assign" for token in inside))
        if name in ("if", "for") or captures:
            self._saved.append(self._cursor)
            self._cursor = self._fresh() if captures else copy(self._cursor)
        elif name in ("else", "elif") and self._saved:
            self._cursor = copy(self._saved[-1])
        elif name in ("endif", "endfor", "endmacro", "endset") and self._saved:
            before = self._saved.pop()
            self._cursor = before if name in ("endmacro", "endset") else self._cursor

    def _follow_blocks(self, tag: str) -> None:
        """The outer blocks of a template that extends another go to different places, so none continues the last."""
        self._extends |= tag == "extends"
        if tag == "block" and self._extends and not self._open_blocks:
            self._cursor = self._fresh()
        self._open_blocks += (tag == "block") - (tag == "endblock")

    def _begin(self, tokens: list[Token], index: int) -> None:
        line = self.expression_line = tokens[index].lineno
        after = tokens[_find(tokens, index, "variable_end") + 1 :][:1]
        following = after[0].value if after and after[0].type == "data" else ""
        is_super = tokens[index + 1 : index + 2] == [Token(line, "name", "super")]
        spot = Spot("inline") if is_super else self._cursor.place(following)
        if spot.kind == "after-key" and self.out[-1].type == "data" and self.out[-1].value.endswith(": "):
            self.out[-1], spot = self.out[-1]._replace(value=self.out[-1].value[:-1]), replace(spot, lead=" ")
        self.out += [tokens[index], Token(line, "lparen", "(")]
        call = [
            ("rparen", ")"),
            ("pipe", "|"),
            ("name", _FILTER),
            ("lparen", "("),
            ("string", json.encode(spot).decode()),
            ("rparen", ")"),
        ]
        self._call = [Token(line, *token) for token in call]


def _find(tokens: list[Token], start: int, kind: str) -> int:
    return next((index for index in range(start, len(tokens)) if tokens[index].type == kind), len(tokens))
