"""Reading rendered text back, as the programs that consume it will."""

import ast
import json
from typing import Any

import yaml_rs

from fleetgen.documents.dialects import HELM, go_data
from fleetgen.documents.reader import Reader
from fleetgen.model.finding import FindingError, Origin


def _unreadable(what: str, reason: str, text: str, line: int, origin: Origin) -> FindingError:
    shown = "".join(text.split("\n")[line - 1 : line]).strip()[:80]
    hint = f"fix what renders line {line}: {shown}"
    return FindingError("invalid-output", f"what it renders is not valid {what}: {reason}", origin, hint)


def trusted_documents(text: str, origin: Origin) -> list[Any]:
    """A fast reader for what built-in templates render. They quote every ambiguous scalar, and nest little."""
    try:
        loaded = yaml_rs.loads(text, parse_datetime=False)
    except yaml_rs.YAMLDecodeError:
        return documents(text, origin)
    return loaded if isinstance(loaded, list) else [loaded]


def documents(text: str, origin: Origin) -> list[Any]:
    """Reads any YAML text under the input limits, with `no` and `0644` as Helm and kubectl read them."""
    from fleetgen.documents.simple_yaml import simple_documents  # only a site's templates need its patterns

    if (simple := simple_documents(text)) is not None:
        return simple
    nodes, problems = Reader(HELM).documents_and_faults(text, origin.file)
    for problem in problems:
        if problem.rule == "input-limit":
            raise FindingError("input-limit", f"in what it renders: {problem.message}", origin, problem.hint)
        raise _unreadable("YAML", problem.message, text, problem.origin.line, origin)
    return [go_data(node) for node in nodes]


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
