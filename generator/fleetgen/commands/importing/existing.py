"""Objects that take or limit room, such as DaemonSets. Another tool deploys them, and the cluster counts them."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fleetgen.commands.importing.secrets import hidden
from fleetgen.commands.importing.target import Target
from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.foreign.files import ForeignFiles
from fleetgen.pipeline.linting import COUNTED_KINDS
from fleetgen.project.folder import Folder
from fleetgen.render.escape import yaml_text

COPIES = "existing"
_HEADER = "# Copied by fleetgen import. These objects are counted, and never deployed: update them when they change.\n"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Existing(NamedTuple):
    globs: list[str]
    """The new value of the cluster's `existing` key; empty if that does not change."""
    copies: dict[str, str]
    """The text of each file to write, by its name."""


def counted_objects(files: ForeignFiles, releases: Sequence[HelmRelease]) -> list[Fragment]:
    """A ConfigMap counts only if a runner pod mounts it, since it may then be the template of the job pods."""
    volumes = (volume for one in releases for volume in one.values["template"]["spec"]["volumes"])
    mounted = [one.get("configMap", "name") for one in volumes]
    return [
        root
        for root in (one.root for one in files.objects)
        if root.get("kind") in (*COUNTED_KINDS, "NodeOverlay", "ComputeClass")
        or (root.get("kind") == "ConfigMap" and root.get("metadata", "name", default="") in mounted)
    ]


def as_existing(
    objects: Sequence[Fragment], files: ForeignFiles, releases: Sequence[HelmRelease], target: Target
) -> Existing:
    """A file inside the project is listed, so that it stays current. Other files are copied.

    So is one that also holds a release, because the team will delete it after the import.
    """
    globs = dict.fromkeys(target.settings.get("existing", default=()))
    known = {_identity(document.root) for one in globs for document in target.inputs.existing[one]}
    held = {part.document.fallback.file for one in releases for part in (one.holder, one.values)}
    new = [one for one in objects if _identity(one) not in known]
    copies: dict[str, list[str]] = {}
    for root in new:
        file = root.document.fallback.file
        name = os.path.relpath(Path(file).resolve(), target.folder.root)
        is_plain = not (glob.has_magic(name) or any(step.startswith(".") for step in Path(name).parts))
        if not (is_plain and os.path.isfile(file) and files.is_as_written(file)) or file in held:
            name = _unused(target.folder, f"{COPIES}/{target.cluster}/{str(root.get('kind')).lower()}")
            copies.setdefault(name, [_HEADER]).append(f"{yaml_text.block(hidden(_as_applied(root)))}\n")
        globs[name] = None
    return Existing(list(globs) if new else [], {name: "---\n".join(texts) for name, texts in copies.items()})


def _identity(root: Fragment) -> str:
    return repr((root.get("kind"), root.get("metadata", "namespace"), root.get("metadata", "name")))


def _unused(folder: Folder, stem: str) -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.yaml" for number in range(1, 1 << 30))
    return next(name for name in names if not folder.has(name))


def _as_applied(root: Fragment) -> dict[str, object]:
    annotations = {key: one.data for key, one in root["metadata"]["annotations"].entries().items()}
    if annotations.pop(_LAST_APPLIED, None) is None:
        return dict(root.data)
    return {**root.data, "metadata": root.get("metadata") | {"annotations": annotations}}
