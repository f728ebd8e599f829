"""Files that other tools wrote, YAML or JSON, read as Helm and kubectl read them. Lists are flattened.

A dump of a large cluster has hundreds of megabytes. It is cut into its objects, a native parser reads each, and the
reader that knows positions sees only those that get a finding.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from fleetgen.documents import native
from fleetgen.documents.dialects import HELM, HELMFILE, Dialect
from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import Cut, Piece, WrittenDocument
from fleetgen.documents.reader import MAX_DEPTH
from fleetgen.documents.tally import KEEP_LESS, Tally
from fleetgen.model.finding import Finding, FindingError, Origin, Route
from fleetgen.model.quantity import MIB
from fleetgen.model.regex import regex

MAX_OBJECT_SIZE = 4 * MIB
_SMALL = MIB
_UNUSED_FIELDS = (("metadata", "managedFields"), ("status", "images"), ("status", "conditions"))
"""These fields make up most of a dump, and no rule reads them."""

_JSON_START = regex(r'\s*(?:\{\s*["}]|\[\s*\{)')
_JSON_ITEMS = regex(r'"items"\s*:\s*\[')
_SURROGATE = regex(r"\\u[dD][89a-fA-F]")
_SPACE = regex(r"\s*")
_NEXT_DOCUMENT = regex(r"\n---(?=\s)")
_YAML_ITEMS = regex(r"(?m)^items: *\n( *)- ")
_HELMFILE = regex(r"(?m)^releases: *(?:[\[#]|$)")


def dialect_of(text: str) -> Dialect:
    return HELMFILE if len(text) <= _SMALL and _HELMFILE.search(text) else HELM


def read_manifests(
    text: str, file: str, tally: Tally | None = None, *, is_undecoded: bool = False, faults: list[Finding] | None = None
) -> list[Document]:
    """Returns the file's documents without their null fields, or raises FindingError. Repeated keys go to `faults`.

    A document's data need not be a mapping. If `is_undecoded`, the text has one character for each byte of its UTF-8.
    """
    return _File(text, file, tally or Tally(), is_undecoded, [] if faults is None else faults).documents()


def read_data(text: str, file: str) -> list[Any]:
    """Like `read_manifests`, for a caller that needs no positions. It is several times as fast."""
    reader = _File(text, file, Tally(), False, [])
    return [document.data for document in reader.documents(with_positions=False)]


class _File:
    def __init__(self, text: str, name: str, tally: Tally, is_undecoded: bool, faults: list[Finding]) -> None:
        self._text, self._name, self._tally, self._is_undecoded = text, name, tally, is_undecoded
        self._offset, self._line, self._line_start = 0, 1, 0
        self._slowly_read, self._faults = 0, faults

    def documents(self, *, with_positions: bool = True) -> list[Document]:
        if _JSON_START.match(self._text):
            try:
                return list(self._json())
            except json.JSONDecodeError as error:
                if self._name.lower().endswith(".json") or len(self._text) > MAX_OBJECT_SIZE:
                    origin, hint = Origin(self._name, error.lineno, error.colno, 1), "fix it, or save the file again"
                    raise FindingError("yaml-syntax", f"this is not valid JSON: {error.msg}", origin, hint) from None
            except (RecursionError, ValueError):
                raise self._limit_error("a value is nested too deeply, or is too long a number") from None
        self._offset, self._line, self._line_start = 0, 1, 0
        if len(self._text) <= _SMALL and not self._is_undecoded:
            piece = Piece(self._text, Origin(self._name), dialect=dialect_of(self._text))
            return list(self._slowly(piece) if with_positions else self._quickly(lambda: piece))
        ends = (found.start() + 1 for found in _NEXT_DOCUMENT.finditer(self._text))
        documents: list[Document] = []
        start = 0
        for end in ends:
            documents += self._yaml(start, end)
            start = end
        return [*documents, *self._yaml(start, len(self._text))]

    def _json(self) -> Iterator[Document]:
        """Several values may follow each other, as jq prints them."""
        at = self._after_space(0)
        while at < len(self._text):
            items = _JSON_ITEMS.search(self._text, at, at + 1000) if len(self._text) - at > _SMALL else None
            if items and self._text.count("{", at, items.start()) - self._text.count("}", at, items.start()) == 1:
                documents, end = self._json_list(at, items.end())
            else:
                documents, end = self._json_object(at)
            yield from documents
            at = self._after_space(end)

    def _json_list(self, start: int, first: int) -> tuple[list[Document], int]:
        documents: list[Document] = []
        at, count = self._after_space(first), 0
        while not self._text.startswith("]", at):
            members, end = self._json_object(at, (((), "items"), count))
            documents += members
            at, count = self._after_space(end), count + 1
            at = self._after_space(at + self._text.startswith(",", at))
        try:
            envelope, length = json.JSONDecoder().raw_decode(self._text[start:first] + self._text[at : at + 10_000])
        except json.JSONDecodeError as error:
            raise json.JSONDecodeError(error.msg, self._text, at) from None
        return [_of_its_list(one, envelope) for one in documents], at + length - (first - start)

    def _json_object(self, at: int, route: Route = ()) -> tuple[list[Document], int]:
        data, end = self._json_value(at)
        piece = (cut := self._cut(at, end, route))()
        if _SURROGATE.search(piece.text):  # Go reads half a surrogate pair as U+FFFD
            units = json.dumps(json.loads(piece.text), ensure_ascii=False).encode("utf-16", "surrogatepass")
            data = json.loads(units.decode("utf-16", "replace"))
        elif self._is_undecoded and not piece.text.isascii():
            data = json.loads(piece.text)
        return list(self._flattened(data, cut, piece.start)), end

    def _json_value(self, at: int) -> tuple[Any, int]:
        """Parses a short slice first, which is enough for most objects, and then one as long as an object may be."""
        for size in (MIB // 16, MAX_OBJECT_SIZE):
            try:
                data, length = json.JSONDecoder().raw_decode(self._text[at : at + size])
                return data, at + length
            except json.JSONDecodeError as error:
                problem, stop = error.msg, error.pos  # the error would keep its callers' text alive
        is_cut_short = stop > MAX_OBJECT_SIZE - 16 or problem.startswith("Unterminated")
        if is_cut_short and len(self._text) - at > MAX_OBJECT_SIZE:
            raise self._limit_error("one object is larger than 4 MiB")
        raise json.JSONDecodeError(problem, self._text, at + stop)

    def _after_space(self, at: int) -> int:
        found = _SPACE.match(self._text, at)
        return found.end() if found else at

    def _yaml(self, start: int, end: int) -> Iterator[Document]:
        items = _YAML_ITEMS.search(self._text, start, min(end, start + 1000))
        if items is None:
            yield from self._quickly(self._cut(start, end))
            return
        boundary, indent = re.compile(rf"\n(?:{items[1]}- |(?=[^\s#]))"), len(items[1])
        documents: list[Document] = []
        at, count = items.start(1), 0
        while self._text.startswith(f"{items[1]}- ", at, end):
            found = boundary.search(self._text, at, end)
            item = self._cut(at, at := found.start() + 1 if found else end, (((), "items"), count), blanks=indent + 1)
            documents += self._quickly(item)
            count += 1
        rest = self._cut(at, end)()
        envelope = [one.data for one in self._slowly(replace(rest, text=f"{rest.text}\n"))][:1] or [{}]
        head = dict(re.findall(r"(?m)^(apiVersion|kind): (\S+)$", self._text[start : items.start()]))
        yield from (_of_its_list(one, head | (envelope[0] if type(envelope[0]) is dict else {})) for one in documents)

    def _quickly(self, cut: Cut) -> Iterator[Document]:
        if (documents := native.documents((piece := cut()).text)) is None:
            return self._slowly(piece)
        return (document for data in documents for document in self._flattened(data, cut, piece.start))

    def _slowly(self, piece: Piece) -> Iterator[Document]:
        self._slowly_read += len(piece.text)
        if self._slowly_read > MAX_OBJECT_SIZE:
            raise self._limit_error("more than 4 MiB of the file is YAML in other forms than kubectl prints")
        for node in piece.nodes(self._tally, faults=self._faults):
            yield from self._flattened(piece.dialect.data(node), node, node.at())

    def _cut(self, start: int, end: int, route: Route = (), blanks: int = 0) -> Cut:
        """Must be called in the order of the file. `blanks` spaces replace the dash of a list item."""
        self._line += self._text.count("\n", self._offset, start)
        self._line_start = self._text.rfind("\n", self._offset, start) + 1 or self._line_start
        self._offset = start
        self._tally.add_object(self._name, self._line)
        if end - start > MAX_OBJECT_SIZE:
            raise self._limit_error("one object is larger than 4 MiB")
        origin = Origin(self._name, self._line, start - self._line_start + 1, 0, route)
        return partial(self._piece, slice(start + blanks, end), origin, blanks)

    def _piece(self, span: slice, start: Origin, blanks: int) -> Piece:
        text = " " * blanks + self._text[span]
        try:
            return Piece(text.encode("latin-1").decode() if self._is_undecoded else text, start)
        except UnicodeDecodeError:
            raise FindingError("yaml-syntax", "this is not valid UTF-8", start, "save the file as UTF-8") from None

    def _flattened(
        self, data: Any, written: YamlNode | Cut, start: Origin, inside: tuple[str | int, ...] = ()
    ) -> Iterator[Document]:
        if type(data) is dict and str(data.get("kind")).endswith("List") and "items" in data and len(inside) < 8:
            for index, item in enumerate(data["items"] if type(data["items"]) is list else ()):
                self._tally.add_object(self._name, self._line)
                members = self._flattened(item, written, start, (*inside, "items", index))
                yield from (_of_its_list(one, data) for one in members)
            return
        for part, key in _UNUSED_FIELDS if type(data) is dict else ():
            if type(data.get(part)) is dict:
                data[part].pop(key, None)
        yield WrittenDocument(self._plain(data, 0), start, written=written, inside=inside)

    def _plain(self, data: Any, depth: int) -> Any:
        if type(data) is not dict and type(data) is not list:
            return data
        self._tally.add_values(len(data), self._name, self._line)
        if depth >= MAX_DEPTH:
            raise self._limit_error(f"a value is nested more than {MAX_DEPTH} deep")
        if isinstance(data, list):
            return [self._plain(item, depth + 1) for item in data]
        return {str(key): self._plain(value, depth + 1) for key, value in data.items() if value is not None}

    def _limit_error(self, limit: str) -> FindingError:
        return FindingError("input-limit", limit, Origin(self._name, self._line), KEEP_LESS)


def _of_its_list(document: Document, envelope: dict[str, Any]) -> Document:
    """Takes `apiVersion` and `kind` from the list, since the API server leaves them out of a NodeList's items."""
    kind = str(envelope.get("kind", "")).removesuffix("List")
    if kind and type(document.data) is dict:
        document.data = {"apiVersion": envelope.get("apiVersion"), "kind": kind} | document.data
    return document
