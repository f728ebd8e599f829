"""What a fleet's entry and its cluster say about a pool, in the keys that are Karpenter's own."""

from functools import lru_cache

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.model.quantity import Quantity
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.layers import blocks


class PoolSettings(Struct, frozen=True):
    capacity_types: list[str]
    has_nvme: bool
    disk_size: Quantity
    node_pool: tuple[YamlNode, ...]
    node_class: tuple[YamlNode, ...]
    """The pass-through blocks, lowest layer first."""

    @classmethod
    @lru_cache(maxsize=1024)
    def of(cls, pool: Pool) -> "PoolSettings":
        keys, layers = pool.source, dict.fromkeys((pool.settings.child("nodepools"), pool.fleet_source, pool.written))
        capacity_type = keys.get("capacity_type")
        return cls(
            capacity_types=[capacity_type] if isinstance(capacity_type, str) else capacity_type,
            has_nvme=bool(keys.get("has_nvme")),
            disk_size=keys.get("node_disk_size"),
            node_pool=blocks("node_pool", *layers),
            node_class=blocks("node_class", *layers),
        )
