"""Reads everyday YAML with the native parser, which is many times as fast as the reader that knows positions.

That parser has no limits, crashes on deep nesting, and reads YAML 1.2, where `no` is text and `0644` is decimal.
So it gets only text on which it agrees with Helm and kubectl.
"""

from itertools import filterfalse
from typing import Any

import msgspec
import yaml
import yaml_rs

from fleetgen.documents.reader import Loader
from fleetgen.model.regex import regex

_OLD_SCALAR = (
    r"(?:(?i:y|n|yes|no|on|off|[-+]?\.(?:inf|nan)|[-+]?0[0-9box_][-+.0-9a-f_]*+)|[-+.0-9][-+.0-9eE]*+_[-+.\w]*+|_[-+._0-9eE]*+"
    r"|[-+]?[.0-9]++[eE][-+]?[0-9]++|[-+]?[0-9]{19,}+)"
)
"""Scalars that Helm may read otherwise than YAML 1.2 does."""
_AFTER = r" *[\n#,\]}]"
_UNSAFE = [  # each starts with a literal, which is what makes a search fast, and keeps to one line
    regex(pattern)
    for pattern in (
        *(rf"{before}{_OLD_SCALAR}{_AFTER}" for before in (r":(?: +|(?<=[\"']:))", "- +", r"\[ *", ", *", r"\n *+")),
        *(rf"{sign}(?<![^\s\[{{,:]{sign})" for sign in ("&", "!")),  # an anchor or a tag
        r"<< *[]:,}\n]",
        *(rf"{sign} +[-?:] +[-?:]\s" for sign in (r"-", r"\?", ":")),  # deep nesting
        r"\n(?: {200}|\.\.\.)",
    )
]
_WORD = r"""(?:[\w$/][-\w./$]{0,200}+|"[^"\\\n]{0,200}+")"""
_WORDS = rf"\[(?:{_WORD}(?:, {_WORD})*+)?\]"
_ENTRY = rf"{_WORD}: (?:{_WORD}|{_WORDS})"
_UNDISPUTED = regex(rf"[^[{{]*+| *+(?:- )?(?:{_WORD}: )?(?:{_WORDS}|\{{(?:{_ENTRY}(?:, {_ENTRY})*+)?\}})")
"""A line that opens no brackets, or only such as every parser reads."""
_safe_lines: set[str] = set()
"""Most lines repeat, in a dump and in what templates render."""
_MOST_LINES = 50_000
_UNUSUAL = regex("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_QUOTED = regex(r"""(?<=[:,\[{-] |.[\[{])(?:"[^"\n]*"|'[^'\n]*')""")
_NEXT_DOCUMENT = regex(r"(?<=\n)(?=---\s)")


def documents(text: str, *, is_trusted: bool = False) -> list[Any] | None:
    """Returns None if the text is not for this parser, or has a fault.

    What a built-in template renders `is_trusted`: it quotes every ambiguous scalar, and nests little.
    """
    parts = _NEXT_DOCUMENT.split(text) if "\n---" in text else [text]
    try:
        if not (is_trusted or all(map(_is_safe, parts))):
            return None
        read = [yaml_rs.loads(part, parse_datetime=False) for part in parts]
        if not is_trusted:
            msgspec.json.encode(read, order="sorted")  # refuses a key that is not text
    except (yaml.YAMLError, yaml_rs.YAMLDecodeError, TypeError, ValueError):
        return None
    return [data for data in read if data is not None]


def _is_safe(text: str) -> bool:
    lines = set(filterfalse(_safe_lines.__contains__, text.split("\n")))
    joined = "\n".join(["", *lines, ""])
    if lines and (_UNUSUAL.search(joined) or any(pattern.search(joined) for pattern in _UNSAFE)):
        return False
    if disputed := set(filterfalse(_UNDISPUTED.fullmatch, lines)):  # between brackets, Go and libyaml refuse more
        if text.count("{") + text.count("[") - text.count("{}") > 500:
            return False
        Loader(text).raw_parse()
        if "?" in text and "?" in _QUOTED.sub("", text):
            return False
    if len(_safe_lines) > _MOST_LINES:
        _safe_lines.clear()
    _safe_lines.update(line for line in lines - disputed if len(line) < 200)
    return text.endswith("\n") and not text.rstrip().rstrip("+-").endswith(("|", ">"))  # an empty block
