"""clusters.yaml, opened for editing. Nothing else in the project has to be readable."""

from contextlib import suppress

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.editing.file import EditedFile, RefusedError, Steps
from fleetgen.editing.section import Section
from fleetgen.errors import UsageError
from fleetgen.model.finding import FindingError
from fleetgen.model.text import quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE


class ClustersFile(Section):
    def __init__(self, folder: Folder) -> None:
        try:
            super().__init__(EditedFile(CLUSTERS_FILE, folder.bytes(CLUSTERS_FILE)), (0,))
        except FindingError as error:
            raise RefusedError(f"{error.finding.origin}: {error.finding.message}", error.finding.hint) from None
        self._site_defaults: YamlNode | None = None
        with suppress(FindingError):
            self._site_defaults = EditedFile(SETTINGS_FILE, folder.bytes(SETTINGS_FILE)).documents.child(0, "defaults")

    @property
    def clusters(self) -> dict[str, YamlNode]:
        node = self.node(("clusters",))
        return node.entries() if node else {}

    @property
    def edited(self) -> dict[str, bytes]:
        return {CLUSTERS_FILE: self.file.content}

    def apply(self, steps: Steps) -> None:
        self.file.apply(steps)

    def require(self, cluster: str) -> None:
        if cluster not in self.clusters:
            raise UsageError(f"no cluster is called {quoted(cluster)}", suggestion(cluster, self.clusters))

    def setting(self, cluster: str, key: str) -> YamlNode | None:
        """A cluster's raw value for a key: its own, or else the one that it inherits."""
        layers = (self.clusters[cluster], self.node(("defaults",)), self._site_defaults)
        nodes = (layer.child(key) for layer in layers if layer)
        return next((node for node in nodes if node and not is_null(node)), None)
