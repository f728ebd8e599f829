"""Where each key and value of a YAML text starts and ends, and what lies between them."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from yaml import events, parse

from fleetgen.documents.reader import Loader

_PROPERTIES = re.compile(r"(?:[&!]\S*\s*)*")
_COLON = re.compile(r"[ \t]*:")


class Part(Struct):
    """A value as it is written. A scalar starts after its anchor and tag; a block ends with its last value."""

    kind: Literal["scalar", "alias", "list", "mapping"]
    start: int
    end: int
    text: str = ""
    style: str = ""
    """A scalar's quote or block indicator."""
    flow: bool = False
    anchor: str | None = None
    shared: bool = False
    """Whether an alias refers to it."""
    entries: list["Entry"] = []
    items: list["Part"] = []

    @property
    def is_block(self) -> bool:
        return self.style in ("|", ">") or (self.kind in ("list", "mapping") and not self.flow)

    def entry(self, key: str) -> "Entry | None":
        return next((entry for entry in self.entries if entry.key.text == key), None)

    def walk(self) -> Iterator["Part"]:
        yield self
        for inner in (*self.items, *(part for entry in self.entries for part in (entry.key, entry.value))):
            yield from inner.walk()


class Entry(NamedTuple):
    key: Part
    value: Part
    colon: int
    """The offset just after the colon."""

    @property
    def start(self) -> int:
        return self.key.start

    @property
    def end(self) -> int:
        return self.value.end


def outline(text: str) -> list[Part]:
    """Outlines the documents that are mappings. The reader must have accepted the text."""
    top = Part("list", 0, len(text))
    stack = [top]
    anchors: dict[str, Part] = {}
    parsed: Iterator[Any] = parse(text, Loader)
    for event in parsed:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.CollectionEndEvent):
            _close(stack.pop(), end, text)
        elif isinstance(event, events.AliasEvent):
            anchors[str(event.anchor)].shared = True
            stack[-1].items.append(Part("alias", start, end, anchor=event.anchor))
        elif isinstance(event, events.NodeEvent):
            stack[-1].items.append(part := _open(event, start, end, text))
            if event.anchor:
                anchors[event.anchor] = part
            if part.kind != "scalar":
                stack.append(part)
    return [document for document in top.items if document.kind == "mapping"]


def _open(event: Any, start: int, end: int, text: str) -> Part:
    if not isinstance(event, events.ScalarEvent):
        kind: Literal["list", "mapping"] = "mapping" if isinstance(event, events.MappingStartEvent) else "list"
        return Part(kind, start, end, flow=bool(event.flow_style), anchor=event.anchor)
    written = text[start:end].rstrip(" \t\n")
    properties = _PROPERTIES.match(written)
    content = start + (properties.end() if properties else 0)
    return Part("scalar", content, start + len(written), event.value, event.style or "", anchor=event.anchor)


def _close(part: Part, end: int, text: str) -> None:
    if part.kind == "mapping":
        for key, value in zip(part.items[::2], part.items[1::2], strict=True):
            colon = found.end() if (found := _COLON.match(text, key.end)) else key.end
            if value.start == value.end and not value.anchor:  # the parser puts an empty value at the next token
                value.start = value.end = colon
            part.entries.append(Entry(key, value, colon))
        part.items = []
    part.end = end if part.flow else part.entries[-1].end if part.entries else part.items[-1].end


def line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def line_end(text: str, index: int) -> int:
    """Where the line's break is, or would be."""
    return end if (end := text.find("\n", index)) >= 0 else len(text)


def column(text: str, index: int) -> int:
    return index - line_start(text, index)


def indent_step(text: str, document: Part) -> int:
    """How far this document indents one mapping within another."""
    for entry in document.entries:
        if entry.value.entries and not entry.value.flow:
            return column(text, entry.value.entries[0].start) - column(text, entry.start)
    return 2
