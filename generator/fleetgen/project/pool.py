"""Nodes that Karpenter provides."""

from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin
from fleetgen.model.machine import NodeShape
from fleetgen.model.marks import NodeMarks
from fleetgen.model.quantity import Quantity


class Pool(NamedTuple):
    """One entry of a fleet in one cluster: a NodePool and its EC2NodeClass."""

    name: str
    fleet: str
    module: str
    release: bool
    excluded: bool
    """The fleet excludes the cluster's region, so the pool is not rendered."""
    node: NodeShape
    weight: int | None
    root_disk: Quantity
    has_nvme: bool
    capacity_type: str
    reservations: tuple[str, ...]
    consolidate_after: str
    disruption_budget: str
    user_data_script: str | None
    """The script's text."""
    labels: dict[str, str]
    taints: list[dict[str, str]]
    marks: NodeMarks
    """With what `node_pool` adds."""
    node_pool: tuple[YamlNode, ...]
    """The pass-through blocks that go over the NodePool, in order."""
    node_class: tuple[YamlNode, ...]
    source: YamlNode
    """The entry, over its fleet's keys and the defaults."""
    fleet_source: YamlNode
    settings: YamlNode
    """The cluster's settings, with the block of the def's module over them."""
    owner: Origin

    @property
    def instance_type(self) -> str:
        return self.node.machine.name

    @property
    def type_origin(self) -> Origin:
        return self.at("type" if self.source.child("type") else "instance_type")

    def at(self, *path: str | int) -> Origin:
        return self.source.at(*path)
