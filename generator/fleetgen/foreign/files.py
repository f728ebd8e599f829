"""The documents that were read from other tools' files, and the files that those refer to."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents import placeholders
from fleetgen.documents.directives import first_directive, without_directives
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.excerpts import Excerpts
from fleetgen.documents.manifests import dialect_of, read_manifests
from fleetgen.documents.placeholders import Placeholder
from fleetgen.documents.tally import Tally
from fleetgen.foreign.built import Built
from fleetgen.foreign.walking import SUFFIXES, TEMPLATE_SUFFIXES, Boundary, folders_above, shown_path
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, FindingError, Origin, Unknown
from fleetgen.model.mappings import grouped, key_of
from fleetgen.model.quantity import MIB
from fleetgen.model.regex import regex
from fleetgen.project.file_texts import MAX_FILE_SIZE, FileTexts, decode, read_limited

TEMPLATES = "Templates, which are not YAML until they are rendered"
PATCHES = "Patches of kustomize"
PATCHED = "Objects with a patch that fleetgen cannot follow"
LOOSE_INSTALLS = "Installs that do not say which values files they get"
EXAMPLES = "Examples and tests that nothing installs"
UNLISTED = "What the cluster did not let this account list"
LINKS = "Links that lead out of the repository"
_CRD = b"\nkind: CustomResourceDefinition\n"
_TEMPLATING = regex(r"(?m)^[^#\n]*?(?:(?<!\$)\{\{|\{%|%\{)|^[ \t-]*\$\{.*\}\s*$")
_QUOTED = regex(r"""(?m)(?<=[\s\[,])(?:"[^"\n]{0,500}"|'[^'\n]{0,500}')(?= *(?:[,\]}#]|$))""")
"""Braces inside a quoted value do not keep a file from being YAML."""


class Supplied(Struct):
    """What is read like a file that was named, and is none: standard input, or a cluster's answers."""

    texts: dict[str, bytes] = {}
    refused: list[str] = []
    """The lists that the cluster did not give."""
    is_a_cluster: bool = False


class ForeignFiles(FileTexts):
    """A file's name here is its path from the current folder."""

    def __init__(self, variables: Mapping[str, str], boundary: Boundary, chart: Chart, supplied: Supplied) -> None:
        super().__init__(Path.cwd())
        self.boundary, self.chart, self.supplied = boundary, chart, supplied
        self._named_paths = tuple(os.path.join(os.path.abspath(path), "") for path in boundary.paths)
        self._words = [word.encode() for word in (chart.name, *chart.kinds, *chart.words)]
        self.candidates: list[str] = []
        """All YAML, JSON and template files under the paths that were named, whether they were read or not."""
        self.linked_folders: list[str] = []
        """Links under those paths to other folders of the repository, which were not followed."""
        self.objects: list[Document] = []
        """The Kubernetes objects of the kinds that matter."""
        self.others: dict[str, list[Document]] = {}
        """By file, the documents that are not objects, such as chart values and helmfiles. They keep their nulls."""
        self.workflows: list[Path] = []
        self.placeholders: list[Placeholder] = []
        """The placeholders that no `--var` fills in."""
        self.findings: list[Finding] = []
        self.skipped: dict[str, str] = {}
        """Files that look relevant but cannot be checked, each with a heading for the summary that says why."""
        self.named: set[str] = set()
        """Files that were named on the command line."""
        self.used: set[str] = set()
        """Values files that a release names."""
        self.installing: dict[str, Origin] = {}
        """Where files set the chart's telling key, in whatever form."""
        self.programs: list[str] = []
        """The scripts, Terraform and other code under the paths that were named."""
        self.telling_programs: set[str] = set()
        """Those of them, and the workflows, that mention the chart or a node pool."""
        self.naming_the_chart: dict[str, Origin] = {}
        """Where a program or an object of an unread kind seems to install runners."""
        self.understood: set[str] = set()
        """The programs of which that has been accounted for."""
        self.installs: dict[str, list[Document]] = {}
        """By tool, what its programs give to Helm."""
        self.templated: dict[str, Origin] = {}
        """The templates that were read without their directives, each with the first of those."""
        self.counted_kinds: set[str] = set()
        self.checked_kinds: set[str] = set()
        """Those of them that matter even if they have no word of runners."""
        self.workload_kinds: set[str] = set()
        """Those of them that run work, beside the chart's."""
        self.declaring_kinds: set[str] = set()
        """Those of them that may declare a release."""
        self.built: dict[Document, list[Built]] = {}
        """How each object gets to a cluster. For the objects of `helmCharts`, the key is their kustomization."""
        self.appliers: list[Built] = []
        """All the Flux Kustomizations of the repository, as they get applied."""
        self.unreadable_kustomizations: list[str] = []
        self.mentioned: set[bytes] = set()
        """The names in the files that have runners."""
        self.unread: dict[str, set[bytes]] = {}
        """The files that matter only if something refers to an object in them, each with the names that it has."""
        self.passed_over = 0
        self.variables = variables
        self._documents: dict[str, list[Document]] = {}
        self._unfilled: dict[str, set[str]] = {}
        self._filled: set[str] = set()
        self._tally = Tally()
        self._faulty: set[str] = set()
        self._unreported: dict[str, Finding] = {}
        self._repeated_keys: dict[str, list[Finding]] = {}

    def read(self, name: str, *, is_required: bool = True) -> list[Document]:
        """Returns no documents for a file that cannot be read. That is a finding only if the file `is_required`."""
        if name not in self._documents:
            self._documents[name] = []
            if not (name in self.supplied.texts or self.boundary.holds(name)):
                return []
            try:
                self._documents[name] = [] if self._tally.is_past else self.redacted(name, self._parsed(name))
            except FindingError as error:
                self._faulty.add(name)
                self._unreported[name], is_required = error.finding, is_required or self._tally.is_past
        if is_required and name in self._unreported:
            self.refuse(self._unreported.pop(name))
        return self._documents[name]

    def keep(self, name: str, documents: Iterable[Document]) -> None:
        """Adds documents of a file to those that are checked."""
        for document in documents:
            self.findings += self._repeated_keys.pop(name, ())
            if is_object(document) and name in self.templated and document.root.get("kind") not in self.declaring_kinds:
                self.skipped[name] = TEMPLATES  # only a release's checks allow for lines that may be missing
            elif is_object(document):
                self.objects.append(document)
            else:
                self.others.setdefault(name, []).append(document)
            self.placeholders += self._placeholders_in(document) if self._unfilled[name] else ()

    def program_text(self, name: str) -> str:
        """No line of it is ever quoted, since no parser says where in it a credential may be."""
        text = decode(_bytes(name, MIB), name) if self.boundary.holds(name) else ""
        if name not in self._texts:
            self._texts[name], self._excerpts[name] = text, Excerpts([])
        return text

    def claim(self, names: Iterable[str]) -> None:
        """Forgets what was read of templates, since a program renders them."""
        if not (claimed := (set(names) & self._documents.keys()) - self.used):
            return
        self.used |= claimed
        self.placeholders = [one for one in self.placeholders if one.origin.file not in claimed]
        self.objects = [one for one in self.objects if not any(one in self._documents[name] for name in claimed)]
        self.findings = [finding for finding in self.findings if finding.origin.file not in claimed & self._faulty]
        self.templated = {name: origin for name, origin in self.templated.items() if name not in claimed}
        self.skipped = {name: why for name, why in self.skipped.items() if name not in claimed}

    def replace_with_built(self, built: Iterable[Built]) -> None:
        """Keeps the order of the files. An object that is built alike in two ways stays one."""
        ways = grouped((each.written.document, each) for each in built)
        written = dict.fromkeys(self.objects)
        gone = {found for document in written for found in self._placeholders_in(document)}
        self.placeholders, self.objects = [found for found in self.placeholders if found not in gone], []
        for document in written | {one: None for one in ways if one.root["data"] or not is_object(one)}:
            for alike in grouped((key_of(each.root.data), each) for each in ways.get(document, ())).values():
                self.built.setdefault(alike[0].root.document if is_object(document) else document, []).extend(alike)
                if is_object(document):
                    self.objects.append(alike[0].root.document)
                    self.placeholders += self._placeholders_in(alike[0].root.document)

    def _placeholders_in(self, document: Document) -> list[Placeholder]:
        """Those in an object that is only referred to have no bearing on a check."""
        content, kind = key_of(document.data), document.root.get("kind")
        is_read = kind in self.checked_kinds or not is_object(document) or self.mentions_runners(content)
        found = placeholders.placeholders(document.root) if is_read and b"${" in content else ()
        return [one for one in found if one.name in self._unfilled.get(one.origin.file, ())]

    def doubts_about(self, root: Fragment) -> list[Unknown]:
        """What may change an object, or the charts of a kustomization, on the way to a cluster."""
        return list(dict.fromkeys(unknown for built in self.built.get(root.document, ()) for unknown in built.unknown))

    def objects_called(self, kind: str, name: str) -> list[Fragment]:
        """As they are written, whether they matter otherwise or not."""
        names = (file for file, names in self.unread.items() if name.encode() in names)
        documents = dict.fromkeys(
            [*self.objects, *(one for file in names for one in self.read(file, is_required=False))]
        )
        return [
            one.root for one in documents if (one.root.get("kind"), one.root.get("metadata", "name")) == (kind, name)
        ]

    def is_wanted(self, name: str) -> bool:
        """Whether a file is under the paths that were named."""
        return name in self.named or f"{os.path.abspath(name)}{os.sep}".startswith(self._named_paths)

    def is_counted(self, document: Document) -> bool:
        return is_object(document) and document.root.get("kind") in self.counted_kinds

    def leave_out(self, folder: Path) -> None:
        """Forgets what was read in a folder."""

        def is_kept(name: str) -> bool:
            return not Path(name).resolve().is_relative_to(folder)

        self.objects = [one for one in self.objects if is_kept(one.fallback.file)]
        self.others = {name: one for name, one in self.others.items() if is_kept(name)}
        self.installing = {name: origin for name, origin in self.installing.items() if is_kept(name)}

    def was_read(self, name: str) -> bool:
        return name in self._documents

    def is_faulty(self, name: str) -> bool:
        return name in self._faulty

    def is_filled_in(self, name: str) -> bool:
        return name in self._filled

    def without_crds(self, content: bytes) -> bytes:
        """They are the largest documents in a repository, and have the words of runners. Their lines stay, empty."""
        if _CRD not in content or "CustomResourceDefinition" in self.counted_kinds:
            return content
        parts = content.split(b"\n---")
        return b"\n---".join(b"\n" * part.count(b"\n") if _CRD in part else part for part in parts)

    def mentions_runners(self, content: bytes) -> bool:
        return any(word in content for word in self._words)

    def beside(self, reference: Fragment, path: str) -> str | None:
        """Finds `path` from the folder of the file that holds `reference`."""
        return self._first_of(folders_above(reference.document.fallback.file)[:1], reference, path)

    def in_repository(self, reference: Fragment, path: str) -> str | None:
        """Finds `path` from the repository's root. In a partial copy of a repository, the path's end is enough."""
        steps = path.strip("/").split("/")
        if found := self._first_of(folders_above(reference.document.fallback.file), reference, "/".join(steps)):
            return found
        folder = Path(os.path.abspath(reference.document.fallback.file)).parent
        ends = ("/".join(steps[start:]) for start in range(1, len(steps) - 1))
        found_by_end = (self._first_of([folder, folder.parent], reference, end) for end in ends)
        return next((name for name in found_by_end if name in self.others), None)

    def values_in(self, name: str) -> list[Fragment]:
        """The documents of a values file that a release names. The list is empty if the file cannot be read."""
        documents = self.read(name)
        self.used.add(name)
        if name not in self.others:
            self.keep(name, [one for one in documents if not is_object(one)])
        if name in self.skipped or name in self._faulty or self._tally.is_past:
            return []
        return [one.root for one in documents if one.data is not None] or [Document({}, Origin(name)).root]

    def refuse(self, finding: Finding) -> None:
        """Reports that a file, or YAML inside it, cannot be read. A template that was not named is only listed."""
        name = finding.origin.file
        is_a_template = finding.rule == "yaml-syntax" and self._is_a_template(name)
        if is_a_template and name not in self.named:
            self.skipped[name] = TEMPLATES
        elif is_a_template:
            self.findings.append(replace(finding, hint="this is a template: render it, and name the result"))
        else:
            self.findings.append(finding)

    @property
    def is_past_a_limit(self) -> bool:
        """Reading stops at a limit, so what was read is then an arbitrary part of the files."""
        return any(one.rule == "input-limit" for one in self.findings)

    def _first_of(self, folders: Iterable[Path], reference: Fragment, path: str) -> str | None:
        holder = reference.document.fallback.file
        for folder in folders if path.lower().endswith(SUFFIXES) and "\0" not in path else ():
            if os.path.isfile(file := folder / path) and self.boundary.holds(file):
                return shown_path(file) if os.path.isabs(holder) else os.path.relpath(file)
        return None

    def _parsed(self, name: str) -> list[Document]:
        given = self.supplied.texts.get(name)
        text = self.manifest_text(
            name, lambda most: self.without_crds(_bytes(name, most) if given is None else given), self._tally
        )
        repeated = self._repeated_keys.setdefault(name, [])
        is_undecoded = self.is_undecoded(name)  # a file this large is kubectl's output
        if is_undecoded or (self.supplied.is_a_cluster and name.endswith(".json") and given):  # it has no placeholders
            self._unfilled[name] = set()
            return read_manifests(text, name, self._tally, is_undecoded=is_undecoded, faults=repeated)
        names = placeholders.names_in(text := placeholders.in_one_form(text))
        self._unfilled[name] = names - self.variables.keys()
        self._filled |= {name} if names & self.variables.keys() else set()
        if placeholders.growth(text, self.variables) > MAX_FILE_SIZE:
            message = f"--var adds more than {MAX_FILE_SIZE // MIB} MiB to the file"
            raise FindingError("input-limit", message, Origin(name), "give shorter values")
        text = self._texts[name] = placeholders.filled(text, self.variables)
        documents = self._despite_templating(name, text, repeated)
        if any(document.root["sops"]["mac"] for document in documents):
            if all(document.root.get("kind") == "Secret" for document in documents):  # its keys are not encrypted
                return documents
            self.skipped[name] = "Encrypted files"
            return []
        dialect = dialect_of(text)
        for document in documents:
            if not is_object(document) and document.tree.value and len(text) <= MIB:
                # To Helm, null removes a key.
                document.data = placeholders.with_braces_shown(dialect.data(document.tree))
        return documents

    def _despite_templating(self, name: str, text: str, repeated: list[Finding]) -> list[Document]:
        """Raises the fault of the text as it is written, if no reading of it is YAML."""
        try:
            return read_manifests(text, name, self._tally, faults=repeated)
        except FindingError as error:
            fault = error
        if fault.finding.rule != "yaml-syntax":
            raise fault
        if documents := self._with_placeholders(name, text, repeated) if placeholders.has_placeholder(text) else None:
            return documents
        line = first_directive(text) if self._is_a_template(name) else None
        if line and (documents := self._with_placeholders(name, without_directives(text), [])):  # branches repeat keys
            self.templated[name] = Origin(name, line)
            return documents
        raise fault

    def _with_placeholders(self, name: str, text: str, repeated: list[Finding]) -> list[Document] | None:
        try:
            documents = read_manifests(placeholders.with_braces_hidden(text), name, self._tally, faults=repeated)
        except FindingError as error:
            if error.finding.rule != "yaml-syntax":
                raise
            return None
        for document in documents:
            document.data = placeholders.with_braces_shown(document.data)
        return documents

    def _is_a_template(self, name: str) -> bool:
        text = self._texts.get(name, "")[:MIB]
        return name.endswith(TEMPLATE_SUFFIXES) or _TEMPLATING.search(_QUOTED.sub("", text)) is not None


def _bytes(name: str, most: int) -> bytes:
    try:
        return read_limited(name, name, most)
    except OSError as error:
        message = f"{name} cannot be read: {error.strerror}"
        raise FindingError("unreadable-file", message, Origin(name), "check its permissions") from None


def is_object(document: Document) -> bool:
    version, kind = document.root.get("apiVersion"), document.root.get("kind")
    return isinstance(version, str) and isinstance(kind, str) and not version.startswith("kustomize.config.k8s.io/")
