"""A project as it was at a commit, in a scratch folder.

Only what the project reads is copied, as it may share its repository with much else. The scratch folder
mirrors the repository's absolute path, so a relative path leads to the same place in both.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec import Struct

from fleetgen.documents.reader import Reader
from fleetgen.errors import UnfinishedError, UsageError
from fleetgen.model.finding import FindingError
from fleetgen.model.text import quoted
from fleetgen.project.file_texts import MAX_FILE_SIZE
from fleetgen.project.folder import Folder
from fleetgen.project.load.settings import read_settings
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE, Settings
from fleetgen.schemas.scope import Log, Scope

LINK, SUBMODULE = "120000", "160000"
_FETCH = "fetch it, as with `git fetch --unshallow`; on GitHub Actions, give actions/checkout `fetch-depth: 0`"


class TreeEntry(NamedTuple):
    mode: str
    object: str
    path: str
    """Relative to the top of the repository."""


def _git(folder: Path, *arguments: str, feed: str = "") -> subprocess.CompletedProcess[bytes]:
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
    if "GIT_WORK_TREE" not in environment:  # set alone, as in a hook, it makes any folder the top of the tree
        environment.pop("GIT_DIR", None)
    try:
        return subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, input=feed.encode(), capture_output=True, check=False
        )
    except FileNotFoundError:
        raise UnfinishedError("git is not installed", "`fleetgen diff` needs it on PATH") from None


def _line(output: bytes) -> str:
    return os.fsdecode(output).partition("\n")[0]


class Commit(Struct, frozen=True):
    top: Path
    ref: str
    id: str

    @classmethod
    def find(cls, folder: Path, ref: str) -> "Commit":
        located = _git(folder, "rev-parse", "--show-toplevel")
        if located.returncode:
            reason = _line(located.stderr).removeprefix("fatal: ")
            raise UsageError(f"git cannot read {folder}: {reason}", "`fleetgen diff` compares with a git commit")
        top = Path(_line(located.stdout)).resolve()
        if ref.startswith(("-", "^")) or ".." in ref:
            hint = "name one commit; for where a branch began, use $(git merge-base main HEAD)"
            raise UsageError(f"{quoted(ref)} is not a git ref", hint)
        # In two steps, as a suffix would become a part of a ref such as `:/text`.
        named = _line(_git(top, "rev-parse", "--verify", "--quiet", ref).stdout)
        if named and (found := _line(_git(top, "rev-parse", "--verify", "--quiet", f"{named}^{{commit}}").stdout)):
            return cls(top, ref, found)
        if _line(_git(top, "rev-parse", "--is-shallow-repository").stdout) == "true":
            raise UsageError(f"{quoted(ref)} is not in this clone, which is shallow", _FETCH)
        hint = "make a first commit" if ref == "HEAD" else "name a branch, a tag or a commit; fetch it if it is remote"
        raise UsageError(f"git knows no commit called {quoted(ref)}", hint)

    def tree(self) -> list[TreeEntry]:
        entries = []
        for record in self._output("ls-tree", "-r", "-z", self.id).split(b"\0")[:-1]:
            header, _, path = os.fsdecode(record).partition("\t")
            mode, _, name = header.split()
            if {"", ".", ".."}.isdisjoint(path.split("/")):  # git itself would not check these out
                entries.append(TreeEntry(mode, name, path))
        return entries

    def contents(self, entries: Sequence[TreeEntry]) -> list[bytes]:
        if not entries:
            return []
        output = self._output("cat-file", "--batch", feed="".join(f"{entry.object}\n" for entry in entries))
        contents, at = [], 0
        for entry in entries:
            start = output.index(b"\n", at) + 1
            if not (size := output[at:start].split()[-1]).isdigit():
                raise self._unreadable(f"this clone lacks {entry.path}")
            contents.append(output[start : start + int(size)])
            at = start + int(size) + 1
        return contents

    def _output(self, *arguments: str, feed: str = "") -> bytes:
        if (result := _git(self.top, *arguments, feed=feed)).returncode:
            raise self._unreadable(_line(result.stderr))
        return result.stdout

    def _unreadable(self, reason: str) -> UnfinishedError:
        hint = "in a partial clone, fetch the files of that commit first, as `git diff REF` does"
        return UnfinishedError(f"git cannot read {self.ref}: {reason}", hint)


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
