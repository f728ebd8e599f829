"""Scenarios side by side, and what stopped a trace from being read."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from msgspec.structs import asdict
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fleetgen.commands.common.printing import Report, print_findings
from fleetgen.commands.common.terminal import console, print_json, print_table, table
from fleetgen.model.finding import FindingError
from fleetgen.model.mappings import grouped
from fleetgen.model.text import counted, listed, printable, quoted
from fleetgen.project.folder import Folder
from fleetgen.reports.data import finding_data
from fleetgen.simulation.assignment import Refusal
from fleetgen.simulation.scenarios import Scenario
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.statistics import Figures, Outcome, use_accelerators
from fleetgen.simulation.traces.job import Trace

_HEADINGS = ("jobs", "mean\nwait", "median\nwait", "p95\nwait", "makespan", "node-\nhours", "of them\nused")
_ACCELERATORS = "all accel.\nin use"
_COLUMN_WIDTH = 9
_MOST_REASONS = 10


def print_trace_findings(trace: Trace, data: bytes, form: str) -> None:
    folder = Folder(Path.cwd(), {trace.file: data})
    with contextlib.suppress(FindingError):  # a file that is not text has no lines to show
        folder.text(trace.file)
    print_findings(Report(trace.findings, folder), form)


def print_outcomes(outcomes: Sequence[Outcome], trace: Trace, conditions: Conditions, form: str) -> None:
    cluster = outcomes[0].scenario.deployment.cluster.id
    if trace.unread_columns:
        note = f"note: these columns are not read: {listed(map(quoted, trace.unread_columns))}"
        console(stderr=True).print(printable(note))
    if form == "json":
        print_json(
            {
                "cluster": cluster,
                "seed": conditions.seed,
                "node_startup_s": conditions.node_startup,
                "block_startup_s": conditions.block_startup,
                "left_out": dict(trace.left_out),
                "scenarios": [_data(outcome) for outcome in outcomes],
            }
        )
        return
    out = console()
    startups = f"nodes start in {_span(conditions.node_startup)}, blocks in {_span(conditions.block_startup)}"
    out.print(printable(f"{counted(len(trace.jobs), 'job')} on {cluster}; {startups}; seed {conditions.seed}"))
    if trace.left_out:
        parts = (f"{count:,} {why.removesuffix('s') if count == 1 else why}" for why, count in trace.left_out.items())
        out.print(f"left out of the trace: {listed(parts)}")
    out.print()
    headings = [*_HEADINGS, _ACCELERATORS] if use_accelerators(outcomes) else list(_HEADINGS)
    labels = [printable(outcome.scenario.name) for outcome in outcomes]
    if len(labels) > 1 and max(map(len, labels)) > out.width - _COLUMN_WIDTH * len(headings):
        letters = list(ascii_uppercase[: len(labels)])
        for letter, name in zip(letters, labels, strict=True):
            out.print(Text.assemble((letter, "bold"), f"  {name}"))
        out.print()
        labels = letters
    print_table(_table(dict(zip(labels, outcomes, strict=True)), headings))
    if _ACCELERATORS in headings:
        counts = listed(dict.fromkeys(f"{outcome.accelerators:,}" for outcome in outcomes), "or")
        out.print(
            f"\nThe last column is of all {counts} accelerators in the inventory, idle nodes included.", style="dim"
        )
    for outcome in outcomes:
        _print_broken_rules(out, outcome.scenario)
    if all(outcome.refusals == outcomes[0].refusals for outcome in outcomes):
        _print_refusals(out, outcomes[0].refusals, "")
        return
    for outcome in outcomes:
        _print_refusals(out, outcome.refusals, f" under {outcome.scenario.name}")


def _data(outcome: Outcome) -> dict[str, Any]:
    def figures(name: str, found: Figures) -> dict[str, Any]:
        return {"name": name} | {key: value and round(value, 6) for key, value in asdict(found).items()}

    return figures(outcome.scenario.name, outcome.overall) | {
        "accelerators": outcome.accelerators,
        "runners": [figures(name, found) for name, found in outcome.runners.items()],
        "never_run_jobs": [
            {"line": job.line, "name": job.name, "labels": list(job.labels), "runner": runner, "reason": reason}
            for job, runner, reason in outcome.refusals
        ],
        "findings": [finding_data(finding) for finding in outcome.scenario.findings],
    }


def _table(outcomes: dict[str, Outcome], headings: list[str]) -> Table:
    """Grouped by runner, so that the rows to compare are next to each other."""
    made = table("", *headings, numbers_from=1)
    for column in made.columns[1:]:
        column.no_wrap = True
    groups: dict[str, dict[str, Figures]] = {}
    for label, outcome in outcomes.items():
        for name, figures in outcome.runners.items():
            groups.setdefault(name, {})[label] = figures
    overall = {label: outcome.overall for label, outcome in outcomes.items()}
    if list(groups.values()) != [overall]:
        groups = {"all runners": overall} | groups
    for name, rows in groups.items():
        title = Text(printable(name), "bold")
        if len(outcomes) == 1:
            made.add_row(title, *_cells(*rows.values())[: len(headings)])
            continue
        made.add_row(title)
        for label, figures in rows.items():
            made.add_row(f"  {label}", *_cells(figures)[: len(headings)])
    return made


def _cells(figures: Figures) -> list[str]:
    spans = (figures.wait_mean_s, figures.wait_p50_s, figures.wait_p95_s, figures.makespan_s)
    return [
        f"{figures.jobs:,}",
        *("-" if seconds is None else _span(seconds) for seconds in spans),
        f"{figures.node_hours:,.{1 if figures.node_hours >= 10 else 2}f}",
        *("-" if part is None else f"{part:.0%}" for part in (figures.utilisation, figures.accelerator_utilisation)),
    ]


def _span(seconds: float) -> str:
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    if (whole := round(seconds)) < 3600:
        return "{}m{:02}s".format(*divmod(whole, 60))
    return "{}h{:02}m".format(*divmod(round(seconds / 60), 60))


def _print_broken_rules(out: Console, scenario: Scenario) -> None:
    if scenario.findings:
        out.print(Text.assemble("\n", (printable(scenario.name), "bold"), " was simulated, but validate would report:"))
    for finding in scenario.findings:
        label = (f"{finding.severity}[{finding.rule}]", "red" if finding.is_error else "yellow")
        out.print(Text.assemble("  ", label, f": {printable(finding.message)}"))


def _print_refusals(out: Console, refusals: list[Refusal], where: str) -> None:
    if not refusals:
        return
    out.print(Text.assemble("\n", (f"{counted(len(refusals), 'job')} can never run", "bold"), printable(where), ":"))
    groups = grouped((f"{runner}: {reason}" if runner else reason, job) for job, runner, reason in refusals)
    for reason, jobs in list(groups.items())[:_MOST_REASONS]:
        named = listed((quoted(job.name) if job.name else f"line {job.line}" for job in jobs), limit=5)
        out.print(Text.assemble(f"  {printable(reason)}\n", (f"    {printable(named)}", "dim")))
    if len(groups) > _MOST_REASONS:
        out.print(f"  ... and {counted(len(groups) - _MOST_REASONS, 'more reason')}; --format json names every job")
