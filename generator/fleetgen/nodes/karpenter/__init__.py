"""Karpenter on EC2: a NodePool and an EC2NodeClass for each pool."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.impact import Impact
from fleetgen.nodes import NodesFor, Provisioner
from fleetgen.nodes.karpenter import extraction, impacts, rendering, reservations, rules
from fleetgen.output.deployed import ClusterState
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.render.output import ClusterOutput

__all__ = ["PROVISIONER", "reservations", "rules"]


class Karpenter(Provisioner):
    name = rendering.NAME

    def resolve(self, pool: Pool) -> Mapping[str, Any]:
        return rendering.pool_variables(pool)

    def render(self, output: ClusterOutput, pools: Sequence[Pool]) -> None:
        rendering.render(output, pools)

    def extract(self, store: ObjectStore, cluster: Cluster) -> NodesFor:
        return extraction.extract(store, cluster)

    def impacts(self, before: ClusterState, after: ClusterState) -> Iterable[Impact]:
        return impacts.impacts(before, after)


PROVISIONER = Karpenter()
