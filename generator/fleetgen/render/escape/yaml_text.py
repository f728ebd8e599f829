"""Writes data as YAML that Go's readers, PyYAML and YAML 1.2 all read back unchanged."""

import math
import re
from functools import lru_cache
from typing import Any

from fleetgen.model.regex import regex
from fleetgen.model.yaml_words import is_ambiguous

_COLLECTIONS = (dict, list, tuple)
_PLAIN = regex(r"(?:[A-Za-z0-9_$/]|--?[A-Za-z])[-A-Za-z0-9_./=@%+:$]*(?<!:)")
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff"
_ESCAPED = regex(f'[{_UNSAFE}\t\n"\\\\]')
_SHORT_ESCAPES = {"\n": "\\n", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
_UNSAFE_CHARACTER = regex(f"[{_UNSAFE}]")


@lru_cache(maxsize=4096)
def _text(text: str, in_flow: bool) -> str:
    if _PLAIN.fullmatch(text) and not is_ambiguous(text) and not (in_flow and ":" in text):
        return text
    return '"' + _ESCAPED.sub(lambda c: _SHORT_ESCAPES.get(c[0]) or f"\\u{ord(c[0]):04x}", text) + '"'


def inline(value: Any, in_flow: bool = False) -> str:
    """Any data, on one line."""
    if isinstance(value, str):
        return _text(value, in_flow)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(k, True)}: {inline(v, True)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(inline(item, True) for item in value) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return re.sub(r"^(-?[0-9]+)e", r"\1.0e", repr(value))  # without the dot, YAML 1.1 reads 1e+22 as text
    raise not_data(value)


def not_data(value: Any) -> TypeError:
    str(value)  # an undefined name raises its own error here, which says more
    return TypeError(f"a {type(value).__name__} is not a value that can be written")


def is_block(value: Any) -> bool:
    return isinstance(value, _COLLECTIONS) and len(value) > 0


def after_key(value: Any, indent: int, lead: str = " ") -> str:
    """What follows a key's colon. `indent` is the column for any further lines."""
    if isinstance(value, str):
        return lead + (_literal_block(value, indent) if "\n" in value and suits_a_block(value) else _text(value, False))
    if is_block(value):
        return "\n" + " " * indent + block(value, indent)
    return lead + inline(value)


def suits_a_block(text: str) -> bool:
    """A literal block takes its indentation from its first line, and hooks and editors strip the ends of lines."""
    has_loose_ends = text[0].isspace() or text.endswith((" ", "\t", "\n\n")) or " \n" in text or "\t\n" in text
    return not (has_loose_ends or _UNSAFE_CHARACTER.search(text))


def _literal_block(text: str, indent: int) -> str:
    margin = " " * indent
    lines = [margin + line if line else "" for line in text.removesuffix("\n").split("\n")]
    return ("|\n" if text.endswith("\n") else "|-\n") + "\n".join(lines)


@lru_cache(maxsize=4096)
def _entry(key: str, text: str, indent: int) -> str:
    """Cached, because most of the output is a few such lines that repeat."""
    return f"{inline(key)}:{after_key(text, indent + 2)}"


def block(value: Any, indent: int = 0) -> str:
    """Data in block style, for a cursor that stands at the column `indent`."""
    if not (isinstance(value, _COLLECTIONS) and value):
        return inline(value)
    lines, deeper = [], indent + 2
    if isinstance(value, dict):
        for key, inner in value.items():
            if type(key) is type(inner) is str:
                lines.append(_entry(key, inner, indent))
            else:
                lines.append(f"{inline(key)}:{after_key(inner, deeper)}")
    else:
        for item in value:
            lines.append("- " + (block(item, deeper) if is_block(item) else after_key(item, deeper, "")))
    return ("\n" + " " * indent).join(lines)
