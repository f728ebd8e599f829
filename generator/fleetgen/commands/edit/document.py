"""A file being edited. After each step the project's own reader must see that step, and nothing else."""

import re
from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property
from typing import Any

from ruamel.yaml.error import YAMLError

from fleetgen.commands.edit import splices
from fleetgen.commands.edit.outline import Entry, Part, column, indent_step, line_end, outline
from fleetgen.commands.edit.spelling import inline, word
from fleetgen.commands.edit.splices import Splice
from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.documents.reader import Reader, is_null
from fleetgen.errors import FleetgenError
from fleetgen.model.finding import FindingError, Origin
from fleetgen.project.folder import decode, encoding_of

Keys = tuple[str, ...]
_BY_HAND = "make this change by hand"
_LINE_BREAK = re.compile(r"\r\n?|\n")


class RefusedError(FleetgenError):
    """The file is written in a way that makes the edit unsafe."""


def meaning(node: YamlNode, renamed: Collection[Origin] = (), name: str = "") -> Any:
    """A raw tree as text and nulls; quotes do not count. The keys at `renamed` are taken to be `name`."""
    if isinstance(node.value, dict):
        entries = node.value.items()
        return {name if inner.key in renamed else key: meaning(inner, renamed, name) for key, inner in entries}
    if isinstance(node.value, list):
        return [meaning(inner, renamed, name) for inner in node.value]
    return None if is_null(node) else node.value


class Document:
    """One document of a file: the first, or the one that has a top-level key at `holding`."""

    def __init__(self, name: str, content: bytes, holding: Origin | None = None) -> None:
        self.name, self.content = name, content
        self.text, self._nodes = self._read(content)
        found = (i for i, node in enumerate(self._nodes) if any(top.key == holding for top in node.inner()))
        self._index = next(found, 0)

    def _read(self, content: bytes) -> tuple[str, list[YamlNode]]:
        text = decode(content, self.name)
        return text, [node for node in Reader().documents(text, self.name) if isinstance(node.value, dict)]

    @cached_property
    def _parts(self) -> list[Part]:
        try:
            return outline(self.text)
        except YAMLError as error:
            problem = getattr(error, "problem", error)
            raise RefusedError(f"{self.name} is laid out too unusually to be edited: {problem}", _BY_HAND) from None

    @property
    def _step(self) -> int:
        return indent_step(self.text, self._parts[self._index])

    def node(self, keys: Keys) -> YamlNode | None:
        """The raw value, aliases followed."""
        return self._nodes[self._index].child(*keys) if self._nodes else None

    def find(self, keys: Keys) -> tuple[Part, Entry]:
        """An entry that exists, and its mapping. Refuses one that is shared with another place."""
        mapping = self.find(keys[:-1])[1].value if keys[1:] else self._parts[self._index]
        path = ".".join(keys)
        if (entry := mapping.entry(keys[-1])) is None:
            hint = "change it at its anchor, or write the key out here first"
            raise RefusedError(f"{self._place(mapping)}: {path} comes from a merge key (<<)", hint)
        if entry.value.kind == "alias":
            hint = "change it at its anchor, or write the value out here first"
            raise RefusedError(f"{self._place(entry.key)}: {path} is the alias *{entry.value.anchor}", hint)
        if (node := self.node(keys)) and node.value is FAULT:
            raise RefusedError(f"{self._place(entry.key)}: {path} is set twice", "remove one of the two first")
        self._refuse_shared(entry.value, path)
        return mapping, entry

    def _refuse_shared(self, part: Part, path: str) -> None:
        if part.shared:
            message = f"{self._place(part)}: {path} carries the anchor &{part.anchor}, so other values would change too"
            raise RefusedError(message, f"{_BY_HAND}, or write the value out where *{part.anchor} is used")

    def _find_whole(self, keys: Keys) -> tuple[Part, Entry]:
        mapping, entry = self.find(keys)
        for part in entry.value.walk():
            self._refuse_shared(part, ".".join(keys))
        return mapping, entry

    def _place(self, part: Part) -> Origin:
        return Origin(self.name, self.text.count("\n", 0, part.start) + 1)

    def put(self, keys: Keys, value: YamlNode) -> None:
        """Sets a value, and makes the mappings that lead to it."""
        if (old := self.node(keys)) is not None:
            if meaning(old) != meaning(value):
                mapping, entry = self._find_whole(keys)
                self._change(splices.replace(self.text, mapping, entry, value, self._step), keys, meaning(value))
        elif (parent := self.node(keys[:-1])) is None or is_null(parent):
            self.put(keys[:-1], YamlNode({keys[-1]: value}))
        else:
            self.add(keys, value)

    def add(self, keys: Keys, value: YamlNode) -> None:
        """Appends an entry to a mapping, where it overrides any that a merge key brings."""
        mapping = self.find(keys[:-1])[1].value
        if mapping.kind != "mapping":
            message = f"{self._place(mapping)}: {'.'.join(keys[:-1])} is not a mapping, so it has no {keys[-1]}"
            raise RefusedError(message, "set the whole value")
        self._change(splices.add(self.text, mapping, keys[-1], value, self._step), keys, meaning(value))

    def remove(self, keys: Keys) -> None:
        mapping, entry = self._find_whole(keys)
        changes = splices.remove(self.text, mapping, entry)
        left = {key: value for key, value in self._meaning(keys[:-1]).items() if key != keys[-1]}
        if mapping.entry("<<"):  # a value that the entry overrode comes back
            merged = self._read(_spliced(self.content, changes))[1][self._index].child(*keys)
            left |= {keys[-1]: meaning(merged)} if merged else {}
        self._change(changes, keys[:-1], left or ({} if mapping.flow else None))

    def nest(self, keys: Keys, key: str) -> None:
        """Turns `keys: value` into `keys: {key: value}`."""
        mapping, entry = self.find(keys)
        self._change(splices.nest(self.text, mapping, entry, key, self._step), keys, {key: self._meaning(keys)})

    def unnest(self, keys: Keys) -> None:
        """The opposite of `nest`. The mapping stays if a comment has no other place."""
        if changes := splices.unnest(self.text, self.find(keys)[1]):
            [inner] = self._meaning(keys).values()
            self._change(changes, keys, inner)

    def rename(self, keys: Collection[Origin], name: str) -> None:
        """Renames the keys at these places, in any document. Aliases of their mappings follow."""
        places = {(origin.line, origin.column) for origin in keys}
        changes = [
            Splice(key.start, key.end, inline(word(name), quote=key.style))
            for document in self._parts
            for part in document.walk()
            for key, _, _ in part.entries
            if (self._place(key).line, column(self.text, key.start) + 1) in places
        ]
        self._apply(changes, [meaning(node, keys, name) for node in self._nodes])

    def rest_of_line(self, keys: Keys) -> str:
        end = self.find(keys)[1].end
        return self.text[end : line_end(self.text, end)]

    def rewrite(self, keys: Keys, spelt: str, rest_of_line: str) -> None:
        """Gives a scalar an exact spelling, and changes the comment that follows it."""
        _, entry = self._find_whole(keys)
        start, gap = (entry.value.start, "") if spelt and entry.value.start > entry.colon else (entry.colon, " ")
        change = Splice(start, line_end(self.text, entry.end), f"{gap if spelt else ''}{spelt}{rest_of_line}")
        self._change([change], keys, meaning(YamlNode(spelt.strip("\"'"), plain=True)))

    def _meaning(self, keys: Keys) -> Any:
        return meaning(self.node(keys) or word(""))

    def _change(self, changes: list[Splice], keys: Keys, value: Any) -> None:
        expected = [meaning(node) for node in self._nodes]
        mapping = expected[self._index]
        for key in keys[:-1]:
            mapping = mapping[key]
        mapping[keys[-1]] = value
        self._apply(changes, expected)

    def _apply(self, changes: list[Splice], expected: list[Any]) -> None:
        content = _spliced(self.content, changes)
        try:
            text, nodes = self._read(content)
        except FindingError:
            text, nodes = "", []
        if [meaning(node) for node in nodes] != expected:
            raise RefusedError(f"{self.name} is laid out so that the edit would change more than was meant", _BY_HAND)
        self.content, self.text, self._nodes = content, text, nodes
        del self._parts


def _spliced(content: bytes, changes: list[Splice]) -> bytes:
    """Splices count as the reader does: no byte-order mark, one character for a line end. The file keeps its own."""
    codec = encoding_of(content)
    raw = content.decode(codec)
    mark = int(raw.startswith("\ufeff"))
    pairs = [found.start() - mark - number for number, found in enumerate(re.finditer("\r\n", raw))]
    newline = first[0] if (first := _LINE_BREAK.search(raw)) else "\n"
    for change in sorted(changes, key=lambda change: change[:2])[::-1]:  # those at one place keep their order
        start, end = (index + mark + bisect_left(pairs, index) for index in change[:2])
        raw = raw[:start] + change.text.replace("\n", newline) + raw[end:]
    return raw.encode(codec)
