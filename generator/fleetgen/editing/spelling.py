"""Reads new values from the command line, and writes YAML for the files that users go on to edit."""

import io
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.tag import Tag

from fleetgen.documents.node import PATCH, YamlNode
from fleetgen.documents.reader import Reader, is_null
from fleetgen.errors import UsageError
from fleetgen.model.finding import FindingError, Path
from fleetgen.model.text import printable, quoted
from fleetgen.model.yaml_words import is_ambiguous
from fleetgen.render.escape import yaml_text

_NEVER_FOLD = 1 << 30
_WIDTH = 110
_OPEN = (
    "runner",
    "defaults",
    "clusters",
    "arc",
    "arc-runners",
    "pod",
    "values",
    "spec",
    "env",
    "containers",
    "extra_keys",
)
"""People add entries under these keys, so each entry gets its own line."""
_Layout = Callable[[Path, YamlNode], bool]
"""Says whether the value at a path stands on one line."""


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
        problem = "it has several documents" if len(documents) > 1 else None
    except FindingError as error:
        problem = error.finding.message
    if problem:
        hint = "write a list as [a, b]; text that starts with a bracket needs quotes of its own"
        raise UsageError(f"{quoted(typed)} is not a YAML value: {problem}", hint)
    return documents[0]


def node_of(data: Any) -> YamlNode:
    """Plain data as a value to write. Text gets quotes wherever any reader could take it for something else."""
    if isinstance(data, dict):
        return YamlNode({name: node_of(value) for name, value in data.items()})
    if isinstance(data, list):
        return YamlNode(list(map(node_of, data)))
    text = yaml_text.inline(data)
    return YamlNode(data if isinstance(data, str) else text, plain=not text.startswith('"'))


def inline(value: YamlNode, *, in_flow: bool = False, quote: str = "") -> str:
    """The value as YAML on one line. With `quote`, all scalars except nulls and keys get that quote."""
    opening = events.SequenceStartEvent(None, None, True, flow_style=in_flow)
    item = _emitted([opening, *_events(value, None, quote=quote, in_flow=in_flow), events.SequenceEndEvent()], 2)
    return item[1:-1] if in_flow else item.removeprefix("- ")


def block(mapping: YamlNode, indent: int, step: int) -> str:
    """The mapping with a line for each key. Each line starts with its break, so the end of the file stays as it is."""
    lines = _emitted(list(_events(mapping, _suits_an_edit)), step, is_block=True).split("\n")
    return "".join(f"\n{' ' * indent}{line}" for line in lines)


def file_text(data: dict[str, Any], remarks: Iterable[str] = ()) -> str:
    """A new file, laid out as a person would: what is short stands on one line."""
    comments = (f"# {line}\n" for remark in remarks for line in textwrap.wrap(printable(remark), _WIDTH))
    return "".join(comments) + _emitted(list(_events(node_of(data), _suits_a_file)), 2, is_block=True) + "\n"


def _suits_an_edit(path: Path, node: YamlNode) -> bool:
    if isinstance(node.value, dict) and not (path and isinstance(path[-1], int)):
        return PATCH in node.value
    return isinstance(node.value, str) or len(yaml_text.inline(node.unwrapped())) <= _WIDTH - 10


def _suits_a_file(path: Path, node: YamlNode) -> bool:
    if isinstance(node.value, str):
        return not ("\n" in node.value and yaml_text.suits_a_block(node.value))
    if node.value and (not path or path[-1] in _OPEN or path[-2:-1] in (("clusters",), ("extra_keys",))):
        return False
    line = yaml_text.inline(node.unwrapped())
    is_flat = not any(grandchild.inner() for child in node.inner() for grandchild in child.inner())
    return 2 * len(path) + len(str(path[-1:])) + len(line) < _WIDTH and "\\n" not in line and is_flat


def _events(
    node: YamlNode, suits_a_line: _Layout | None, path: Path = (), *, quote: str = "", in_flow: bool = False
) -> Iterator[events.Event]:
    """Events keep a scalar's text as typed, where dumping an object would respell `1.30` or `True`."""
    is_a_line = suits_a_line is None or suits_a_line(path, node)
    layout = None if is_a_line else suits_a_line
    if isinstance(node.value, dict):
        yield events.MappingStartEvent(None, None, True, flow_style=is_a_line)
        for key, inner in node.value.items():
            yield from _events(YamlNode(key, plain=bool(key) and not is_ambiguous(key)), None, in_flow=is_a_line)
            yield from _events(inner, layout, (*path, key), quote=quote, in_flow=is_a_line)
        yield events.MappingEndEvent()
    elif isinstance(node.value, list):
        yield events.SequenceStartEvent(None, None, True, flow_style=is_a_line)
        for index, inner in enumerate(node.value):
            yield from _events(inner, layout, (*path, index), quote=quote, in_flow=is_a_line)
        yield events.SequenceEndEvent()
    elif is_null(node):
        yield _scalar(node.value or "null", "")
    elif not node.value.isprintable():
        yield _scalar(node.value, '"' if is_a_line else "|")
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
