"""What was read of other tools' files."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.manifests import read_manifests
from fleetgen.documents.scalars import go_data
from fleetgen.documents.tally import Tally
from fleetgen.foreign import placeholders
from fleetgen.foreign.placeholders import Placeholder
from fleetgen.foreign.walking import SUFFIXES, TEMPLATE_SUFFIXES, folders_above, name_of
from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.quantity import MIB
from fleetgen.project.folder import MAX_FILE_SIZE, FileTexts, read_limited

TEMPLATES = "Templates, which are no YAML until they are rendered"
_TEMPLATING = re.compile(r"(?m)^[^#\n]*?(?:(?<!\$)\{\{|\{%|%\{)|^[ \t-]*\$\{.*\}\s*$")
_SECRET = re.compile(
    r"github_token|github_app_private_key|PRIVATE KEY|^\s*stringData:|^\s*[\w+/]{60,}=*\s*$|githubConfigSecret.?: *\{"
)
_LONGEST_KEY = 100
"""In lines."""


class ForeignFiles(FileTexts):
    """Files go by their names from the current folder."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        super().__init__(Path.cwd())
        self.objects: list[Document] = []
        """The Kubernetes objects of the kinds that matter."""
        self.others: dict[str, list[Document]] = {}
        """The documents that are no objects, such as chart values and helmfiles. They keep their nulls."""
        self.workflows: list[Path] = []
        self.placeholders: list[Placeholder] = []
        """Those that no variable fills in."""
        self.findings: list[Finding] = []
        self.skipped: dict[str, str] = {}
        """Files that look like ours and cannot be judged, each under a heading that says why."""
        self.named: set[str] = set()
        """Those that stood on the command line."""
        self.kustomized: set[str] = set()
        """Those that a kustomization lists, so that an overlay may add to them."""
        self.used: set[str] = set()
        """Those that a release names, or of which it holds a copy."""
        self.with_a_url: set[str] = set()
        """Those that set a `githubConfigUrl`, in whatever form."""
        self.passed_over = 0
        self._variables = variables
        self._documents: dict[str, list[Document]] = {}
        self._unfilled: dict[str, set[str]] = {}
        self._filled: set[str] = set()
        self._tally = Tally()
        self._faulty: set[str] = set()

    def read(self, name: str, *, is_required: bool = True) -> list[Document]:
        """A file's documents; none if it has a fault. That is a finding only if it `is_required`."""
        if name not in self._documents:
            self._documents[name] = []
            try:
                self._documents[name] = [] if self._tally.is_past else self._parsed(name)
            except FindingError as error:
                self._faulty.add(name)
                self.refuse(error.finding, is_required=is_required or self._tally.is_past)
        return self._documents[name]

    def keep(self, name: str, documents: Iterable[Document]) -> None:
        """Takes documents of a file among those that count."""
        for document in documents:
            if is_object(document):
                self.objects.append(document)
            else:
                self.others.setdefault(name, []).append(document)
            if unfilled := self._unfilled[name]:
                found = placeholders.placeholders(document.root)
                self.placeholders += (one for one in found if one.name in unfilled)

    def leave_out(self, folder: Path) -> None:
        """Forgets what was read in a folder."""
        self.objects = [one for one in self.objects if not Path(one.fallback.file).resolve().is_relative_to(folder)]
        self.others = {
            name: one for name, one in self.others.items() if not Path(name).resolve().is_relative_to(folder)
        }

    def is_as_written(self, name: str) -> bool:
        """Whether a file says the same without a variable or a kustomization."""
        return name not in self._filled and name not in self.kustomized

    def beside(self, reference: Fragment, path: str) -> str | None:
        """The file at `path` from the folder of the one that holds `reference`."""
        return self._first_of(folders_above(reference.document.fallback.file)[:1], reference, path)

    def from_the_top(self, reference: Fragment, path: str) -> str | None:
        """The file at `path` in the repository. In a copy of a part of that, the end of the path has to do."""
        steps = path.strip("/").split("/")
        if found := self._first_of(folders_above(reference.document.fallback.file), reference, "/".join(steps)):
            return found
        folder = Path(os.path.abspath(reference.document.fallback.file)).parent
        ends = ("/".join(steps[start:]) for start in range(1, len(steps) - 1))
        found_by_end = (self._first_of([folder, folder.parent], reference, end) for end in ends)
        return next((name for name in found_by_end if name in self.others), None)

    def values_in(self, name: str) -> list[Fragment]:
        """The documents of a file that a release names. None if it cannot be read."""
        documents = self.read(name)
        self.used.add(name)
        if name not in self.others:
            self.keep(name, [one for one in documents if not is_object(one)])
        if name in self.skipped or name in self._faulty or self._tally.is_past:
            return []
        return [one.root for one in documents if one.data is not None] or [Document({}, Origin(name)).root]

    def line(self, origin: Origin) -> str | None:
        """None of a line that may hold a credential, which includes any of a block under the name of one."""
        line = super().line(origin)
        lines = self._lines.get(origin.file, [])[max(0, origin.line - _LONGEST_KEY) : origin.line - 1]
        margin = math.inf
        for above in (line or "", *(one for one in reversed(lines) if one.strip()[:1] not in ("", "#"))):
            if (indent := len(above) - len(above.lstrip())) < margin:
                margin = indent
                if _SECRET.search(above):
                    return None
        return line

    def refuse(self, finding: Finding, *, is_required: bool = True) -> None:
        """For a fault that keeps a file, or YAML inside one, from being read."""
        name = finding.origin.file
        is_a_template = finding.rule == "yaml-syntax" and (
            name.endswith(TEMPLATE_SUFFIXES) or _TEMPLATING.search(self._texts.get(name, "")[:MIB])
        )
        if not is_required:
            return
        if is_a_template and name not in self.named:
            self.skipped[name] = TEMPLATES
        elif is_a_template:
            self.findings.append(replace(finding, hint="this is a template: render it, and name the result"))
        else:
            self.findings.append(finding)

    @property
    def is_past_a_limit(self) -> bool:
        """If so, what was read is an arbitrary part."""
        return any(one.rule == "input-limit" for one in self.findings)

    def _first_of(self, folders: Iterable[Path], reference: Fragment, path: str) -> str | None:
        """A file must not be able to have any other on the machine printed in a finding."""
        holder = reference.document.fallback.file
        top = folders_above(holder)[-1].resolve()
        for folder in folders if path.lower().endswith(SUFFIXES) and "\0" not in path else ():
            if os.path.isfile(file := folder / path) and file.resolve().is_relative_to(top):
                return name_of(file) if os.path.isabs(holder) else os.path.relpath(file)
        return None

    def _parsed(self, name: str) -> list[Document]:
        text = self.manifest_text(name, partial(_bytes, name), self._tally)
        if self.is_narrow(name):  # so large a file is a dump, and no template
            self._unfilled[name] = set()
            return read_manifests(text, name, self._tally, is_narrow=True)
        names = placeholders.names_in(text)
        self._unfilled[name] = names - self._variables.keys()
        self._filled |= {name} if names & self._variables.keys() else set()
        if placeholders.growth(text, self._variables) > MAX_FILE_SIZE:
            message = f"--var adds more than {MAX_FILE_SIZE // MIB} MiB to the file"
            raise FindingError("input-limit", message, Origin(name), "give shorter values")
        text = self._texts[name] = placeholders.filled(text, self._variables)
        try:
            documents = read_manifests(text, name, self._tally)
        except FindingError as error:
            if error.finding.rule != "yaml-syntax" or not placeholders.has_placeholder(text):
                raise
            documents = read_manifests(placeholders.with_braces_hidden(text), name, self._tally)
            for document in documents:
                document.data = placeholders.with_braces_shown(document.data)
        if any(document.root["sops"]["mac"] for document in documents):
            self.skipped[name] = "Encrypted files"
            return []
        for document in documents:
            if not is_object(document) and document.tree.value and len(text) <= MIB:
                document.data = placeholders.with_braces_shown(go_data(document.tree))  # to Helm, null removes a key
        return documents


def _bytes(name: str, most: int) -> bytes:
    try:
        return read_limited(name, name, most)
    except OSError as error:
        message = f"{name} cannot be read: {error.strerror}"
        raise FindingError("unreadable-file", message, Origin(name), "check its permissions") from None


def is_object(document: Document) -> bool:
    version, kind = document.root.get("apiVersion"), document.root.get("kind")
    return isinstance(version, str) and isinstance(kind, str) and not version.startswith("kustomize.config.k8s.io/")
