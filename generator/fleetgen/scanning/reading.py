"""Finds the results in a file: one that the scanner wrote, or the log of one job or of many."""

import io
import json
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from fleetgen.errors import LimitError
from fleetgen.model.regex import regex
from fleetgen.runtime.linkscan.result import CHECKPOINT, Document

MAX_BYTES = 256 * 2**20
MAX_LINES = 2_000_000
MAX_OBJECTS = 100_000
MAX_RESULT = 16 * 2**20  # characters: room for the largest slice, indented
MAX_BRACKETS = 1_000_000  # in one result, as each takes far more memory than text
SPLIT_IT = "split the log, or give the files that --output wrote"

_POD_PREFIX = regex(r"\[([^\]]{0,600})\] ")  # kubectl logs --prefix
_RESULT_START = regex(r'\{\s*"(?:version|status|links|restarts|backend)"')
_RUN_ID = regex(r'"run_id":\s*"([^"\\]*)"')
_SAME_SCAN = ("run_id", "host", "started", "topology", "gpus")
_DECODER = json.JSONDecoder()


class Whole(NamedTuple):
    line: int
    pod: str
    document: Document


class CutOff(NamedTuple):
    line: int
    pod: str
    run_id: str | None
    """None if the text ends before it."""


def objects_in(data: bytes) -> Iterator[Whole | CutOff]:
    """Yields the JSON objects that start like a result, in order. It skips a checkpoint that the next replaces."""
    held = None
    for count, found in enumerate(_objects(data)):
        if count == MAX_OBJECTS:
            raise LimitError(f"it has over {MAX_OBJECTS:,} results and checkpoints", SPLIT_IT)
        if held and not _continues(found, held):
            yield held
        held = found
    if held:
        yield held


def pods_in(data: bytes) -> set[str]:
    lines = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace")
    prefixes = (_POD_PREFIX.match(line) for line in lines if line.startswith("[pod/"))
    return {prefix[1] for prefix in islice(prefixes, MAX_LINES) if prefix}


def _continues(later: Whole | CutOff, earlier: Whole | CutOff) -> bool:
    if isinstance(later, CutOff) or isinstance(earlier, CutOff) or later.pod != earlier.pod:
        return False
    new, old = later.document, earlier.document
    is_checkpoint = isinstance(reasons := old.get("reasons"), list) and CHECKPOINT in reasons
    return is_checkpoint and "links" in new and all(new.get(key) == old.get(key) for key in _SAME_SCAN)


def _objects(data: bytes) -> Iterator[Whole | CutOff]:
    if len(data) > MAX_BYTES:
        raise LimitError(f"it is over {MAX_BYTES // 2**20} MiB", SPLIT_IT)
    stream = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace")
    if len(data) <= MAX_RESULT:
        if (document := _only_object(stream.read())) is not None:
            yield Whole(1, "", document)
            return
        stream.seek(0)
    for number, text in _pieces(stream):
        if _is_too_large(text):
            raise LimitError(f"what starts at line {number} has more lists and objects than any result", SPLIT_IT)
        pod, end = prefix[1] if (prefix := _POD_PREFIX.match(text)) else "", 0
        while start := _RESULT_START.search(text, end):
            try:
                document, end = _DECODER.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                run_id = _RUN_ID.search(text, start.start())
                yield CutOff(number, pod, run_id[1] if run_id else None)
                break
            yield Whole(number, pod, document)


def _is_too_large(text: str) -> bool:
    return len(text) > MAX_BRACKETS and text.count("{") + text.count("[") > MAX_BRACKETS


def _only_object(text: str) -> Document | None:
    """The object, if the whole text is one JSON object."""
    try:
        found = None if _is_too_large(text) else json.loads(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _pieces(stream: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
    """Each line that may hold an object, with its number. The lines of an object that jq indented are one piece."""
    indented, first, closing = io.StringIO(), 0, ""
    for number, line in enumerate(iter(lambda: stream.readline(MAX_RESULT), ""), 1):
        if number > MAX_LINES:
            raise LimitError(f"it has over {MAX_LINES:,} lines", SPLIT_IT)
        if indented.tell() + len(line) >= MAX_RESULT:
            raise LimitError(f"what starts at line {first or number} is longer than any result", SPLIT_IT)
        if first:
            if line.startswith((closing, " ", "\t")):
                indented.write(line)
                if not line.startswith(closing):
                    continue
                line = ""
            yield first, indented.getvalue()
            indented, first = io.StringIO(), 0
        if line.strip() == "{":
            first, closing = number, line[: line.index("{")] + "}"
            indented.write(line)
        elif "{" in line:
            yield number, line
    if first:
        yield first, indented.getvalue()
