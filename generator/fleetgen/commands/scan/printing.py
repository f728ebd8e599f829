"""Results of scans, for the terminal."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from fleetgen.commands.common.printing import print_notes
from fleetgen.commands.common.terminal import console, print_json, print_table, table
from fleetgen.model.regex import regex
from fleetgen.model.text import listed, printable
from fleetgen.runtime.linkscan.geometry import link_name
from fleetgen.runtime.linkscan.result import present
from fleetgen.scanning.drawing import write_map
from fleetgen.scanning.hosts import commands
from fleetgen.scanning.result import Result
from fleetgen.scanning.wording import (
    census,
    chip_label,
    effort,
    explanation,
    label,
    origin,
    remarks,
    statuses,
    subject,
    tally,
)

MAX_UNTESTED_ROWS = 20
_MOST_MISSING = 50
_STYLES = {"ok": "green", "failed": "red", "incomplete": "yellow"}
_STYLES |= {"hang": "red", "corrupt": "magenta", "slow": "yellow", "untested": "dim"}
_COUNT = regex(r"\[(\d+)/(\d+)\] ")


def show_results(results: Sequence[Result], svg: Path | None, form: str, missing: Sequence[str] = ()) -> None:
    """`missing` are the hosts and pods that gave no result."""
    worst, several = max(results, key=lambda result: result.exit_status), len(results) > 1
    if form == "json":
        # The worst scan's keys are at the top, where a program that expects one result looks for them.
        scans = {"scans": [{"source": result.source, **result.as_json()} for result in results]} if several else {}
        print_json(worst.as_json() | scans | present(no_result=missing, commands=list(commands(results))))
    else:
        if several:
            _print_reports(results)
        else:
            _print_report(worst)
        _print_next_steps(list(commands(results)), missing)
    if svg:
        write_map(results, svg)


def _print_next_steps(lines: Sequence[str], missing: Sequence[str]) -> None:
    if missing:
        print_notes([f"No result from {listed(missing, limit=_MOST_MISSING)}."])
    if lines:
        print("\nTo keep new work off the hosts with bad links:", *(f"  {line}" for line in lines), sep="\n")


def _print_reports(results: Sequence[Result]) -> None:
    """Prints a line for each scan, and then the full report of each that did not pass or has warnings."""
    out = console()
    rows = [_row(result) for result in results]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    listing = table(*columns)
    for row in rows:
        listing.add_row(*(Text(row[name], _STYLES[row[name]] if name == "status" else "") for name in columns))
    out.print(census(results), end="\n\n")
    print_table(listing)
    for result in results:
        if result.status != "ok" or result.warnings:
            out.print("", Text(f"--- {label(result)}", "bold"), sep="\n")
            _print_report(result)


def _row(result: Result) -> dict[str, str]:
    is_timed = result.median_bandwidth and result.backend != "cpu"
    return {
        "host": label(result),
        "status": result.status,
        "started": printable(result.started),
        "scanned": subject(result) + (", rehearsed" if result.backend == "cpu" else ""),
        "links": statuses(result),
        "median": f"{result.median_bandwidth:.4g} GB/s" if is_timed else "",
        "suspect": listed((chip_label(result, chip) for chip in result.suspects), limit=3),
        "bad hosts": printable(listed(result.bad_hosts, limit=3)) if result.hosts > 1 else "",
    }


def _print_report(result: Result) -> None:
    out = console()
    verdict = (result.status, f"bold {_STYLES[result.status]}")
    out.print(Text.assemble(verdict, f": {subject(result)}, {tally(result)}"))
    out.print(*filter(None, [origin(result), effort(result)]), sep="\n")
    troubles = result.troubles()
    hidden = max(result.counts()["untested"] - MAX_UNTESTED_ROWS, 0)
    if troubles:
        has_hosts = result.hosts > 1 and bool(result.devices)
        rows = table("link", "status", *(["hosts"] if has_hosts else []), "detail")
        for link, found in troubles[: len(troubles) - hidden]:
            hosts = [Text(printable(", ".join(result.hosts_of(link))))] if has_hosts else []
            status = Text(found.status, _STYLES[found.status])
            rows.add_row(link_name(link), status, *hosts, Text(explanation(result, found)))
        out.print()
        print_table(rows)
    if hidden:
        out.print(f"and {hidden:,} more untested")
    if lines := remarks(result):
        out.print("", *lines, sep="\n")


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    out = console(stderr=True)
    if not out.is_terminal:
        yield lambda line: out.print(printable(line))
        return
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("links"), TimeElapsedColumn()
    with Progress(*columns, console=out, transient=True) as bar:
        task = bar.add_task("", total=None)

        def show(line: str) -> None:
            if count := _COUNT.match(line):
                bar.update(task, completed=int(count[1]), total=int(count[2]))
            out.print(printable(line), style="dim")

        yield show
