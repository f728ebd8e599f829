"""Rewrites a rule for the library, which cannot parse optional fields, and whose macros stop at the first error.

self.?a.b             becomes  self._select('a')._select('b')
self.exists(x, x > 1) becomes  self._macro('exists', 'x', 'x > 1', {})
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from fleetgen.kubernetes.custom_resources.cel.functions import FUNCTIONS, MACROS, compile

_TOKEN = re.compile(
    r"""//[^\n]* | [bB]?[rR](?P<raw>'{3}|"{3}|['"]).*?(?P=raw) | [bB]?(?P<quote>'{3}|"{3}|['"])(?:\\.|[^\\])*?(?P=quote)
    | \d*\.?\d+(?:[eE][-+]\d)?\w* | \w+ | \.\? | [=!<>]= | && | \|\| | \S""",
    re.VERBOSE | re.DOTALL,
)
_FOR_ALL = "self.all(x,"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LIBRARY_MACROS = ("exists_one", "filter", "map")
_LIBRARY_FUNCTIONS = re.compile(
    "has|in|type|dyn|uint|double|bytes|timestamp|contains|startsWith|endsWith|of|ofNonZeroValue|none|hasValue|value|or"
    "|orValue|quote|range"
)
# The library prefers its own function to one of the same name.
_REPLACED = ("size", "matches", "duration")
compiled_body = cache(compile)


class Group(NamedTuple):
    """What is in a pair of brackets, split at its commas."""

    opener: str
    parts: list[list["str | Group"]]


Items = list[str | Group]


def joined(rules: Sequence[str]) -> str:
    """One rule that holds if all of these do. Those that go over all items do so together."""
    bodies = [_for_all_items(rule) for rule in rules]
    parts = [rule for rule, body in zip(rules, bodies, strict=True) if not body]
    if any(bodies):
        parts.append(f"self.all(x, {_and(filter(None, bodies))})")
    return _and(parts)


def _and(parts: Iterable[str]) -> str:
    return " && ".join(f"({part}\n)" for part in parts)  # one may end in a comment


def _for_all_items(rule: str) -> str | None:
    """What a rule of the form `self.all(x, ...)` demands of each item."""
    if not (rule.startswith(_FOR_ALL) and rule.endswith(")")):
        return None
    body = rule[len(_FOR_ALL) : -1]
    depths = accumulate((token[0] == "(") - (token[0] == ")") for token in _TOKEN.finditer(body))
    return body if min(depths, default=-1) >= 0 else None


def rewritten(rule: str) -> str:
    """Raises ValueError if the rule is malformed, or needs a function that is not defined here."""
    tokens = (match[0] for match in _TOKEN.finditer(f"{rule}\n)") if not match[0].startswith("//"))
    whole = _group("(", tokens)
    if next(tokens, None):
        raise ValueError("a bracket is not opened")
    return _bracketed(whole, frozenset({"self"}))


def _group(opener: str, tokens: Iterator[str]) -> Group:
    parts: list[Items] = [[]]
    for token in tokens:
        if token == _CLOSERS[opener]:
            return Group(opener, [part for part in parts if part])
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(_group(token, tokens) if token in _CLOSERS else token)
    raise ValueError("a bracket is not closed")


def _expression(items: Items, scope: frozenset[str]) -> str:
    written: list[str] = []
    is_optional = False  # after one optional step, the fields and indexes that follow are optional too
    rest = list(items)
    while rest:
        match rest:
            case [".", str(name), Group("(", arguments), *rest]:
                text, is_optional = "." + _call(name, arguments, scope), False
            case ["." | ".?" as dot, str(name), *rest]:
                is_optional = is_optional or dot == ".?"
                text = f"._select('{name}')" if is_optional else f".{name}"
            case [str(name), Group("(", arguments), *rest] if name.isidentifier():
                text, is_optional = _call(name, arguments, scope), False
            case [Group("[", [["?", *key]]), *rest] if written and _ends_a_value(written[-1]):
                text, is_optional = f"._select({_expression(key, scope)})", True
            case [Group("[", [key]), *rest] if is_optional:
                text = f"._select({_expression(key, scope)})"
            case [item, *rest]:
                text, is_optional = item if isinstance(item, str) else _bracketed(item, scope), False
        written.append(text)
    return " ".join(written)


def _ends_a_value(text: str) -> bool:
    return text != "in" and (text[-1].isalnum() or text[-1] in "_)]}")


def _bracketed(group: Group, scope: frozenset[str]) -> str:
    if any(part[0] == "?" for part in group.parts):
        entries = (_optional_entry(part, group.opener, scope) for part in group.parts)
        return f"{group.opener}{', '.join(entries)}{_CLOSERS[group.opener]}._present()"
    return f"{group.opener}{', '.join(_expression(part, scope) for part in group.parts)}{_CLOSERS[group.opener]}"


def _optional_entry(part: Items, opener: str, scope: frozenset[str]) -> str:
    if part[0] == "?":
        return _expression(part[1:], scope)
    start = part.index(":") + 1 if opener == "{" else 0
    return f"{_expression(part[:start], scope)} optional.of({_expression(part[start:], scope)})"


def _call(name: str, arguments: list[Items], scope: frozenset[str]) -> str:
    match arguments:
        case [[str(variable)], body] if name in MACROS:
            text = _expression(body, scope | {variable})
            compiled_body(text)  # so that a malformed body is refused with its rule
            read = sorted((scope - {variable}).intersection(re.findall(r"\w+", text)))
            outer = ", ".join(f"'{known}': {known}" for known in read)
            return f"_macro('{name}', '{variable}', {_quoted(text)}, {{{outer}}})"
        case [[str(variable)], *_] if name in _LIBRARY_MACROS:
            return f"_counted().{name}{_bracketed(Group('(', arguments), scope | {variable})}"
        case [field] if name == "has" and ".?" in field:
            return f"({_expression(field, scope)}).hasValue()"
    name = f"_{name}" if name in _REPLACED else name
    if name not in FUNCTIONS and not _LIBRARY_FUNCTIONS.fullmatch(name):
        raise ValueError(f"{name} is not defined")
    return name + _bracketed(Group("(", arguments), scope)


def _quoted(text: str) -> str:
    return "'" + re.sub(r"""[\\'"\n\r]""", lambda sign: f"\\u{ord(sign[0]):04x}", text) + "'"
