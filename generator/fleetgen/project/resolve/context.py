"""What resolving a def needs to know about its project and its cluster."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.model.location import NodeGroup
from fleetgen.project.load.defs import fleet_names
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.schemas.values import defaults


class SkippedError(Exception):
    """A def depends on something whose fault has been reported already."""


class Completion(Protocol):
    """Lets engines and provisioners complete a runner or a pool. `runner` may raise a FindingError."""

    def runner(self, runner: Runner) -> Runner: ...

    def pool_defaults(self, pool: Pool, runners: Sequence[Runner]) -> Mapping[str, Any]: ...

    def pool(self, pool: Pool) -> Pool: ...


class Shared(Struct, dict=True):
    """What is the same for every cluster, worked out once."""

    inputs: Inputs
    completion: Completion
    pools: dict[object, list[Pool]] = {}
    completed_pools: dict[object, Pool] = {}
    _defaults: dict[str, YamlNode] = {}
    _varies: dict[int, bool] = {}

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
    def limited_namespaces(self) -> dict[str, set[str]]:
        """For each glob under `existing`, the namespaces of its LimitRanges."""
        return {
            glob: {
                str(document.root.get("metadata", "namespace", default="default"))
                for document in documents
                if document.root.get("kind") == "LimitRange"
            }
            for glob, documents in self.inputs.existing.items()
        }

    @cached_property
    def by_module(self) -> dict[str, list[Definition]]:
        grouped: dict[str, list[Definition]] = {module.name: [] for module in self.inputs.modules}
        for definition in self.inputs.definitions:
            grouped[definition.module.name].append(definition)
        return grouped


class ClusterContext(Struct):
    """One cluster, while it is being resolved."""

    shared: Shared
    id: str
    source: YamlNode
    module_sources: dict[str, YamlNode]
    inventory: tuple[NodeGroup, ...]
    pools: dict[str, list[Pool]] = {}
    """By fleet."""
    unresolved_fleets: set[str | None] = set()
    """The fleets whose defs could not be resolved. None stands for one whose name is not known."""
    inherited: dict[tuple[str, YamlNode], YamlNode] = {}
    """What a runner has unless its def says otherwise, by its engine and its module's settings."""

    @property
    def region(self) -> str | None:
        region: str | None = self.source.get("region")
        return region

    def may_have(self, fleet: str) -> bool:
        """Whether a def with a fault might define this fleet, or more pools of it."""
        return not self.unresolved_fleets.isdisjoint((fleet, None)) or self.shared.inputs.may_define(fleet)
