"""A file being edited. After each step it is read again, to check that only the intended value has changed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.editing.outline import Outliner, Part
from fleetgen.editing.spelling import inline, word
from fleetgen.editing.splices import Splice
from fleetgen.errors import FleetgenError
from fleetgen.model.finding import FindingError, Origin, Path
from fleetgen.model.regex import regex
from fleetgen.project.file_texts import decode, encoding_of

BY_HAND = "make this change by hand"
_LINE_BREAK = regex(r"\r\n?|\n")
_YAML_BREAK = regex("[\n\x85\u2028\u2029]")


class RefusedError(FleetgenError):
    """The file is written in a way that makes the edit unsafe."""


class Step(NamedTuple):
    """A change of text, and the one value that it is meant to change."""

    splices: list[Splice]
    path: Path
    """Starts with the number of the document."""
    value: Any
    uncovers: str | None = None
    """A removed key that a merge key (<<) may bring back with another value."""


Steps = Iterator[Step]
"""Each step is worked out only when it is asked for, from the text that the previous one has left."""


def meaning(node: YamlNode, renamed: Collection[Origin] = (), name: str = "") -> Any:
    """A raw tree as plain text and nulls, ignoring quotes. The keys at the origins in `renamed` are read as `name`."""
    if isinstance(node.value, dict):
        entries = node.value.items()
        return {name if inner.key in renamed else key: meaning(inner, renamed, name) for key, inner in entries}
    if isinstance(node.value, list):
        return [meaning(inner, renamed, name) for inner in node.value]
    return None if is_null(node) else node.value


class EditedFile:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self._read(content)

    def _read(self, content: bytes) -> None:
        text = decode(content, self.name)
        outlined = Outliner().outlined(text, self.name)
        self.content, self.text = content, text
        self.documents = YamlNode(list(outlined))
        """A list of its documents that are mappings."""
        self.parts = list(outlined.values())

    def path_of(self, origin: Origin) -> Path:
        return bisect_right(self.documents.value, origin.line, key=lambda node: node.at().line) - 1, *origin.steps

    def place(self, part: Part) -> Origin:
        return Origin(self.name, self.text.count("\n", 0, part.start) + 1)

    def apply(self, *edits: Steps) -> None:
        """Runs edits of different mappings side by side, so that many need no more readings than one."""
        while steps := [step for edit in edits if (step := next(edit, None))]:
            expected = meaning(self.documents)
            self._splice([splice for step in steps for splice in step.splices])
            for _, path, value, uncovers in steps:
                merged = self.documents.child(*path, uncovers) if uncovers else None
                holder = reduce(getitem, path[:-1], expected)
                holder[path[-1]] = (value or {}) | {uncovers: meaning(merged)} if merged else value
            self._require(expected)

    def rename(self, keys: Collection[Origin], name: str) -> None:
        """Renames the keys at these places. Aliases of their mappings follow."""
        line_starts = [0, *(found.end() for found in _YAML_BREAK.finditer(self.text))]
        starts = {line_starts[origin.line - 1] + origin.column - 1 for origin in keys}
        written = (key for document in self.parts for part in document.walk() for key, _, _ in part.entries)
        spelt = {quote: inline(word(name), quote=quote) for quote in ("", "'", '"')}
        splices = [Splice(key.start, key.end, spelt.get(key.style, name)) for key in written if key.start in starts]
        expected = meaning(self.documents, keys, name)
        self._splice(splices)
        self._require(expected)

    def _splice(self, splices: list[Splice]) -> None:
        try:
            self._read(_spliced(self.content, splices))
        except FindingError:
            self.documents = YamlNode([])

    def _require(self, expected: list[Any]) -> None:
        """After a refusal, the file is of no more use."""
        if meaning(self.documents) != expected:
            raise RefusedError(f"{self.name} is laid out so that the edit would change more than was meant", BY_HAND)


def _spliced(content: bytes, splices: list[Splice]) -> bytes:
    """Applies splices, keeping the file's encoding and line ends.

    A splice's offsets are the reader's, which skips a byte-order mark and counts a line end as one character.
    """
    codec = encoding_of(content)
    raw = content.decode(codec)
    mark = int(raw.startswith("\ufeff"))
    pairs = [found.start() - mark - number for number, found in enumerate(re.finditer("\r\n", raw))]
    newline = first[0] if (first := _LINE_BREAK.search(raw)) else "\n"
    pieces, done = [], 0
    for splice in sorted(splices, key=lambda splice: splice[:2]):  # those at one place keep their order
        start, end = (index + mark + bisect_left(pairs, index) for index in splice[:2])
        pieces += [raw[done:start], splice.text.replace("\n", newline)]
        done = end
    return "".join([*pieces, raw[done:]]).encode(codec)
