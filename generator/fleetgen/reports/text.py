"""Findings and removals for people. A finding has its source line, a caret under the fault, and a hint."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from fleetgen.documents import credentials
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.output import Removal
from fleetgen.model.text import listed, printable
from fleetgen.project.file_texts import FileTexts

Paint = Callable[[str, str], str]
_STYLES = {"error": "1;31", "warning": "1;33", "frame": "1;34", "bold": "1", "-": "31", "+": "32", "@": "36"}
_WIDEST_LINE = 120
_MOST_STALE_FILES = 20


def _coloured(text: str, style: str) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style in _STYLES else text


def findings_text(findings: Sequence[Finding], folder: FileTexts, *, prefix: str = "", colour: bool = False) -> str:
    """`prefix` goes before file names, so that they can be opened from where the command was run."""
    paint: Paint = _coloured if colour else lambda text, style: text
    stale = sorted((f for f in findings if f.rule == "stale-output"), key=lambda finding: not finding.detail)
    shown = [*(finding for finding in findings if finding.rule != "stale-output"), *stale[:_MOST_STALE_FILES]]
    secret = {finding.origin[:2] for finding in findings if finding.rule == credentials.RULE}

    def quote(origin: Origin) -> str | None:
        return None if origin[:2] in secret else folder.excerpt(origin)

    blocks = ["\n".join(_lines(finding, quote, prefix, paint)) + "\n" for finding in shown]
    if len(shown) < len(findings):
        blocks.append(f"... and {len(findings) - len(shown):,} more stale files\n")
    return "\n".join(blocks)


def _lines(finding: Finding, quote: Callable[[Origin], str | None], prefix: str, paint: Paint) -> Iterator[str]:
    places = [(finding.origin, finding.label, "^"), *((*related, "-") for related in finding.related)]
    margin = " " * max(2, *(len(str(origin.line)) for origin, _, _ in places))
    bar = paint(f"{margin} |", "frame")
    title = paint(f"{finding.severity}[{finding.name}]", finding.severity)
    yield title + paint(f": {printable(finding.message)}", "bold")
    for origin, label, mark in places:
        arrow = paint("-->" if mark == "^" else ":::", "frame")
        yield f"{margin}{arrow} {printable(origin.file_from(prefix))}:{origin.line}:{origin.column}"
        if (line := quote(origin)) and line.strip():
            text, start, width = _excerpt(line, origin)
            yield bar
            yield f"{paint(f'{origin.line:>{len(margin)}} |', 'frame')} {text}"
            style = finding.severity if mark == "^" else "frame"
            yield f"{bar} {' ' * start}{paint(f'{mark * width} {printable(label)}'.rstrip(), style)}"
    for line in finding.detail.split("\n") if finding.detail else ():
        yield f"{bar} {paint(printable(line[:200]), line[:1])}"
    equals = paint(f"{margin} =", "frame")
    if finding.clusters and finding.rule != "stale-output":
        yield f"{equals} {paint('in', 'bold')}: {printable(listed(finding.clusters, limit=5))}"
    yield f"{equals} {paint('hint', 'bold')}: {printable(finding.hint)}"


def _excerpt(line: str, origin: Origin) -> tuple[str, int, int]:
    """Returns the line as it is shown, the width of the text before the carets, and the number of carets."""
    start = origin.column - 1 if origin.width else len(line) - len(line.lstrip())
    end = start + origin.width if origin.width else len(line.rstrip())
    first = max(0, start - _WIDEST_LINE // 2) if len(line) > _WIDEST_LINE else 0
    last = first + _WIDEST_LINE
    before = ("..." if first else "") + printable(line[first:start])
    marked = printable(line[start : min(end, last)])
    after = printable(line[end:last]) + ("..." if len(line) > last else "")
    return before + marked + after, _cells(before), max(1, _cells(marked))


def _cells(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def removal_lines(folder: str, removals: Sequence[Removal]) -> Iterator[str]:
    for (is_first, is_central), some in groupby(removals, lambda one: (bool(one.why_first), one.target.is_central)):
        where = "Argo CD's cluster" if is_central else "that cluster"
        if is_first:
            yield f"Before you apply or merge {folder}, run in {where}:"
        else:
            yield f"No longer in {folder}. Applying removes nothing, so run in {where}:"
        yield from (f"  {line}" for line in script(some))


def script(
    removals: Iterable[Removal], *, marking_central: bool = False, cut: Callable[[list[str]], Sequence[str]] = list
) -> Iterator[str]:
    """`cut` may shorten a run of commands that have one reason."""
    every = list(removals)
    yield from dict.fromkeys(line for removal in every for line in removal.lead)
    for why, some in groupby(every, lambda removal: removal.why_first):
        if why:
            yield f"# {why}"
        marks = {True: "  # in Argo CD's cluster" if marking_central else "", False: ""}
        yield from cut([removal.command + marks[removal.target.is_central] for removal in some])
    yield from max((removal.sequel for removal in every), key=len, default=())


def removals_data(leaving: Mapping[str, Sequence[Removal]]) -> list[dict[str, Any]]:
    return [
        {
            "cluster": cluster,
            "kind": one.target.kind,
            "name": one.target.name,
            "namespace": one.target.namespace or None,
            "command": one.command,
            **({"run_in": "argocd"} if one.target.is_central else {}),
            **({"before_applying": True, "why": one.why_first} if one.why_first else {}),
            **({"first": list(one.lead), "then": list(one.sequel)} if one.lead or one.sequel else {}),
        }
        for cluster, gone in leaving.items()
        for one in gone
    ]
