"""One cluster, with the defs that it deploys."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin, Subject
from fleetgen.model.location import NodeGroup
from fleetgen.model.machine import Machine
from fleetgen.model.mappings import grouped
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner


class Cluster(Subject, Struct, frozen=True, kw_only=True, eq=False, dict=True):
    id: str
    name: str
    region: str | None
    modules: tuple[str, ...] = ()
    """The modules of defs that it deploys."""
    inventory: tuple[NodeGroup, ...] = ()
    oversubscribe: float
    location_labels: dict[str, str]
    label_domain: str = ""
    latency: dict[str, tuple[float, float]] = {}
    """The least and the most seconds for a message across each level that was set."""
    machines: Mapping[str, Machine | None] = {}
    """The project's `machine` defs. None for one with faults."""
    pools: tuple[Pool, ...] = ()
    runners: tuple[Runner, ...] = ()
    source: YamlNode
    module_sources: dict[str, YamlNode] = {}
    """`source` with each module's block over it."""
    limited_namespaces: frozenset[str] = frozenset()
    """Those that have a LimitRange under `existing`."""
    complete: bool = True
    """False if a def that it deploys could not be resolved, or a file under `existing` not be read."""

    @property
    def is_resolved(self) -> bool:
        """Whether every value of every def that it deploys is known."""
        return self.complete and all(runner.is_valid for runner in self.runners)

    @property
    def identity(self) -> str:
        """Its region and name, which identify it even if its id changes."""
        return "/".join(filter(None, (self.region, self.name)))

    @property
    def inventory_types(self) -> list[str]:
        return list(dict.fromkeys(group.instance_type for group in self.inventory))

    def with_caps(self, caps: Mapping[str, int | None]) -> "Cluster":
        def capped(runner: Runner) -> Runner:
            return replace(runner, caps=replace(runner.caps, cap=caps[runner.name])) if runner.name in caps else runner

        return replace(self, runners=tuple(map(capped, self.runners))) if caps else self

    def at(self, *path: str | int) -> Origin:
        return self.source.at(*path)

    def label(self, name: str) -> str:
        """One of the labels that fleetgen sets."""
        return f"{self.label_domain}/{name}"

    @property
    def levels(self) -> dict[str, str]:
        """For each label that states a location, its level."""
        return {label: level for level, label in self.location_labels.items()}

    def groups_of(self, instance_type: str) -> tuple[NodeGroup, ...] | None:
        """The inventory's entries of this type, or None if there are none."""
        return tuple(group for group in self.inventory if group.instance_type == instance_type) or None

    def nodes(self, instance_type: str) -> int:
        return sum(len(group.places) for group in self.groups_of(instance_type) or ())

    def runner(self, name: str) -> Runner | None:
        """Finds a runner by its name, or else by the label that jobs use for it."""
        named = (runner for runner in self.runners if runner.name == name)
        labelled = (runner for runner in self.runners if runner.values.label == name)
        return next(named, None) or next(labelled, None)

    @cached_property
    def fleets(self) -> dict[str, list[Pool]]:
        """The pools by fleet, excluded ones too."""
        return grouped((pool.fleet, pool) for pool in self.pools)
