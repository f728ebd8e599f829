"""`capacity`: runners per node, what limits them, what is stranded, and caps against the inventory."""

import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from msgspec import Struct

from fleetgen.commands.common.loading import resolved
from fleetgen.commands.common.options import Directory, OnlyCluster, ReportAs, ReportFormat
from fleetgen.commands.common.tables import Table
from fleetgen.commands.common.terminal import print_json
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.machine import Fit
from fleetgen.model.quantity import GIB
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources, noun
from fleetgen.model.text import listed
from fleetgen.pipeline import Project
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment

_BAR_CELLS = 8
_MOST_TYPES = 12


class Packing(Struct, frozen=True):
    """A node of one type, filled with one runner."""

    cluster: str
    runner: str
    fit: Fit
    demand: Resources

    @property
    def stranded(self) -> Resources:
        """What is left when no further runner fits."""
        left = self.fit.node.free.less(self.demand * self.fit.count)
        beside = {PODS, *self.fit.node.machine.resources}
        return Resources({name: left[name] for name in left if name not in beside and self.fit.node.free[name]})

    def share(self, resource: str) -> float | None:
        free = self.fit.node.free[resource]
        return self.demand[resource] * self.fit.count / free if free else None


class Claim(Struct, frozen=True):
    """What the caps ask of one instance type of a cluster's inventory."""

    deployment: Deployment
    instance_type: str

    @property
    def cluster(self) -> Cluster:
        return self.deployment.cluster

    @property
    def nodes(self) -> int:
        return self.cluster.nodes(self.instance_type)

    @property
    def runners(self) -> list[Placement]:
        return self.deployment.runners_on(self.instance_type)

    @property
    def claimed(self) -> float:
        return float(sum(runner.claimed_of(self.instance_type) for runner in self.runners))


def _packings(project: Project) -> Iterator[Packing]:
    for cluster, deployment in project.deployments.items():
        for name, placement in deployment.runners.items():
            yield from (Packing(cluster, name, offer.fit, offer.demand.total) for offer in _offers(placement))


def _offers(placement: Placement) -> list[Offer]:
    """The nodes to list. For a runner without an instance type, these are the ones that hold it, smallest first."""
    if placement.instance_type:
        return placement.work.offers
    offers = placement.work.usable or ([placement.home] if placement.home else [])
    distinct = {(o.supply.machine.name, *o.fit.node.free.items(), o.fit.count): o for o in offers}
    return sorted(distinct.values(), key=lambda offer: (offer.supply.machine.vcpu, offer.supply.machine.memory))


def _without_nodes(project: Project) -> dict[str, list[str]]:
    """Maps each runner that no described node admits to the clusters in which that is so."""
    found: dict[str, list[str]] = {}
    for cluster, deployment in project.deployments.items():
        for name, placement in deployment.runners.items():
            if not placement.instance_type and not _offers(placement):
                found.setdefault(name, []).append(cluster)
    return found


def _claims(project: Project) -> Iterator[Claim]:
    for deployment in project.deployments.values():
        types = dict.fromkeys(group.instance_type for group in deployment.cluster.inventory)
        yield from (Claim(deployment, name) for name in types)


def capacity_data(project: Project) -> dict[str, Any]:
    """CPU is in millicores, memory and disk in bytes."""
    fits = [
        {
            "cluster": packing.cluster,
            "runner": packing.runner,
            "instance_type": packing.fit.node.machine.name,
            "per_node": packing.fit.count,
            "limited_by": packing.fit.limits,
            "allocatable": packing.fit.node.allocatable,
            "free": packing.fit.node.free,
            "per_runner": packing.demand,
            "stranded": packing.stranded,
        }
        for packing in _packings(project)
    ]
    inventory = [
        {
            "cluster": claim.cluster.id,
            "instance_type": claim.instance_type,
            "nodes": claim.nodes,
            "claimed_nodes": claim.claimed,
            "oversubscribe": claim.cluster.oversubscribe,
            "runners": [
                {"runner": r.name, "max_runners": r.workload.cap.value, "holds": r.room_on(claim.instance_type)}
                for r in claim.runners
            ],
        }
        for claim in _claims(project)
    ]
    return {"fits": fits, "inventory": inventory}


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


def _fit_table(project: Project, *, bars: bool) -> Table:
    """Clusters with the same figures share a row, and are named only where others differ."""
    rows: dict[tuple[str, str], dict[tuple[str, ...], list[str]]] = {}
    for packing in _packings(project):
        found, machine = packing.fit, packing.fit.node.machine
        shares = (_percent(packing.share(name), bars=bars) for name in (CPU, MEMORY, machine.accelerator_resource))
        limit = listed(noun(name).rpartition("/")[2] for name in found.limits)
        figures = (str(found.count), limit, *shares, _stranded_text(packing) if found.count else "")
        rows.setdefault((packing.runner, machine.name), {}).setdefault(figures, []).append(packing.cluster)
    differ = any(len(variants) > 1 for variants in rows.values())
    headings = ["runner", "instance type", "per node", "limit", "CPU", "memory", "accelerators", "stranded"]
    table = Table(headings + ["in"] * differ, numeric=[2] if bars else [2, 4, 5, 6], keys=2)
    untyped = {one.name for found in project.deployments.values() for one in found.placements if not one.instance_type}
    for runner, group in groupby(sorted(rows.items(), key=lambda row: row[0][0]), key=lambda row: row[0][0]):
        types = list(group)
        shown = types[:_MOST_TYPES] if runner in untyped else types
        for names, variants in shown:
            for figures, clusters in variants.items():
                where = listed(dict.fromkeys(clusters), limit=3) if len(variants) > 1 else ""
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
    for claim in _claims(project):
        for runner in claim.runners:
            cap = "unlimited" if runner.workload.cap.value is None else str(runner.workload.cap.value)
            claimed = float(runner.claimed_of(claim.instance_type))
            share = claimed / claim.nodes if claim.nodes else None
            figures = [cap, str(runner.room_on(claim.instance_type)), f"{claimed:.4g}", _percent(share, bars=bars)]
            table.rows.append([claim.cluster.id, claim.instance_type, runner.name, *figures])
        ratio = (
            f"{claim.claimed / claim.nodes:.3g}x, and {claim.cluster.oversubscribe:g}x is allowed"
            if claim.nodes
            else ""
        )
        table.rows.append(
            [claim.cluster.id, claim.instance_type, "(all)", "", "", f"{claim.claimed:.4g} of {claim.nodes}", ratio]
        )
    return table


def print_capacity(project: Project, *, as_markdown: bool) -> None:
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
    if unknown := _without_nodes(project):
        print("\nNot counted, as their cluster describes no node that admits them:")
        for name, clusters in unknown.items():
            print(f"- {name} in {listed(clusters, limit=3)}")


def command(directory: Directory = None, cluster: OnlyCluster = None, form: ReportAs = ReportFormat.TEXT) -> None:
    """Show runners per node, what limits them, and caps against the inventory."""

    project = resolved(directory, cluster, form)
    if form is ReportFormat.JSON:
        print_json(capacity_data(project))
    else:
        print_capacity(project, as_markdown=form is ReportFormat.MARKDOWN)
