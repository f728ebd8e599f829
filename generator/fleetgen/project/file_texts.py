"""Reads a file's bytes as text, and keeps the text so that a finding can show its line."""

import codecs
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from fleetgen.documents.credentials import masked
from fleetgen.documents.document import Document
from fleetgen.documents.excerpts import Excerpts
from fleetgen.documents.manifests import read_manifests
from fleetgen.documents.redaction import redacted
from fleetgen.documents.tally import MAX_SIZE, Tally
from fleetgen.errors import UsageError
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.quantity import MIB

MAX_FILE_SIZE = 4 * MIB
_LONGEST_EXCERPT = 1000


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


def read_limited(path: Path | str, name: str, most: int = MAX_FILE_SIZE) -> bytes:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = file.read((size or most) + 1) if size <= most else b""
    if max(size, len(data)) > most:
        raise FindingError("input-limit", f"the file is larger than {most // MIB} MiB", Origin(name), "split it up")
    return data


class FileTexts:
    """The texts of the files that were read, so that a finding can show its line. Names are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}
        self._undecoded: set[str] = set()
        self._in_other_encodings: set[str] = set()
        self._excerpts: dict[str, Excerpts | None] = {}
        """For each file of another tool. None until it is parsed."""

    def remember(self, name: str, text: str) -> None:
        """Keeps the text of another tool's file that was read by other means."""
        self._texts[name], self._excerpts[name] = text, None

    def redacted(self, name: str, documents: list[Document]) -> list[Document]:
        """Takes the credentials out of the documents of a manifest. Every one has to pass through here."""
        for document in documents:
            document.data = redacted(document.data)
        self._excerpts[name] = Excerpts(documents)
        return documents

    def manifest_text(self, name: str, read: Callable[[int], bytes], tally: Tally) -> str:
        """Reads a manifest by calling `read` with the size limit.

        A large file stays undecoded, with one character for each byte. A single emoji would otherwise make Python use
        four bytes for every character.
        """
        self._excerpts[name] = Excerpts([])
        tally.add_file(name, len(data := read(MAX_SIZE)))
        if encoding_of(data) != "utf-8":
            self._in_other_encodings.add(name)
        if len(data) <= MAX_FILE_SIZE or not self.is_in_utf8(name):
            text = decode(data, name)
        else:
            self._undecoded.add(name)
            text = str(memoryview(data)[3 * data.startswith(codecs.BOM_UTF8) :], "latin-1")
            del data  # so that there are never three copies
            text = text.replace("\r\n", "\n")
        self._texts[name] = text
        return text

    def is_in_utf8(self, name: str) -> bool:
        return name not in self._in_other_encodings

    def is_undecoded(self, name: str) -> bool:
        return name in self._undecoded

    def excerpt(self, origin: Origin) -> str | None:
        """The line at `origin`, as a report may quote it."""
        if not (line := self.line(origin)):
            return None
        if origin.file not in self._excerpts:
            return masked(line[: origin.column + _LONGEST_EXCERPT])
        if (excerpts := self._excerpts[origin.file]) is None:
            try:
                excerpts = Excerpts(read_manifests(self._texts[origin.file], origin.file))
            except FindingError:
                excerpts = Excerpts([])
            self._excerpts[origin.file] = excerpts
        return excerpts.of(line, origin.line)

    def line(self, origin: Origin) -> str | None:
        """The line at `origin`, if it is in a file that was read."""
        text = self._texts.get(origin.file, "")
        if len(text) > MAX_FILE_SIZE or self.is_undecoded(origin.file):  # a list of a dump's lines would be huge
            found = re.match(rf"(?:.*\n){{{origin.line - 1}}}+(.{{0,1000}})$", text, re.MULTILINE)
            line = found and found[1]
            return line.encode("latin-1").decode(errors="replace") if line and self.is_undecoded(origin.file) else line
        if origin.file not in self._lines:
            self._lines[origin.file] = text.split("\n")
        return "".join(self._lines[origin.file][origin.line - 1 : origin.line]) or None


def read_argument(path: Path, limit: int) -> tuple[str, bytes]:
    """Returns the file's name for messages, and at most `limit` + 1 bytes of it. `-` is standard input."""
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    try:
        with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as stream:
            return name, stream.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
