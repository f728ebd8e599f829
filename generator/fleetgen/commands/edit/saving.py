"""Writes an edit's files, all or none.

Each file is staged twice, new and old, so that after the first rename neither going on nor going back
needs any space. A kill leaves every file whole. These files cannot be generated again, so they are synced.
"""

import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleetgen.errors import UnfinishedError

STAGING = ".fleetgen-edit"
_UNTOUCHED = "nothing was changed"


class FileChange(NamedTuple):
    name: str
    old: bytes
    new: bytes


def clear_staging(root: Path) -> None:
    """Removes the staging folder, including one that a killed run left. It never follows a link."""
    shutil.rmtree(root / STAGING, ignore_errors=True)


def save(root: Path, changes: Sequence[FileChange], move: tuple[str, str] | None = None) -> None:
    staging = root / STAGING
    targets = [(root / change.name).resolve() for change in changes]  # a link stays a link
    try:
        staging.mkdir(mode=0o700)
        for number, (change, target) in enumerate(zip(changes, targets, strict=True)):
            status = _check_writable(change, target)
            _stage(staging / f"{number}.new", change.new, status)
            _stage(staging / f"{number}.old", change.old, status)
        _commit(staging, targets, (root / move[0], root / move[1]) if move else None)
    except OSError as error:
        raise UnfinishedError(f"cannot write the edit: {error}", _UNTOUCHED) from None
    finally:
        clear_staging(root)


def _check_writable(change: FileChange, target: Path) -> os.stat_result:
    """Needed because a rename would silently replace a read-only file, or one that an editor has just saved."""
    status = target.stat()
    if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise UnfinishedError(f"{change.name} is read-only", _UNTOUCHED)
    if target.read_bytes() != change.old:
        raise UnfinishedError(f"{change.name} was changed while the edit was checked", f"{_UNTOUCHED}; try again")
    return status


def _stage(path: Path, content: bytes, like: os.stat_result) -> None:
    with open(path, "xb") as file:
        file.write(content)
        file.flush()
        with suppress(PermissionError):  # only root may give a file away
            os.fchown(file.fileno(), like.st_uid, like.st_gid)
        os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
        os.fsync(file.fileno())


def _commit(staging: Path, targets: list[Path], move: tuple[Path, Path] | None) -> None:
    try:
        for number, target in enumerate(targets):
            os.replace(staging / f"{number}.new", target)
        if move:
            os.rename(*move)
    except BaseException:  # Ctrl-C too
        _go_back(staging, targets)
        raise


def _go_back(staging: Path, targets: list[Path]) -> None:
    try:
        for number, target in reversed(list(enumerate(targets))):
            if not (staging / f"{number}.new").exists():
                os.replace(staging / f"{number}.old", target)
    except OSError as error:
        hint = "every file is whole, old or new; run the same command again to finish"
        raise UnfinishedError(f"cannot finish the edit, nor undo it: {error}", hint) from None
