"""Reads everyday YAML with the native parser, which is many times as fast as the reader that knows positions.

That parser has no limits, crashes on deep nesting, and reads YAML 1.2, where `no` is text and `0644` is decimal.
So it gets only what is known to be safe: short lines that are each complete, and scalars on which all readers agree.
"""

import re
from functools import lru_cache
from typing import Any

import yaml_rs

from fleetgen.documents.reader import MAX_NODES

# Together, these keep a document below the limit on depth.
_MOST_INDENTATION = 48
_DEEPEST_FLOW = 8
_LONGEST_LINE = 1000

_RESERVED = r"(?i:y|n|yes|no|on|off|true|false|null|nan|inf|infinity)\b(?![-./])"
_LIKE_A_WORD = rf"-{{0,2}}(?!{_RESERVED})[A-Za-z]|__[A-Za-z]|[/$]|\./"
_NOT_QUITE_A_NUMBER = r"[0-9]+(?:\.[0-9]+)?[%GKMTacdfghkms]|[1-9][0-9]*x|[0-9]+\.[0-9]+\."  # 1.5Gi, 2x4, 0.14.2
_REST_OF_TEXT = r"(?:[-\w./=@%+$*()]++|:(?=[\w/])| +(?=[\w/$(]))*+"
_TEXT = rf'(?:""|(?:{_LIKE_A_WORD}|{_NOT_QUITE_A_NUMBER}){_REST_OF_TEXT})'
_SCALAR = rf"(?:{_TEXT}|-?(?:0|[1-9][0-9]{{0,14}})(?:\.[0-9]{{1,9}})?|true|false|null|~)"
_QUOTED = re.compile(r"""  "(?:[^"\\]|\\["\\nt])*+"  |  '(?:[^']|'')*+'  """, re.VERBOSE)
_FLOW = re.compile(rf"\[ *(?:{_SCALAR} *(?:, *|(?=\])))*+\]|\{{ *(?:{_TEXT}: +{_SCALAR} *(?:, *|(?=\}})))*+\}}")
_LINE = re.compile(rf"( *(?:- +(?=[^ #]))*+)(?:{_TEXT}:(?: +|$))?{_SCALAR}? *(?:(?<!\S)#.*)?")
_BLOCK = re.compile(r": \|-?\n( ++)\S.*\n(?:\1.*+\n|\n)*+")
_UNUSUAL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def simple_documents(text: str) -> list[Any] | None:
    """Reads the documents as Helm and kubectl do. Returns None if the text is not simple, or has a fault."""
    if len(text) > MAX_NODES // 2 or not text.endswith("\n") or _UNUSUAL_CHARACTER.search(text):
        return None
    *earlier, last = text.removeprefix("---\n").split("\n---\n")
    parts = [*(f"{part}\n" for part in earlier), last]
    if not all(map(_is_simple, parts)):
        return None
    try:
        return [data for part in parts if (data := yaml_rs.loads(part, parse_datetime=False)) is not None]
    except (yaml_rs.YAMLDecodeError, ValueError):
        return None


def _is_simple(text: str) -> bool:
    start = 0
    for block in _BLOCK.finditer(text):
        lines = text[start : block.start() + 1].split("\n")
        key = lines[-1].lstrip("- ")
        is_inside_its_key = len(block[1]) > len(lines[-1]) - len(key)
        if not is_inside_its_key or "#" in key or not all(map(_is_simple_line, lines)):
            return False
        start = block.end()
    return all(map(_is_simple_line, text[start:].split("\n")))


@lru_cache(maxsize=4096)
def _is_simple_line(line: str) -> bool:
    """Replaces quoted text with `""` and each list or mapping with `~`, innermost first, and checks what is left."""
    if len(line) > _LONGEST_LINE:
        return False
    line = _QUOTED.sub('""', line)
    for _ in range(_DEEPEST_FLOW):
        if "[" not in line and "{" not in line:
            break
        line = _FLOW.sub("~", line)
    found = _LINE.fullmatch(line)
    return found is not None and len(found[1]) <= _MOST_INDENTATION
