"""Where a runner's nodes come from: the inventory, or launches on demand."""

import itertools
import math

from msgspec import Struct

from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.topology import self_spreads, together_by
from fleetgen.model.labels import HOST_LABEL
from fleetgen.model.location import LEVELS, Location
from fleetgen.model.workload import Workload
from fleetgen.simulation.hosts import Footprint, Kind

Path = tuple[str | None, ...]
_UNNAMED_PLACES = ("#1", "#2", "#3")  # what `spread` has to choose from where nothing lists the places


class Launch(Struct, frozen=True):
    """The node that is started for a pod that has no room."""

    kind: Kind
    keep_empty: float
    sites: tuple[Path, ...]
    """The locations that it may be launched in, each as a path from the region to the rack."""


class Supply(Struct, frozen=True):
    footprints: dict[Kind, Footprint]
    """The kinds of host that hold the runner."""
    launch: Launch | None
    room: float
    """The most runners that could be up at once, with the cluster to themselves."""
    location: Location
    lead: int | None = 1
    """How many pods a place of its `spread` level may have more than the emptiest. None allows one pod in each."""


def most_runners(workload: Workload) -> float:
    """The cap, or the first runners of an executor that does not scale."""
    cap = math.inf if workload.cap.value is None else workload.cap.value
    return min(workload.workers.first, cap) if workload.workers and workload.workers.strategy == "none" else cap


def supply_of(placement: Placement, region: str | None) -> Supply:
    location, lead = _location(placement)
    if placement.room is not None:
        seats = {host.place: host.seats for host in placement.hosts}
        fixed = sorted((o for o in placement.offers_of_type if o.is_usable and o.places), key=lambda o: o.fit.count)
        holds = {Kind(offer.supply.machine.name): Footprint(placement.name, offer, seats) for offer in fixed}
        return Supply(holds, None, placement.room, location, lead)
    offers = [offer for offer in placement.work.launch_order if offer.places is None]
    if not (offers and (sites := _sites(location, region))):
        return Supply({}, None, 0, location)
    kinds = [Kind(offer.supply.machine.name, offer.supply.name if offer.supply.is_pool else None) for offer in offers]
    return Supply(
        {kind: Footprint(placement.name, offer) for kind, offer in zip(kinds, offers, strict=True)},
        Launch(kinds[0], offers[0].supply.keep_empty, sites),
        math.inf if placement.most is None else placement.most,
        location,
        lead,
    )


def _location(placement: Placement) -> tuple[Location, int | None]:
    """The pod's constraints, as far as they are about levels. `room` accounts for any others."""
    pod = placement.work.pod
    levels = {HOST_LABEL: "host", **(placement.best_offer.supply.levels if placement.best_offer else {})}
    wanted = (*pod.needs.requirements, *pod.needs.alternatives[0])
    names = {levels[one.key]: one.values for one in wanted if one.key in levels and one.operator == "In"}
    within = max((levels[key] for key in together_by(pod) if key in levels), key=LEVELS.index, default=None)
    leads: list[tuple[str, int | None]] = [(term.key, None) for term in pod.repels(pod) if term.key != HOST_LABEL]
    leads += [(spread.term.key, spread.max_skew) for spread in self_spreads(pod)]
    spread, lead = next(((levels[key], lead) for key, lead in leads if key in levels), (None, 1))
    return Location(names, within, spread), lead


def _sites(location: Location, region: str | None) -> tuple[Path, ...]:
    """Where a node may be launched. Empty if the location names a host or another region, which no launch can give."""
    names, spread = location.names, location.spread
    regions = [name for name in names.get("region", [region]) if region in (None, name)]
    below = [names.get(level) or (_UNNAMED_PLACES if level == spread else (None,)) for level in LEVELS[1:-1]]
    return () if "host" in names else tuple(itertools.product(regions, *below))
