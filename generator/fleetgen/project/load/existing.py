"""Reads the files that the clusters list under `existing`."""

from functools import partial

from fleetgen.documents.document import Document
from fleetgen.documents.manifests import read_manifests
from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import MAX_DEPTH
from fleetgen.documents.tally import Tally
from fleetgen.model.finding import Finding, FindingError
from fleetgen.model.text import quoted
from fleetgen.project.folder import Folder
from fleetgen.project.globs import matching
from fleetgen.project.load.ignored import empty_file
from fleetgen.project.load.inputs import Inputs

_NOT_MANIFESTS = (".md", ".bak", ".disabled", ".off", ".orig", "~")


def read_existing(inputs: Inputs, folder: Folder, findings: list[Finding]) -> None:
    """A glob with a fault stays out of `inputs.existing`."""
    files = _Files(folder, findings)
    for layer in (*inputs.defaults, *inputs.clusters.values()):
        for glob in (one for one in layer.items("existing") if not one.has_fault()):
            try:
                found = [files.documents(name) for name in _names(folder, glob)]
            except FindingError as error:
                findings.append(error.finding)
                continue
            if None not in found:
                inputs.existing[glob.value] = [document for documents in found for document in documents or ()]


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
        if not text or text.isspace():
            self._findings.append(empty_file(name))
        is_undecoded = self._folder.is_undecoded(name)
        documents = read_manifests(text, name, self._tally, is_undecoded=is_undecoded, faults=self._findings)
        return self._folder.redacted(name, documents)
