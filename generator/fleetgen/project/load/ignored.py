"""Finds files that seem meant to be read, but are not, or that have lost their content.

A suffix such as `.disabled` or `.bak` is added on purpose, so it is not reported. The suffixes here are those that an
editor adds by itself.
"""

import os
import re
from collections.abc import Iterator

from fleetgen.model.finding import Finding, FindingError, Origin, Severity
from fleetgen.model.text import folded
from fleetgen.project.folder import Folder
from fleetgen.project.layout import Module, files_under
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE, Settings

IGNORED_FILE, EMPTY_FILE = "ignored-file", "empty-file"
_ADDED = r"[\s.]*(?:\.(?:te?xt|rtf|docx?))*$"
_NEARLY_YAML = re.compile(rf"[.,]\s*y[aml]{{1,4}}{_ADDED}", re.IGNORECASE)
_NEARLY_J2 = re.compile(rf"\.j2{_ADDED}", re.IGNORECASE)
_MAY_HOLD_A_DEF = re.compile(r"[^.]*[^.~]|.*\.(?:txt|json|.?aml|.ml)", re.IGNORECASE)
_STARTS_A_DEF = re.compile(r"""(?:\s|#.*\n|---)*+\{?\s*["']?(?:runner|fleets?|nodepool|machine)["']?:""")


def _ignored(name: str, meant: str, folder: Folder) -> Finding:
    fix = f"move what it holds to {meant}" if folder.has(meant) else f"rename it to {meant}"
    hint = f"{fix}; to set it aside on purpose, add .disabled to its name"
    return Finding(IGNORED_FILE, f"{name} is not read, because of its name", Origin(name), hint, Severity.WARNING)


def empty_file(name: str) -> Finding:
    hint = "restore it or delete it; to keep it empty on purpose, write a comment in it"
    return Finding(EMPTY_FILE, f"{name} is empty", Origin(name), hint, Severity.WARNING)


def ignored_defs(module: Module, folder: Folder) -> Iterator[Finding]:
    for name in module.other_files:
        if _NEARLY_YAML.search(name):
            yield _ignored(name, _NEARLY_YAML.sub(".yaml", name), folder)
        elif _MAY_HOLD_A_DEF.fullmatch(os.path.basename(name)) and _holds_a_def(name, folder):
            yield _ignored(name, f"{os.path.splitext(name)[0]}.yaml", folder)


def _holds_a_def(name: str, folder: Folder) -> bool:
    try:
        return bool(_STARTS_A_DEF.match(folder.text(name)))
    except FindingError:
        return False


def ignored_settings(folder: Folder) -> Iterator[Finding]:
    for name in filter(_NEARLY_YAML.search, folder.names("")):
        stem = _NEARLY_YAML.sub("", name).removeprefix(".")
        meant = f"{folded(stem)}.yaml"
        if meant in (SETTINGS_FILE, CLUSTERS_FILE) and stem[0].isalpha() and not _same(name, meant, folder):
            yield _ignored(name, meant, folder)


def _same(name: str, other: str, folder: Folder) -> bool:
    """Whether both names are one file. One may be a link to the other, and macOS ignores letter case."""
    paths = folder.root / name, folder.root / other
    return name == other or (all(map(os.path.exists, paths)) and os.path.samefile(*paths))


def ignored_template(name: str, folder: Folder) -> Iterator[Finding]:
    if _NEARLY_J2.search(name):
        yield _ignored(name, _NEARLY_J2.sub(".j2", name), folder)


def ignored_template_folders(settings: Settings, folder: Folder) -> Iterator[Finding]:
    """Looks for a misnamed folder, in a project that lacks the one that `templates` names."""
    for name in folder.names(""):
        if name.lower() in ("template", "templates") and any(f.endswith(".j2") for f in files_under(folder, name)):
            yield _ignored(name, settings.templates, folder)
