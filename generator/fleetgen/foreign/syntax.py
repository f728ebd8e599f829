"""A program's text as tree-sitter parses it, and the limit on working out what it means."""

from collections.abc import Iterator

from tree_sitter import Language, Node, Parser

from fleetgen.documents.woven import Woven
from fleetgen.model.finding import FindingError, Origin

MOST_STEPS = 300_000


class Budget:
    """Bounds the time that all programs of one language take together."""

    def __init__(self) -> None:
        self._left = MOST_STEPS

    def spend(self, origin: Origin, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            message = f"working this out takes more than {MOST_STEPS:,} steps"
            raise FindingError("input-limit", message, origin, "name fewer folders, or the rendered output")


class Source:
    def __init__(self, grammar: object, text: str, start: Origin, prefix: str = "") -> None:
        """`start` is where the text begins, and its column holds for every line. `prefix` is parsed before it."""
        self._bytes, self._start, self._skipped = (prefix + text).encode(errors="replace"), start, prefix.count("\n")
        self.root = Parser(Language(grammar)).parse(self._bytes).root_node

    @property
    def file(self) -> str:
        return self._start.file

    def text(self, node: Node) -> str:
        return self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self._bytes[start:end].decode(errors="replace")

    def at(self, node: Node) -> Origin:
        width = node.end_byte - node.start_byte if node.start_point.row == node.end_point.row else 0
        return self._origin(node.start_point.row, node.start_point.column)._replace(width=width)

    def written(self, start: int, end: int) -> Woven:
        row, column = self._bytes.count(b"\n", 0, start), start - self._bytes.rfind(b"\n", 0, start) - 1
        return Woven.written(self.between(start, end), self._origin(row, column))

    def _origin(self, row: int, column: int) -> Origin:
        return Origin(self.file, self._start.line + max(row - self._skipped, 0), self._start.column + column)


def parts(node: Node, *kinds: str) -> list[Node]:
    """Its named children, or those of some kinds."""
    return [child for child in node.named_children if (child.type in kinds if kinds else child.type != "comment")]


def descendants(node: Node, kind: str) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        if (current := waiting.pop()).type == kind:
            yield current
        waiting += reversed(current.named_children)
