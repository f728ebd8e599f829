"""All that a cluster describes of its nodes, whichever provisioner or document tells of them."""

from dataclasses import replace

from fleetgen.kubernetes.matching import ClusterNodes
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.supply import NodeSupply
from fleetgen.nodes import NO_PROVISIONER, provisioners
from fleetgen.nodes.inventory import as_inventoried
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner


class DescribedNodes:
    def __init__(self, store: ObjectStore, cluster: Cluster) -> None:
        self._cluster = cluster
        self._nodes_for = {name: one.extract(store, cluster) for name, one in provisioners().items()}
        self._completed: dict[tuple[ClusterNodes | None, ...], ClusterNodes] = {}
        self._supplies: dict[NodeSupply, list[NodeSupply]] = {}

    def for_pods_of(self, runner: Runner | None) -> ClusterNodes | None:
        """The nodes that a def's pods, or those of no def, might land on. None if a fault leaves them unknown."""
        name = runner.provisioner if runner else self._cluster.source.get("nodepools", "provisioner")
        own = self._nodes_for[name or NO_PROVISIONER](runner)
        if own is None or (runner and not runner.values.in_pod):
            return own
        is_open = runner is not None and runner.machine is None and runner.fleet is None
        others = tuple(nodes_for(runner) for nodes_for in self._nodes_for.values()) if is_open else ()
        if (own, *others) not in self._completed:
            found = dict.fromkeys(one for nodes in (own, *others) if nodes for one in nodes.supplies)
            pooled = {one.machine.name for one in found if one.is_pool and one.owner}
            kept = (one for one in found if one.is_pool or one.machine.name not in pooled)
            supplies = [one for supply in kept for one in self._complete(supply)]
            self._completed[own, *others] = replace(own, supplies=supplies)
        return self._completed[own, *others]

    def _complete(self, supply: NodeSupply) -> list[NodeSupply]:
        if supply not in self._supplies:
            self._supplies[supply] = list(as_inventoried(supply))
        return self._supplies[supply]
