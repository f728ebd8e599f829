"""Objects that take or limit room, such as DaemonSets. Another tool deploys them, and the cluster counts them."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fleetgen.delivery.release import Installation, config_maps_among
from fleetgen.documents.credentials import masked
from fleetgen.documents.document import Fragment
from fleetgen.documents.plain_credentials import literals_in, yaml_inside
from fleetgen.documents.redaction import is_a_file, is_redacted
from fleetgen.documents.unknowns import unknown_parts
from fleetgen.engines.importing import Target
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.repository import COUNTED_KINDS, Repository
from fleetgen.project.folder import Folder
from fleetgen.render.escape import yaml_text
from fleetgen.rules.device_plugins import is_a_plugin

COPIES = "existing"
_HEADER = "# Copied by fleetgen import. These objects are counted, and never deployed: update them when they change.\n"
_NOT_COUNTED = ("annotations", "env", "command", "args", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe")
"""These may hold a credential, and have no bearing on a node's room."""


class Existing(NamedTuple):
    globs: list[str]
    """The new value of the cluster's `existing` key; empty if that does not change."""
    copies: dict[str, str]
    """The text of each file to write, by its name."""
    literals: list[str]
    """The names of the variables and scripts in those."""


def counted_objects(files: ForeignFiles, found: Sequence[Installation]) -> tuple[list[Fragment], list[str]]:
    """Also returns the files of those that cannot be counted, since a value that matters is not known."""
    objects = [document.root for document in files.objects]
    counted = [root for root in objects if root.get("kind") in (*COUNTED_KINDS, "NodeOverlay", "ComputeClass")]
    config_maps = config_maps_among(objects)
    mounted = {root.document: root for installation in found for root in installation.mounted(config_maps)}
    vague = [root for root in counted if any(_is_needed(root, part) for part in unknown_parts(root))]
    return [*(root for root in counted if root not in vague), *mounted.values()], [root.at().file for root in vague]


def _is_needed(root: Fragment, value: Fragment) -> bool:
    """Of another tool's pods, only the room that they take matters to the project."""
    is_of_a_pod = root.get("kind") == "DaemonSet" and not {*value.path}.isdisjoint((*_NOT_COUNTED, "image"))
    return not (is_of_a_pod or is_redacted(value.data))


def as_existing(
    objects: Sequence[Fragment], repository: Repository, found: Sequence[Installation], folder: Folder, target: Target
) -> Existing:
    """A file inside the project is listed, so that it stays current. Other files are copied.

    So is one that also holds a release, because the team will delete it after the import.
    """
    globs = dict.fromkeys(target.settings.get("existing", default=()))
    known = {_identity(document.root) for one in globs for document in target.inputs.existing[one]}
    held = {part.document.fallback.file for one in found for part in (one.release.holder, one.release.values)}
    new = [one for one in objects if _identity(one) not in known]
    copies: dict[str, list[str]] = {}
    literals = []
    for root in new:
        file = root.document.fallback.file
        name = os.path.relpath(Path(file).resolve(), folder.root)
        is_plain = not (glob.has_magic(name) or any(step.startswith(".") for step in Path(name).parts))
        ways = repository.source.built.get(root.document, ())
        is_changed = repository.source.is_filled_in(file) or any(built.applied_with for built in ways)
        if not (is_plain and os.path.isfile(file)) or is_changed or file in held:
            name = _unused(folder, f"{COPIES}/{target.cluster}/{str(root.get('kind')).lower()}")
            copy = _to_copy(root)
            copies.setdefault(name, [_HEADER]).append(f"{yaml_text.block(copy)}\n")
            literals += literals_in(copy)
        globs[name] = None
    texts = {name: "---\n".join(texts) for name, texts in copies.items()}
    return Existing(list(globs) if new else [], texts, literals)


def _identity(root: Fragment) -> str:
    return repr((root.get("kind"), root.get("metadata", "namespace"), root.get("metadata", "name")))


def _unused(folder: Folder, stem: str) -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.yaml" for number in range(1, 1 << 30))
    return next(name for name in names if not folder.has(name))


def _to_copy(part: Fragment) -> Any:
    """Only what is counted. The options of a device plugin and the kubelet's settings in user data are among that."""
    if isinstance(part.data, list):
        return list(map(_to_copy, part))
    if isinstance(part.data, dict):
        is_an_object_or_pod = part.path[-1:] == ("metadata",) or (part["image"] and not is_a_plugin(part.get("image")))
        left_out = _NOT_COUNTED if is_an_object_or_pod else ()
        return {key: _to_copy(inner) for key, inner in part.entries().items() if key not in left_out}
    if inside := yaml_inside(part):
        return f"{yaml_text.block(_to_copy(inside))}\n"
    return masked(part.data, "hidden") if isinstance(part.data, str) and is_a_file(part.path) else part.data
