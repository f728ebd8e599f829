"""Pauses and resumes clusters, and finds their entries in clusters.yaml."""

from contextlib import suppress

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.documents.scalars import parse_boolean
from fleetgen.editing.file import EditedFile, RefusedError, Steps
from fleetgen.editing.section import Keys, Section
from fleetgen.editing.spelling import word
from fleetgen.editing.transaction import Proposal
from fleetgen.errors import BadValueError, UsageError
from fleetgen.model.finding import FindingError
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE

_KEY = "pause_runners"
# Without this comment, `resume` could not tell a `false` that it must put back from a line that it must remove.
_REMINDER = "  # before the pause:"
_REMEMBERED = regex(rf"""(.*){_REMINDER} ?((["']?)[\w~]*\3)""")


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


def pause(folder: Folder, cluster: str) -> Proposal:
    file = ClustersFile(folder)
    file.require(cluster)
    if _is_paused(file, cluster):
        return Proposal(f"{cluster} is paused already")
    keys = ("clusters", cluster, _KEY)
    if entry := file.part(keys[:-1]).entry(_KEY):
        was = file.file.text[entry.value.start : entry.end]
        if _REMEMBERED.fullmatch(reminder := f"{_REMINDER} {was}".rstrip()):
            file.apply(file.rewrite(keys, "true", file.rest_of_line(keys) + reminder))
    _switch(file, keys, "true")
    summary = f"{cluster} is paused: min_runners and max_runners are 0 for all its runners"
    return Proposal(summary, file.edited, drains=cluster)


def resume(folder: Folder, cluster: str) -> Proposal:
    file = ClustersFile(folder)
    file.require(cluster)
    if _is_paused(file, cluster) is False:
        return Proposal(f"{cluster} is not paused")
    keys = ("clusters", cluster, _KEY)
    if file.part(keys[:-1]).entry(_KEY):
        if remembered := _REMEMBERED.fullmatch(file.rest_of_line(keys)):
            file.apply(file.rewrite(keys, remembered[2], remembered[1]))
        else:
            file.apply(file.remove(keys))
    notes = []
    if _is_paused(file, cluster) is not False:
        _switch(file, keys, "false")
        notes.append(f"It would inherit a pause, so it sets {_KEY}: false. Other clusters stay as they are.")
    return Proposal(f"{cluster} is resumed: its runners have their own caps", file.edited, notes=notes)


def _switch(file: ClustersFile, keys: Keys, value: str) -> None:
    cluster = file.part(keys[:-1])
    if cluster.entries and not cluster.entry(_KEY):
        file.apply(file.add(keys, word(value)))  # like `defaults`, a merge key is a layer to override
    else:
        file.apply(file.put(keys, word(value)))


def _is_paused(file: ClustersFile, cluster: str) -> bool | None:
    """None if the value is not valid."""
    if (node := file.setting(cluster, _KEY)) is None:
        return False
    try:
        return parse_boolean(node.value) if isinstance(node.value, str) else None
    except BadValueError:
        return None
