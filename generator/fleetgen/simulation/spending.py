"""What the nodes of a replay cost."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.costs.monthly import ClusterCost, total
from fleetgen.model.mappings import grouped
from fleetgen.project.bill import Purchase
from fleetgen.project.deployment import Deployment
from fleetgen.simulation.nodes import Usage
from fleetgen.simulation.replay import Replay


class Spending(NamedTuple):
    runners: dict[str, float | None]
    overall: float | None
    """It has all of the inventory, which is up whether or not a runner is on it."""


def spending(replay: Replay, deployment: Deployment) -> Spending:
    """Runner pods on nodes of their own are not replayed. They pay their share of a full node."""
    cost, span = ClusterCost(deployment.cluster, deployment.bill), max((run.finish for run in replay.runs), default=0)
    runs = grouped((run.runner, run) for run in replay.runs)

    def price(purchase: Purchase, seconds: float) -> float | None:
        known = cost.prices.of(purchase)
        return known.node * seconds / 3600 if known else None

    def parts(name: str) -> Iterator[tuple[bool, float | None]]:
        """Each with whether it is on the inventory."""
        for purchase, seconds in replay.usage.get(name, Usage()).bought.items():
            yield purchase.is_inventoried, price(purchase, seconds)
        if deployment.runners[name].workload.companion:
            item = items[name]
            busy = sum((run.finish - run.start) * run.job.runners for run in runs.get(name, ())) if item.beside else 0
            if seconds := busy + item.floor * span:
                hour = cost.hour_of(item.idle)
                yield bool(item.idle and item.idle.purchase.is_inventoried), hour and hour * seconds / 3600

    items = {item.name: item for item in deployment.bill.items if item.is_a_runner}
    spent = {name: list(parts(name)) for name in items if name in deployment.runners}
    launched = (amount for some in spent.values() for is_inventoried, amount in some if not is_inventoried)
    fixed = (price(purchase, count * span) for purchase, count in deployment.bill.inventory if count)
    by_runner = {name: total(amount for _, amount in some) for name, some in spent.items() if some}
    return Spending(by_runner, total([*launched, *fixed]))
