"""What GitHub asks for a hosted runner of a given size."""

import math
from collections.abc import Iterable

from fleetgen.costs import tables
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.machine import is_accelerator
from fleetgen.model.quantity import GIB
from fleetgen.model.regex import regex
from fleetgen.model.resources import CPU, MEMORY
from fleetgen.project.bill import paid_offer, purchase_of

_SIZE = regex(r"(linux|windows)(?:_([0-9]+)_core(_arm|_gpu)?)?")
_MEMORY_FOR_A_CORE, _MEMORY_BESIDE_A_GPU = 4 * GIB, 28 * GIB


def hosted_minute(placement: Placement) -> float | None:
    """The price of the cheapest that has as many CPUs and as much memory. GitHub's only GPU runner has one T4."""
    if (offer := paid_offer(placement)) is None or placement.workload.hosts > 1:
        return None
    asked = placement.workload.intent.size if placement.workload.intent else placement.workload.pod.requests
    accelerators = sum(count for name, count in asked.items() if is_accelerator(name))
    system = "windows" if purchase_of(offer).is_windows else "linux"
    kind = "_gpu" if accelerators else "_arm" if offer.supply.machine.arch == "arm64" else None
    prices = []
    for size in filter(None, map(_SIZE.fullmatch, tables.names("github"))):
        cores = int(size[2] or 2)
        memory = _MEMORY_BESIDE_A_GPU if accelerators else cores * _MEMORY_FOR_A_CORE
        if (size[1], size[3]) == (system, kind) and asked[CPU] <= cores * 1000 and asked[MEMORY] <= memory:
            prices.append(tables.figures("github", size[0])["all"])
    return min(prices, default=None) if accelerators <= 1 else None


def billed_minutes(seconds: Iterable[float]) -> int:
    """GitHub rounds each job up to a minute."""
    return sum(math.ceil(duration / 60) for duration in seconds)
