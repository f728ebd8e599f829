"""Where nodes come from. Each folder here is one provisioner: its keys, what it renders, its extraction and rules."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from fleetgen.kubernetes.matching import ClusterNodes
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.nodes import offerings
from fleetgen.output.impacts import ImpactSource
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.render.output import ClusterOutput

__all__ = ["NO_PROVISIONER", "NodesFor", "Provisioner", "offerings", "provisioners"]

NO_PROVISIONER = "none"
"""This provisioner also describes the nodes of runners that are outside Kubernetes."""


NodesFor = Callable[[Runner | None], ClusterNodes | None]
"""Returns the nodes that a runner's pods might land on, or None if a fault leaves them unknown.

Pass None for pods that have no def.
"""


class Provisioner(ImpactSource, ABC):
    name: str
    """The name in its `keys.schema.yaml`."""

    def defaults(self, pool: Pool, runners: Sequence[Runner]) -> Mapping[str, Any]:
        """Values for keys that the pool does not set, and that depend on the runners of its fleet."""
        return {}

    def resolve(self, pool: Pool) -> Mapping[str, Any]:
        """Further values of `pool` for templates. They must depend only on its keys and on `nodepools`."""
        return {}

    @abstractmethod
    def render(self, output: ClusterOutput, pools: Sequence[Pool]) -> None:
        """Adds the files for its pools."""

    @abstractmethod
    def extract(self, store: ObjectStore, cluster: Cluster) -> NodesFor:
        """Reads its documents back, whoever rendered them, and reports to the store what its own rules find."""


@cache
def provisioners() -> dict[str, Provisioner]:
    """Each folder's `PROVISIONER`, by name. Importing it registers its rules too."""
    found = (import_module(f"{__name__}.{one.name}").PROVISIONER for one in iter_modules(__path__) if one.ispkg)
    return {provisioner.name: provisioner for provisioner in found}
