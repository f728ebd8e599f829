"""Sets of resources, and what a pod asks of a node."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from fleetgen.model.quantity import GIB, MIB, Quantity, parse_quantity

CPU = "cpu"
MEMORY = "memory"
DISK = "ephemeral-storage"
PODS = "pods"
SIZE_KEYS = {CPU: "vcpu", MEMORY: "memory", DISK: "disk_size"}
"""The key of a def that requests each resource."""


class Resources(dict[str, int]):
    """Millicores of CPU, bytes of memory and disk, and counts of the rest, by their Kubernetes names.

    Treated as frozen: the operators return new sets.
    """

    def __missing__(self, name: str) -> int:
        return 0

    def __add__(self, other: Mapping[str, int]) -> "Resources":
        total = Resources(self)
        for name, amount in other.items():
            total[name] = total.get(name, 0) + amount
        return total

    def __mul__(self, count: int) -> "Resources":
        return Resources({name: amount * count for name, amount in self.items()})

    def less(self, other: Mapping[str, int]) -> "Resources":
        """Subtracts `other`, down to 0. A resource that is not in this set is not added to it."""
        return Resources({name: max(0, amount - other.get(name, 0)) for name, amount in self.items()})

    def at_least(self, other: Mapping[str, int]) -> "Resources":
        return Resources(self, **{name: max(self[name], amount) for name, amount in other.items()})

    @classmethod
    def of(cls, quantities: Mapping[str, Quantity | str | float], *, keep_zeros: bool = False) -> "Resources":
        """Reads a Kubernetes resource list. It may also have fleetgen's keys `vcpu` and `disk`."""
        return _resources(tuple(quantities.items()), keep_zeros)


@lru_cache(maxsize=4096)
def _resources(quantities: tuple[tuple[str, Quantity | str | float], ...], keep_zeros: bool) -> Resources:
    amounts = Resources()
    for key, given in quantities:
        quantity = given if isinstance(given, Quantity) else parse_quantity(str(given))
        name = {"vcpu": CPU, "disk": DISK}.get(key, key)
        if quantity.milli or keep_zeros:
            amounts[name] = quantity.milli if name == CPU else quantity.whole
    return amounts


def combined(init_containers: Iterable[tuple[Resources, bool]], containers: Iterable[Resources]) -> Resources:
    """Adds up a pod's containers.

    Each init container is paired with whether it is a sidecar. One that is not runs only beside the sidecars before it.
    """
    running, peak = Resources(), Resources()
    for requests, is_sidecar in init_containers:
        peak = peak.at_least(running + requests)
        if is_sidecar:
            running += requests
    return sum(containers, running).at_least(peak)


def amount_text(name: str, amount: int, *, exact: bool = True) -> str:
    """An amount in the largest unit that loses nothing; with `exact=False`, rounded down to MiB."""
    if name == CPU:
        return str(amount // 1000) if amount % 1000 == 0 else f"{amount}m"
    if name not in (MEMORY, DISK) and not name.startswith("hugepages-"):
        return str(amount)
    if amount % GIB == 0:
        return f"{amount // GIB}Gi"
    return f"{amount // MIB}Mi" if amount % MIB == 0 or not exact else str(amount)


def noun(name: str) -> str:
    return {CPU: "CPU", DISK: "disk"}.get(name, name)


def requests_and_limits(amounts: Mapping[str, str]) -> dict[str, Mapping[str, str]]:
    return {"requests": amounts, "limits": amounts}
