"""A YAML document that is the text of a value in another, such as a file in a ConfigMap."""

from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.piece import Piece, written_document
from fleetgen.documents.reader import Reader
from fleetgen.documents.scalars import go_data
from fleetgen.model.finding import FindingError

MAX_EMBEDDED_NODES = 100_000


def embedded_yaml(value: Fragment, text: str | None = None) -> Fragment:
    """`text` is the part of the value that holds the document, if that is not all of it."""
    text = str(value.data) if text is None else text
    for known in value.document.embedded:
        if known.text.strip() == text.strip():
            return known.root
    written, start = value.tree, value.tree.origin
    if start and written.margin is not None:  # a literal block, whose lines are the file's own
        line = start.line + 1 + str(value.data).partition(text)[0].count("\n") if text else start.line
        piece = Piece(text, start._replace(line=line, column=1), written.margin)
        data = without_nulls(next(map(go_data, piece.nodes(limit=MAX_EMBEDDED_NODES)), {}))
        return written_document(data, piece, value.at()).root
    nodes, problems = Reader(limit=MAX_EMBEDDED_NODES).documents_and_faults(text, "")
    for problem in problems:
        message = f"line {problem.origin.line} of the YAML in here cannot be read: {problem.message}"
        rule = "input-limit" if problem.rule == "input-limit" else "invalid-value"
        raise FindingError(rule, message, value.at(), problem.hint)
    data = without_nulls(go_data(nodes[0])) if nodes else {}
    return Document(data, value.at(), owners=value.document.owners, text=text).root
