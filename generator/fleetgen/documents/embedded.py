"""A YAML document that is the text of a value in another, such as a file in a ConfigMap."""

from fleetgen.documents.dialects import HELM, Dialect
from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import Piece, written_document
from fleetgen.documents.reader import Reader
from fleetgen.documents.redaction import redacted
from fleetgen.model.finding import FindingError

MAX_EMBEDDED_NODES = 100_000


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
