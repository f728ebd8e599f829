"""Writes the files of an edit or an import, all or none.

Each file is staged twice, new and old, so that after the first rename neither going on nor going back needs any space.
A list of them is staged last. With it, the next run undoes what a killed one began. These files cannot be generated
again, so they are synced.
"""

import logging
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from fleetgen.errors import UnfinishedError
from fleetgen.model.finding import FindingError
from fleetgen.project.folder import Folder

STAGING = ".fleetgen-edit"
_JOURNAL = "journal"
_UNTOUCHED = "nothing was changed"


class FileChange(NamedTuple):
    name: str
    old: bytes | None
    """None for a new file."""
    new: bytes


class _Journal(msgspec.Struct):
    files: dict[str, str]
    """The digest of each file's new content, in the order of staging."""
    folders: list[str]
    """Those that are made for new files, outermost first."""
    move: tuple[str, str] | None


def save(root: Path, changes: Sequence[FileChange], move: tuple[str, str] | None = None) -> None:
    """Call `recover` first."""
    staging = root / STAGING
    missing = (str(parent) for change in changes for parent in reversed(Path(change.name).parents))
    folders = [name for name in dict.fromkeys(missing) if not (root / name).exists()]
    journal = _Journal({change.name: sha256(change.new).hexdigest() for change in changes}, folders, move)
    try:
        staging.mkdir(mode=0o700)
        for number, change in enumerate(changes):
            status = _check_writable(change, root / change.name)
            _stage(staging / f"{number}.new", change.new, status)
            if change.old is not None:
                _stage(staging / f"{number}.old", change.old, status)
        _stage(staging / _JOURNAL, msgspec.json.encode(journal), None)
        _commit(root, journal)
    except OSError as error:
        raise UnfinishedError(f"cannot write the files: {error}", _UNTOUCHED) from None
    finally:
        _clear(root)


def recover(root: Path) -> None:
    """Undoes a run that was killed half way. A file that someone has changed since stays as it is."""
    try:
        journal = msgspec.json.decode(Folder(root).bytes(f"{STAGING}/{_JOURNAL}"), type=_Journal)
    except (FindingError, msgspec.DecodeError):  # there was no such run, or it had not begun to write
        journal = _Journal({}, [], None)
    is_unmoved = journal.move and (root / journal.move[0]).exists()
    if is_unmoved or any((root / STAGING / f"{number}.new").exists() for number in range(len(journal.files))):
        _go_back(root, journal)
        logging.getLogger(__name__).warning("An earlier fleetgen was stopped while it wrote. Its changes were undone.")
    _clear(root)


def _clear(root: Path) -> None:
    """The journal goes first, as it is wrong without the files beside it. No link is followed."""
    if not (root / STAGING).is_symlink():
        with suppress(OSError):
            (root / STAGING / _JOURNAL).unlink()
    shutil.rmtree(root / STAGING, ignore_errors=True)


def _check_writable(change: FileChange, target: Path) -> os.stat_result | None:
    """Needed because a rename would silently replace a read-only file, or one that an editor has just saved."""
    if change.old is None:
        if os.path.lexists(target):
            raise UnfinishedError(f"{change.name} is there already", _UNTOUCHED)
        return None
    status = target.stat()
    if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise UnfinishedError(f"{change.name} is read-only", _UNTOUCHED)
    if target.read_bytes() != change.old:
        raise UnfinishedError(f"{change.name} was changed while the edit was checked", f"{_UNTOUCHED}; try again")
    return status


def _stage(path: Path, content: bytes, like: os.stat_result | None) -> None:
    with open(path, "xb") as file:
        file.write(content)
        file.flush()
        if like:
            with suppress(PermissionError):  # only root may give a file away
                os.fchown(file.fileno(), like.st_uid, like.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
        os.fsync(file.fileno())


def _commit(root: Path, journal: _Journal) -> None:
    try:
        for folder in journal.folders:
            (root / folder).mkdir()
        for number, name in enumerate(journal.files):
            os.replace(root / STAGING / f"{number}.new", (root / name).resolve())  # a link stays a link
        if journal.move:
            os.rename(root / journal.move[0], root / journal.move[1])
    except BaseException:  # Ctrl-C too
        _go_back(root, journal)
        raise


def _written(root: Path, journal: _Journal) -> dict[int, str]:
    """The files that have their new content. A journal may come with a pull request, so only the project's count."""
    written = {}
    for number, (name, digest) in enumerate(journal.files.items()):
        with suppress(FindingError):
            is_staged = (root / STAGING / f"{number}.new").exists()
            if not is_staged and sha256(Folder(root).bytes(name)).hexdigest() == digest:
                written[number] = name
    return written


def _go_back(root: Path, journal: _Journal) -> None:
    try:
        for number, name in reversed(_written(root, journal).items()):
            if (old := root / STAGING / f"{number}.old").exists():
                os.replace(old, (root / name).resolve())
            else:
                (root / name).unlink()
    except OSError as error:
        hint = "every file is whole, old or new; run the same command again to finish"
        raise UnfinishedError(f"cannot finish writing, nor undo it: {error}", hint) from None
    for folder in filter(Folder(root).holds, reversed(journal.folders)):
        with suppress(OSError):
            (root / folder).rmdir()
