"""Which unquoted words some YAML reader takes for something other than text."""

import re
from functools import lru_cache

from fleetgen.model.regex import regex

# Go's readers, behind Helm and kubectl, drop underscores before they try a number.
_NOT_TEXT_IN_GO = regex(
    r"|~|null|true|false|yes|no|on|off|y|n|[-+]?\.inf|\.nan"
    r"|(?=[-+.0-9])[-+]?_*(?:0_*x[0-9a-f_]+|0_*o[0-7_]+|0_*b[-+]?[01_]+"
    r"|(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\._*[0-9][0-9_]*)(?:e_*[-+]?[0-9_]+)?)",
    re.IGNORECASE,
)
_NOT_TEXT_ELSEWHERE = regex(
    r"=|<<|[-+]?[0-9][0-9_]*(?::[0-9_]+)+(?:\.[0-9_]*)?|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ].*)?|[-+]?[._]+"
    r"|_[-+._]*[0-9][-+._0-9a-fA-Fox]*"  # yaml-rs drops a leading underscore too
)
_SYNTAX = regex(r"""^[\s,\[\]{}#&*!|>'"%@`]|^[-?:](?:\s|$)|:(?:\s|$)|\s#|\s$""")


def is_ambiguous(text: str) -> bool:
    if len(text) > len("false") and text[0].isalpha():
        return False
    return bool(_NOT_TEXT_IN_GO.fullmatch(text) or _NOT_TEXT_ELSEWHERE.fullmatch(text))


@lru_cache(maxsize=1024)
def survives_unquoted_in_go(text: str) -> bool:
    return text.isprintable() and not (_NOT_TEXT_IN_GO.fullmatch(text) or _SYNTAX.search(text))
