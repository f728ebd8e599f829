"""The releases and objects that files put in a cluster."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.manifests import read_manifests
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.output import APPLIED, ARGO_CD, IN_CLUSTER, RELEASE, Deployed

Files = Mapping[str, str]
"""One cluster's texts, by their paths in its folder."""


class Release(NamedTuple):
    """Of Helm."""

    name: str
    namespace: str
    version: str
    values: Fragment
    installer: Deployed | None = None
    """The object that has a controller install it, and uninstall it when the object is deleted."""
    is_guessed: bool = False
    """Whether nothing says how it was installed, so that no command for it can be trusted."""

    @property
    def id(self) -> Deployed:
        return Deployed(RELEASE, self.name, self.namespace)


class ClusterState(NamedTuple):
    objects: Mapping[Deployed, Fragment] = {}
    releases: Sequence[Release] = ()
    members: Mapping[str, str] = {}
    """The runners that have no file or object of their own, each with the path of the file that has it."""

    @property
    def ids(self) -> set[Deployed]:
        return {*self.objects, *(release.id for release in self.releases)}

    def of_kind(self, group: str, kind: str) -> dict[str, Fragment]:
        """By name, so only for a kind that has no namespace."""
        return {one.name: root for one, root in self.objects.items() if (one.group, one.kind) == (group, kind)}


@lru_cache(maxsize=4096)  # about half of all files repeat across clusters, and most are the same before and after
def documents(path: str, text: str) -> tuple[Document, ...]:
    """There are none in other than YAML and JSON, nor in a file that was edited by hand until it cannot be read."""
    try:
        found = read_manifests(text, path) if path.endswith((".yaml", ".yml", ".json")) else []
    except FindingError:
        return ()
    return tuple(Document(one.data, Origin(path)) for one in found)  # without their positions, which are large


def is_applied(path: str) -> bool:
    return path.startswith((*APPLIED, ARGO_CD))


def objects_in(files: Files, paths: Iterable[str]) -> dict[Deployed, Fragment]:
    applied = (path for path in paths if path in files and is_applied(path))
    return dict(identified(document.root for path in applied for document in documents(path, files[path])))


def identified(roots: Iterable[Fragment]) -> Iterator[tuple[Deployed, Fragment]]:
    """Those that are Kubernetes objects."""
    for root in roots:
        version, kind, name = _text(root, "apiVersion"), _text(root, "kind"), _text(root, "metadata", "name")
        if version and kind and name:
            group = version.rpartition("/")[0]
            yield Deployed(kind, name, _text(root, "metadata", "namespace"), group, _is_central(root)), root


def _is_central(root: Fragment) -> bool:
    """Release 1 had a central Argo CD's Applications in manifests/, so the folder alone does not tell."""
    is_remote = _text(root, "spec", "destination", "server") not in ("", IN_CLUSTER)
    return root.document.fallback.file.startswith(ARGO_CD) or (root.get("kind") == "Application" and is_remote)


def moved_to_argo_cd(removed: Files, files: Files) -> list[Deployed]:
    """What leaves manifests/ for argocd/. Whatever syncs only the first would take that for a removal."""
    central = [path for path in files if path.startswith(ARGO_CD)]
    left = objects_in(removed, (path for path in removed if central and path.startswith(APPLIED)))
    arrived = objects_in(files, central if left else ())
    return [one for one in left if one in arrived]


def _text(root: Fragment, *path: str) -> str:
    value = root.get(*path)
    return value if isinstance(value, str) else ""
