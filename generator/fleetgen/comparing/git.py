"""Reads a commit's files with git's plumbing, which uses no index, working tree, attributes or network."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from fleetgen.errors import UnfinishedError, UsageError
from fleetgen.model.text import quoted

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
