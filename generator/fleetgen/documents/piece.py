"""YAML that is a part of something larger: one object of a dump, or a file in a ConfigMap."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.dialects import HELM, Dialect
from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import MAX_NODES, Reader
from fleetgen.documents.redaction import redacted
from fleetgen.documents.tally import Tally
from fleetgen.model.finding import Finding, FindingError, Origin, Related, Route

MAX_EMBEDDED_NODES = 100_000


class Piece(Struct, frozen=True):
    """The text of one object, and where in its file that starts."""

    text: str
    start: Origin
    margin: int = 0
    """The number of spaces that were removed from the start of every line."""
    dialect: Dialect = HELM

    def nodes(
        self, tally: Tally | None = None, limit: int = MAX_NODES, faults: list[Finding] | None = None
    ) -> list[YamlNode]:
        """Repeated keys are added to `faults`. Without that, they raise FindingError as any other fault does."""
        tally = tally or Tally()
        reader = Reader(self.dialect, nodes_before=tally.nodes, limit=limit)
        nodes, problems = reader.documents_and_faults(self.text, self.start.file)
        tally.nodes += reader.nodes
        for problem in problems:
            origin = self._moved(problem.origin)
            if faults is None or not nodes:
                raise FindingError(problem.name, problem.message, origin, problem.hint)
            related = tuple(Related(self._moved(other.origin), other.message) for other in problem.related)
            faults.append(replace(problem, origin=origin, related=related))
        return nodes if self.start == Origin(self.start.file) else list(map(self._placed, nodes))

    def _placed(self, node: YamlNode) -> YamlNode:
        value = node.value
        if isinstance(value, dict):
            value = {key: self._placed(inner) for key, inner in value.items()}
        elif isinstance(value, list):
            value = list(map(self._placed, value))
        origin, key = (place and self._moved(place) for place in (node.origin, node.key))
        margin = None if node.margin is None else node.margin + self.margin
        return replace(node, value=value, origin=origin, key=key, margin=margin)

    def _moved(self, origin: Origin) -> Origin:
        route: Route = self.start.route
        for step in origin.steps:
            route = (route, step)
        column = origin.column + self.margin + (self.start.column - 1 if origin.line == 1 else 0)
        return origin._replace(line=origin.line + self.start.line - 1, column=column, route=route)


Cut = Callable[[], Piece]
"""Cuts a piece out of the file again when it is needed. Keeping all pieces would double the memory."""


class WrittenDocument(Document, eq=False, dict=True):
    """A document that is written in one file. Its positions are read when a finding first needs them."""

    written: YamlNode | Cut | None = None
    inside: tuple[str | int, ...] = ()
    """Its path in what is `written`."""

    @cached_property
    def tree(self) -> YamlNode:
        try:
            top = next(iter(self.written().nodes(faults=[])), None) if callable(self.written) else self.written
        except FindingError:  # some JSON is not valid YAML, such as an emoji in two escapes
            top = None
        return (top and top.child(*self.inside)) or YamlNode(None, self.fallback)


def written_document(data: Any, piece: Piece, fallback: Origin) -> Document:
    """`data` is the parsed content of the piece."""
    return WrittenDocument(data, fallback, text=piece.text, written=lambda: piece)


def embedded_yaml(value: Fragment, text: str | None = None, dialect: Dialect = HELM) -> Fragment:
    """`text` is the part of the value that holds the document, if that is not all of it. Credentials are redacted."""
    text = str(value.data) if text is None else text
    for known in value.document.embedded:
        if known.text.strip() == text.strip():
            return known.root
    if value.tree.origin and value.tree.margin is not None:
        piece = _piece(value.tree, text, str(value.data).partition(text)[0].count("\n") if text else -1, dialect)
        return written_document(_data(piece.nodes(limit=MAX_EMBEDDED_NODES), dialect), piece, value.at()).root
    nodes, problems = Reader(dialect, limit=MAX_EMBEDDED_NODES).documents_and_faults(text, "")
    for problem in problems:
        message = f"line {problem.origin.line} of the YAML in here cannot be read: {problem.message}"
        rule = "input-limit" if problem.rule == "input-limit" else "invalid-value"
        raise FindingError(rule, message, value.at(), problem.hint)
    return Document(_data(nodes, dialect), value.at(), owners=value.document.owners, text=text).root


def block_nodes(block: YamlNode) -> list[YamlNode]:
    """The YAML in a literal block, with its positions in the file."""
    return _piece(block, block.value, 0, HELM).nodes(limit=MAX_EMBEDDED_NODES)


def _piece(block: YamlNode, text: str, lines_before: int, dialect: Dialect) -> Piece:
    """The lines of a literal block are the file's own."""
    assert block.origin
    start = block.origin._replace(line=block.origin.line + 1 + lines_before, column=1)
    return Piece(text, start, block.margin or 0, dialect)


def _data(nodes: list[YamlNode], dialect: Dialect) -> object:
    return redacted(without_nulls(dialect.data(nodes[0]))) if nodes else {}
