"""What has to change in `out/`, worked out before anything does."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.output import RECORD
from fleetgen.model.quantity import MIB
from fleetgen.output.record import Record, is_marked

STAGING = ".fleetgen-staging"
_MOST_TO_READ = 64 * MIB


class Change(NamedTuple):
    path: str
    """In the cluster's folder."""
    old: bytes | None
    new: bytes | None


@dataclass(slots=True)
class ClusterPlan:
    id: str
    identity: str
    files: Mapping[str, str]
    """All that is wanted; nothing, for a cluster that is gone."""
    record: Change
    interim: bytes
    """The record to keep while files change: it owns both the old ones and the new."""
    changes: list[Change]
    disowned: list[str]
    """Files that are no longer wanted, but stay because someone else has rewritten them."""


@dataclass(slots=True)
class Plan:
    root: Path
    name: str
    """The output folder, as the project calls it."""
    clusters: list[ClusterPlan] = field(default_factory=list)
    obstacles: list[Finding] = field(default_factory=list)
    has_strays: bool = False
    """Whether a run was killed and left its staging folder."""

    @property
    def folder(self) -> Path:
        return self.root / self.name


def plan_output(
    root: Path, name: str, wanted: Mapping[str, Mapping[str, str]], identities: Mapping[str, str], *, whole: bool
) -> Plan:
    """`wanted` and `identities` go by id. `whole` says that they have every cluster, so that any other is gone."""
    plan = Plan(root, name)
    disk = _Disk(root, name)
    present = sorted(os.listdir(plan.folder)) if plan.folder.is_dir() else []
    gone = [c for c in present if whole and c not in wanted and disk.has_record(c)]
    plan.has_strays = STAGING in present
    for cluster in (*wanted, *gone):
        try:
            plan.clusters.append(
                _plan_cluster(disk, cluster, wanted.get(cluster), identities.get(cluster, ""), plan.obstacles)
            )
        except FindingError as error:
            plan.obstacles.append(error.finding)
    return plan


def _plan_cluster(
    disk: "_Disk", cluster: str, files: Mapping[str, str] | None, identity: str, obstacles: list[Finding]
) -> ClusterPlan:
    written = disk.read(cluster, RECORD)
    old = Record() if written is None else Record.decode(written, disk.origin(cluster, RECORD))
    contents = {path: text.encode() for path, text in (files or {}).items()}
    changes, disowned = [], []
    for path, content in contents.items():
        if (there := disk.read(cluster, path)) == content:
            continue
        if there is not None and path not in old.files and not is_marked(there):
            hint = "move it away, or delete it to let fleetgen write its own"
            message = "a file that fleetgen did not write is in the way"
            obstacles.append(Finding("stale-output", message, disk.origin(cluster, path), hint, clusters=(cluster,)))
        changes.append(Change(path, there, content))
    for path in sorted(old.files - contents.keys()):
        if (there := disk.read(cluster, path)) is not None and old.wrote(path, there):
            changes.append(Change(path, there, None))
        elif there is not None:
            disowned.append(path)
    new = Record.of(contents, identity)
    record = Change(RECORD, written, None if files is None else new.encoded())
    both = old | new
    return ClusterPlan(
        cluster, both.cluster, files or {}, record, both.encoded() if changes else b"", changes, disowned
    )


class _Disk:
    """Reads below the output folder, and never through a symbolic link."""

    def __init__(self, root: Path, name: str) -> None:
        self._top, self._name = str(root / name), name
        self._is_folder = cache(self._check_folder)

    def origin(self, *parts: str) -> Origin:
        return Origin("/".join((self._name, *parts)))

    def has_record(self, cluster: str) -> bool:
        folder = f"{self._top}/{cluster}"
        return not os.path.islink(folder) and os.path.isfile(f"{folder}/{RECORD}")

    def _exists_as(self, path: str, kind: int) -> bool:
        try:
            mode = stat.S_IFMT(os.lstat(f"{self._top}/{path}").st_mode)
        except FileNotFoundError:
            return False
        if mode != kind:
            found = "a symbolic link" if mode == stat.S_IFLNK else "something else"
            message = f"{found} stands where fleetgen keeps a {'folder' if kind == stat.S_IFDIR else 'file'}"
            raise FindingError("stale-output", message, self.origin(path), "remove it")
        return True

    def _check_folder(self, path: str) -> bool:
        parent = os.path.dirname(path)
        return (not parent or self._is_folder(parent)) and self._exists_as(path, stat.S_IFDIR)

    def read(self, cluster: str, path: str) -> bytes | None:
        path = f"{cluster}/{path}"
        if not (self._is_folder(path.rpartition("/")[0]) and self._exists_as(path, stat.S_IFREG)):
            return None
        with open(f"{self._top}/{path}", "rb", buffering=0) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _MOST_TO_READ))
