"""The kinds of file, and how a value is written in each."""

import json
import keyword
import math
import shlex
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from fleetgen.model.text import markdown, printable
from fleetgen.render.escape import yaml_text
from fleetgen.render.escape.cursors import CodeCursor, Cursor, ShellCursor, Spot, YamlCursor

Writer = Callable[[Any], str]
_XML = {ord(character): f"&#{ord(character)};" for character in "&<>\"'"}


class Rendered(str):
    """The output of a block or a macro. It is already in the file's language, so it is not escaped again."""

    __slots__ = ()


def as_text(value: Any) -> str:
    """Writes a value as plain text, for a place that has no types."""
    if isinstance(value, str):
        return value
    return "" if value is None else yaml_text.inline(value)


def as_json(value: Any, indent: int | None = None) -> str:
    def refuse(odd: Any) -> None:
        raise yaml_text.not_data(odd)

    return json.dumps(value, indent=indent, allow_nan=False, default=refuse)


def _python(value: Any) -> str:
    if isinstance(value, str):
        literal = ascii(value)
        return f'"{literal[1:-1]}"' if '"' not in value and literal[0] == "'" else literal
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_python(key)}: {_python(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_python, value)) + "]"
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return repr(value)
    raise yaml_text.not_data(value)


def _shell(value: Any) -> str:
    words = value if isinstance(value, list | tuple) else [value]
    return shlex.join(map(as_text, words))


def _comment(value: Any) -> str:
    return printable(as_text(value)).replace("\ufeff", "")


def _keyword(value: Any) -> str:
    if not as_text(value).isidentifier() or keyword.iskeyword(value):
        raise ValueError(f"{value!r} cannot be a name in Python")
    return as_text(value)


class Language(Struct, frozen=True, eq=False):
    cursor: type[Cursor]
    inline: Writer

    def writer(self, spot: Spot) -> Writer:
        writers: dict[str, Writer] = {
            "after-key": lambda value: yaml_text.after_key(value, spot.indent, spot.lead),
            "block": lambda value: yaml_text.block(value, spot.indent),
            "flow": lambda value: yaml_text.inline(value, in_flow=True),
            "comment": _comment,
            "keyword": _keyword,
        }
        return writers.get(spot.kind, self.inline)


YAML = Language(YamlCursor, yaml_text.inline)
JSON = Language(CodeCursor, as_json)
PYTHON = Language(CodeCursor, _python)
TEXT = Language(Cursor, as_text)
_BY_EXTENSION = {
    **dict.fromkeys(("yaml", "yml"), YAML),
    "json": JSON,
    "py": PYTHON,
    **dict.fromkeys(("sh", "bash", "env", "sbatch"), Language(ShellCursor, _shell)),
    "md": Language(Cursor, lambda value: markdown(as_text(value))),
    **dict.fromkeys(("svg", "xml", "html"), Language(Cursor, lambda value: as_text(value).translate(_XML))),
}


@lru_cache
def language_of(*names: str) -> Language:
    """Returns the language of the first file name that has a known extension."""
    extensions = (name.removesuffix(".j2").rpartition(".")[2].lower() for name in names)
    return next((_BY_EXTENSION[one] for one in extensions if one in _BY_EXTENSION), TEXT)
