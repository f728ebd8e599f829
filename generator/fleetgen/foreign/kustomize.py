"""What the kustomization beside or above a file says about it. Nothing is built, so overlays are not seen."""

import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.foreign.files import PATCHES, ForeignFiles
from fleetgen.foreign.walking import folders_above, shown_path

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")
WITHOUT_NAMESPACE = ("Node", "NodePool", "Provisioner", "EC2NodeClass", "ClusterRoleBinding")


class _Kustomization(NamedTuple):
    folder: str
    namespace: object
    resources: set[str]
    patches: set[str]


def apply_kustomizations(files: ForeignFiles) -> None:
    """Objects get their kustomization's namespace. A patch is only part of an object, so it is left out."""
    read = cache(partial(_read, files))
    above = cache(lambda start: [one for path in _files_above(start) for one in read(path)])
    whole = []
    for document in files.objects:
        name, root = document.fallback.file, document.root
        listed, is_a_patch = os.path.abspath(name), False
        for kustomization in above(os.path.dirname(name)):
            is_a_patch |= os.path.abspath(name) in kustomization.patches
            if listed in kustomization.resources:
                listed = kustomization.folder
                files.kustomized.add(name)
                namespace, metadata = kustomization.namespace, root.get("metadata")
                if namespace and isinstance(metadata, dict) and root.get("kind") not in WITHOUT_NAMESPACE:
                    metadata["namespace"] = namespace
        if not is_a_patch:
            whole.append(document)
        elif root.get("kind") != "DaemonSet":
            files.skipped[name] = PATCHES
    files.objects = whole


def _files_above(start: str) -> Iterator[Path]:
    """The kustomization files in this folder and above it, the nearest first."""
    for folder in folders_above(os.path.join(start, KUSTOMIZATIONS[0])):
        yield from filter(os.path.isfile, (folder / name for name in KUSTOMIZATIONS))


def _read(files: ForeignFiles, path: Path) -> list[_Kustomization]:
    folder = str(path.parent)
    return [
        _Kustomization(
            folder=folder,
            namespace=root.get("namespace"),
            resources=_paths(folder, [*root["resources"], *root["bases"]]),
            patches=_paths(folder, [*root["patchesStrategicMerge"], *(one["path"] for one in root["patches"])]),
        )
        for root in (one.root for one in files.read(shown_path(path), is_required=False)[:1])
    ]


def _paths(folder: str, entries: list[Fragment]) -> set[str]:
    return {os.path.normpath(os.path.join(folder, one.data)) for one in entries if isinstance(one.data, str)}
