"""What a change does to the monthly cost."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from fleetgen.costs.monthly import ClusterCost, Month, rise, total
from fleetgen.costs.wording import money, more_or_less, price_notes
from fleetgen.model.text import counted, listed

_A_CENT = 0.005


class CostChange(NamedTuple):
    """A side is None where the cluster is not there, or where errors hide its nodes."""

    cluster: str
    before: ClusterCost | None
    after: ClusterCost | None
    is_known: bool

    def rise(self, month: Callable[[ClusterCost], Month]) -> float | None:
        old, new = (month(side) if side else {} for side in (self.before, self.after))
        return rise(old, new) if self.is_known else None

    def data(self) -> dict[str, Any]:
        def figures(side: ClusterCost | None) -> dict[str, float | None]:
            absent = 0 if self.is_known else None
            standing, at_caps = (side.standing_month, side.cap_month) if side else (absent, absent)
            return {"standing_month": standing, "cap_month": at_caps}

        return {"cluster": self.cluster, "before": figures(self.before), "after": figures(self.after)}


def standing_rise(changes: Sequence[CostChange]) -> float | None:
    return total(change.rise(ClusterCost.standing) for change in changes)


def money_lines(changes: Sequence[CostChange]) -> Iterator[str]:
    """Nothing, if the change costs nothing. Clusters with errors are left to the notes on those."""
    changes = [change for change in changes if change.is_known]
    standing, floors, caps = (
        total(change.rise(month) for change in changes)
        for month in (ClusterCost.standing, ClusterCost.busy_floors, _at_the_caps_of_both(changes))
    )
    parts = {"when idle": standing}
    if floors is None or standing is None or abs(floors - standing) > _A_CENT:
        parts["while the floors' runners all have a job"] = floors
    parts["at the caps"] = caps
    known = [f"{more_or_less(amount)} {when}" for when, amount in parts.items() if amount and abs(amount) > _A_CENT]
    if known:
        yield f"A month costs {listed(known)}."
    if None in parts.values():
        yield "The number of nodes that have no price changes, so the whole change in cost is not known."
    if freed := _lose_their_cap(changes):
        yield f"The cost has no limit any more for {listed(freed, limit=3)}, without a cap."
    if dearer := _hour_changes(changes):
        more = f", and {counted(len(dearer) - 2, 'more runner')}" if len(dearer) > 2 else ""
        yield f"An hour of {'; of '.join(dearer[:2])}{more}."


def money_notes(changes: Sequence[CostChange]) -> Iterator[str]:
    """Only on the prices of what changes."""
    costs = []
    for change in changes:
        if (side := change.after or change.before) and any(money_lines([change])):
            old, new = (cost.bill.items if cost else () for cost in (change.before, change.after))
            costs.append(side.of_only({item.name for item in (*old, *new) if item not in old or item not in new}))
    return price_notes(costs)


def _at_the_caps_of_both(changes: Sequence[CostChange]) -> Callable[[ClusterCost], Month]:
    """A runner that gains or loses its cap would else seem to cost nothing on one side."""
    uncapped = {
        side: {name for one in (change.before, change.after) if one for name in one.uncapped}
        for change in changes
        for side in (change.before, change.after)
    }
    return lambda cost: cost.at_caps(without=uncapped[cost])


def _lose_their_cap(changes: Sequence[CostChange]) -> list[str]:
    pairs = ((change.before, change.after) for change in changes)
    capped = (({item.name for item in old.bill.items if item.cap}, new.uncapped) for old, new in pairs if old and new)
    return sorted({name for before, now in capped for name in before.intersection(now)})


def _hour_changes(changes: Sequence[CostChange]) -> list[str]:
    """The largest first, and each runner once."""
    found: list[tuple[str, float, float]] = []
    for change in changes:
        old, new = ({one.runner: one.runner_hour for one in side.runners()} if side else {} for side in change[1:3])
        pairs = ((name, old.get(name), now) for name, now in new.items())
        found += ((name, was, now) for name, was, now in pairs if was and now and abs(now / was - 1) > 0.005)
    found.sort(key=lambda row: -abs(row[2] - row[1]))
    lines = {name: f"{name} goes from {money(was)} to {money(now)}" for name, was, now in reversed(found)}
    return [lines[name] for name in dict.fromkeys(name for name, _, _ in found)]
