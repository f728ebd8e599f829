"""The price of one node in one cluster."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

from fleetgen.costs import tables
from fleetgen.hardware import catalogue
from fleetgen.model.quantity import GIB
from fleetgen.project.bill import Market, Purchase
from fleetgen.project.cluster import Cluster

HOURS_A_MONTH = 730
_HOME_REGIONS = {"ec2": "us-east-1", "gce": "us-central1", "azure": "eastus"}
_DEFAULT_DISKS = {"ec2": 20 * GIB, "gce": 100 * GIB, "azure": 128 * GIB}
"""Those of the node pools of EKS, GKE and AKS."""
_GP3, _AZURES_P10 = 0.08, 19.71 / 128
"""For a GiB and a month, in the home region."""


class Basis(StrEnum):
    LIST = "list"
    ESTIMATE = "estimate"
    OWN = "own"


class Doubt(StrEnum):
    """Why a price is only an estimate."""

    SCALED = "EC2's prices outside us-east-1 are scaled from those there"
    ELSEWHERE = "where no price list has the region, that of us-east-1, us-central1 or eastus stands in"
    SPOT_AS_ON_DEMAND = "spot is priced as on demand; set prices.spot_discount"
    SPOT_BY_DISCOUNT = "spot is priced by your spot_discount"
    WINDOWS = "Windows is priced as Linux, without its licence"


class Price(NamedTuple):
    """For an hour."""

    instance: float
    disk: float
    provider: str | None
    """Whose list it is from. None for the site's own."""
    doubts: list[Doubt]

    @property
    def node(self) -> float:
        return self.instance + self.disk

    @property
    def basis(self) -> Basis:
        return Basis.ESTIMATE if self.doubts else Basis.LIST if self.provider else Basis.OWN


class Prices:
    def __init__(self, cluster: Cluster) -> None:
        stated = cluster.source.get("prices", default={})
        self._region = cluster.region or ""
        self._own: dict[str, float] = stated.get("types", {})
        self._discount: float = stated.get("discount", 0)
        self._spot_discount: float | None = stated.get("spot_discount")
        self.of = cache(self._of)

    def _of(self, purchase: Purchase) -> Price | None:
        name, is_spot = purchase.instance_type, purchase.market is Market.SPOT
        machine = catalogue.find(name)
        provider = machine.provider if machine else None
        disk = self._disk(provider, purchase.volume) if provider else 0
        spot_discount = self._spot_discount if is_spot else None
        doubts = [] if spot_discount is None else [Doubt.SPOT_BY_DISCOUNT]
        if name in self._own:
            return Price(self._own[name] * (1 - (spot_discount or 0)), disk, None, doubts)
        if provider is None:
            return None
        table, discount = provider, self._discount if spot_discount is None else spot_discount
        if is_spot and spot_discount is None:
            if provider == "gce":
                table, discount = "gce-spot", 0
            else:
                doubts.append(Doubt.SPOT_AS_ON_DEMAND)
        if purchase.is_windows:
            doubts.append(Doubt.WINDOWS)
        listed, doubt = self._listed(table, name)
        if listed is None:
            return None
        return Price(listed * (1 - discount), disk, provider, [doubt, *doubts] if doubt else doubts)

    def _listed(self, table: str, name: str) -> tuple[float | None, Doubt | None]:
        """A region that has a list, and no price for the type, does not offer it."""
        by_region, provider = tables.figures(table, name), table.partition("-")[0]
        if self._region in tables.regions(table):
            return by_region.get(self._region), None
        price = by_region.get(_HOME_REGIONS[provider])
        factor = self._factor(name.partition(".")[0]) if provider == "ec2" else None
        return (price * factor, Doubt.SCALED) if price and factor else (price, Doubt.ELSEWHERE)

    def _factor(self, family: str) -> float | None:
        """`*` is the median of the region's families."""
        known = tables.figures("ec2-factors", "*") | tables.figures("ec2-factors", family)
        return known.get(self._region)

    def _disk(self, provider: str, volume: int | None) -> float:
        if provider == "gce":
            balanced = tables.figures("gce-disks", "balanced")
            rate = balanced.get(self._region, balanced[_HOME_REGIONS[provider]])
        else:
            rate = _GP3 * (self._factor("*") or 1) if provider == "ec2" else _AZURES_P10
        return rate * (volume or _DEFAULT_DISKS[provider]) / GIB / HOURS_A_MONTH
