"""`cost`: what each cluster costs for a month and each runner for an hour, or what a trace cost."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import to_builtins

from fleetgen.commands.common.loading import resolved
from fleetgen.commands.common.options import Directory, OnlyCluster, ReportAs, ReportFormat
from fleetgen.commands.common.printing import print_notes, wrapped
from fleetgen.commands.common.tables import Table
from fleetgen.commands.common.terminal import print_json, progress
from fleetgen.commands.common.traces import BLOCK_STARTUP, NODE_STARTUP, NodeStartup, TraceOption, read_trace
from fleetgen.costs.monthly import ClusterCost, RunnerCost, dollars, total
from fleetgen.costs.prices import Basis
from fleetgen.costs.wording import money, price_dates, price_notes
from fleetgen.model.mappings import grouped
from fleetgen.model.text import counted, listed, markdown
from fleetgen.project.bill import Market

if TYPE_CHECKING:
    from fleetgen.simulation.expenses import ClusterExpense


def command(
    directory: Directory = None,
    cluster: OnlyCluster = None,
    trace: TraceOption = None,
    node_startup: NodeStartup = NODE_STARTUP,
    form: ReportAs = ReportFormat.TEXT,
) -> None:
    """Show what the runners cost when idle and at their caps, or what a trace of jobs cost."""
    project = resolved(directory, cluster, form)
    costs = [ClusterCost(deployment.cluster, deployment.bill) for deployment in project.deployments.values()]
    spent: list[ClusterExpense] = []
    if trace:
        from fleetgen.simulation.expenses import expenses
        from fleetgen.simulation.scheduler import Conditions

        jobs, conditions = read_trace(trace, project, form).jobs, Conditions(0, node_startup, BLOCK_STARTUP)
        with progress("Simulating") as update:
            spent = list(expenses(jobs, project.deployments, conditions, update))
    if form is ReportFormat.JSON:
        print_json(_data(costs) | ({"trace": to_builtins(spent)} if trace else {}))
    elif trace:
        names = {cluster.cluster: [runner.runner for runner in cluster.runners] for cluster in spent}
        used = [cost.of_only(names[cost.cluster.id]) for cost in costs if cost.cluster.id in names]
        _print(form, _of_the_trace(spent), [_expenses(spent)], price_notes(used))
    else:
        tables = [_clusters(costs), _runners(costs)] if len(costs) > 1 else [_runners(costs)]
        _print(form, _totals(costs), tables, price_notes(costs))


def _print(form: ReportFormat, totals: Iterator[str], tables: Sequence[Table], notes: Iterator[str]) -> None:
    if form is ReportFormat.MARKDOWN:
        print(markdown(" ".join(totals)), *(table.as_markdown() for table in tables if table.rows), sep="\n\n")
        print(markdown(" ".join(notes)))
        return
    print(*map(wrapped, totals), sep="\n")
    for table in (table for table in tables if table.rows):
        print()
        table.print()
    print_notes(notes)


def _data(costs: Sequence[ClusterCost]) -> dict[str, object]:
    return {
        "clusters": [
            {"cluster": cost.cluster.id, "standing_month": cost.standing_month, "cap_month": cost.cap_month}
            | {"unpriced": cost.unpriced, "uncapped": cost.uncapped}
            for cost in costs
        ],
        "runners": to_builtins([runner for cost in costs for runner in cost.runners()]),
        "price_dates": price_dates(costs),
        "notes": list(price_notes(costs)),
    }


def _totals(costs: Sequence[ClusterCost]) -> Iterator[str]:
    yield f"Idle: {_a_month([line.month for cost in costs for line in cost.standing().values()])}."
    at_caps = _a_month([line.month for cost in costs for line in cost.at_caps().values()])
    if uncapped := {name for cost in costs for name in cost.uncapped}:
        has_others = any(item.cap for cost in costs for item in cost.bill.items)
        others = f" The others: {at_caps}." if has_others else ""
        yield f"At the caps: no limit, for want of a cap on {counted(len(uncapped), 'runner')}.{others}"
    else:
        yield f"At the caps: {at_caps}."


def _a_month(amounts: Sequence[float | None]) -> str:
    known = f"{money(sum(filter(None, amounts)))} a month"
    if None not in amounts:
        return known
    return f"{known}, and more for nodes that have no price" if any(amounts) else "not known"


def _clusters(costs: Sequence[ClusterCost]) -> Table:
    table = Table(["cluster", "idle, a month", "at its caps"], numeric=[1, 2])
    for cost in costs:
        at_caps = "no limit" if cost.uncapped else money(dollars(cost.at_caps()))
        table.rows.append([cost.cluster.id, money(cost.standing_month), at_caps])
    return table


def _runners(costs: Sequence[ClusterCost]) -> Table:
    """The dearest come first. A runner has one row for all clusters in which it has the same nodes."""
    table = Table(["runner", "instance type", "per node", "an hour", "wasted", "price"], numeric=[2, 3, 4])
    every = (runner for cost in costs for runner in cost.runners() if runner.instance_type)
    rows = grouped(((one.runner, one.instance_type, one.per_node, one.market), one) for one in every).values()
    for alike in sorted(rows, key=lambda alike: -(alike[0].runner_hour or 0)):
        first = alike[0]
        figures = [str(first.per_node), _hour(alike), f"{first.wasted:.0%}"]
        table.rows.append([first.runner, first.instance_type or "", *figures, _basis(alike)])
    return table


def _hour(alike: Sequence[RunnerCost]) -> str:
    known = sorted(runner.runner_hour for runner in alike if runner.runner_hour is not None)
    return " to ".join(dict.fromkeys([money(known[0]), money(known[-1])])) if known else money(None)


def _basis(alike: Sequence[RunnerCost]) -> str:
    bases = {runner.basis for runner in alike}
    basis = Basis.ESTIMATE if Basis.ESTIMATE in bases else "/".join(sorted(filter(None, bases)))
    return f"{basis}, spot" if basis and alike[0].market == Market.SPOT else basis


def _of_the_trace(spent: Sequence["ClusterExpense"]) -> Iterator[str]:
    runners = [runner for cluster in spent for runner in cluster.runners]
    jobs, hours = sum(runner.jobs for runner in runners), max(cluster.hours for cluster in spent)
    where, cost = listed(cluster.cluster for cluster in spent), total(cluster.cost for cluster in spent)
    yield f"{counted(jobs, 'job')} in {hours:,.1f} hours on {where}: {money(cost)}."
    if comparable := [runner for runner in runners if runner.hosted_cost and runner.cost is not None]:
        ours, theirs = total(one.cost for one in comparable), total(one.hosted_cost for one in comparable)
        count = counted(sum(runner.jobs for runner in comparable), "job")
        yield f"GitHub's hosted runners could take {count}, for {money(theirs)}. Here those cost {money(ours)}."
    idle = total([cost, *(runner.cost and -runner.cost for runner in runners)])
    if idle and idle > 0.005:
        yield f"Of the whole, {money(idle)} is for nodes of the inventory while they had no runner."
    if lost := sum(cluster.never_run for cluster in spent):
        yield f"{counted(lost, 'job')} can never run; `fleetgen simulate` says why."


def _expenses(spent: Sequence["ClusterExpense"]) -> Table:
    table = Table(["runner", "jobs", "job-hours", "cost", "hosted"], numeric=[1, 2, 3, 4])
    by_name = grouped((runner.runner, runner) for cluster in spent for runner in cluster.runners)
    for name, some in sorted(by_name.items(), key=lambda pair: -sum(runner.cost or 0 for runner in pair[1])):
        jobs, hours = sum(runner.jobs for runner in some), sum(runner.job_hours for runner in some)
        cost, hosted = total(runner.cost for runner in some), total(runner.hosted_cost for runner in some)
        table.rows.append([name, f"{jobs:,}", f"{hours:,.1f}", money(cost), "-" if hosted is None else money(hosted)])
    return table
