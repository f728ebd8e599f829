"""What one call of Helm is given, as the reader of a script or of Terraform collects it."""

import os
import re

from fleetgen.documents.document import Document, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.placeholders import placeholders
from fleetgen.documents.tracing import source
from fleetgen.documents.woven import Woven, document_of, routed
from fleetgen.foreign.files import LOOSE_INSTALLS, ForeignFiles
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.regex import regex

_ASSIGNMENT = regex(r"((?:\\.|[^=,\\])+)=(\{[^}]*\}(?=,|$)|(?:\\.|[^,\\])*)")


def node_of(text: Woven, fallback: Origin) -> YamlNode:
    return YamlNode(text, text.strands[0].origin if text.strands else fallback)


class Install:
    """`fields` may have `name`, `namespace`, `chart`, `version` and `cluster`. Add layers in the order of Helm."""

    def __init__(self, files: ForeignFiles, origin: Origin) -> None:
        self._files, self.origin = files, origin
        self.fields: dict[str, YamlNode] = {}
        self.layers: list[dict[str, YamlNode]] = []
        self._templates: set[str] = set()

    def add_file(self, name: str, written: Origin) -> None:
        """The place of a file's name is that of the install, from whose folder the path leads."""
        path = os.path.relpath(name, os.path.dirname(self.origin.file) or os.curdir)
        self.layers.append({"file": YamlNode(path, written)})

    def add_unknown(self, cause: str, origin: Origin) -> None:
        self.layers.append({"unknown": YamlNode(cause, origin)})

    def add_assignment(self, name: YamlNode, value: YamlNode, *, as_text: bool) -> None:
        item = {"name": name, "value": value, "forceString": YamlNode(as_text)}
        self.layers.append({"set": YamlNode(item, name.origin)})

    def add_assignments(self, text: Woven, written: Origin, *, as_text: bool) -> None:
        """Splits `a=1,b={2,3}` as `--set` does."""
        found = list(_ASSIGNMENT.finditer(text))
        is_whole = found and ",".join(one[0] for one in found) == text.removesuffix(",")
        if not is_whole or any("${" in one[1] for one in found):
            self.add_unknown("the values of this assignment", written)
            return
        for one in found:
            name, value = (node_of(text.cut(*one.span(part)), written) for part in (1, 2))
            self.add_assignment(name, value.holding(re.sub(r"\\([^,])", r"\1", value.value)), as_text=as_text)

    def add_values(self, text: Woven, written: Origin) -> None:
        if text.file:
            self.add_file(text.file, written)
            return
        documents = mappings_in(self._files, text, written)
        if documents is None or any(not strand.text for strand in text.strands if not strand.is_known):
            self.add_unknown("the values that are worked out only at deployment", written)
        if documents is not None:
            self._templates |= _files_of(text)
            self.layers += ({"values": routed(tree)} for tree in documents)

    def keep(self, tool: str) -> bool:
        """From here on, its templates count only as it renders them.

        It is not kept if it may be given any of the repository's values files. Those are then checked by themselves.
        """
        files, kinds = self._files, {kind for layer in self.layers for kind in layer}
        files.understood.update((self.origin.file, *(node.at().file for node in self.fields.values())))
        is_loose = "unknown" in kinds and kinds.isdisjoint(("file", "values"))
        has_values = is_loose and any(
            files.chart.are_its_values(one.root, False) for some in files.others.values() for one in some
        )
        if has_values and files.chart.is_at(self.fields["chart"].value):
            files.skipped[self.origin.file] = LOOSE_INSTALLS
            return False
        files.claim(self._templates)
        document = document_of(source({**self.fields, "layers": self.layers}, self.origin), self.origin)
        files.installs.setdefault(tool, []).append(document)
        files.placeholders += (found for found in placeholders(document.root) if found.name not in files.variables)
        return True


def mappings_in(files: ForeignFiles, text: Woven, written: Origin) -> list[YamlNode] | None:
    """None if it cannot be read. That is a finding if all of the text is known."""
    try:
        documents = [tree for tree in text.documents(written) if tree.value is not None]
    except FindingError as error:
        if text.is_known:
            files.findings.append(error.finding)
        return None
    return documents if all(isinstance(tree.value, dict) for tree in documents) else None


def keep_objects(files: ForeignFiles, trees: list[YamlNode], text: Woven | None = None) -> None:
    """`text` is what they were read from."""
    documents: list[Document] = [document_of(routed(tree), tree.at()) for tree in trees]
    for document in documents:
        document.data = without_nulls(document.data)
    if kept := [document for document in documents if files.is_counted(document)]:
        files.claim(_files_of(text) if text else ())
        files.objects += kept
        files.understood.update(document.fallback.file for document in kept)
        files.placeholders += (found for document in kept for found in placeholders(document.root))


def _files_of(text: Woven) -> set[str]:
    return {strand.origin.file for strand in text.strands if strand.is_written}
