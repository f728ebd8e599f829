"""One cluster, with everything that it deploys."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin
from fleetgen.model.location import NodeGroup
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner


class Chart(NamedTuple):
    """The scale-set chart, and how it reaches the cluster."""

    reference: str
    version: str
    controller_version: str
    delivery: str


@dataclass(frozen=True)
class Cluster:
    id: str
    name: str
    region: str | None
    modules: tuple[str, ...]
    """The modules of defs that it deploys."""
    chart: Chart | None
    inventory: tuple[NodeGroup, ...]
    oversubscribe: float
    location_labels: dict[str, str]
    latency: dict[str, tuple[float, float]]
    """The least and the most seconds for a message across each level that was set."""
    pools: tuple[Pool, ...]
    runners: tuple[Runner, ...]
    source: YamlNode
    module_sources: dict[str, YamlNode]
    """`source` with each module's block over it."""
    complete: bool
    """False if a def that it deploys could not be resolved."""

    @property
    def is_resolved(self) -> bool:
        """Whether every value of every def that it deploys is known."""
        return self.complete and all(runner.sound for runner in self.runners)

    @property
    def identity(self) -> str:
        """What stays the same when only its id changes."""
        return "/".join(filter(None, (self.region, self.name)))

    def at(self, *path: str | int) -> Origin:
        return self.source.at(*path)

    def nodes(self, instance_type: str) -> int:
        return sum(len(group.places) for group in self.inventory if group.instance_type == instance_type)

    def runner(self, name: str) -> Runner | None:
        """By its name, or else by its `runs-on` label."""
        named = (runner for runner in self.runners if runner.name == name)
        labelled = (runner for runner in self.runners if runner.scale_set and runner.scale_set.name == name)
        return next(named, None) or next(labelled, None)

    def runners_on(self, instance_type: str) -> list[Runner]:
        """Those whose caps claim nodes of that type."""
        return [r for r in self.runners if r.machine.name == instance_type and r.engine != "none"]

    @cached_property
    def fleets(self) -> dict[str, list[Pool]]:
        """The pools by fleet, excluded ones too."""
        grouped: dict[str, list[Pool]] = {}
        for pool in self.pools:
            grouped.setdefault(pool.fleet, []).append(pool)
        return grouped

    def pools_of(self, fleet: str) -> list[Pool]:
        """Those that take any pod that asks for the fleet."""
        return [pool for pool in self.fleets.get(fleet, ()) if not pool.release and not pool.excluded]

    def by_module(self, engine: str) -> dict[str, list[Runner]]:
        grouped: dict[str, list[Runner]] = {}
        for runner in self.runners:
            if runner.engine == engine:
                grouped.setdefault(runner.module, []).append(runner)
        return grouped
