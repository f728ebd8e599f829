"""The lines of another tool's file as a report may quote them.

Only what the parser saw as a key, or as a value that is no credential and no literal, is shown. So are none of the
file's comments, and no line of a file that cannot be parsed.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from fleetgen.documents.credentials import is_credential
from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import block_nodes
from fleetgen.documents.redaction import is_a_file, is_literal, is_safe_key, named_parts
from fleetgen.model.finding import FindingError, Origin, Path
from fleetgen.model.regex import regex

_WORDS = regex(r"[^\s:,\[\]{}|>-](?:.*[^\s,\]}])?")
_COMMENT = regex(r"(?:^|\s)#.*")


class Excerpts:
    """For one file. It has no documents if it could not be parsed."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self._starts = [document.fallback.line for document in documents]
        self._spans = cache(_spans_by_line)

    def of(self, line: str, number: int) -> str | None:
        """The line with stars for what may not be shown. None if that is all of it."""
        if not (spans := self._visible(number)):
            return None
        parts: list[str] = []
        done = 0
        for start, end in spans:
            parts += _starred(line[done:start]), line[start:end]
            done = end
        return "".join([*parts, _starred(_COMMENT.sub("", line[done:]))])

    def _visible(self, number: int) -> list[tuple[int, int]]:
        last = bisect_right(self._starts, number)
        first = self._starts.index(self._starts[last - 1]) if last else 0
        spans = (self._spans(document).get(number, {}) for document in self._documents[first:last])
        return sorted({span for some in spans for span, is_safe in some.items() if is_safe})


def _starred(text: str) -> str:
    return _WORDS.sub(lambda found: "*" * len(found[0]), text)


def _spans_by_line(document: Document) -> dict[int, dict[tuple[int, int], bool]]:
    """Whether each scalar may be shown. Aliases can put one in several places, and then each must allow it."""
    lines: dict[int, dict[tuple[int, int], bool]] = {}
    for origin, is_safe in _scalars(document.tree, document.tree.unwrapped(), "", ()):
        spans, span = lines.setdefault(origin.line, {}), (origin.column - 1, origin.column - 1 + origin.width)
        spans[span] = is_safe and spans.get(span, True)
    return lines


def _scalars(node: YamlNode, data: object, name: str, path: Path) -> Iterator[tuple[Origin, bool]]:
    if node.key and path:
        yield node.key, is_safe_key(path)
    if isinstance(node.value, dict | list):
        for step, known_as, part in named_parts(data, name):
            yield from _scalars(node.value[step], part, known_as, (*path, step))  # type: ignore[index]
    elif is_a_file(path) and path[-1] != "userData" and node.margin is not None:
        try:
            inside = block_nodes(node)
        except FindingError:
            return
        for top in inside:
            yield from _scalars(top, top.unwrapped(), "", ()) if top.entries() else ()
    elif node.origin and node.origin.width:
        yield node.origin, not (is_credential(data, name) or is_literal(path, data))
