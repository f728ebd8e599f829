"""Reads everyday YAML with the native parser, which is many times as fast as the reader that knows positions.

That parser has no limits, crashes on deep nesting, and reads YAML 1.2, where `no` is text and `0644` is decimal.
So it gets only text on which it agrees with Helm and kubectl.
"""

import re
from typing import Any

import msgspec
import yaml
import yaml_rs

from fleetgen.documents.reader import Loader

_OLD_SCALAR = (
    r"(?:(?i:y|n|yes|no|on|off|[-+]?\.(?:inf|nan)|[-+]?0[0-9box_][-+.0-9a-f_]*+)|[-+.0-9][-+.0-9eE]*+_[-+.\w]*+|_[-+._0-9eE]*+"
    r"|[-+]?[.0-9]++[eE][-+]?[0-9]++|[-+]?[0-9]{19,}+)"
)
"""Scalars that Helm may read otherwise than YAML 1.2 does."""
_AFTER = r" *(?:[\n#,\]}]|\Z)"
_UNSAFE = [  # each starts with a literal, which is what makes a search fast
    re.compile(pattern)
    for pattern in (
        *(rf"{before}{_OLD_SCALAR}{_AFTER}" for before in (r":(?:\s+|(?<=[\"']:))", r"-\s+", r"\[\s*", r",\s*")),
        *(rf"{sign}(?<![^\s\[{{,:]{sign})" for sign in ("&", "!")),  # an anchor or a tag
        r"<<\s*[]:,}]",
        *(rf"{sign}[-+]?\s*\Z" for sign in (r"\|", ">")),  # an empty block at the end
        *(rf"{sign}\s+[-?:]\s+[-?:]\s" for sign in (r"-", r"\?", ":")),  # deep nesting
    )
]
_UNUSUAL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_QUOTED = re.compile(r"""(?<=[:,\[{-] |.[\[{])(?:"[^"\n]*"|'[^'\n]*')""")
_NEXT_DOCUMENT = re.compile(r"(?<=\n)(?=---\s)")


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
    brackets = text.count("{") + text.count("[") - text.count("{}")
    if brackets > 500 or " " * 200 in text or _UNUSUAL.search(text) or any(one.search(text) for one in _UNSAFE):
        return False
    if brackets:  # there Go's parser refuses more, as libyaml does
        Loader(text).raw_parse()
        if "?" in text and "?" in _QUOTED.sub("", text):
            return False
    return text.endswith("\n") and "\n..." not in text
