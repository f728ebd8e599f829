"""Reading rendered text back, as the programs that consume it will."""

import ast
import gc
import json
from typing import Any

from fleetgen.documents import native
from fleetgen.documents.dialects import HELM, Dialect
from fleetgen.documents.reader import MAX_DEPTH, MAX_NODES, Reader
from fleetgen.model.finding import FindingError, Origin


def _unreadable(what: str, reason: str, text: str, line: int, origin: Origin) -> FindingError:
    shown = "".join(text.split("\n")[line - 1 : line]).strip()[:80]
    hint = f"fix what renders line {line}: {shown}"
    return FindingError("invalid-output", f"what it renders is not valid {what}: {reason}", origin, hint)


def documents(text: str, origin: Origin, dialect: Dialect = HELM, *, is_trusted: bool = False) -> list[Any]:
    """Reads any YAML text under the input limits."""
    read = native.documents(text, is_trusted=is_trusted) if len(text) <= MAX_NODES // 2 else None
    if read is not None and (is_trusted or _depth(read) <= MAX_DEPTH):
        return read
    nodes, problems = Reader(dialect).documents_and_faults(text, origin.file)
    for problem in problems:
        if problem.rule == "input-limit":
            raise FindingError("input-limit", f"in what it renders: {problem.message}", origin, problem.hint)
        raise _unreadable("YAML", problem.message, text, problem.origin.line, origin)
    return list(map(dialect.data, nodes))


def _depth(data: Any) -> int:
    """A scalar counts as a level."""
    level, depth = [data], 0
    while level := gc.get_referents(*level):  # the items of each list and the values of each mapping, at C's speed
        depth += 1
    return depth


def json_value(text: str, origin: Origin) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _unreadable(
            "JSON", getattr(error, "msg", "too large"), text, getattr(error, "lineno", 1), origin
        ) from None


def python_module(text: str, origin: Origin) -> ast.Module:
    try:
        compile(text, origin.file, "exec", dont_inherit=True)  # finds more than parsing does: repeated arguments
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = getattr(error, "lineno", None) or 1
        raise _unreadable("Python", getattr(error, "msg", "too large"), text, line, origin) from None
