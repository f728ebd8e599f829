"""Money in words."""

from collections.abc import Iterable, Iterator

from fleetgen.costs import tables
from fleetgen.costs.monthly import ClusterCost
from fleetgen.model.text import listed
from fleetgen.project.bill import Market

NOT_KNOWN = "not known"
_CLOUDS = {"ec2": "EC2", "gce": "GCE", "azure": "Azure"}


def money(amount: float | None) -> str:
    """Cents only where they matter."""
    if amount is None:
        return NOT_KNOWN
    size = abs(amount)
    return f"{'-' if amount < 0 else ''}${size:,.{0 if size >= 100 or not size else 2 if size >= 1 else 3}f}"


def more_or_less(amount: float) -> str:
    return f"{money(abs(amount))} {'more' if amount > 0 else 'less'}"


def price_dates(costs: Iterable[ClusterCost]) -> dict[str, str]:
    providers = {price.provider for cost in costs for price in cost.known_prices}
    return {provider: tables.DATES[provider] for provider in _CLOUDS if provider in providers}


def price_notes(costs: Iterable[ClusterCost]) -> Iterator[str]:
    """Sentences on where the prices are from, and what they leave out."""
    costs = list(costs)
    if dates := price_dates(costs):
        yield f"List prices in US dollars, as of {listed(f'{day} for {_CLOUDS[name]}' for name, day in dates.items())}."
    for doubt in dict.fromkeys(doubt for cost in costs for price in cost.known_prices for doubt in price.doubts):
        yield f"An estimate: {doubt}."
    if unpriced := sorted({name for cost in costs for name in cost.unpriced}):
        yield f"There is no price for {listed(unpriced, limit=6)}. Set one under prices.types in clusters.yaml."
    items = [item for cost in costs for item in cost.bill.items if item.cap != 0]
    if lost := sorted({item.name for item in items if None in (item.work, *item.beside)}):
        yield f"A pod of {listed(lost, limit=6)} has no described node to run on, so its cost is not known."
    launched = (purchase for cost in costs for purchase in cost.purchases if not purchase.is_inventoried)
    if reserved := sorted({purchase.instance_type for purchase in launched if purchase.market is Market.RESERVED}):
        yield f"A reservation is paid for when idle too. To count that, list {listed(reserved)} in the inventory."
