"""Makes YAML of a template that is not rendered: Go's, Jinja's or Terraform's. No line or column moves.

Of a condition, the first branch stays. An expression stays as text, which reads as a value that is not known.
"""

import re

from fleetgen.documents.placeholders import hidden
from fleetgen.model.regex import regex

_TAG = r"\{\{(?:[^{}]|\{[^{}]*\}){0,2000}?\}\}|\{%.{0,2000}?%\}|%\{[^{}]{0,2000}\}|\{#.{0,2000}?#\}"
_TAGS = regex(rf"(?s)(?<!\$)(?:{_TAG})")
_WORD = regex(r"[{%#]+[-~+]?\s*(/\*|\$\w+ *:?=|\w*)")
_OPENING = ("if", "range", "with", "for", "define", "block", "macro")
_SILENT = regex(r"/\*|\$\w+ *:?=|set|import|from")
_ALONE = regex(r"(?m)^([ \t]*)(\ue000\ue000.*\ue001\ue001|\$\{.*\})[ \t]*$")


def first_directive(text: str) -> int | None:
    """The line of the first tag."""
    found = _TAGS.search(text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def without_directives(text: str) -> str:
    parts, done, is_dropping = [], 0, [False]
    for tag in _TAGS.finditer(text):
        word = found[1] if (found := _WORD.match(tag[0])) else ""
        before, done = text[done : tag.start()], tag.end()
        parts.append(_blank(before) if any(is_dropping) else before)
        is_an_expression = False
        if word in _OPENING:
            is_dropping.append(word in ("define", "macro"))
        elif word in ("else", "elif") and len(is_dropping) > 1:
            is_dropping[-1] = True
        elif word.startswith("end") and len(is_dropping) > 1:
            is_dropping.pop()
        else:
            is_an_expression = tag[0].startswith("{{") and not (_SILENT.fullmatch(word) or any(is_dropping))
        parts.append(_as_text(tag[0]) if is_an_expression else _blank(tag[0]))
    return _without_spliced_lines("".join([*parts, text[done:]]))


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _as_text(expression: str) -> str:
    """Its quotes and colons would mean something to YAML, and its arguments may be credentials."""
    first, newline, rest = expression.partition("\n")
    words = re.sub(r"[^\w. ]", " ", re.sub(r"""(["'`]).*?\1""", lambda quoted: _blank(quoted[0]), first))
    return hidden("{{" + words[2:-2][:200].ljust(1) + "}}").ljust(len(first)) + newline + _blank(rest)


def _without_spliced_lines(text: str) -> str:
    """An expression on a line of its own stays only if it is all that a key has."""
    lines = text.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")]
    for before, number, after in zip([None, *filled], filled, [*filled[1:], None], strict=False):
        if _ALONE.fullmatch(lines[number]):
            key = "" if before is None else lines[before].rstrip()
            depth = len(key) - len(key.lstrip(" -"))
            ends = after is None or _indentation(lines[after]) <= depth - lines[after].lstrip().startswith("-")
            is_the_value = key.endswith(":") and ends
            lines[number] = " " * (depth + 1) + lines[number].lstrip() if is_the_value else ""
    return "\n".join(lines)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
