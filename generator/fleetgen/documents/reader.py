"""Reads YAML text into nodes with positions.

Nodes are built from the parser's events, because PyYAML's own composer recurses without a limit and expands aliases
blindly.
"""

from typing import Any

import yaml
from msgspec import Struct

from fleetgen.documents.dialects import CORE, Dialect
from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.documents.syntax import key_without_value, syntax_error
from fleetgen.model.finding import MOST_FINDINGS_IN_A_FILE, Finding, FindingError, Origin, Related, Route
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

MAX_DEPTH = 64
MAX_NODES = 1_000_000
MAX_ITEMS = 100_000
"""The limit for one list or mapping. The longest real list is that of an inventory's hosts."""
ANCHORS_PREFIX = "x-"
"""Top-level keys that start like this are free, to hold anchors."""

Loader: Any = yaml.CSafeLoader
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "map", "seq", "merge")}
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
_INDENTED = regex(r"\n( *+)[^\n]")
_COLON = regex(r"(?:\s|#.*\n)*+:")


class _Open(Struct):
    """A list or mapping whose end has not come yet."""

    node: YamlNode
    anchor: str | None
    count_before: int
    flow: bool = False
    height: int = 1
    key: YamlNode | None = None
    last: str | None = None
    """The key of the latest entry."""
    merged: list[YamlNode] = []


class Reader:
    """Reads the files of one project, so that aliases have one budget across them all."""

    def __init__(
        self, dialect: Dialect = CORE, *, strict: bool = False, nodes_before: int = 0, limit: int = MAX_NODES
    ) -> None:
        """A `strict` reader reports a key without a colon.

        YAML gives such a key the value null, so that `{a: 0,1}` has two keys. `nodes_before` counts the nodes of other
        files that share the limit.
        """
        self.findings: list[Finding] = []
        """Faults that leave the rest of a file readable, such as repeated keys."""
        self._dialect, self._strict = dialect, strict
        self._aliased = self._count = 0
        self._limit, self._most = limit, limit - nodes_before

    @property
    def nodes(self) -> int:
        """The number of nodes in the latest file, with its aliases expanded."""
        return self._count

    def documents(self, text: str, file: str) -> list[YamlNode]:
        self._file, self._text = file, text
        self._count = self._reported = 0
        self._anchors: dict[str, tuple[YamlNode, int, int] | None] = {}
        self._stack = [_Open(YamlNode([]), None, 0)]
        try:
            parser, previous = Loader(text), None
            while (event := parser.get_event()) is not None:
                self._take(event, previous)
                previous = event
        except yaml.YAMLError as error:
            raise syntax_error(error, text, file) from None
        return [node for node in self._stack[0].node.value if not is_null(node)]

    def documents_and_faults(self, text: str, file: str) -> tuple[list[YamlNode], list[Finding]]:
        """Like `documents`, but returns a fault that ends the reading, instead of raising it."""
        try:
            return self.documents(text, file), self.findings
        except FindingError as error:
            return [], [error.finding]

    def _take(self, event: Any, previous: Any) -> None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            if not event.value and self._strict and (key := self._key_without_colon(previous)):
                self._refuse(key)
                return
            plain = not event.style and (event.tag is None or self._is_core(event))
            node = YamlNode(event.value, self._origin(event), None, plain)
            if "?" in event.value and not event.style and self._stack[-1].flow:
                self._check_question_mark(node)
            if event.style == "|":
                node.margin = self._margin(event)
            if event.anchor:
                self._anchors[event.anchor] = (node, 1, 0)
            self._add(node, 1, 0)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            self._open(event, {} if kind is yaml.MappingStartEvent else [])
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            self._close()
        elif kind is yaml.AliasEvent:
            self._alias(event)

    def _check_question_mark(self, node: YamlNode) -> None:
        if self._dialect.stops_at_question_marks:
            message = "between brackets, Helm and kubectl cannot read a ? in text without quotes"
            raise FindingError("yaml-syntax", message, node.at(), "put the text in quotes")

    def _origin(self, event: Any) -> Origin:
        start, end = event.start_mark, event.end_mark
        width = end.column - start.column if end.line == start.line else 1
        return Origin(self._file, start.line + 1, start.column + 1, width, self._route(event))

    def _margin(self, event: Any) -> int | None:
        written = _INDENTED.search(self._text, event.start_mark.index, event.end_mark.index)
        kept = _INDENTED.search(f"\n{event.value}")
        return len(written[1]) - len(kept[1]) if written and kept else None

    def _route(self, event: Any) -> Route:
        """Returns the route of the node that starts at this event. A key has the route of its value."""
        parent = self._stack[-1]
        if parent.node.origin is None:  # the list of documents
            return ()
        if type(parent.node.value) is list:
            return parent.node.origin.route, len(parent.node.value)
        return parent.node.origin.route, parent.key.value if parent.key else getattr(event, "value", "")

    def _is_core(self, event: Any) -> bool:
        if event.tag not in _CORE_TAGS and event.tag not in _TEXT_TAGS:
            message = "this tag means nothing here"  # it is not quoted: a password may start with ! or *
            raise FindingError("yaml-syntax", message, self._origin(event), "remove it, or quote the text")
        return event.tag in _CORE_TAGS

    def _open(self, event: Any, value: Any) -> None:
        if event.tag:
            self._is_core(event)
        node = YamlNode(value, self._origin(event))
        self._check_depth(1, node.at())
        if event.anchor:
            self._anchors[event.anchor] = None
        self._stack.append(_Open(node, event.anchor, self._count, bool(event.flow_style)))

    def _close(self) -> None:
        done = self._stack.pop()
        for source in done.merged:
            for name, node in source.value.items():
                done.node.value.setdefault(name, node)
        if done.anchor:
            self._anchors[done.anchor] = (done.node, self._count - done.count_before + 1, done.height)
        self._add(done.node, 1, done.height)

    def _alias(self, event: Any) -> None:
        origin = self._origin(event)
        if event.anchor not in self._anchors:
            hint = "define its anchor above, or quote the text if it only starts with *"
            raise FindingError("yaml-syntax", "this alias refers to no anchor", origin, hint)
        if (anchored := self._anchors[event.anchor]) is None:
            message = f"*{event.anchor} is inside its own anchor, so it never ends"
            raise FindingError("input-limit", message, origin, "remove the alias")
        node, size, height = anchored
        self._check_depth(height, origin)
        self._aliased += size
        if max(self._aliased, self._count + size) > MAX_NODES:
            self._aliased -= size
            message = f"aliases expand to more than {MAX_NODES:,} nodes"
            raise FindingError("input-limit", message, origin, "do not nest aliases so deeply")
        self._add(node.holding(node.value), size, height)

    def _check_depth(self, height: int, origin: Origin) -> None:
        if len(self._stack) - 1 + height > MAX_DEPTH:
            raise FindingError("input-limit", f"nested more than {MAX_DEPTH} deep", origin, "flatten it")

    def _add(self, node: YamlNode, size: int, height: int) -> None:
        self._count += size
        if self._count > self._most:
            others = "" if self._most == self._limit else ", with the YAML that was read before it"
            message = (
                f"the {'file' if self._limit == MAX_NODES else 'text'} has more than {self._limit:,} nodes{others}"
            )
            raise FindingError("input-limit", message, node.at(), "split it up")
        parent = self._stack[-1]
        if self._count > MAX_ITEMS and len(parent.node.value) >= MAX_ITEMS:
            message = f"there are more than {MAX_ITEMS:,} items here"
            raise FindingError("input-limit", message, parent.node.origin or node.at(), "remove some")
        if height >= parent.height:
            parent.height = height + 1
        if type(parent.node.value) is list:
            parent.node.value.append(node)
        elif parent.key is None:
            if type(node.value) is not str:
                hint = 'quote text that starts with { or [, such as "{{ name }}"'
                raise FindingError("yaml-syntax", "a key must be text", node.at(), hint)
            parent.key = node
        else:
            self._enter(parent, parent.key, node)
            parent.key = None

    def _enter(self, parent: _Open, key: YamlNode, node: YamlNode) -> None:
        node.key, parent.last = key.origin, key.value
        entries = parent.node.value
        if key.plain and key.value == "<<":
            sources = node.value if isinstance(node.value, list) else [node]
            if not all(isinstance(source.value, dict) for source in sources):
                raise FindingError("yaml-syntax", "<< merges only mappings", key.at(), "write <<: *anchor")
            if self._dialect.merges_in_order:
                parent.merged[:0] = sources
                for source in reversed(sources):
                    entries |= {name: inner for name, inner in source.value.items() if name in entries}
            else:
                parent.merged += sources
        elif first := entries.get(key.value):
            self._repeat(key, first)
            entries[key.value] = node if self._dialect.takes_the_last_key else first.holding(FAULT)
        else:
            entries[key.value] = node

    def _repeat(self, key: YamlNode, first: YamlNode) -> None:
        hint = "keep one of them; several documents in a file need --- between them"
        earlier = (Related(first.key or first.at(), "first set here"),)
        self._report(Finding("duplicate-key", f"{quoted(key.value)} is set twice", key.at(), hint, related=earlier))

    def _key_without_colon(self, previous: Any) -> YamlNode | None:
        """The parser gives `{a}` and `{a: }` the same events, so only the text tells them apart."""
        parent = self._stack[-1]
        if not parent.flow or parent.key is None or _COLON.match(self._text, previous.end_mark.index):
            return None
        return parent.key

    def _refuse(self, key: YamlNode) -> None:
        """Puts FAULT under the key whose value was lost."""
        parent = self._stack[-1]
        entries = parent.node.value
        before = entries.get(parent.last)
        name, finding = key_without_value(key, parent.last, before)
        known = entries.get(name) or YamlNode(None, key.origin, key.origin, plain=True)
        if known.value is not FAULT:  # several commas in one value are one mistake
            self._report(finding)
        entries[name] = known.holding(FAULT)
        parent.key, parent.last = None, name

    def _report(self, finding: Finding) -> None:
        self._reported += 1
        if self._reported <= MOST_FINDINGS_IN_A_FILE:
            self.findings.append(finding)


def is_null(node: YamlNode) -> bool:
    return node.plain and node.value in ("", "~", "null", "Null", "NULL")


def without_anchors(top: YamlNode) -> YamlNode:
    """A document without the keys that are only there to hold anchors."""
    if not isinstance(top.value, dict):
        return top
    return top.holding({key: node for key, node in top.value.items() if not key.startswith(ANCHORS_PREFIX)})


def only_document(reader: Reader, text: str, file: str) -> YamlNode:
    """The one document of a file; an empty mapping if it has none."""
    documents = reader.documents(text, file)
    if len(documents) > 1:
        raise FindingError("yaml-syntax", f"{file} has a second document", documents[1].at(), "remove the ---")
    return documents[0] if documents else YamlNode({}, Origin(file))
