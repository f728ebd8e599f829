"""New files, laid out as a person would: what is short stands on one line."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.model.text import printable
from fleetgen.render.escape import yaml_text

_WIDTH = 110
_OPEN = ("runner", "defaults", "clusters", "arc", "arc-runners", "pod", "values", "spec", "env", "containers")
"""People add entries under these keys, so each entry gets its own line."""
_AMOUNTS = ("vcpu", "cpu")


def file_text(data: dict[str, Any], remarks: Iterable[str] = ()) -> str:
    comments = (f"# {line}\n" for remark in remarks for line in textwrap.wrap(printable(remark), _WIDTH))
    return "".join(comments) + "\n".join(_entries(_tidied(data), 0)) + "\n"


def _tidied(data: Any, key: str = "") -> Any:
    if isinstance(data, dict):
        return {name: value if key == "env" else _tidied(value, name) for name, value in data.items()}
    if isinstance(data, list):
        return [_tidied(_name_first(item)) for item in data]
    is_a_number = key in _AMOUNTS and isinstance(data, str) and re.fullmatch("[1-9][0-9]{0,5}", data)
    return int(data) if is_a_number else data


def _name_first(item: Any) -> Any:
    """Rendered objects have their keys sorted."""
    return {key: item[key] for key in ("name", "image") if key in item} | item if isinstance(item, dict) else item


def _entries(mapping: dict[str, Any], indent: int, *, is_open: bool = False) -> Iterable[str]:
    for key, value in mapping.items():
        start = f"{' ' * indent}{yaml_text.inline(key)}:"
        if not yaml_text.is_block(value):
            yield start + yaml_text.after_key(value, indent + 2)
        elif not (is_open or key in _OPEN) and _fits(value, len(start)):
            yield f"{start} {yaml_text.inline(value)}"
        elif isinstance(value, dict):
            yield from (start, *_entries(value, indent + 2, is_open=key == "clusters"))
        else:
            yield from (start, *_items(value, indent + 2))


def _items(items: list[Any], indent: int) -> Iterable[str]:
    margin = " " * indent
    if all(type(item) in (int, float) for item in items):
        yield from textwrap.wrap(yaml_text.inline(items), _WIDTH, initial_indent=margin, subsequent_indent=f"{margin} ")
        return
    for item in items:
        if isinstance(item, dict) and item and not _fits(item, indent + 1):
            yield f"{margin}- " + "\n".join(_entries(item, indent + 2)).removeprefix(f"{margin}  ")
        else:
            yield f"{margin}- " + (
                yaml_text.inline(item) if yaml_text.is_block(item) else yaml_text.after_key(item, indent + 2, "")
            )


def _fits(value: Any, column: int) -> bool:
    line = yaml_text.inline(value)
    return column + len(line) < _WIDTH and "\\n" not in line and _depth(value) <= 2


def _depth(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)


def as_node(data: Any, key: str = "") -> YamlNode:
    """Converts a value for the editor, which writes into files that exist."""
    data = _tidied(data, key)
    if isinstance(data, dict):
        return YamlNode({name: as_node(value) for name, value in data.items()})
    if isinstance(data, list):
        return YamlNode(list(map(as_node, data)))
    text = yaml_text.inline(data)
    return YamlNode(data if isinstance(data, str) else text, plain=not text.startswith('"'))
