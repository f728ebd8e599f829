"""Prints findings in the format that was asked for, and the closing lines of a command."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TextIO

from msgspec.structs import replace

from fleetgen.commands.common.terminal import located, print_json, wants_colour
from fleetgen.model.finding import Finding
from fleetgen.model.text import counted, printable
from fleetgen.pipeline import Project
from fleetgen.project.file_texts import FileTexts
from fleetgen.reports.data import finding_data
from fleetgen.reports.text import findings_text

_WIDEST = 100


class Report(NamedTuple):
    """Findings that belong to no project, with the files that they are in."""

    findings: Sequence[Finding]
    folder: FileTexts
    errors_elsewhere: int = 0


def default_format() -> str:
    return "github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text"


def _located(report: Project | Report) -> list[Finding]:
    return [replace(finding, hint=located(finding.hint)) for finding in report.findings]


def print_findings(report: Project | Report, form: str, more: dict[str, Any] | None = None) -> None:
    """Prints to standard output in every format. `more` has further keys for JSON."""
    if form == "json":
        print_json({"findings": list(map(finding_data, _located(report))), **(more or {})})
    elif form == "text":
        print_text(report, sys.stdout)
    else:
        from fleetgen.reports.ci import annotations, repository_prefix, sarif

        prefix = repository_prefix(report.folder.root)
        if form == "sarif":
            print(json.dumps(sarif(_located(report), prefix), indent=2))
        else:
            sys.stdout.writelines(f"{line}\n" for line in annotations(_located(report), prefix))


def print_text(report: Project | Report, stream: TextIO) -> None:
    if report.findings:
        relative = os.path.relpath(report.folder.root)
        prefix = "" if relative == "." else f"{relative}/"
        print(findings_text(_located(report), report.folder, prefix=prefix, colour=wants_colour(stream)), file=stream)


def tally(report: Project | Report) -> str:
    """Such as "2 errors, 1 warning"; empty if there is nothing to count."""
    errors = sum(finding.is_error for finding in report.findings)
    counts = {"error": errors, "warning": len(report.findings) - errors}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    elsewhere = [f"{counted(report.errors_elsewhere, 'error')} in other clusters"] if report.errors_elsewhere else []
    return ", ".join(parts + elsewhere)


def say(*lines: str) -> None:
    """Prints to standard error, whatever the format."""
    sys.stdout.flush()
    # An indented line may be a command to copy.
    shown = (printable(located(line)) if line[:1] == " " else fitted(line, sys.stderr) for line in lines)
    print(*shown, sep="\n", file=sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    """Prints sentences under a result, after an empty line."""
    if lines := [wrapped(note) for note in notes]:
        print("", *lines, sep="\n")


def fitted(text: str, stream: TextIO, lead: str = "") -> str:
    """Broken between words for a terminal. Anywhere else it stays one line, for a search to find."""
    return wrapped(text, lead, len(lead), stream) if stream.isatty() else lead + printable(located(text))


def wrapped(text: str, lead: str = "", hanging: int = 2, stream: TextIO | None = None) -> str:
    """Later lines start `hanging` columns further in than `lead` does."""
    width = _width(stream or sys.stdout)
    margin = " " * (len(lead) - len(lead.lstrip()) + hanging)
    wrapper = textwrap.TextWrapper(width, lead, margin, break_long_words=False, break_on_hyphens=False)
    # A command between backticks stays on one line. Printable text has no NUL.
    joined = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), printable(located(text)))
    return wrapper.fill(joined).replace("\0", " ")


def _width(stream: TextIO) -> int:
    if not stream.isatty():
        return _WIDEST
    stated = os.environ.get("COLUMNS", "")
    return min((stated.isdecimal() and int(stated)) or os.get_terminal_size(stream.fileno()).columns or 80, _WIDEST)


def extent(project: Project) -> str:
    runners = sum(len(cluster.runners) for cluster in project.clusters.values())
    pools = sum(not pool.excluded for cluster in project.clusters.values() for pool in cluster.pools)
    return f"{counted(runners, 'runner')} and {counted(pools, 'pool')} in {counted(len(project.clusters), 'cluster')}"


def with_tally(sentence: str, project: Project) -> str:
    ignored = f"{project.ignored:,} ignored" if project.ignored else ""
    held_back = f"{project.held_back:,} more with --pedantic" if project.held_back else ""
    return "; ".join(filter(None, [sentence, tally(project), ignored, held_back])) + "."
