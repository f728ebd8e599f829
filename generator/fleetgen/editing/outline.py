"""Where each key and value of a YAML text starts and ends, and what lies between them."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from yaml import events

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader
from fleetgen.model.regex import regex

_PROPERTIES = regex(r"(?:[&!]\S*\s*)*")
_COLON = regex(r"[ \t]*:")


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


class Outliner(Reader):
    """A reader that also notes how each value is written."""

    def outlined(self, text: str, file: str) -> dict[YamlNode, Part]:
        """The documents that are mappings."""
        self._parts: dict[YamlNode, Part] = {}
        return {node: self._parts[node] for node in self.documents(text, file) if isinstance(node.value, dict)}

    def _take(self, event: Any, previous: Any) -> None:
        self._event = event
        super()._take(event, previous)

    def _add(self, node: YamlNode, size: int, height: int) -> None:
        super()._add(node, size, height)
        if type(event := self._event) in (events.MappingEndEvent, events.SequenceEndEvent):
            _close(self._parts[node], event.end_mark.index, self._text)
        else:
            self._parts[node] = _part(event, self._text)
        if isinstance(event, events.AliasEvent) and (anchored := self._anchors[str(event.anchor)]):
            self._parts[anchored[0]].shared = True
        if holder := self._parts.get(self._stack[-1].node):
            holder.items.append(self._parts[node])

    def _open(self, event: Any, value: Any) -> None:
        super()._open(event, value)
        self._parts[self._stack[-1].node] = _part(event, self._text)


def _part(event: Any, text: str) -> Part:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, events.AliasEvent):
        return Part("alias", start, end, anchor=event.anchor)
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
