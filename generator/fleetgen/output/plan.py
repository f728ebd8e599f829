"""What has to change in `out/`, worked out before anything does."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from msgspec import Struct

from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.output import RECORD, Removal
from fleetgen.model.quantity import MIB
from fleetgen.output.impacts import ImpactFinder, in_order
from fleetgen.output.record import NOTICE_PREFIX, Notice, Record, is_marked, is_original
from fleetgen.project.writing import STAGING, FileChange

_MOST_TO_READ = 64 * MIB


class ClusterPlan(Struct):
    id: str
    identity: str
    files: Mapping[str, str]
    """Every file that the cluster should have. It is empty for a cluster that is gone."""
    record: FileChange
    interim: bytes
    """The record to keep while files change: it owns both the old ones and the new."""
    changes: list[FileChange]
    """Their names are paths in the cluster's folder."""
    disowned: list[str]
    """Files that are no longer wanted, but stay because someone else has rewritten them."""

    @property
    def removed(self) -> dict[str, str]:
        """The text of each file that is to be deleted."""
        return {path: old.decode(errors="replace") for path, old, new in self.changes if old and new is None}


class Plan(Struct):
    root: Path
    name: str
    """The output folder, as the project calls it."""
    finder: ImpactFinder
    clusters: list[ClusterPlan] = []
    obstacles: list[Finding] = []
    has_staging: bool = False
    """Whether a run was killed and left its staging folder."""
    copies: list[str] = []
    """Folders with a record that no cluster needs, and that fleetgen may not have written under their names."""
    notices: list[Notice] = []
    """What has to be removed by hand because of this run."""
    unprinted: dict[str, Notice] = {}
    """What earlier runs did not get to print, by file."""

    @property
    def folder(self) -> Path:
        return self.root / self.name

    @property
    def leaving(self) -> dict[str, list[Removal]]:
        """What has to be removed by hand, by cluster and in order."""
        found: dict[str, list[Removal]] = {}
        for notice in (*self.unprinted.values(), *self.notices):
            found.setdefault(notice.cluster, []).extend(notice.leaving)
        return {name: in_order(gone) for name, gone in found.items() if gone}

    def losses(self) -> Iterator[str]:
        """The files, runners and objects that it takes away, in words."""
        for cluster in self.clusters:
            for path, old, new in cluster.changes:
                where = f"{self.name}/{cluster.id}/{path}"
                if new is None:
                    yield where
                elif old is not None:
                    was, now = (self.finder.members({path: text.decode(errors="replace")}) for text in (old, new))
                    yield from (f"{name} from {where}" for name in was if name not in now)
        for notice in self.notices:
            gone = (one.target for one in notice.leaving if not one.returns)
            yield from (f"the {one.kind} {one.name} from {self.name}/{notice.cluster}" for one in gone)

    def files_of(self, cluster: str, identity: str) -> Mapping[str, str] | None:
        """The files that a cluster should have, also if its id has changed. None if the plan does not render it."""
        living = [one for one in self.clusters if one.record.new is not None]
        same = [one for one in living if one.id == cluster] or [one for one in living if one.identity == identity]
        return same[0].files if same else None


def plan_output(
    root: Path,
    name: str,
    wanted: Mapping[str, Mapping[str, str]],
    identities: Mapping[str, str],
    finder: ImpactFinder,
    *,
    whole: bool,
) -> Plan:
    """`wanted` and `identities` are by cluster id. If `whole`, they have every cluster, so any other one is gone."""
    plan = Plan(root, name, finder)
    disk = _Disk(root, name)
    present = sorted(os.listdir(plan.folder)) if plan.folder.is_dir() else []
    plan.has_staging = STAGING in present
    unwanted = [name for name in present if whole and name not in wanted and disk.has_record(name)]
    records = {}
    for cluster in filter(disk.has_record, present) if unwanted else ():
        with _noting(plan.obstacles):
            records[cluster] = Record.decode(disk.read(cluster, RECORD) or b"", disk.origin(cluster, RECORD))
    gone = [name for name in unwanted if name in records and is_original(name, records, identities)]
    plan.copies = [name for name in unwanted if name not in gone]
    for cluster in (*wanted, *gone):
        with _noting(plan.obstacles):
            identity = identities.get(cluster, "")
            plan.clusters.append(_plan_cluster(disk, cluster, wanted.get(cluster), identity, plan.obstacles))
    plan.notices = [notice for planned in plan.clusters if (notice := _notice(plan, planned)).leaving]
    for file in (file for file in present if file.startswith(NOTICE_PREFIX)):
        with _noting(plan.obstacles):
            notice = Notice.decode(disk.read(file) or b"", disk.origin(file))
            if (files := plan.files_of(notice.cluster, notice.identity)) is not None or whole:
                plan.unprinted[file] = notice.without(finder.state(files or {}).ids)
    return plan


@contextmanager
def _noting(obstacles: list[Finding]) -> Iterator[None]:
    try:
        yield
    except FindingError as error:
        obstacles.append(error.finding)


def _notice(plan: Plan, cluster: ClusterPlan) -> Notice:
    written = {path: old.decode(errors="replace") for path, old, _ in cluster.changes if old is not None}
    new = {path for path, old, _ in cluster.changes if old is None}
    before = {path: text for path, text in cluster.files.items() if path not in new} | written
    after = plan.files_of(cluster.id, cluster.identity) or {}
    return Notice(cluster.id, cluster.identity, tuple(plan.finder.removals(before, after) if written else ()))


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
        changes.append(FileChange(path, there, content))
    for path in sorted(old.files - contents.keys()):
        if (there := disk.read(cluster, path)) is not None and old.wrote(path, there):
            changes.append(FileChange(path, there, None))
        elif there is not None:
            disowned.append(path)
    new = Record.of(contents, identity, cluster)
    record = FileChange(RECORD, written, None if files is None else new.encoded())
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
            message = f"fleetgen needs a {'folder' if kind == stat.S_IFDIR else 'file'} here, and found {found}"
            raise FindingError("stale-output", message, self.origin(path), "remove it")
        return True

    def _check_folder(self, path: str) -> bool:
        parent = os.path.dirname(path)
        return (not parent or self._is_folder(parent)) and self._exists_as(path, stat.S_IFDIR)

    def read(self, *parts: str) -> bytes | None:
        path = "/".join(parts)
        parent = path.rpartition("/")[0]
        if not ((not parent or self._is_folder(parent)) and self._exists_as(path, stat.S_IFREG)):
            return None
        with open(f"{self._top}/{path}", "rb", buffering=0) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _MOST_TO_READ))
