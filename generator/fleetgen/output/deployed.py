"""The releases and objects that files put in a cluster, to tell which of them go away."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from fleetgen.documents.reader import Reader
from fleetgen.model.finding import FindingError
from fleetgen.model.output import APPLIED, ARGO_CD, IN_CLUSTER, RELEASE, Deployed

_IDENTIFYING = re.compile(r"^.*\b(?:kind|name|namespace)\b.*$", re.MULTILINE)
_WORKER = re.compile(rb"""^[ -]*(?:groupName: |label=)["']?([\w.-]+)""", re.MULTILINE)


def workers(content: bytes) -> set[str]:
    """Ray's worker groups and Parsl's executors: the runners that have no file or object of their own."""
    return {name.decode() for name in _WORKER.findall(content)}


def _deploys(path: str) -> bool:
    return (path == "helmfile.yaml" or path.startswith((*APPLIED, ARGO_CD))) and path.endswith(
        (".yaml", ".yml", ".json")
    )


def deployed(path: str, text: str) -> Iterator[Deployed]:
    try:
        documents = [node.data() for node in Reader().documents(text, path)] if _deploys(path) else []
    except FindingError:  # edited by hand into something that could not have been applied
        return
    for document in documents:
        releases = document.get("releases") if path == "helmfile.yaml" and isinstance(document, dict) else None
        for release in releases if isinstance(releases, list) else ():
            if name := _text(release, "name"):
                yield Deployed(RELEASE, name, _text(release, "namespace"))
        if (kind := _text(document, "kind")) and (name := _text(document, "metadata", "name")):
            group = _text(document, "apiVersion").rpartition("/")[0]
            yield Deployed(kind, name, _text(document, "metadata", "namespace"), group, _is_central(path, document))


def _is_central(path: str, document: Any) -> bool:
    """Release 1 had a central Argo CD's Applications in manifests/, so the folder alone does not tell."""
    is_remote = _text(document, "spec", "destination", "server") not in ("", IN_CLUSTER)
    return path.startswith(ARGO_CD) or (_text(document, "kind") == "Application" and is_remote)


def moved_to_argo_cd(removed: Mapping[str, str], files: Mapping[str, str]) -> list[Deployed]:
    """What leaves manifests/ for argocd/. Whatever syncs only the first would take that for a removal."""
    central = [path for path in files if path.startswith(ARGO_CD)]
    left = [one for path in removed if central and path.startswith(APPLIED) for one in deployed(path, removed[path])]
    arrived = {one for path in central if left for one in deployed(path, files[path])}
    return [one for one in left if one in arrived]


def _text(data: Any, *path: str) -> str:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) else ""


def leaving(before: Mapping[str, str], after: Mapping[str, str]) -> list[Deployed]:
    """What one cluster's files deploy `before` and no longer `after`; releases first, as they use the rest."""

    def identifying(text: str | None) -> list[str] | None:
        return None if text is None else _IDENTIFYING.findall(text)

    differing = [
        path
        for path in {**before, **after}
        if before.get(path) != after.get(path) and identifying(before.get(path)) != identifying(after.get(path))
    ]
    gone = dict.fromkeys(one for path in differing if path in before for one in deployed(path, before[path]))
    kept = {one for path in differing if gone and path in after for one in deployed(path, after[path])}
    return sorted((one for one in gone if one not in kept), key=lambda one: one.kind != RELEASE)
