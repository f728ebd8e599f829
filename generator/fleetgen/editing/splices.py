"""The smallest changes of text that add, replace, remove or nest an entry.

Each has an opposite here that restores the text exactly. Comments on lines of their own are never removed,
unless they stand inside a value that goes.
"""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.editing.outline import Entry, Part, column, line_end, line_start
from fleetgen.editing.spelling import block, inline, word
from fleetgen.model.regex import regex

_REST_OF_LINE = regex(r"[ \t]*(,?)[ \t]*(?:#.*)?$", re.MULTILINE)
_COMMA = regex(r"(?:\s|#.*)*+(,)")
_DASH = regex(r" *- +")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def _insert(index: int, text: str) -> Splice:
    return Splice(index, index, text)


def _whole_lines(text: str, first: int, last: int) -> Splice:
    return Splice(line_start(text, first) - 1, line_end(text, last))


def _starts_line(text: str, index: int) -> bool:
    return not text[line_start(text, index) : index].strip()


def add(text: str, mapping: Part, key: str, value: YamlNode, step: int) -> list[Splice]:
    if mapping.flow:
        return _add_in_flow(text, mapping, inline(YamlNode({key: value}))[1:-1])
    indent = column(text, mapping.entries[0].start)
    # Comments that are indented further still belong to the entry above.
    own_comments = re.compile(rf"(?:\n {{{indent + 1},}}#.*)*").match(text, line_end(text, mapping.end))
    assert own_comments
    return [_insert(own_comments.end(), block(YamlNode({key: value}), indent, step))]


def _add_in_flow(text: str, mapping: Part, entry: str) -> list[Splice]:
    if not mapping.entries:
        return [_insert(mapping.end - 1, entry)]
    last = mapping.entries[-1]
    if not (_starts_line(text, last.start) and (rest := _REST_OF_LINE.match(text, last.end))):
        return [_insert(last.end, f", {entry}")]
    line = f"\n{text[line_start(text, last.start) : last.start]}{entry}{rest[1]}"
    return [_insert(last.end, "" if rest[1] else ","), _insert(rest.end(), line)]


def remove(text: str, mapping: Part, entry: Entry) -> list[Splice]:
    if not mapping.flow and _starts_line(text, entry.start):
        return [_whole_lines(text, entry.start, entry.end)]
    if not mapping.flow:  # it follows a list's dash, where the next entry moves up unless a comment is in the way
        end = line_end(text, entry.end)
        follows = mapping.entries[1:] and not text[end : mapping.entries[1].start].strip()
        return [Splice(entry.start, mapping.entries[1].start) if follows else Splice(entry.start - 1, end)]
    index = mapping.entries.index(entry)
    before = _COMMA.match(text, mapping.entries[index - 1].end) if index else None
    after = _COMMA.match(text, entry.end)
    if _starts_line(text, entry.start) and (rest := _REST_OF_LINE.match(text, entry.end)):
        comma = [Splice(*before.span(1))] if before and not rest[1] else []
        return [*comma, _whole_lines(text, entry.start, entry.end)]
    if before and "#" not in text[before.start() : entry.start]:
        return [Splice(before.start(), entry.end)]
    end = after.end() if after else entry.end
    return [Splice(entry.start, end + (after is not None and text.startswith(" ", end)))]


def replace(text: str, mapping: Part, entry: Entry, value: YamlNode, step: int) -> list[Splice]:
    """Writes the new value in the style of the old one."""
    old = entry.value
    is_empty = old.kind == "scalar" and is_null(YamlNode(old.text, plain=not old.style))
    as_block = not mapping.flow and (old.is_block or is_empty)
    if old.items and isinstance(value.value, list) and value.value and (splices := _items(text, old, value.value)):
        return splices
    if as_block and isinstance(value.value, dict) and value.value:
        indent = column(text, old.entries[0].start) if old.entries else column(text, entry.start) + step
        return _under_key(text, entry, "", block(value, indent, step))
    spelt = inline(value, in_flow=mapping.flow, quote=_quote(old) if isinstance(value.value, str) else "")
    if old.is_block:
        return _under_key(text, entry, f" {spelt}", "")
    return [Splice(old.start, old.end, spelt if old.start < old.end else f" {spelt}")]


def _quote(part: Part) -> str:
    return part.style if part.style in ("'", '"') else ""


def _under_key(text: str, entry: Entry, beside: str, below: str) -> list[Splice]:
    """Replaces a value of any number of lines, and keeps a comment on the key's line."""
    end = line_end(text, entry.colon)
    comment = re.compile(r"[ \t]+#.*|$").search(text, entry.colon, end)
    assert comment
    return [Splice(entry.colon, comment.start(), beside), Splice(end, line_end(text, entry.end), below)]


def _items(text: str, old: Part, items: list[YamlNode]) -> list[Splice]:
    """Replaces a list's items. Those that stay in a block list keep their comments. Empty if the layout is unusual."""
    spelt = [inline(item, in_flow=old.flow, quote=_quote(old.items[0])) for item in items]
    if old.flow:
        tight = len(old.items) > 1 and text[old.items[0].end : old.items[1].start] == ","
        return [Splice(old.items[0].start, old.items[-1].end, ("," if tight else ", ").join(spelt))]
    dashes = [text[line_start(text, item.start) : item.start] for item in old.items]
    if not all(map(_DASH.fullmatch, dashes)):
        return []
    had = [item.text if item.kind == "scalar" else text[item.start : item.end] for item in old.items]
    wanted = [item.value if isinstance(item.value, str) else line for item, line in zip(items, spelt, strict=True)]
    splices = []
    for action, first, last, new_first, new_last in SequenceMatcher(None, had, wanted, autojunk=False).get_opcodes():
        if action != "equal":
            gone = [_whole_lines(text, item.start, item.end) for item in old.items[first:last]]
            above = line_end(text, old.items[first - 1].end) if first else line_start(text, old.items[0].start) - 1
            lines = "".join(f"\n{dashes[0]}{line}" for line in spelt[new_first:new_last])
            splices += [_insert(gone[0].start if gone else above, lines), *gone]
    return splices


def nest(text: str, mapping: Part, entry: Entry, key: str, step: int) -> list[Splice]:
    """Moves a value, with the comment after it, down under a new key."""
    if mapping.flow:
        return [_insert(entry.value.start, f"{{{inline(word(key))}: "), _insert(entry.end, "}")]
    opening = _insert(entry.colon, f"\n{' ' * (column(text, entry.start) + step)}{inline(word(key))}:")
    return [opening, *(_insert(start, " " * step) for start in _further_lines(text, entry))]


def unnest(text: str, entry: Entry) -> list[Splice]:
    """The opposite of `nest`, for a mapping of one entry. Empty where a comment would be lost."""
    outer, inner = entry.value, entry.value.entries[0]
    if "#" in text[entry.colon : inner.start] + text[inner.end : outer.end]:
        return []
    if outer.flow:
        return [Splice(outer.start, inner.value.start), Splice(inner.end, outer.end)]
    margin = " " * (column(text, inner.start) - column(text, entry.start))
    indented = (start for start in _further_lines(text, inner) if text.startswith(margin, start))
    return [Splice(entry.colon, inner.colon), *(Splice(start, start + len(margin)) for start in indented)]


def _further_lines(text: str, entry: Entry) -> list[int]:
    return [found.end() for found in re.compile(r"\n(?!\n)").finditer(text, entry.colon, entry.end)]
