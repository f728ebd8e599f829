"""How each program that reads YAML differs from the others. fleetgen reads a file as the program does that gets it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import core_data
from fleetgen.model.regex import regex

_OLD_BOOLEANS = {
    spelling: value
    for words, value in ((("y", "yes", "on"), True), (("n", "no", "off"), False))
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_GO_INTEGER = regex(r"([-+]?)(0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9][0-9]*)")
_GO_FLOAT = regex(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_GO_FRACTION = regex(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?")
_LONGEST_NUMBER = 400


def go_data(node: YamlNode, *, has_old_booleans: bool = True) -> Any:
    """A raw tree as Helm and kubectl read it: `no` is false, `0644` is octal, and `1_000` is a number."""
    if isinstance(node.value, dict):
        return {key: go_data(inner, has_old_booleans=has_old_booleans) for key, inner in node.value.items()}
    if isinstance(node.value, list):
        return [go_data(inner, has_old_booleans=has_old_booleans) for inner in node.value]
    if not (node.plain and isinstance(text := node.value, str)):
        return core_data(node)
    if has_old_booleans and text in _OLD_BOOLEANS:
        return _OLD_BOOLEANS[text]
    return _go_number(text) if text and text[0] in "+-.0123456789" else core_data(node)


def _go_number(text: str) -> int | float | str:
    """Go's reader drops every underscore first, unless the text starts with a dot."""
    digits = text.replace("_", "")
    if len(digits) > _LONGEST_NUMBER or (text[0] == "." and not _GO_FRACTION.fullmatch(text)):
        return text
    if integer := _GO_INTEGER.fullmatch(digits):
        sign, body = integer.groups()
        number = int(sign + body, 8 if body[0] == "0" and body.isdigit() else 0)
        if -(2**63) <= number < 2 ** (63 if sign else 64):
            return number
    if _GO_FLOAT.fullmatch(digits) and math.isfinite(fraction := float(digits)):
        return int(fraction) if digits.lstrip("+-").isdigit() else fraction
    return text


def _helmfile_data(node: YamlNode) -> Any:
    """helmfile takes `yes` for true only in a field that it knows to be a boolean, and so not in a release's values."""
    if isinstance(node.value, dict):
        return {
            key: go_data(inner, has_old_booleans=False) if key in ("values", "value") else _helmfile_data(inner)
            for key, inner in node.value.items()
        }
    return list(map(_helmfile_data, node.value)) if isinstance(node.value, list) else go_data(node)


class Dialect(NamedTuple):
    data: Callable[[YamlNode], Any]
    """Gives a raw tree's scalars their types."""
    merges_in_order: bool = False
    """Whether `<<` replaces the keys that stand before it."""
    takes_the_last_key: bool = False
    """Whether the file is still read if a key is repeated."""
    stops_at_question_marks: bool = False
    """Whether `?` ends unquoted text between brackets."""


CORE = Dialect(core_data)
"""YAML 1.2: a project's own files, workflows, and the template that ARC's container hook reads."""
HELM = Dialect(go_data, merges_in_order=True, takes_the_last_key=True, stops_at_question_marks=True)
"""Also kubectl, Argo CD and Flux, which use the same library."""
HELMFILE = Dialect(_helmfile_data, takes_the_last_key=True, stops_at_question_marks=True)
