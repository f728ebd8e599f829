"""Text that a template or a script puts together, in which each part remembers where it was written."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from fleetgen.documents.dialects import go_data
from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import MAX_EMBEDDED_NODES, Piece
from fleetgen.documents.placeholders import with_braces_hidden, with_braces_shown
from fleetgen.documents.redaction import redacted
from fleetgen.documents.unknowns import is_unknown
from fleetgen.model.finding import FindingError, Origin, Route
from fleetgen.model.quantity import MIB

_LONGEST, _MOST_STRANDS = MIB, 50_000


class Strand(NamedTuple):
    text: str
    origin: Origin
    is_written: bool = False
    """Whether it stands in its file as it is, on one line, from `origin` on."""
    is_known: bool = True


class Woven(str):
    """A part that is not known reads `${name}`, like any other placeholder."""

    strands: tuple[Strand, ...]
    file: str | None = None
    """The file of which it is the whole content."""
    tree: YamlNode | None = None
    """The data of which it is the YAML or JSON."""

    def __new__(cls, strands: Iterable[Strand] = ()) -> "Woven":
        kept, size = [], 0
        for strand in strands:
            kept.append(strand)
            if (size := size + len(strand.text)) > _LONGEST or len(kept) > _MOST_STRANDS:
                raise FindingError("input-limit", "this gives too long a text", strand.origin, "shorten it")
        woven = super().__new__(cls, "".join(strand.text for strand in kept))
        woven.strands = tuple(kept)
        return woven

    @classmethod
    def made(cls, text: str, origin: Origin) -> "Woven":
        return cls([Strand(text, origin)])

    @classmethod
    def unknown(cls, name: str, origin: Origin) -> "Woven":
        """Without a name it is empty, and only marks a text in which something was guessed."""
        return cls([Strand(name and f"${{{name[:100]}}}", origin, is_known=False)])

    @classmethod
    def written(cls, text: str, start: Origin) -> "Woven":
        starts = (start._replace(line=start.line + n, column=1 if n else start.column) for n in range(len(text)))
        lines = (f"{line}\n" for line in text.split("\n")[:-1])
        lines_and_rest = filter(None, (*lines, text.rpartition("\n")[2]))
        return cls(Strand(line, origin, True) for line, origin in zip(lines_and_rest, starts, strict=False))

    @classmethod
    def joined(cls, parts: Iterable["Woven"]) -> "Woven":
        return cls(strand for part in parts for strand in part.strands)

    @property
    def is_known(self) -> bool:
        return all(strand.is_known for strand in self.strands)

    def cut(self, start: int, end: int | None = None) -> "Woven":
        end, strands, at = len(self) if end is None else end, [], 0
        for text, origin, is_written, is_known in self.strands:
            skipped = max(start - at, 0)
            if (part := text[skipped : max(end - at, 0)]) or not (text or is_known):
                moved = origin._replace(column=origin.column + skipped) if is_written else origin
                strands.append(Strand(part, moved, is_written, is_known))
            at += len(text)
        return Woven(strands)

    def documents(self, fallback: Origin) -> list[YamlNode]:
        """Reads it as Helm does, into typed nodes. Raises FindingError if it is not YAML."""
        if self.tree:
            return [self.tree]
        place = _Places(self, fallback)
        try:
            nodes = Piece(with_braces_hidden(str(self)), Origin("")).nodes(limit=MAX_EMBEDDED_NODES, faults=[])
        except FindingError as error:
            fault = error.finding
            raise FindingError(fault.name, fault.message, place(fault.origin), fault.hint) from None
        return [_typed(node, place) for node in nodes]


class _Places:
    """Takes a place in a woven text to the place in a file that it comes from."""

    def __init__(self, text: Woven, fallback: Origin) -> None:
        self._strands, self._fallback = [strand for strand in text.strands if strand.text], fallback
        self._starts = [0, *accumulate(len(strand.text) for strand in self._strands)][:-1]
        self._lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def __call__(self, origin: Origin) -> Origin:
        if not self._strands:
            return self._fallback
        offset = self._lines[min(origin.line, len(self._lines)) - 1] + origin.column - 1
        index = bisect_right(self._starts, offset) - 1
        text, start, is_written, _ = self._strands[index]
        if not is_written:
            return start
        skipped = min(offset - self._starts[index], len(text) - 1)
        return start._replace(column=start.column + skipped, width=min(origin.width, len(text) - skipped))


def _typed(node: YamlNode, place: _Places) -> YamlNode:
    origin, value = place(node.origin or Origin("")), node.value
    if isinstance(value, dict):
        value = {with_braces_shown(key): _typed(inner, place) for key, inner in value.items()}
    elif isinstance(value, list):
        value = [_typed(inner, place) for inner in value]
    elif isinstance(value := with_braces_shown(go_data(node)), str):
        value = Woven([Strand(value, origin, is_known=not is_unknown(value))])
    return YamlNode(value, origin, node.key and place(node.key))


def plain(node: YamlNode) -> Any:
    if isinstance(node.value, dict):
        return {str(key): plain(inner) for key, inner in node.value.items()}
    if isinstance(node.value, list):
        return list(map(plain, node.value))
    return str(node.value) if isinstance(node.value, str) else node.value


def texts_in(node: YamlNode) -> Iterator[Woven]:
    if isinstance(node.value, Woven):
        yield node.value
    for inner in node.inner():
        yield from texts_in(inner)


def routed(node: YamlNode, route: Route = ()) -> YamlNode:
    """A copy in which each origin has its path from `node`."""
    value = node.value
    if isinstance(value, dict):
        value = {str(key): routed(inner, (route, str(key))) for key, inner in value.items()}
    elif isinstance(value, list):
        value = [routed(inner, (route, index)) for index, inner in enumerate(value)]
    origin, key = (place and place._replace(route=route) for place in (node.origin, node.key))
    return YamlNode(value, origin, key)


def document_of(tree: YamlNode, origin: Origin) -> Document:
    """Credentials are redacted."""
    return Document(redacted(plain(tree)), origin, partial(list, [tree]))
