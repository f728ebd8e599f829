"""The project and the cluster that an import goes into. Either may be new."""

from functools import cached_property
from pathlib import Path

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.engines.arc.releases import HelmRelease, name_of, namespace_of
from fleetgen.engines.arc.settings import ScaleSetSettings
from fleetgen.errors import UsageError
from fleetgen.pipeline.clusters import PluginResolver
from fleetgen.project.folder import Folder
from fleetgen.project.layout import find_modules
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.resolve.clusters import resolve
from fleetgen.project.resolve.layers import layered
from fleetgen.project.runner import Runner
from fleetgen.project.settings import CLUSTERS_FILE, DEFAULT_MODULE, SETTINGS_FILE


def project_folder(directory: Path | None) -> Folder:
    return Folder(directory) if directory else Folder.around(None) or Folder(Path.cwd())


class Target(Struct, frozen=True, dict=True):
    folder: Folder
    inputs: Inputs
    """Empty for a new project."""
    cluster: str

    @classmethod
    def read(cls, folder: Folder, cluster: str) -> "Target":
        if not folder.has(CLUSTERS_FILE):
            if folder.has(SETTINGS_FILE) or folder.has("clusters.yml") or find_modules(folder, Inputs().settings.defs):
                hint = "import into a new folder with -C DIR"
                raise UsageError(f"{folder.root} has parts of a project, but no {CLUSTERS_FILE}", hint)
            return cls(folder, Inputs(), cluster)
        inputs = read_project(folder)
        for error in (one for one in inputs.findings if one.is_error):
            raise UsageError(f"the project has an error at {error.origin}", "first fix what `fleetgen validate` shows")
        for twin in (one for one in inputs.clusters if one != cluster and one.lower() == cluster.lower()):
            raise UsageError(f"the project has a cluster called {twin}", "use that spelling, or another id")
        return cls(folder, inputs, cluster)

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

    @cached_property
    def runners(self) -> tuple[Runner, ...]:
        """The runners that the cluster has already."""
        cluster = None if self.is_new_cluster else resolve(self.inputs, PluginResolver())[0].get(self.cluster)
        return cluster.runners if cluster else ()

    @cached_property
    def _scale_sets(self) -> set[tuple[str, str | None]]:
        own = [ScaleSetSettings.of(one) for one in self.runners if one.engine.name == "arc"]
        return {(one.name, namespace) for one in own for namespace in (one.namespace, None)}

    def has(self, release: HelmRelease) -> bool:
        return (name_of(release), namespace_of(release)) in self._scale_sets
