"""Finds and reads workflow files."""

import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.errors import UsageError
from fleetgen.model.finding import Finding, FindingError, Origin, not_checked
from fleetgen.model.quantity import MIB
from fleetgen.model.text import quoted
from fleetgen.project.file_texts import FileTexts
from fleetgen.project.folder import Folder, repository_of

HOME = ".github/workflows"
MOST_IN_A_FILE = MIB
MOST_IN_ALL = 16 * MIB
MOST_FILES = 5_000


class WorkflowFiles:
    def __init__(self, shown_by: FileTexts) -> None:
        self.texts: dict[str, str] = {}
        """Each text by its path from the root of `shown_by`, which quotes their lines in findings."""
        self.findings: list[Finding] = []
        self._shown_by, self._size, self._is_full = shown_by, 0, False

    def add_listed(self, project: Folder, entries: Iterable[YamlNode]) -> None:
        """A pull request may change fleetgen.yaml, and findings quote lines, so these stay inside the repository."""
        repository = Folder(project.repository)
        for entry in entries:
            name = os.path.relpath(project.root / entry.value, repository.root) if "\0" not in entry.value else "\0"
            if repository.holds(name):
                project.expect(os.path.join(entry.value, HOME))
                if not os.path.isdir(repository.root / name / HOME):
                    project.expect(entry.value)
                if not repository.lacks(name):
                    self._add(repository, name)
                    continue
                problem, hint = "does not exist", f"name it from the folder of clusters.yaml, such as {HOME}"
            else:
                problem, hint = "leads outside the repository", "pass another repository's with --workflows PATH"
            self.findings.append(
                Finding("invalid-value/workflow", f"{quoted(entry.value)} {problem}", entry.at(), hint)
            )

    def add_found(self, paths: Iterable[Path]) -> None:
        """Adds the workflows that `lint` found, under the names that it gave them."""
        for path in takewhile(lambda _: not self._is_full, paths):
            repository = Folder(repository_of(folder := path.parent.resolve()))
            self._read(repository, os.path.relpath(folder / path.name, repository.root), str(path))

    def add_paths(self, paths: Iterable[Path]) -> None:
        """Adds the paths from `--workflows`."""
        for path in paths:
            if not os.path.exists(path):
                raise UsageError(f"{path} does not exist", f"name a repository, its {HOME}, or a workflow file")
            path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
            repository = Folder(repository_of(path if path.is_dir() else path.parent))
            if not self._add(repository, os.path.relpath(path, repository.root)):
                raise UsageError(f"{path} has no workflows", f"name a repository, its {HOME}, or a workflow file")

    def _add(self, repository: Folder, name: str) -> bool:
        """Returns whether there is anything at `name`."""
        try:
            names = _workflow_names(repository, name)
        except FindingError as error:
            self._refuse(error.finding, self._shown(repository, name))
            return True
        for one in names:
            self._read(repository, one, self._shown(repository, one))
        return bool(names)

    def _read(self, repository: Folder, name: str, shown: str) -> None:
        if shown in self.texts or self._is_full:
            return
        try:
            self.texts[shown] = text = repository.text(name, MOST_IN_A_FILE)
        except FindingError as error:
            self._refuse(error.finding, shown)
            return
        self._shown_by.remember(shown, text)
        self._size += len(text)
        if self._size > MOST_IN_ALL or len(self.texts) > MOST_FILES:
            self._is_full = True
            self.texts.clear()
            message = f"the workflows have more than {MOST_IN_ALL // MIB} MiB or {MOST_FILES:,} files together"
            self.findings.append(Finding("input-limit", message, Origin(shown), "check fewer folders in one run"))

    def _refuse(self, finding: Finding, shown: str) -> None:
        self.findings.append(unread(replace(finding, origin=finding.origin._replace(file=shown))))

    def _shown(self, repository: Folder, name: str) -> str:
        return os.path.relpath(repository.root / name, self._shown_by.root)


def _workflow_names(folder: Folder, name: str) -> list[str]:
    """`name` is a repository, a folder of workflows, or one file. GitHub ignores subfolders of workflows."""
    if os.path.isdir(folder.root / name / HOME):
        name = os.path.join(name, HOME)
    if not os.path.isdir(folder.root / name):
        return [name]
    files = (one for one in folder.names(name) if one.endswith((".yml", ".yaml")) and not one.startswith("."))
    return [os.path.normpath(os.path.join(name, one)) for one in files]


def unread(problem: Finding) -> Finding:
    """A broken workflow is no reason to hold up the project, so it gets a warning."""
    if problem.rule == "input-limit":
        return problem
    return not_checked("workflow", f"this workflow is not checked: {problem.message}", problem.origin, problem.hint)
