"""A project as it was at a commit, in a scratch folder.

Only what the project reads is copied, as it may share its repository with much else. The scratch folder
mirrors the repository's absolute path, so a relative path leads to the same place in both.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fleetgen.comparing.git import LINK, SUBMODULE, Commit, TreeEntry
from fleetgen.documents.reader import Reader
from fleetgen.model.finding import FindingError
from fleetgen.project.file_texts import MAX_FILE_SIZE
from fleetgen.project.folder import Folder
from fleetgen.project.load.settings import read_settings
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE, Settings
from fleetgen.schemas.scope import Log, Scope


@contextmanager
def snapshot(commit: Commit, project: Path) -> Iterator["Snapshot"]:
    with TemporaryDirectory(prefix="fleetgen-") as scratch:
        yield Snapshot(commit, project, Path(scratch).resolve())


class Snapshot(Folder):
    def __init__(self, commit: Commit, project: Path, scratch: Path) -> None:
        self._commit, self._scratch = commit, scratch
        super().__init__(self._mirrored(project))
        self.submodules: list[str] = []
        """The submodules among the project's folders. Their files are not in the commit."""
        self._top = self._mirrored(commit.top)
        self._top.mkdir(parents=True, exist_ok=True)
        entries = commit.tree()
        self._waiting = {f"{self._top}/{entry.path}": entry for entry in entries}
        self._make_links([entry for entry in entries if entry.mode == LINK])
        self._copy([CLUSTERS_FILE, SETTINGS_FILE])
        with suppress(FindingError):  # reported when the project is read
            if settings := read_settings(self, Reader(), Scope(Log())):
                self._copy_inputs(settings, project)

    def bytes(self, name: str, most: int = MAX_FILE_SIZE) -> bytes:
        """A def may name a script anywhere in the project."""
        if "\0" not in name and not os.path.isfile(self.root / name):
            self._copy([name])
        return super().bytes(name, most)

    @property
    def repository(self) -> Path:
        return self._top

    def expect(self, name: str) -> None:
        self._copy([name])

    def _mirrored(self, path: Path) -> Path:
        return self._scratch / path.relative_to(path.anchor)

    def _make_links(self, links: list[TreeEntry]) -> None:
        """Makes all the commit's links before any file is copied, since any of them may lie on the way to one."""
        for entry, content in zip(links, self._commit.contents(links), strict=True):
            path, target = self._top / entry.path, Path(os.fsdecode(content))
            if self._make_room(path):
                path.symlink_to(self._mirrored(target) if target.is_relative_to(self._commit.top) else target)

    def _make_room(self, path: Path) -> bool:
        """Makes the parent folders. False if the path is taken or leads through a link, as in a crafted tree."""
        if os.path.realpath(path) != str(path) or os.path.lexists(path):
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        return True

    def _copy(self, names: Iterable[str]) -> None:
        """Copies these files and folders, and everything that the links among them lead to."""
        wanted = tuple(f"{os.path.realpath(self.root / name)}/" for name in names)
        found = {path: entry for path, entry in self._waiting.items() if f"{path}/".startswith(wanted)}
        for path, entry in self._waiting.items():
            if entry.mode == SUBMODULE and (path in found or any(name.startswith(f"{path}/") for name in wanted)):
                self.submodules.append(entry.path)
        for path in found:
            del self._waiting[path]
        files = {path: entry for path, entry in found.items() if entry.mode not in (LINK, SUBMODULE)}
        for path, content in zip(files, self._commit.contents(list(files.values())), strict=True):
            if self._make_room(Path(path)):
                Path(path).write_bytes(content)
        if links := [path for path, entry in found.items() if entry.mode == LINK]:
            self._copy(links)

    def _copy_inputs(self, settings: Settings, project: Path) -> None:
        before, star, _ = settings.defs.partition("*")
        crds = [entry.value for entry in settings.source.items("crds") if not entry.has_fault()]
        crds = [name for name in crds if "\0" not in name]
        self._copy([os.path.dirname(before) if star else before, settings.templates, *crds])
        for name in crds:  # those that are not in the commit are the same on both sides
            path = Path(os.path.normpath(self.root / name))
            if path.is_relative_to(self._scratch) and (project / name).exists() and self._make_room(path):
                path.symlink_to((project / name).resolve())
