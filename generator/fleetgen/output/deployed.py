"""The releases and objects that files put in a cluster."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.manifests import read_data
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.output import APPLIED, ARGO_CD, IN_CLUSTER, Deployed

Files = Mapping[str, str]
"""One cluster's texts, by their paths in its folder."""


class Installed(Protocol):
    """A Helm release. `delivery.release` explains these."""

    @property
    def id(self) -> Deployed: ...

    @property
    def installer(self) -> Deployed | None: ...

    @property
    def is_shared(self) -> bool: ...


class ClusterState(NamedTuple):
    objects: Mapping[Deployed, Fragment] = {}
    releases: Sequence[Installed] = ()
    members: Mapping[str, str] = {}
    """The runners that have no file or object of their own, each with the path of the file that has it."""

    @property
    def ids(self) -> set[Deployed]:
        return {*self.objects, *(release.id for release in self.releases)}

    def of_kind(self, group: str, kind: str) -> dict[str, Fragment]:
        """The objects by name, so use it only for a kind that has no namespace."""
        return {one.name: root for one, root in self.objects.items() if (one.group, one.kind) == (group, kind)}


@lru_cache(maxsize=4096)  # about half of all files repeat across clusters, and most are the same before and after
def documents(path: str, text: str) -> tuple[Document, ...]:
    """Returns nothing for a file that is neither YAML nor JSON, or that an edit by hand has made unreadable."""
    try:
        found = read_data(text, path) if path.endswith((".yaml", ".yml", ".json")) else []
    except FindingError:
        return ()
    return tuple(Document(data, Origin(path)) for data in found)


def is_applied(path: str) -> bool:
    return path.startswith((*APPLIED, ARGO_CD))


def objects_in(files: Files, paths: Iterable[str]) -> dict[Deployed, Fragment]:
    applied = (path for path in paths if path in files and is_applied(path))
    return {
        one._replace(is_central=True) if path.startswith(ARGO_CD) and one.kind != "Application" else one: root
        for path in applied
        for one, root in identified(document.root for document in documents(path, files[path]))
    }


def moved_applications(removed: Files, files: Files) -> list[Deployed]:
    """The objects that move from manifests/ to argocd/. A tool that syncs only manifests/ would see a removal."""
    central = [path for path in files if path.startswith(ARGO_CD)]
    left = objects_in(removed, (path for path in removed if central and path.startswith(APPLIED)))
    arrived = objects_in(files, central if left else ())
    return [one for one in left if one in arrived]


def identified(roots: Iterable[Fragment]) -> Iterator[tuple[Deployed, Fragment]]:
    """The documents that are Kubernetes objects, each with its identity."""
    return ((found, root) for root in roots if (found := identity(root)))


def identity(root: Fragment) -> Deployed | None:
    version, kind, name = _text(root, "apiVersion"), _text(root, "kind"), _text(root, "metadata", "name")
    if not (version and kind and name):
        return None
    return Deployed(kind, name, _text(root, "metadata", "namespace"), version.rpartition("/")[0], _is_central(root))


def _is_central(root: Fragment) -> bool:
    """Whether it is an Application for another cluster than the one that it is in."""
    server, name = (_text(root, "spec", "destination", key) for key in ("server", "name"))
    return root.get("kind") == "Application" and (server not in ("", IN_CLUSTER) or name not in ("", "in-cluster"))


def _text(root: Fragment, *path: str) -> str:
    value = root.get(*path)
    return value if isinstance(value, str) else ""
