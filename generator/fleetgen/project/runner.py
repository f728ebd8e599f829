"""One shape in one cluster."""

import re
from fractions import Fraction
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin
from fleetgen.model.location import Location, Place
from fleetgen.model.machine import Demand, Fit, Machine
from fleetgen.model.tpu import Slice
from fleetgen.project.engines import Affinity, LinkScan, ParslExecutor, Pod, RayGroup, ScaleSet, SidePod, Size
from fleetgen.project.pool import Pool


def slug(name: str) -> str:
    """A name as every kind of Kubernetes object accepts it."""
    return re.sub(r"[._]", "-", name.lower())


class Caps(NamedTuple):
    floor: int
    cap: int | None
    """None is unlimited."""
    asked: int | str
    """`max_runners` as it was set: a number, `auto` or `unlimited`."""
    room: int | None
    """How many the inventory holds; None where it lists no node of the type."""
    stopped_by: str | None = None
    """`pause_runners` or `exclude_regions`, if one of them forces both numbers to 0."""


class Runner(NamedTuple):
    name: str
    module: str
    engine: str
    machine: Machine
    size: Size
    slice: Slice | None
    fleet: str | None
    """None where no Karpenter fleet provides its nodes."""
    release: bool
    pools: tuple[Pool, ...]
    """The cluster's pools that it may land on."""
    pool: Pool | None
    """The one among them of its own instance type."""
    excluded: bool
    demand: Demand
    fit: Fit | None
    """On its own instance type. None where the cluster has no pool for it."""
    caps: Caps
    location: Location
    places: tuple[Place, ...]
    """The inventory's hosts of its type that its location admits."""
    env: dict[str, str]
    affinity: Affinity | None
    pod: Pod | None
    """The pod that is scheduled to the node that does the work."""
    side_pod: SidePod | None
    scale_set: ScaleSet | None
    ray: RayGroup | None
    parsl: ParslExecutor | None
    link_scan: LinkScan | None
    written: YamlNode
    """The def alone, with this cluster's values picked."""
    source: YamlNode
    """The def over what it inherits."""
    settings: YamlNode
    """The cluster's settings, with the block of the def's module over them."""
    sound: bool
    """False if keys that do not bear on its size or its nodes had faults, and were left out."""

    @property
    def owner(self) -> Origin:
        return self.written.at("name")

    @property
    def hosts(self) -> int:
        """The nodes that one runner spans."""
        return self.slice.hosts if self.slice else 1

    @property
    def per_node(self) -> int:
        return self.fit.count if self.fit else 0

    @property
    def claimed_nodes(self) -> Fraction:
        """The nodes that it would fill at its cap; 0 without a cap."""
        return Fraction((self.caps.cap or 0) * self.hosts, self.per_node) if self.per_node else Fraction(0)

    @property
    def is_nowhere(self) -> bool:
        """Whether its location leaves none of the inventory's nodes."""
        return bool(self.location.names) and self.caps.room is not None and not self.places

    @property
    def in_pod(self) -> bool:
        return self.parsl is None or self.parsl.provider == "kubernetes"

    def at(self, *path: str | int) -> Origin:
        """Where a key was set; the def's name, if nothing set it."""
        top = self.source.child(*path[:1])
        return self.source.at(*path) if path and top is not None and top.place else self.owner
