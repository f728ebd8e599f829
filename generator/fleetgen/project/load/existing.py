"""Reads the files that the clusters list under `existing`."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from hashlib import sha256
from itertools import takewhile

from fleetgen.documents.document import Document
from fleetgen.documents.manifests import read_manifests
from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import MAX_DEPTH
from fleetgen.documents.tally import Tally
from fleetgen.model.finding import Finding, FindingError
from fleetgen.model.quantity import MIB
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted
from fleetgen.project.folder import Folder
from fleetgen.project.layout import empty_file, files_under
from fleetgen.project.load.inputs import Inputs

_NOT_MANIFESTS = (".md", ".bak", ".disabled", ".off", ".orig", "~")
_WILD = regex(r"[*?\[]")


def read_existing(inputs: Inputs, folder: Folder, findings: list[Finding]) -> None:
    """A glob with a fault stays out of `inputs.existing`."""
    files = _Files(folder, findings)
    for layer in (*inputs.defaults, *inputs.clusters.values()):
        for glob in (one for one in layer.items("existing") if not one.has_fault()):
            try:
                names = _names(folder, glob)
                found = [files.documents(name) for name in names]
            except FindingError as error:
                findings.append(error.finding)
                continue
            if None not in found:
                inputs.existing[glob.value] = [document for documents in found for document in documents or ()]
                inputs.existing_digests[glob.value] = b"".join(files.digests[name] for name in names)


def _names(folder: Folder, glob: YamlNode) -> list[str]:
    if not folder.holds(glob.value):
        hint = "put the files in the project, and name them from its top folder"
        raise FindingError("invalid-value/existing", f"{quoted(glob.value)} leads outside the project", glob.at(), hint)
    if glob.value.count("/") > MAX_DEPTH:
        raise FindingError("input-limit", f"the glob is more than {MAX_DEPTH} folders deep", glob.at(), "shorten it")
    if names := [name for name in matching(folder, glob.value) if not name.lower().endswith(_NOT_MANIFESTS)]:
        return names
    hint = "name the files from the folder of clusters.yaml, such as cluster/*.yaml; ** stands for any folders"
    raise FindingError("invalid-value/existing", f"{quoted(glob.value)} matches no file", glob.at(), hint)


class _Files:
    """Reads each file once, however many clusters list it."""

    def __init__(self, folder: Folder, findings: list[Finding]) -> None:
        self._folder, self._findings = folder, findings
        self._read: dict[str, list[Document] | None] = {}
        self._tally = Tally()
        self.digests: dict[str, bytes] = {}

    def documents(self, name: str) -> list[Document] | None:
        """None for a file with a fault."""
        if name not in self._read:
            try:
                self._read[name] = None if self._tally.is_past else self._parsed(name)
            except FindingError as error:
                self._read[name] = None
                self._findings.append(error.finding)
        return self._read[name]

    def _parsed(self, name: str) -> list[Document]:
        text = self._folder.manifest_text(name, partial(self._folder.bytes, name), self._tally)
        digest = sha256(f"{name!a}".encode())
        for start in range(0, len(text), MIB):  # a dump is too large to hold twice
            digest.update(text[start : start + MIB].encode(errors="surrogatepass"))
        self.digests[name] = digest.digest()
        if not text or text.isspace():
            self._findings.append(empty_file(name))
        is_undecoded = self._folder.is_undecoded(name)
        documents = read_manifests(text, name, self._tally, is_undecoded=is_undecoded, faults=self._findings)
        return self._folder.redacted(name, documents)


def matching(folder: Folder, glob: str) -> list[str]:
    """`**` is any number of folders, and a folder's own name is all that is in it. Hidden files do not match.

    Raises FindingError for a folder that cannot be listed, which the standard library would pass over.
    """
    parts = os.path.normpath(glob).split("/")
    fixed = list(takewhile(lambda part: not _WILD.search(part), parts))
    top = "/".join(fixed)
    folder.expect(top)
    if len(fixed) == len(parts):
        is_folder = os.path.isdir(folder.root / top)
        return list(files_under(folder, top)) if is_folder else [] if folder.lacks(top) else [top]
    return list(dict.fromkeys(_below(folder, top, parts[len(fixed) :], set())))


def _below(folder: Folder, parent: str, parts: list[str], seen: set[tuple[str, int]]) -> Iterator[str]:
    if (visit := (os.path.realpath(folder.root / parent), len(parts))) in seen or os.path.isfile(visit[0]):
        return
    seen.add(visit)
    part, *rest = parts
    if part == "**":
        yield from _below(folder, parent, rest or ["*"], seen if rest else set())
    for name in (name for name in folder.names(parent) if fnmatchcase(name, part) and not name.startswith(".")):
        path = os.path.join(parent, name)
        if not os.path.isdir(folder.root / path):
            yield from () if rest else [path]
        elif rest or part == "**":
            yield from _below(folder, path, parts if part == "**" else rest, seen)
