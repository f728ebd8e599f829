"""Access to the files of a project, and to nothing outside it."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fleetgen.errors import UsageError
from fleetgen.model.finding import FindingError, Origin
from fleetgen.project.file_texts import MAX_FILE_SIZE, FileTexts, decode, read_limited
from fleetgen.project.settings import CLUSTERS_FILE


def _is_there(path: Path) -> bool:
    """A broken link counts as being there. Raises OSError if a folder on the way may not be entered."""
    return path.is_symlink() or path.exists()


def is_a_repository(folder: Path) -> bool:
    """In a container without git, GitHub's checkout has no .git."""
    return os.path.exists(folder / ".git") or str(folder) == os.environ.get("GITHUB_WORKSPACE")


def repository_of(folder: Path) -> Path:
    """The top of the git repository that holds `folder`; outside one, `folder` itself."""
    return next(filter(is_a_repository, (folder, *folder.parents)), folder)


class Folder(FileTexts):
    """A project's folder. `pending` holds edits that are not on disk yet, by file name."""

    def __init__(self, root: Path, pending: Mapping[str, bytes] | None = None) -> None:
        super().__init__(root)
        self._pending = pending or {}

    @classmethod
    def find(cls, directory: Path | None) -> "Folder":
        """The project in `directory`, or by default the nearest one from here upwards."""
        start = directory or Path.cwd()
        for candidate in [start] if directory else [start, *start.parents]:
            if _is_there(candidate / CLUSTERS_FILE):
                return cls(candidate)
        where = str(start) if directory else f"{start} or any folder above it"
        misnamed = (start / "clusters.yml").exists()
        raise UsageError(
            f"no {CLUSTERS_FILE} in {where}",
            f"rename clusters.yml to {CLUSTERS_FILE}"
            if misnamed
            else "name the project's folder with -C DIR, or start a project with `fleetgen init`",
        )

    @classmethod
    def around(cls, directory: Path | None) -> "Folder | None":
        """Like `find`, but returns None outside a project unless `directory` is given."""
        try:
            return cls.find(directory)
        except UsageError:
            if directory:
                raise
            return None

    @property
    def repository(self) -> Path:
        return repository_of(self.root)

    def holds(self, name: str) -> bool:
        """Whether `name` stays inside the project, symbolic links followed. git's own folder is no part of it."""
        if "\0" in name:
            return False
        root = str(self.root).rstrip(os.sep) + os.sep
        real = os.path.realpath(os.path.join(root, name)) + os.sep
        return real.startswith(root) and f"{os.sep}.git{os.sep}" not in real[len(root) - 1 :]

    def expect(self, name: str) -> None:
        """Announces that `name` and all that is in it will be read, so that a subclass can fetch those files first."""

    def has(self, name: str) -> bool:
        return name in self._pending or os.path.lexists(self.root / name)

    def lacks(self, name: str) -> bool:
        """Whether `name` is known not to be there, rather than out of reach."""
        if name in self._pending:
            return False
        if os.path.lexists(os.path.join(self.root, name)):
            return False
        path = self.root / name
        nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
        return nearest != path and os.access(nearest, os.X_OK)

    def names(self, name: str) -> list[str]:
        """The sorted names in a folder. A folder that does not exist has none."""
        with self._reading(name) as path:
            if self.lacks(name):
                return []
            os.stat(os.path.join(path, "."))  # fails for a folder that may be listed, but not entered
            pending = (os.path.split(file) for file in self._pending)
            added = (base for parent, base in pending if os.path.normpath(parent) == os.path.normpath(name))
            return sorted({*os.listdir(path), *added})

    def bytes(self, name: str, most: int = MAX_FILE_SIZE) -> bytes:
        if name in self._pending:
            return self._pending[name]
        with self._reading(name) as path:
            if not self.lacks(name):
                if stat.S_ISREG(mode := os.stat(path).st_mode):
                    return read_limited(path, name, most)
                if stat.S_ISDIR(mode):
                    self.names(name)  # raises a better error if it cannot be listed
        hint = "check the name, and the target if it is a link"
        raise FindingError("invalid-value/path", f"{name} is not a file", Origin(name), hint)

    @contextmanager
    def _reading(self, name: str) -> Iterator[str]:
        """Gives the path of `name`, and turns a failure to read it into a finding."""
        if not self.holds(name):
            hint = "put the file itself in the project"
            raise FindingError("invalid-value/path", f"{name} leads outside the project", Origin(name), hint)
        path = os.path.join(self.root, name)
        try:
            yield path
        except OSError as error:
            if os.path.islink(path) and error.errno in (errno.ENOENT, errno.ELOOP):
                message = f"{name} is a link to {os.readlink(path)}, which leads nowhere"
                hint = "restore what it links to, or delete the link"
            else:
                message = f"{name or 'the project'} cannot be read: {error.strerror}"
                hint = "check its permissions and those of the folders above it, or move it out of the project"
            raise FindingError("unreadable-file", message, Origin(name or "."), hint) from None

    def text(self, name: str, most: int = MAX_FILE_SIZE) -> str:
        if name not in self._texts:
            self._texts[name] = decode(self.bytes(name, most), name)
        return self._texts[name]
