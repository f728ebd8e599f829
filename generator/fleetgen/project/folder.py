"""Access to the files of a project, and to nothing outside it."""

import codecs
import os
from collections.abc import Mapping
from pathlib import Path

from fleetgen.errors import UsageError
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.quantity import MIB
from fleetgen.project.settings import CLUSTERS_FILE

MAX_FILE_SIZE = 4 * MIB


def encoding_of(data: bytes) -> str:
    """The codec that a byte-order mark names. Decoding with it keeps the mark, as U+FEFF."""
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if data.startswith(codecs.encode("\ufeff", codec)):
            return codec
    return "utf-8"


def decode(data: bytes, name: str) -> str:
    """The text of a file, without its byte-order mark and with \\n for every line end."""
    codec = encoding_of(data)
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec).count("\n") + 1
        message = f"the byte 0x{data[error.start]:02x} is not valid {codec.upper()}"
        raise FindingError("yaml-syntax", message, Origin(name, line), "save the file as UTF-8") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_limited(path: Path | str, name: str) -> bytes:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = file.read(min(size or MAX_FILE_SIZE, MAX_FILE_SIZE) + 1)
    if len(data) > MAX_FILE_SIZE:
        raise FindingError("input-limit", "the file is larger than 4 MiB", Origin(name), "split it up")
    return data


class Folder:
    """A project's folder. `pending` holds edits that are not on disk yet, by file name."""

    def __init__(self, root: Path, pending: Mapping[str, bytes] | None = None) -> None:
        self.root = root.resolve()
        self._pending = pending or {}
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}

    @classmethod
    def find(cls, directory: Path | None) -> "Folder":
        """The project in `directory`, or by default the nearest one from here upwards."""
        start = directory or Path.cwd()
        for candidate in [start] if directory else [start, *start.parents]:
            if (candidate / CLUSTERS_FILE).exists():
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
        """For commands that also work outside a project: None there, unless one was asked for."""
        try:
            return cls.find(directory)
        except UsageError:
            if directory:
                raise
            return None

    def holds(self, name: str) -> bool:
        """Whether `name` stays inside the project, symbolic links followed."""
        if "\0" in name:
            return False
        root = str(self.root).rstrip(os.sep) + os.sep
        return (os.path.realpath(os.path.join(root, name)) + os.sep).startswith(root)

    def has(self, name: str) -> bool:
        return name in self._pending or os.path.lexists(self.root / name)

    def bytes(self, name: str) -> bytes:
        if name in self._pending:
            return self._pending[name]
        path = os.path.join(self.root, name)
        if not self.holds(name):
            message, hint = "leads outside the project", "put the file itself in the project"
        elif not os.path.isfile(path):
            message, hint = "is not a file", "check the name, and the target if it is a link"
        else:
            return read_limited(path, name)
        raise FindingError("invalid-value", f"{name} {message}", Origin(name), hint)

    def text(self, name: str) -> str:
        if name not in self._texts:
            self._texts[name] = decode(self.bytes(name), name)
        return self._texts[name]

    def line(self, origin: Origin) -> str | None:
        """The line at `origin`, if it is in a file that was read."""
        if origin.file not in self._lines:
            self._lines[origin.file] = self._texts.get(origin.file, "").split("\n")
        return "".join(self._lines[origin.file][origin.line - 1 : origin.line]) or None
