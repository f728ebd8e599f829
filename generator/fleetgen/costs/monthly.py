"""What a runner costs for an hour, and a cluster for a month."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct

from fleetgen.costs.prices import HOURS_A_MONTH, Basis, Price, Prices
from fleetgen.project.bill import Bill, BillItem, Portion, Purchase
from fleetgen.project.cluster import Cluster


def total(amounts: Iterable[float | None]) -> float | None:
    every = list(amounts)
    return None if None in every else math.fsum(filter(None, every))


class Line(NamedTuple):
    nodes: int
    month: float | None


Month = dict[Purchase | str, Line]
"""The nodes that are up all month. For a runner whose nodes are not known, the key is its name."""


class RunnerCost(Struct, frozen=True):
    """The names are the keys of the JSON."""

    cluster: str
    runner: str
    instance_type: str | None = None
    per_node: int | None = None
    instance_hour: float | None = None
    node_hour: float | None = None
    runner_hour: float | None = None
    basis: Basis | None = None
    market: str | None = None
    wasted: float | None = None


class ClusterCost:
    def __init__(self, cluster: Cluster, bill: Bill) -> None:
        self.cluster, self.bill, self.prices = cluster, bill, Prices(cluster)

    def of_only(self, runners: Collection[str]) -> "ClusterCost":
        items = tuple(item for item in self.bill.items if item.name in runners)
        return ClusterCost(self.cluster, Bill(items, self.bill.inventory))

    def standing(self) -> Month:
        return self._month((item, item.idle, item.floor) for item in self.bill.items)

    def busy_floors(self) -> Month:
        """In a Kubernetes mode an idle runner is a small pod, and needs its real size only for a job."""
        return self._month(part for item in self.bill.items for part in _parts(item, item.floor))

    def at_caps(self, without: Collection[str] = ()) -> Month:
        """It leaves out the runners that have no cap."""
        items = (item for item in self.bill.items if item.name not in without)
        return self._month(part for item in items for part in _parts(item, item.cap or 0))

    @property
    def standing_month(self) -> float | None:
        return dollars(self.standing())

    @property
    def cap_month(self) -> float | None:
        return None if self.uncapped else dollars(self.at_caps())

    @property
    def uncapped(self) -> list[str]:
        return [item.name for item in self.bill.items if item.cap is None]

    @property
    def purchases(self) -> list[Purchase]:
        portions = (portion for item in self.bill.items for portion in (item.work, item.idle) if portion)
        return list(dict.fromkeys([*(portion.purchase for portion in portions), *dict(self.bill.inventory)]))

    @property
    def unpriced(self) -> list[str]:
        return sorted({purchase.instance_type for purchase in self.purchases if not self.prices.of(purchase)})

    @property
    def known_prices(self) -> list[Price]:
        return list(filter(None, map(self.prices.of, self.purchases)))

    def runners(self) -> list[RunnerCost]:
        return [self.runner(item) for item in self.bill.items if item.is_a_runner]

    def runner(self, item: BillItem) -> RunnerCost:
        if item.work is None:
            return RunnerCost(self.cluster.id, item.name)
        purchase, price = item.work.purchase, self.prices.of(item.work.purchase)
        hour = total(self.hour_of(portion) for portion in (item.work, *item.beside))
        return RunnerCost(
            cluster=self.cluster.id,
            runner=item.name,
            instance_type=purchase.instance_type,
            per_node=item.work.per_node,
            instance_hour=price.instance if price else None,
            node_hour=price.node if price else None,
            runner_hour=hour and hour * item.hosts,
            basis=price.basis if price else None,
            market=purchase.market,
            wasted=max(0, 1 - item.work.used),
        )

    def hour_of(self, portion: Portion | None) -> float | None:
        price = self.prices.of(portion.purchase) if portion else None
        return price.node / portion.per_node if price and portion else None

    def _month(self, parts: Iterable[tuple[BillItem, Portion | None, int]]) -> Month:
        """Runners share the nodes of a pool, and the last of those is paid for whole."""
        shares: dict[Purchase, Fraction] = {}
        month: Month = {}
        for item, portion, count in (part for part in parts if part[2]):
            if portion is None:
                month[item.name] = Line(count, None)
            elif not portion.purchase.is_inventoried:
                nodes = Fraction(count * item.hosts, portion.per_node)
                shares[portion.purchase] = shares.get(portion.purchase, 0) + nodes
        counts = Counter({purchase: math.ceil(nodes) for purchase, nodes in shares.items()})
        for purchase, count in self.bill.inventory:
            counts[purchase] += count
        for purchase, count in (+counts).items():
            price = self.prices.of(purchase)
            month[purchase] = Line(count, price.node * count * HOURS_A_MONTH if price else None)
        return month


def _parts(item: BillItem, count: int) -> Iterator[tuple[BillItem, Portion | None, int]]:
    return ((item, portion, count) for portion in (item.work, *item.beside))


def dollars(month: Month) -> float | None:
    return total(line.month for line in month.values())


def rise(before: Month, after: Month) -> float | None:
    """Nodes without a price do not matter as long as their number stays."""
    nothing = Line(0, 0)
    pairs = ((before.get(key, nothing), after.get(key, nothing)) for key in before | after)
    return total(
        None if old.month is None or new.month is None else new.month - old.month for old, new in pairs if old != new
    )
