"""What the kustomization beside or above a file says about it. Nothing is built, so overlays are not seen."""

import os
from collections.abc import Iterator
from functools import cache, partial

from fleetgen.documents.document import Fragment
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.walking import folders_above, name_of

_FILES = ("kustomization.yaml", "kustomization.yml")
_WITHOUT_NAMESPACE = ("Node", "NodePool", "Provisioner", "EC2NodeClass", "ClusterRoleBinding")


def apply_kustomizations(files: ForeignFiles) -> None:
    """Objects get their kustomization's namespace. A patch is only part of an object, so it is left out."""
    above = cache(partial(_kustomizations, files))
    whole = []
    for document in files.objects:
        name, root = document.fallback.file, document.root
        listed, is_a_patch = {os.path.abspath(name)}, False
        for folder, kustomization in above(os.path.dirname(name)):
            patches = [*kustomization["patchesStrategicMerge"], *(one["path"] for one in kustomization["patches"])]
            is_a_patch |= os.path.abspath(name) in _paths(folder, patches)
            if listed & _paths(folder, [*kustomization["resources"], *kustomization["bases"]]):
                listed = {folder}
                files.kustomized.add(name)
                namespace, metadata = kustomization.get("namespace"), root.get("metadata")
                if namespace and isinstance(metadata, dict) and root.get("kind") not in _WITHOUT_NAMESPACE:
                    metadata["namespace"] = namespace
        if not is_a_patch:
            whole.append(document)
        elif root.get("kind") != "DaemonSet":
            files.skipped[name] = "Patches of kustomize"
    files.objects = whole


def _kustomizations(files: ForeignFiles, start: str) -> list[tuple[str, Fragment]]:
    """The nearest first."""

    def in_folders() -> Iterator[tuple[str, Fragment]]:
        for folder in folders_above(os.path.join(start, _FILES[0])):
            for path in filter(os.path.isfile, (folder / name for name in _FILES)):
                yield from ((str(folder), one.root) for one in files.read(name_of(path), is_required=False)[:1])

    return list(in_folders())


def _paths(folder: str, entries: list[Fragment]) -> set[str]:
    return {os.path.normpath(os.path.join(folder, one.data)) for one in entries if isinstance(one.data, str)}
