"""Karpenter on EC2: a NodePool and an EC2NodeClass for each pool."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.output import Impact
from fleetgen.nodes import NodesFor, Provisioner
from fleetgen.nodes.karpenter import drift, extraction, launching, rendering, rules, runners
from fleetgen.nodes.karpenter.rendering import default_disk
from fleetgen.output.deployed import ClusterState
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.render.output import ClusterOutput

__all__ = ["PROVISIONER", "launching", "rules", "runners"]


class Karpenter(Provisioner):
    name = rendering.NAME
    watched_keys = ("replicas",)

    def defaults(self, pool: Pool, runners: Sequence[Runner]) -> Mapping[str, Any]:
        return {} if pool.source.child("node_disk_size") else {"node_disk_size": default_disk(pool, runners)}

    def resolve(self, pool: Pool) -> Mapping[str, Any]:
        return rendering.pool_variables(pool)

    def render(self, output: ClusterOutput, pools: Sequence[Pool]) -> None:
        rendering.render(output, pools)

    def extract(self, store: ObjectStore, cluster: Cluster) -> NodesFor:
        return extraction.extract(store, cluster)

    def impacts(self, before: ClusterState, after: ClusterState) -> Iterable[Impact]:
        return drift.impacts(before, after)


PROVISIONER = Karpenter()
