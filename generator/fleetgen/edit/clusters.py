"""clusters.yaml, opened for editing. Nothing else in the project has to be readable."""

from contextlib import suppress

from fleetgen.edit.document import Document, RefusedError
from fleetgen.errors import UsageError
from fleetgen.model.finding import FindingError
from fleetgen.model.node import Node
from fleetgen.model.settings import CLUSTERS_FILE, SETTINGS_FILE
from fleetgen.model.text import quoted, suggestion
from fleetgen.source.folder import Folder
from fleetgen.source.reader import is_null


class ClustersFile(Document):
    def __init__(self, folder: Folder) -> None:
        try:
            super().__init__(CLUSTERS_FILE, folder.bytes(CLUSTERS_FILE))
        except FindingError as error:
            raise RefusedError(f"{error.finding.origin}: {error.finding.message}", error.finding.hint) from None
        self._site_defaults: Node | None = None
        with suppress(FindingError, OSError):
            self._site_defaults = Document(SETTINGS_FILE, folder.bytes(SETTINGS_FILE)).node(("defaults",))

    @property
    def clusters(self) -> dict[str, Node]:
        node = self.node(("clusters",))
        return node.entries() if node else {}

    def require(self, cluster: str) -> None:
        if cluster not in self.clusters:
            raise UsageError(f"no cluster is called {quoted(cluster)}", suggestion(cluster, self.clusters))

    def setting(self, cluster: str, key: str) -> Node | None:
        """A cluster's raw value: its own, or else the one that it inherits."""
        layers = (self.clusters[cluster], self.node(("defaults",)), self._site_defaults)
        nodes = (layer.child(key) for layer in layers if layer)
        return next((node for node in nodes if node and not is_null(node)), None)
