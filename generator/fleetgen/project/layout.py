"""Which files of a project are defs and templates, and which only seem meant to be.

What may hide files from view, such as a folder that cannot be listed or a link to nowhere, is listed as a file
itself. Reading it fails and says why, so it is reported like any other file that cannot be read.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from fleetgen.model.finding import Finding, FindingError, Origin, Severity
from fleetgen.model.regex import regex
from fleetgen.model.text import folded
from fleetgen.project.folder import Folder
from fleetgen.project.settings import CLUSTERS_FILE, DEFAULT_MODULE, SETTINGS_FILE, Settings

IGNORED_FILE, EMPTY_FILE = "ignored-file", "empty-file"
_ADDED = r"[\s.]*(?:\.(?:te?xt|rtf|docx?))*$"
"""The suffixes that an editor adds by itself. One such as `.disabled` or `.bak` is added on purpose."""
_NEARLY_YAML = regex(rf"[.,]\s*y[aml]{{1,4}}{_ADDED}", re.IGNORECASE)
_NEARLY_J2 = regex(rf"\.j2{_ADDED}", re.IGNORECASE)
_MAY_HOLD_A_DEF = regex(r"[^.]*[^.~]|.*\.(?:txt|json|.?aml|.ml)", re.IGNORECASE)
_STARTS_A_DEF = regex(r"""(?:\s|#.*\n|---)*+\{?\s*["']?(?:runner|fleets?|nodepool|machine)["']?:""")


class Module(Struct, frozen=True):
    name: str
    folder: str
    """The folder that the `*` of `defs` matched."""
    files: tuple[str, ...]
    other_files: tuple[str, ...] = ()
    """The files among its defs that are not read."""


def _is_hidden_or_temporary(name: str) -> bool:
    return name.startswith((".", "#", "~")) or name == "__MACOSX"


def _is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def holds_defs(module: Module) -> bool:
    """Defs that are disabled on purpose count too."""
    return bool(module.files) or any(name.lower().endswith((".disabled", ".off")) for name in module.other_files)


def may_be_folder(folder: Folder, name: str) -> bool:
    """For a broken link only the name is known, and a name such as `notes.md` is assumed to be a file's."""
    path = os.path.join(folder.root, name)
    return os.path.isdir(path) if os.path.exists(path) else not re.search(r"\.[A-Za-z]\w+$", name)


def files_under(folder: Folder, top: str, seen: set[str] | None = None) -> Iterator[str]:
    """Every file below `top` but hidden ones, in a fixed order. Links to folders are followed once."""
    seen = set() if seen is None else seen
    if (real := os.path.realpath(folder.root / top)) in seen:
        return
    seen.add(real)
    try:
        names = _visible(folder, top)
    except FindingError:
        yield top
        return
    below = [name for name in names if os.path.isdir(os.path.join(folder.root, name))]
    yield from sorted(set(names).difference(below))
    for name in below:
        yield from files_under(folder, name, seen)


def _visible(folder: Folder, parent: str) -> list[str]:
    return [
        os.path.normpath(os.path.join(parent, name))
        for name in folder.names(parent)
        if not _is_hidden_or_temporary(name)
    ]


def find_modules(folder: Folder, pattern: str) -> list[Module]:
    """The modules that a `defs` pattern such as `defs/*` or `modules/*/defs` finds."""
    before, star, after = pattern.rstrip("/").partition("*")
    if not star:
        there = not folder.lacks(before)
        return [_module(folder, DEFAULT_MODULE, before, files_under(folder, before))] if there else []
    parent, _, prefix = before.rpartition("/")
    suffix, _, below = after.partition("/")
    modules, loose = [], []
    for home in _visible(folder, parent):
        name = os.path.basename(home)
        if not may_be_folder(folder, home):
            loose.append(home)
        elif name.startswith(prefix) and name.endswith(suffix) and (top := _defs_folder(folder, home, below)):
            modules.append(_module(folder, name[len(prefix) : len(name) - len(suffix)], home, files_under(folder, top)))
    default = _module(folder, DEFAULT_MODULE, parent, (n for n in loose if n not in (CLUSTERS_FILE, SETTINGS_FILE)))
    return [default, *modules] if not below and (default.files or default.other_files) else modules


def _defs_folder(folder: Folder, home: str, below: str) -> str | None:
    """Returns the folder `below` in `home`, or the folder on the way that cannot be entered. None if there is none."""
    path = Path(home, below)
    for step in (path, *path.parents):
        if folder.has(str(step)):
            is_blocked = not os.access(folder.root / step, os.X_OK)
            return str(step) if (step == path or is_blocked) and may_be_folder(folder, str(step)) else None
    return None


def _module(folder: Folder, name: str, home: str, found: Iterable[str]) -> Module:
    is_read = {file: _is_yaml(file) or may_be_folder(folder, file) for file in found}
    return Module(name, home, tuple(f for f in is_read if is_read[f]), tuple(f for f in is_read if not is_read[f]))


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
