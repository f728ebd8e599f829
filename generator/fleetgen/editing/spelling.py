"""Reads new values from the command line, and writes them as YAML."""

import io
from collections.abc import Iterator

from ruamel.yaml import YAML, events
from ruamel.yaml.tag import Tag

from fleetgen.documents.node import PATCH, YamlNode
from fleetgen.documents.reader import Reader, is_null
from fleetgen.errors import UsageError
from fleetgen.model.finding import FindingError
from fleetgen.model.text import quoted

_NEVER_FOLD = 1 << 30
_LONGEST_LIST = 100
"""In characters. A longer list gets a line for each item."""


def word(text: str) -> YamlNode:
    """A scalar that gets quotes only where YAML needs them."""
    return YamlNode(text, plain=True)


def typed_value(typed: str) -> YamlNode:
    """Text that starts with a bracket or a quote is read as YAML. Any other is taken as typed, even `a: b` or `#1`."""
    if any("\ud800" <= character <= "\udfff" for character in typed):
        raise UsageError("the value is not valid UTF-8", "check the terminal's encoding")
    if not typed.startswith(("[", "{", '"', "'")):
        return YamlNode(typed, plain=bool(typed))
    reader = Reader(strict=True)
    try:
        documents = reader.documents(typed, "VALUE")
        if reader.findings:
            raise UsageError(reader.findings[0].message, reader.findings[0].hint)
        problem = "it has several documents" * (len(documents) > 1)
    except FindingError as error:
        problem = error.finding.message
    if problem:
        hint = "write a list as [a, b]; text that starts with a bracket needs quotes of its own"
        raise UsageError(f"{quoted(typed)} is not a YAML value: {problem}", hint)
    return documents[0]


def inline(value: YamlNode, *, in_flow: bool = False, quote: str = "") -> str:
    """The value as YAML on one line. With `quote`, all scalars except nulls and keys get that quote."""
    opening = events.SequenceStartEvent(None, None, True, flow_style=in_flow)
    item = _emitted([opening, *_events(value, quote, in_flow=in_flow), events.SequenceEndEvent()], 2)
    return item[1:-1] if in_flow else item.removeprefix("- ")


def block(mapping: YamlNode, indent: int, step: int) -> str:
    """The mapping with a line for each key. Each line starts with its break, so the end of the file stays as it is."""
    lines = _emitted(list(_events(mapping, as_block=True)), step, is_block=True).split("\n")
    return "".join(f"\n{' ' * indent}{line}" for line in lines)


def _events(
    node: YamlNode, quote: str = "", *, in_flow: bool = False, as_block: bool = False
) -> Iterator[events.Event]:
    """Events keep a scalar's text as typed, where dumping an object would respell `1.30` or `True`."""
    if isinstance(node.value, dict):
        as_block = as_block and PATCH not in node.value
        yield events.MappingStartEvent(None, None, True, flow_style=not as_block)
        for key, inner in node.value.items():
            yield from _events(word(key), in_flow=not as_block)
            yield from _events(inner, quote, in_flow=not as_block, as_block=as_block)
        yield events.MappingEndEvent()
    elif isinstance(node.value, list):
        is_long = as_block and len(inline(node)) > _LONGEST_LIST
        yield events.SequenceStartEvent(None, None, True, flow_style=not is_long)
        for inner in node.value:
            as_block = is_long and len(inline(inner)) > _LONGEST_LIST
            yield from _events(inner, quote, in_flow=not is_long, as_block=as_block)
        yield events.SequenceEndEvent()
    elif is_null(node):
        yield _scalar(node.value or "null", "")
    elif not node.value.isprintable():
        yield _scalar(node.value, '"')
    else:  # between brackets ruamel leaves ? and : bare, and libyaml may then take them for syntax
        bare = node.plain and not (in_flow and ("?" in node.value or ":" in node.value))
        yield _scalar(node.value, quote or ("" if bare else '"'))


def _scalar(text: str, quote: str) -> events.Event:
    """The emitter wants a tag, and leaves it out as implicit."""
    return events.ScalarEvent(
        None, Tag(suffix="tag:yaml.org,2002:str"), (not quote, True, True), text, style=quote or None
    )


def _emitted(content: list[events.Event], step: int, *, is_block: bool = False) -> str:
    yaml, stream = YAML(typ="rt", pure=True), io.StringIO()
    yaml.width = _NEVER_FOLD
    yaml.indent(mapping=step, sequence=step + 2 if is_block else 2, offset=step if is_block else 0)
    start = [events.StreamStartEvent(), events.DocumentStartEvent(explicit=False)]
    yaml.emit([*start, *content, events.DocumentEndEvent(explicit=False), events.StreamEndEvent()], stream)
    return stream.getvalue().rstrip("\n")
