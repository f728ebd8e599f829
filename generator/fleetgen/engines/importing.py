"""What an engine is told of an import, and what it answers."""

from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.resolve.layers import layered
from fleetgen.project.runner import Runner
from fleetgen.project.settings import DEFAULT_MODULE

Keys = tuple[str, ...]


class Target(Struct, frozen=True, dict=True):
    """The project and the cluster that an import goes into. Either may be new."""

    inputs: Inputs
    """Empty for a new project."""
    cluster: str
    runners: tuple[Runner, ...] = ()
    """Those that the cluster has already."""

    @property
    def is_new_project(self) -> bool:
        return not self.inputs.clusters

    @property
    def is_new_cluster(self) -> bool:
        return self.cluster not in self.inputs.clusters

    @cached_property
    def settings(self) -> YamlNode:
        """What the project's files set for the cluster. For a new cluster, that is the defaults."""
        return self._settings_of(self.cluster)

    def _settings_of(self, cluster: str) -> YamlNode:
        return layered(YamlNode({}), *self.inputs.defaults, self.inputs.clusters.get(cluster))

    def is_deployed_elsewhere(self, module: str) -> bool:
        lists = (self._settings_of(other).get("modules") for other in self.inputs.clusters if other != self.cluster)
        return any(modules is None or module in (DEFAULT_MODULE, *modules) for modules in lists)


class NewDef(NamedTuple):
    module: str
    keys: dict[str, Any]
    remarks: list[str]
    """Sentences for the top of its file."""


class ImportPlan(Struct):
    defaults: dict[str, Any] = {}
    """The `defaults` of clusters.yaml, if the project is new."""
    cluster: dict[str, Any] = {}
    """What the cluster's entry gains."""
    defs: list[NewDef] = []
    values: list[tuple[Definition, Keys, Any]] = []
    """The cluster's own values in defs that the project has already. None means that the key is not set."""
    joined: int = 0
    """How many of the project's defs come to serve the cluster too."""
    tool: str = ""
    notes: list[str] = []
    literals: list[str] = []
    """The names of the variables and scripts that are copied."""
