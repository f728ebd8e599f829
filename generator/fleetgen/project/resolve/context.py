"""What resolving a def needs to know about its project and its cluster."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.model.location import Location, NodeGroup, Place
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.load.references import fleet_names
from fleetgen.project.pool import Pool
from fleetgen.schemas.defaults import defaults


class SkippedError(Exception):
    """A def depends on something whose fault has been reported already."""


@dataclass
class Shared:
    """What is the same for every cluster, worked out once."""

    inputs: Inputs
    pools: dict[object, list[Pool]] = field(default_factory=dict)
    _defaults: dict[str, YamlNode] = field(default_factory=dict)
    _varies: dict[int, bool] = field(default_factory=dict)

    def defaults(self, schema: str) -> YamlNode:
        if schema not in self._defaults:
            self._defaults[schema] = defaults(self.inputs.library, self.inputs.library[schema])
        return self._defaults[schema]

    def pick(self, definition: Definition, cluster: str) -> YamlNode:
        """A def with one cluster's values."""
        node = definition.node
        if id(node) not in self._varies:
            self._varies[id(node)] = node.varies()
        return (node.for_cluster(cluster) or node) if self._varies[id(node)] else node

    @cached_property
    def fleets(self) -> set[str]:
        return fleet_names(self.inputs)

    @cached_property
    def by_module(self) -> dict[str, list[Definition]]:
        grouped: dict[str, list[Definition]] = {module.name: [] for module in self.inputs.modules}
        for definition in self.inputs.definitions:
            grouped[definition.module.name].append(definition)
        return grouped


class InventoryNodes(NamedTuple):
    """The inventory's nodes of one type at one location."""

    places: tuple[Place, ...]
    named: bool
    """Whether all of their host names are real."""


@dataclass
class ClusterContext:
    """One cluster, while it is being resolved."""

    shared: Shared
    id: str
    source: YamlNode
    module_sources: dict[str, YamlNode]
    inventory: tuple[NodeGroup, ...]
    pools: dict[str, list[Pool]] = field(default_factory=dict)
    """By fleet."""
    lost_fleets: set[str | None] = field(default_factory=set)
    """Those whose defs could not be resolved; None for one whose name is not known."""
    limited_namespaces: set[str] = field(default_factory=set)
    """Those that get a LimitRange."""
    _stocks: dict[object, InventoryNodes | None] = field(default_factory=dict)

    def stock(self, instance_type: str, location: Location) -> InventoryNodes | None:
        """None if the inventory does not list the type."""
        key = (instance_type, *location.names.items())
        if key not in self._stocks:
            groups = [group for group in self.inventory if group.instance_type == instance_type]
            admitted = [(place, group.named) for group in groups for place in group.places if location.admits(place)]
            stock = InventoryNodes(tuple(place for place, _ in admitted), all(named for _, named in admitted))
            self._stocks[key] = stock if groups else None
        return self._stocks[key]

    @property
    def region(self) -> str | None:
        region: str | None = self.source.get("region")
        return region

    def may_have(self, fleet: str) -> bool:
        """Whether the cluster might have more of a fleet than it seems to, once its faults are mended."""
        return not self.lost_fleets.isdisjoint((fleet, None)) or self.shared.inputs.may_define(fleet)

    def label(self, name: str) -> str:
        return self.shared.inputs.settings.label(name)
