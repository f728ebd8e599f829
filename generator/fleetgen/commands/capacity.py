"""`capacity`: runners per node, what limits them, what is stranded, and caps against the inventory."""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from fleetgen.commands.common.loading import resolved
from fleetgen.commands.common.options import Directory, OnlyCluster, ReportAs, ReportFormat
from fleetgen.commands.common.tables import Table
from fleetgen.commands.common.terminal import print_json
from fleetgen.model.quantity import GIB
from fleetgen.model.resources import CPU, DISK, MEMORY, noun
from fleetgen.model.text import listed
from fleetgen.pipeline import Project
from fleetgen.project.deployment import Deployment
from fleetgen.reports.capacity import Packing, capacity_data, packings, without_nodes

_BAR_CELLS = 8
_MOST_TYPES = 12
_FIRST = " (first)"
"""Marks the type that a lone runner starts, where it has several."""


def command(directory: Directory = None, cluster: OnlyCluster = None, form: ReportAs = ReportFormat.TEXT) -> None:
    """Show runners per node, what limits them, and caps against the inventory."""

    project = resolved(directory, cluster, form)
    if form is ReportFormat.JSON:
        print_json(capacity_data(project))
        return
    as_markdown = form is ReportFormat.MARKDOWN
    sections = {
        "Runners per node": _fit_table(project, bars=not as_markdown),
        "Caps against the inventory": _claim_table(project, bars=not as_markdown),
    }
    for number, (title, table) in enumerate((title, table) for title, table in sections.items() if table.rows):
        print("\n" * bool(number) + (f"### {title}" if as_markdown else title), end="\n\n")
        if as_markdown:
            print(table.as_markdown(), end="")
        else:
            table.print()
    if unknown := without_nodes(project):
        print("\nNot counted, as their cluster describes no node that admits them:")
        for name, clusters in unknown.items():
            print(f"- {name} in {listed(clusters, limit=3)}")


def _fit_table(project: Project, *, bars: bool) -> Table:
    """Clusters with the same figures share a row, and are named only where others differ."""
    rows: dict[tuple[str, str], dict[tuple[str, ...], list[str]]] = {}
    every = list(packings(project))
    choices = Counter((packing.cluster, packing.runner) for packing in every)
    for packing in sorted(every, key=lambda packing: not packing.launched_first):
        found, machine = packing.fit, packing.fit.node.machine
        shares = (_percent(packing.share(name), bars=bars) for name in (CPU, MEMORY, machine.accelerator_resource))
        limit = listed(noun(name).rpartition("/")[2] for name in found.limits)
        figures = (str(found.count), limit, *shares, _stranded_text(packing) if found.count else "")
        mark = _FIRST if packing.launched_first and choices[packing.cluster, packing.runner] > 1 else ""
        rows.setdefault((packing.runner, machine.name + mark), {}).setdefault(figures, []).append(packing.cluster)
    twice = {(runner, name) for runner, name in rows if (runner, name + _FIRST) in rows}
    twice |= {(runner, name + _FIRST) for runner, name in twice}
    differ = bool(twice) or any(len(variants) > 1 for variants in rows.values())
    headings = ["runner", "instance type", "per node", "limit", "CPU", "memory", "accelerators", "stranded"]
    table = Table(headings + ["in"] * differ, numeric=[2] if bars else [2, 4, 5, 6], keys=2)
    untyped = {one.name for found in project.deployments.values() for one in found.placements if not one.instance_type}
    for runner, group in groupby(sorted(rows.items(), key=lambda row: row[0][0]), key=lambda row: row[0][0]):
        types = list(group)
        shown = types[:_MOST_TYPES] if runner in untyped else types
        for names, variants in shown:
            for figures, clusters in variants.items():
                where = listed(dict.fromkeys(clusters), limit=3) if len(variants) > 1 or names in twice else ""
                table.rows.append([*names, *figures, *[where] * differ])
        if more := len(types) - len(shown):
            table.rows.append([runner, f"({more} more)", *[""] * (len(headings) + differ - 2)])
    return table


def _claim_table(project: Project, *, bars: bool) -> Table:
    table = Table(
        ["cluster", "instance type", "runner", "cap", "holds", "nodes claimed", "of the inventory"],
        numeric=[3, 4, 5],
        keys=3,
    )
    for cluster, deployment in project.deployments.items():
        for instance_type in deployment.cluster.inventory_types:
            table.rows += ([cluster, instance_type, *row] for row in _claim_rows(deployment, instance_type, bars=bars))
    return table


def _claim_rows(deployment: Deployment, instance_type: str, *, bars: bool) -> Iterator[list[str]]:
    """A row for each runner, and one for all of them."""
    claim = deployment.claim_on(instance_type)
    for runner in deployment.runners_on(instance_type):
        cap = "unlimited" if runner.workload.cap.value is None else str(runner.workload.cap.value)
        claimed = float(runner.claimed_of(instance_type))
        share = claimed / claim.nodes if claim.nodes else None
        yield [runner.name, cap, str(runner.room_on(instance_type)), f"{claimed:.4g}", _percent(share, bars=bars)]
    total, allowed = float(claim.claimed), deployment.cluster.oversubscribe
    ratio = f"{total / claim.nodes:.3g}x, and {allowed:g}x is allowed" if claim.nodes else ""
    yield ["(all)", "", "", f"{total:.4g} of {claim.nodes}", ratio]


def _percent(share: float | None, *, bars: bool) -> str:
    if share is None:
        return ""
    full, empty = "█░" if "utf" in (sys.stdout.encoding or "").lower() else "#."
    filled = round(min(share, 1) * _BAR_CELLS)
    return f"{full * filled}{empty * (_BAR_CELLS - filled)} {share:4.0%}" if bars else f"{share:.0%}"


def _stranded_text(packing: Packing) -> str:
    def text(name: str, amount: int) -> str:
        if name == CPU:
            return f"{amount // 100 / 10:g} CPU"
        return f"{amount // GIB}Gi" if name == MEMORY else f"{amount} {name.rpartition('/')[2].upper()}"

    return ", ".join(text(name, amount) for name, amount in packing.stranded.items() if amount and name != DISK)
