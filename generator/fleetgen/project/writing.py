"""Writes several files, all or none.

Each file is staged twice, new and old, so that after the first rename neither going on nor going back needs any space.
A list of them is staged last. With it, the next run undoes what a killed one began.
"""

import errno
import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import msgspec

from fleetgen.cache.replay import unrecorded
from fleetgen.errors import UnfinishedError
from fleetgen.model.finding import FindingError
from fleetgen.project.folder import Folder

STAGING = ".fleetgen-staging"
_JOURNAL = "journal"
_UNTOUCHED = "nothing was changed"
_NO_LOCKS_HERE = (errno.EBADF, errno.ENOLCK, errno.ENOTSUP)  # some network file systems


class FileChange(NamedTuple):
    name: str
    old: bytes | None
    new: bytes | None
    """None where there is no such file."""


class NewFolder(NamedTuple):
    """Generated files in a folder that is not there yet. It takes one rename, instead of one for each file."""

    name: str
    files: Mapping[str, bytes]


class _Journal(msgspec.Struct):
    files: list[tuple[str, str | None]] = []
    """The name of each file and the digest of its new content, in the order of writing."""
    folders: list[str] = []
    """Those that are made for new files, outermost first."""
    move: tuple[str, str] | None = None


def save(
    root: Path,
    changes: Sequence[FileChange | NewFolder],
    move: tuple[str, str] | None = None,
    *,
    is_generated: bool = False,
) -> None:
    """Makes the changes in their order, and then renames a folder. For the user's own files, call `recover` first.

    The user's own files are synced, and one that is read-only or has just been saved is refused. Generated files are
    not, since one fsync for each would cost more than the rest of a run.
    """
    staging, is_new = root / STAGING, not root.exists()
    digests = [(change.name, _digest(change)) for change in changes]
    folders = _folders_of(name for name, digest in digests if digest)
    journal = _Journal(digests, [name for name in folders if not (root / name).exists()], move)
    try:
        _clear(root)
        staging.mkdir(mode=0o700, parents=True)
        _stage_folders({f"{staging}/{n}.new": new.files for n, new in enumerate(changes) if isinstance(new, NewFolder)})
        for number, change in enumerate(changes):
            if isinstance(change, NewFolder):
                continue
            status = None if is_generated else _check_writable(change, root / change.name)
            for side, content in (("new", change.new), ("old", change.old)):
                if content is not None and change.new is not None:
                    _stage(f"{staging}/{number}.{side}", content, status, is_synced=not is_generated)
        _stage(f"{staging}/{_JOURNAL}", msgspec.json.encode(journal), None, is_synced=not is_generated)
        _commit(root, journal)
        is_new = False
    except OSError as error:
        raise UnfinishedError(f"cannot write the files: {error}", _UNTOUCHED) from None
    finally:
        _clear(root)
        with suppress(OSError):
            if is_new:
                root.rmdir()


def _digest(change: FileChange | NewFolder) -> str | None:
    content = b"" if isinstance(change, NewFolder) else change.new
    return None if content is None else sha256(content).hexdigest()


def _folders_of(names: Iterable[str]) -> list[str]:
    """Outermost first."""
    parents = filter(None, {name.rpartition("/")[0] for name in names})
    return sorted({folder for parent in parents for folder in accumulate(parent.split("/"), os.path.join)})


def recover(root: Path) -> None:
    """Undoes a run that was killed half way. A file that someone has changed since stays as it is."""
    try:
        journal = msgspec.json.decode(Folder(root).bytes(f"{STAGING}/{_JOURNAL}"), type=_Journal)
    except (FindingError, msgspec.DecodeError):  # there was no such run, or it had not begun to write
        journal = _Journal()
    is_unmoved = journal.move and (root / journal.move[0]).exists()
    if is_unmoved or any((root / STAGING / f"{number}.new").exists() for number in range(len(journal.files))):
        _go_back(root, journal, partial(_is_as_listed, Folder(root)))
        print("An earlier fleetgen was stopped while it wrote. Its changes were undone.", file=sys.stderr)
    _clear(root)


def _clear(root: Path) -> None:
    """The journal goes first, as it is wrong without the files beside it. No link is followed."""
    staging = root / STAGING
    with suppress(OSError):
        (staging / _JOURNAL if staging.is_dir() and not staging.is_symlink() else staging).unlink()
    shutil.rmtree(staging, ignore_errors=True)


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


def _stage(path: str, content: bytes, like: os.stat_result | None, *, is_synced: bool) -> None:
    with open(path, "xb", buffering=0) as file:
        while content:
            content = content[file.write(content) :]
        if like:
            with suppress(PermissionError):  # only root may give a file away
                os.fchown(file.fileno(), like.st_uid, like.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
        if is_synced:
            os.fsync(file.fileno())


def _stage_folders(folders: Mapping[str, Mapping[str, bytes]]) -> None:
    """Creating a file is mostly the kernel's work, which a second thread nearly halves."""
    waiting = iter(folders.items())
    failures: list[BaseException] = []

    def stage() -> None:
        try:
            for path, files in waiting:
                _stage_folder(path, files)
        except BaseException as failure:  # Ctrl-C too
            failures.append(failure)

    helper = Thread(target=stage)  # importing an executor would take a third of what this saves
    with suppress(RuntimeError):  # a container may allow no further thread
        if len(folders) > 1:
            helper.start()
    stage()
    if helper.ident:
        helper.join()
    if failures:
        raise failures[0]


def _stage_folder(path: str, files: Mapping[str, bytes]) -> None:
    for folder in ("", *_folders_of(files)):
        os.mkdir(f"{path}/{folder}")
    for name, content in files.items():
        _stage(f"{path}/{name}", content, None, is_synced=False)


def _commit(root: Path, journal: _Journal) -> None:
    try:
        for folder in journal.folders:
            (root / folder).mkdir()
        for number, (name, digest) in enumerate(journal.files):
            if digest is None:
                os.replace(f"{root}/{name}", f"{root}/{STAGING}/{number}.old")
            else:
                os.replace(f"{root}/{STAGING}/{number}.new", _target(root, name))
        if journal.move:
            os.rename(root / journal.move[0], root / journal.move[1])
    except BaseException:  # Ctrl-C too
        _go_back(root, journal)
        raise
    _remove_if_empty(root, {str(up) for name, digest in journal.files if not digest for up in Path(name).parents[:-1]})


def _target(root: Path, name: str) -> str:
    """A link stays a link."""
    return os.path.realpath(path) if os.path.islink(path := f"{root}/{name}") else path


def _is_as_listed(folder: Folder, name: str, digest: str | None) -> bool:
    """A journal may come with a pull request, so only the project's own files count."""
    with suppress(FindingError):
        return digest is not None and sha256(folder.bytes(name)).hexdigest() == digest
    return False


def _go_back(root: Path, journal: _Journal, may_undo: Callable[[str, str | None], bool] = lambda *_: True) -> None:
    try:
        for number, (name, digest) in reversed(list(enumerate(journal.files))):
            old, new = (root / STAGING / f"{number}.{side}" for side in ("old", "new"))
            if new.exists() or not may_undo(name, digest):
                continue
            if old.exists():
                os.replace(old, _target(root, name))
            elif digest:
                os.replace(root / name, new)
    except OSError as error:
        hint = "every file is whole, old or new; run the same command again to finish"
        raise UnfinishedError(f"cannot finish writing, nor undo it: {error}", hint) from None
    _remove_if_empty(root, set(filter(Folder(root).holds, journal.folders)))


def _remove_if_empty(root: Path, folders: set[str]) -> None:
    for name in sorted(folders, reverse=True):
        with suppress(OSError):
            (root / name).rmdir()


@contextmanager
def locked(root: Path, *, shared: bool = False) -> Iterator[None]:
    """Locks the project's folder itself, so no lock file exists to be committed or left behind."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another fleetgen in this project to finish.", file=unrecorded(sys.stderr), flush=True)
            fcntl.flock(descriptor, kind)
        except OSError as error:
            if error.errno not in _NO_LOCKS_HERE:
                raise
        yield
    finally:
        os.close(descriptor)
