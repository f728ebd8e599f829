"""`rename-cluster`: a new id in every file, with nothing renamed in the cloud."""

import os
import re
from collections.abc import Iterator

from fleetgen.editing.file import EditedFile, RefusedError
from fleetgen.editing.pausing import ClustersFile
from fleetgen.editing.spelling import word
from fleetgen.editing.transaction import Proposal
from fleetgen.errors import UsageError
from fleetgen.model.finding import Origin
from fleetgen.model.output import RECORD
from fleetgen.model.text import listed, quoted
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE
from fleetgen.schemas.validator import check_cluster_id


def rename_cluster(folder: Folder, old: str, new: str) -> Proposal:
    file, inputs = ClustersFile(folder), read_project(folder)
    if not inputs.clusters or any(finding.rule == "unreadable-file" for finding in inputs.findings):
        raise RefusedError("the project cannot be read, so its defs cannot be searched", "see `fleetgen validate`")
    check_cluster_id(new)
    proposal = Proposal(f"{old} is now called {new}", renamed={old: new})
    source, target = (f"{inputs.settings.out}/{cluster}" for cluster in (old, new))
    if (folder.root / source / RECORD).is_file() and not (folder.root / source).is_symlink():
        proposal.move = source, target
    in_the_way = folder.has(target) and old.lower() != new.lower()  # on macOS the two are then one folder

    only_move_is_left = old not in file.clusters and new in file.clusters and proposal.move and not in_the_way
    if not only_move_is_left:
        file.require(old)
        if new in file.clusters:
            raise UsageError(f"there is a cluster called {quoted(new)} already", "choose another id")
        if in_the_way:
            hint = "move it away; if it is left from a removed cluster, run `fleetgen generate`"
            raise UsageError(f"{target} is in the way", hint)
        if file.setting(old, "cluster_name") is None:
            file.apply(file.put(("clusters", old, "cluster_name"), word(old)))
        file.file.rename([file.clusters[old].key or Origin(CLUSTERS_FILE)], new)
        # clusters.yaml goes last. Until then the old id is there to rename, and `generate` refuses the mixture.
        proposal.files = _renamed_defs(folder, inputs, file.edited, old, new) | file.edited
    proposal.notes += _notes(inputs, file, old, new)
    if proposal.move:
        proposal.notes.append(
            f"{source} moves to {target}. Argo CD, Flux or any script that deploys that path "
            "must follow in the same commit, or it may uninstall everything there."
        )
    return proposal


def _renamed_defs(folder: Folder, before: Inputs, clusters: dict[str, bytes], old: str, new: str) -> dict[str, bytes]:
    """Renames the cluster's key in the defs, and returns the changed files.

    Once the cluster has its new id, the schema check reports each old per-cluster key as unknown, and no key that only
    looks like one. It does not look below an unknown key, so this repeats until it reports none.
    """
    files: dict[str, bytes] = {}
    while True:
        pending = Folder(folder.root, files | clusters)
        after = read_project(pending)
        stale: dict[str, set[Origin]] = {}
        for origin in after.unknown_clusters.get(old, ()):
            stale.setdefault(origin.file, set()).add(origin)
        if not stale:
            _check_same_values(before, after, old, new)
            return files
        for name, keys in stale.items():
            file = EditedFile(name, pending.bytes(name))
            file.rename(keys, new)
            files[name] = file.content


def _check_same_values(before: Inputs, after: Inputs, old: str, new: str) -> None:
    """An anchor can make one key both a cluster's and, say, the name of a variable."""
    for was, now in zip(before.definitions, after.definitions, strict=False):
        first, second = was.node.for_cluster(old), now.node.for_cluster(new)
        if first and second and not was.node.has_fault() and first.data() != second.data():
            message = f"{was.node.at()}: renaming the key {old} would change a value of this def"
            raise RefusedError(message, "write out its aliases, and remove any key that has the new id")


def _notes(inputs: Inputs, file: ClustersFile, old: str, new: str) -> Iterator[str]:
    name = file.setting(new, "cluster_name")
    yield (
        f"The cloud names stay: cluster_name is {name.value if name else new}, and node roles, discovery tags, "
        "runner groups and Secrets are as they were."
    )
    mention = re.compile(rf"(?<![\w-]){re.escape(old)}(?![\w-])")
    texts = {os.path.join(inputs.settings.templates, name): text for name, text in inputs.templates.items()}
    texts[SETTINGS_FILE] = str([inputs.settings.source.get(key) for key in ("checks", "outputs")])
    if names := [name for name, text in texts.items() if mention.search(text)]:
        yield f"{old} is still written in {listed(names)}. Change it there if it means the id."
    if any(mention.search(text) for text in inputs.damaged):
        yield f"A def that cannot be read mentions {old}. Once it is fixed, `fleetgen validate` shows any stale key."
