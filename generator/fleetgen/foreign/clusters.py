"""Tells the clusters of a repository apart, by the folders from which each is deployed."""

import os
from collections.abc import Collection, Iterator

from fleetgen.documents.document import Document
from fleetgen.foreign.built import Built
from fleetgen.foreign.files import ForeignFiles
from fleetgen.kubernetes.existing import NODE_POOL_KINDS
from fleetgen.model.finding import nearness
from fleetgen.model.mappings import grouped

_MOST_CLUSTERS = 30


class Clusters:
    """A cluster has one object of a name. So folders are of different clusters if each has its own form of one pool or
    release, and also if Flux syncs runners from each.

    A cluster is called after the outermost folder that is only its own. Folders of one name are of one cluster.
    """

    def __init__(self, files: ForeignFiles) -> None:
        self._files = files
        synced = {built.top for ways in files.built.values() for built in ways if built.is_synced and self._runs(built)}
        rivals = [set(filter(None, synced))] if len(synced) > 1 else list(self._homes_of_twins())
        own = dict.fromkeys(
            _outermost(home, homes) for homes in rivals if len(homes) <= _MOST_CLUSTERS for home in homes
        )
        self.folders = grouped((os.path.basename(folder), folder) for folder in sorted(own))
        """By cluster. It is empty if the files show only one."""
        if files.supplied.is_a_cluster or not 1 < len(self.folders) <= _MOST_CLUSTERS:
            self.folders = {}
        self._of_home: dict[str, set[str]] = {}

    def _runs(self, built: Built) -> bool:
        return self._files.chart.telling_key in repr(built.root.data)

    def _homes_of_twins(self) -> Iterator[set[str]]:
        kinds = {*NODE_POOL_KINDS, *self._files.declaring_kinds}
        objects = (document for document in self._files.objects if document.root.get("kind") in kinds)
        by_name = grouped((repr((one.root.get("kind"), one.root.get("metadata", "name"))), one) for one in objects)
        for twins in by_name.values():
            homes = {home for twin in twins for home in self._homes(twin)}
            if twins[0].root.get("kind") in NODE_POOL_KINDS:
                are_rivals = any(twin.data != twins[0].data for twin in twins)
            else:
                namespaces = {str(twin.root.get("metadata", "namespace")) for twin in twins}
                are_rivals = len(namespaces) == 1 or len({twin.fallback.file for twin in twins}) == 1
            if are_rivals and len(homes) > 1:
                yield homes

    def _homes(self, document: Document) -> list[str]:
        tops = [built.top for built in self._files.built.get(document, ()) if built.top]
        return tops or [os.path.dirname(self._files.boundary.real(document.fallback.file))]

    def has(self, cluster: str, document: Document) -> bool:
        """What is in the folders of no cluster is of all those that are nearest to it."""
        return any(cluster in self._nearest(home) for home in self._homes(document))

    def _nearest(self, home: str) -> set[str]:
        if home not in self._of_home:
            ranks = {
                name: max((f"{home}/".startswith(f"{folder}/"), nearness(home, folder)) for folder in folders)
                for name, folders in self.folders.items()
            }
            self._of_home[home] = {name for name, rank in ranks.items() if rank == max(ranks.values())}
        return self._of_home[home]


def _outermost(home: str, homes: Collection[str]) -> str:
    others = [f"{other}/" for other in homes if other != home]
    while not any(other.startswith(os.path.join(os.path.dirname(home), "")) for other in others):
        home = os.path.dirname(home)
    return home
