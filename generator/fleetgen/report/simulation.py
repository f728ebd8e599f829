"""Scenarios side by side, and what stopped a trace from being read."""

import contextlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fleetgen.model.finding import FindingError
from fleetgen.model.text import counted, listed, printable, quoted
from fleetgen.pipeline import Project
from fleetgen.report.findings.data import finding_data
from fleetgen.report.findings.printing import print_findings
from fleetgen.report.terminal import console, print_json, table
from fleetgen.simulate.comparison import Outcome
from fleetgen.simulate.scheduler import Conditions
from fleetgen.simulate.statistics import Figures
from fleetgen.simulate.traces.job import Job, Trace
from fleetgen.source.folder import Folder

_HEADINGS = ("jobs", "mean\nwait", "median\nwait", "p95\nwait", "\nmakespan", "node-\nhours", "utili-\nsation")
_MOST_REASONS = 10


def print_trace_findings(project: Project, trace: Trace, data: bytes, form: str) -> None:
    folder = Folder(Path.cwd(), {trace.file: data})
    with contextlib.suppress(FindingError):  # a file that is not text has no lines to show
        folder.text(trace.file)
    print_findings(replace(project, folder=folder, findings=trace.findings), form)


def print_outcomes(outcomes: Sequence[Outcome], trace: Trace, conditions: Conditions, form: str) -> None:
    cluster = outcomes[0].scenario.cluster.id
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
        out.print(f"left out of the trace: {listed(f'{count:,} {why}' for why, count in trace.left_out.items())}")
    out.print()
    out.print(_table(outcomes))
    for outcome in outcomes:
        _print_remarks(out, outcome)


def _data(outcome: Outcome) -> dict[str, Any]:
    def figures(name: str, found: Figures) -> dict[str, Any]:
        return {"name": name} | {key: value and round(value, 6) for key, value in asdict(found).items()}

    return figures(outcome.scenario.name, outcome.overall) | {
        "runners": [figures(name, found) for name, found in outcome.runners.items()],
        "never_run_jobs": [
            {"line": job.line, "name": job.name, "labels": list(job.labels), "runner": runner, "reason": reason}
            for job, runner, reason in outcome.refusals
        ],
        "findings": [finding_data(finding) for finding in outcome.scenario.findings],
    }


def _table(outcomes: Sequence[Outcome]) -> Table:
    """Grouped by runner, so that the rows to compare are next to each other."""
    made = table("", *_HEADINGS, numbers_from=1)
    for column in made.columns[1:]:
        column.no_wrap = True
    names = sorted({name for outcome in outcomes for name in outcome.runners})
    groups = {name: [(one, one.runners[name]) for one in outcomes if name in one.runners] for name in names}
    overall = [(one, one.overall) for one in outcomes]
    if list(groups.values()) != [overall]:
        groups = {"all runners": overall} | groups
    for name, rows in groups.items():
        title = Text(printable(name), "bold")
        if len(outcomes) == 1:
            made.add_row(title, *_cells(rows[0][1]))
            continue
        made.add_row(title)
        for outcome, figures in rows:
            made.add_row(f"  {printable(outcome.scenario.name)}", *_cells(figures))
    return made


def _cells(figures: Figures) -> list[str]:
    spans = (figures.wait_mean_s, figures.wait_p50_s, figures.wait_p95_s, figures.makespan_s)
    return [
        f"{figures.completed:,}/{figures.jobs:,}" if figures.never_run else f"{figures.jobs:,}",
        *("-" if seconds is None else _span(seconds) for seconds in spans),
        f"{figures.node_hours:,.{1 if figures.node_hours >= 10 else 2}f}",
        "-" if figures.utilisation is None else f"{figures.utilisation:.0%}",
    ]


def _span(seconds: float) -> str:
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    if (whole := round(seconds)) < 3600:
        return "{}m{:02}s".format(*divmod(whole, 60))
    return "{}h{:02}m".format(*divmod(round(seconds / 60), 60))


def _print_remarks(out: Console, outcome: Outcome) -> None:
    name = printable(outcome.scenario.name)
    if outcome.scenario.findings:
        out.print(Text.assemble("\n", (name, "bold"), " was simulated, but validate would report:"))
    for finding in outcome.scenario.findings:
        label = (f"{finding.severity}[{finding.rule}]", "red" if finding.is_error else "yellow")
        out.print(Text.assemble("  ", label, f": {printable(finding.message)}"))
    if not outcome.refusals:
        return
    out.print(Text.assemble("\n", (name, "bold"), f": {counted(len(outcome.refusals), 'job')} can never run"))
    groups: dict[str, list[Job]] = {}
    for job, runner, reason in outcome.refusals:
        groups.setdefault(f"{runner}: {reason}" if runner else reason, []).append(job)
    for reason, jobs in list(groups.items())[:_MOST_REASONS]:
        named = listed((quoted(job.name) if job.name else f"line {job.line}" for job in jobs), limit=5)
        out.print(Text.assemble(f"  {printable(reason)}\n", (f"    {printable(named)}", "dim")))
    if len(groups) > _MOST_REASONS:
        out.print(f"  ... and {counted(len(groups) - _MOST_REASONS, 'more reason')}; --format json names every job")
