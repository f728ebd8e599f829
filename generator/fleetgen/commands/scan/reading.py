"""Finds the result in a file: the result itself, or the log of one pod or of many."""

import json
import re
from dataclasses import replace
from pathlib import Path

from fleetgen.commands.scan.result import Result, parse_result
from fleetgen.documents.argument import read_argument
from fleetgen.errors import BadValueError, UsageError
from fleetgen.runtime.linkscan.result import Document

MAX_BYTES = 256 * 2**20

_POD_PREFIX = re.compile(r"\[[^\]]*\] ")  # kubectl logs --prefix
_RESULT_START = re.compile(r'\{\s*"(?:version|status|links|restarts)"')


def read_result(path: Path) -> Result:
    name, data = read_argument(path, MAX_BYTES)
    try:
        if len(data) > MAX_BYTES:
            raise BadValueError(f"it is over {MAX_BYTES // 2**20} MiB", "the end of the log is enough")
        return find_result(data.decode(json.detect_encoding(data), errors="replace"))
    except BadValueError as error:
        raise UsageError(f"{name}: {error.message}", error.hint) from None


def find_result(text: str) -> Result:
    latest, cut_off = _latest_of_each_pod(text)
    if not latest:
        whole = _object_at(text.lstrip(), 0)  # indented, as by jq
        if whole and ("links" in whole or "version" in whole):
            return parse_result(whole)
        raise _nothing_in(whole, cut_off)
    results = [parse_result(document) for document in latest]
    if (runs := len({result.run_id for result in results})) > 1:
        raise BadValueError(f"it holds the logs of {runs} scans", "give the log of one job")
    # A host that lost its leader knows only the last checkpoint, so the one that knows most speaks.
    best = max(results, key=lambda result: (result.probes, not result.reasons))
    if cut_off and best.status == "incomplete":
        return replace(best, warnings=(*best.warnings, "a later result in the log is cut off"))
    return best


def _latest_of_each_pod(text: str) -> tuple[list[Document], bool]:
    """The newest first, and whether a newer one than these is cut off."""
    latest: dict[str, Document] = {}
    cut_off = False
    for line in reversed(text.split("\n")):
        pod = prefix[0] if (prefix := _POD_PREFIX.match(line)) else ""
        if pod not in latest and (start := _RESULT_START.search(line)):
            document = _object_at(line, start.start())
            if document is None:
                cut_off = True
            elif "links" in document or document.keys() >= {"version", "status"}:
                latest[pod] = document
    return list(latest.values()), cut_off


def _object_at(text: str, start: int) -> Document | None:
    try:
        found, _ = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _nothing_in(whole: Document | None, cut_off: bool) -> BadValueError:
    hint = "give the file that --output wrote, or all of `kubectl logs POD`"
    if whole and "counts" in whole:
        return BadValueError("this is a termination message, which has only a summary", hint)
    return BadValueError("the result in it is cut off" if cut_off else "it holds no scan result", hint)
