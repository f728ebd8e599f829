"""Scenarios side by side."""

import math
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict, astuple
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fleetgen.commands.common.printing import print_notes
from fleetgen.commands.common.terminal import console, print_json, print_table, table
from fleetgen.costs.monthly import ClusterCost
from fleetgen.costs.wording import money, price_notes
from fleetgen.model.mappings import grouped
from fleetgen.model.text import counted, listed, printable, quoted, span
from fleetgen.reports.data import finding_data
from fleetgen.simulation.assignment import Refusal
from fleetgen.simulation.scenarios import Scenario
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.statistics import Figures, Outcome, use_accelerators
from fleetgen.simulation.traces.job import Trace

_HEADINGS = ("jobs", "mean\nwait", "median\nwait", "p95\nwait", "makespan", "node-\nhours", "of them\nused")
_COST, _ACCELERATORS = "cost", "all accel.\nin use"
_DISPENSABLE = ("median\nwait", "makespan", "mean\nwait")
"""They go in this order, where the names leave no room."""
_COLUMN_WIDTH = 9
_NEAR, _NOISE = 0.25, 60
"""Mean waits agree if they differ by at most that share, or by that many seconds."""
_MOST_REASONS, _MOST_ROWS = 10, 12
_Groups = dict[str, dict[str, Figures]]
"""By runner, and then by scenario."""


def print_outcomes(outcomes: Sequence[Outcome], trace: Trace, conditions: Conditions, form: str) -> None:
    cluster = outcomes[0].scenario.deployment.cluster.id
    if form == "json":
        print_json(
            {
                "cluster": cluster,
                "seed": conditions.seed,
                "node_startup_s": conditions.node_startup,
                "block_startup_s": conditions.block_startup,
                "left_out": dict(trace.left_out),
                "calibration": to_builtins(outcomes[0].calibration),
                "scenarios": [_data(outcome) for outcome in outcomes],
            }
        )
        return
    out = console()
    deployment = outcomes[0].scenario.deployment
    print(*map(printable, _heading(outcomes, trace, conditions)), "", sep="\n")
    is_priced = any(figures.cost for outcome in outcomes for figures in outcome.runners.values())
    optional = {_COST: is_priced, _ACCELERATORS: use_accelerators(outcomes)}
    headings = [*_HEADINGS, *(heading for heading, is_shown in optional.items() if is_shown)]
    labels = [printable(outcome.scenario.name) for outcome in outcomes]
    if len(labels) > 1 and max(map(len, labels)) > out.width - _COLUMN_WIDTH * len(headings):
        letters = list(ascii_uppercase[: len(labels)])
        for letter, name in zip(letters, labels, strict=True):
            out.print(Text.assemble((letter, "bold"), f"  {name}"))
        out.print()
        labels = letters
    groups, left_out = _groups(dict(zip(labels, outcomes, strict=True)))
    for heading in _DISPENSABLE:
        if max(map(len, groups)) + _COLUMN_WIDTH * len(headings) > out.width + _COLUMN_WIDTH:
            headings.remove(heading)
    print_table(_table(groups, headings))
    if left_out:
        out.print(f"... and {counted(left_out, 'more runner')}; --format json has them all")
    if is_priced:
        notes = price_notes([ClusterCost(deployment.cluster, deployment.bill).of_only(outcomes[0].runners)])
        print_notes(notes)
    if _ACCELERATORS in headings:
        counts = listed(dict.fromkeys(f"{outcome.accelerators:,}" for outcome in outcomes), "or")
        out.print(
            f"\nThe last column is of all {counts} accelerators in the inventory, idle nodes included.", style="dim"
        )
    print_notes(_trustworthiness(outcomes[0], trace))
    for outcome in outcomes:
        print_notes(_losses(outcome, f" under {outcome.scenario.name}" if len(outcomes) > 1 else ""))
        _print_broken_rules(out, outcome.scenario)
    if all(outcome.refusals == outcomes[0].refusals for outcome in outcomes):
        _print_refusals(out, outcomes[0].refusals, "")
        return
    for outcome in outcomes:
        _print_refusals(out, outcome.refusals, f" under {outcome.scenario.name}")


def _heading(outcomes: Sequence[Outcome], trace: Trace, conditions: Conditions) -> Iterator[str]:
    """It names only the conditions that have an effect."""
    deployment = outcomes[0].scenario.deployment
    used = (deployment.runners.get(name) for outcome in outcomes for name in outcome.runners)
    startups = f"nodes start in {span(conditions.node_startup)}"
    if any(placement and placement.workload.workers for placement in used):
        startups += f", blocks in {span(conditions.block_startup)}; seed {conditions.seed}"
    elif any(job.messages for job in trace.jobs):
        startups += f"; seed {conditions.seed}"
    yield f"{counted(len(trace.jobs), 'job')} on {deployment.cluster.id}; {startups}"
    if trace.left_out:
        parts = (f"{count:,} {why.removesuffix('s') if count == 1 else why}" for why, count in trace.left_out.items())
        yield f"left out of the trace: {listed(parts)}"


def _trustworthiness(baseline: Outcome, trace: Trace) -> Iterator[str]:
    if not (found := baseline.calibration):
        if baseline.overall.completed and trace.jobs[0].size:
            yield "To compare these waits with the real ones, add Start to sacct's --format."
        return
    real, ours = (
        "{} on average, {} at the median and {} at p95".format(*(span(wait) for wait in astuple(side)))
        for side in (found.recorded, found.simulated)
    )
    yield f"The trace records waits of {real}. For the same {counted(found.jobs, 'job')}, the simulation has {ours}."
    low, high = sorted(side.wait_mean_s for side in (found.recorded, found.simulated))
    if high - low > max(_NEAR * high, _NOISE):
        yield (
            "Those are far apart, so trust only how the scenarios compare. Other users' jobs, priorities, "
            "dependencies and limits are not simulated."
        )


def _losses(outcome: Outcome, where: str) -> Iterator[str]:
    for runner, runs in grouped((run.runner, run) for run in outcome.lost).items():
        longest = math.ceil(max(run.job.duration for run in runs))
        yield (
            f"{runner} loses {counted(len(runs), 'job')}{where}, when a block reaches its walltime. The longest "
            f"takes {span(longest)}. Set parsl.longest_task, so that a block takes no task that it cannot finish."
        )


def _data(outcome: Outcome) -> dict[str, Any]:
    def figures(name: str, found: Figures) -> dict[str, Any]:
        rounded = {key: round(value, 6) for key, value in asdict(found).items() if isinstance(value, float)}
        return {"name": name} | asdict(found) | rounded

    return figures(outcome.scenario.name, outcome.overall) | {
        "accelerators": outcome.accelerators,
        "runners": [figures(name, found) for name, found in outcome.runners.items()],
        "never_run_jobs": [
            {"line": job.line, "name": job.name, "labels": list(job.labels), "runner": runner, "reason": reason}
            for job, runner, reason in outcome.refusals
        ],
        "lost_jobs": [{"line": run.job.line, "name": run.job.name, "runner": run.runner} for run in outcome.lost],
        "findings": [finding_data(finding) for finding in outcome.scenario.findings],
    }


def _groups(outcomes: dict[str, Outcome]) -> tuple[_Groups, int]:
    """The runners that matter most, and how many others there are."""
    groups: _Groups = {}
    for label, outcome in outcomes.items():
        for name, figures in outcome.runners.items():
            groups.setdefault(name, {})[label] = figures

    def weight(name: str) -> tuple[bool, float, float]:
        first, *others = rows = groups[name].values()
        differs = len(rows) < len(outcomes) or any(_cells(row) != _cells(first) for row in others)
        return differs, first.cost or 0, first.node_hours

    ranked = sorted(groups, key=weight, reverse=True)[: max(_MOST_ROWS // len(outcomes), 2)]
    if len(groups) > len(ranked) and len(outcomes) > 1:
        ranked = [name for name in ranked if weight(name)[0]]
    shown = {name: rows for name, rows in groups.items() if name in ranked}
    overall = {label: outcome.overall for label, outcome in outcomes.items()}
    is_all = len(groups) == 1 and all(_cells(overall[label]) == _cells(row) for label, row in shown[ranked[0]].items())
    return shown if is_all else {"all runners": overall} | shown, len(groups) - len(shown)


def _table(groups: _Groups, headings: list[str]) -> Table:
    """Grouped by runner, so that the rows to compare are next to each other."""
    made = table("", *headings, numbers_from=1)
    for column in made.columns[1:]:
        column.no_wrap = True
    is_one_scenario = all(len(rows) == 1 for rows in groups.values())
    for name, rows in groups.items():
        title = Text(printable(name), "bold")
        if not is_one_scenario:
            made.add_row(title)
        for label, figures in rows.items():
            made.add_row(title if is_one_scenario else f"  {label}", *map(_cells(figures).get, headings))
    return made


def _cells(figures: Figures) -> dict[str, str]:
    """Where it has a price, the hours of unlike nodes are not added up."""
    spans = (figures.wait_mean_s, figures.wait_p50_s, figures.wait_p95_s, figures.makespan_s)
    hours = f"{figures.node_hours:,.{1 if figures.node_hours >= 10 else 2}f}"
    cells = [
        f"{figures.jobs:,}",
        *("-" if seconds is None else span(seconds) for seconds in spans),
        "-" if len(figures.node_hours_by_type) > 1 and figures.cost is not None else hours,
        _percent(figures.utilisation),
        "?" if figures.cost is None else money(figures.cost),
        _percent(figures.accelerator_utilisation),
    ]
    return dict(zip((*_HEADINGS, _COST, _ACCELERATORS), cells, strict=True))


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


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
