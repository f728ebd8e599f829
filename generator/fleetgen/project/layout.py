"""Which files of a project are defs and templates."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fleetgen.project.folder import Folder
from fleetgen.project.settings import CLUSTERS_FILE, DEFAULT_MODULE, SETTINGS_FILE


class Module(NamedTuple):
    name: str
    home: str
    """The folder that the `*` of `defs` matched."""
    files: tuple[str, ...]


def _is_litter(name: str) -> bool:
    return name.startswith((".", "#", "~")) or name == "__MACOSX"


def _is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml")) and not _is_litter(name)


def files_under(folder: Folder, top: str) -> Iterator[str]:
    """Every file below `top` but hidden ones, in a fixed order. Links to folders are followed once."""
    seen = set()
    for parent, folders, files in os.walk(folder.root / top, followlinks=True):
        relative = Path(parent).relative_to(folder.root)
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
        elif not folder.holds(str(relative)):
            folders.clear()
            yield f"{relative.as_posix()}/*.yaml"  # reading it is refused, which reports the link
        else:
            seen.add(real)
            folders[:] = sorted(name for name in folders if not _is_litter(name))
            yield from ((relative / name).as_posix() for name in sorted(files) if not _is_litter(name))


def find_modules(folder: Folder, pattern: str) -> list[Module]:
    """The modules that a `defs` pattern such as `defs/*` or `modules/*/defs` finds."""
    before, star, after = pattern.rstrip("/").partition("*")
    if not star:
        return [Module(DEFAULT_MODULE, before, _yaml_under(folder, before))]
    parent, _, prefix = before.rpartition("/")
    suffix, _, below = after.partition("/")
    top = folder.root / parent
    names = sorted(name for name in os.listdir(top) if not _is_litter(name)) if top.is_dir() else []
    modules = []
    for name in names:
        home = Path(parent, name).as_posix()
        if name.startswith(prefix) and name.endswith(suffix) and (folder.root / home / below).is_dir():
            files = _yaml_under(folder, Path(home, below).as_posix())
            modules.append(Module(name[len(prefix) : len(name) - len(suffix)], home, files))
    loose = [Path(parent, name).as_posix() for name in names if _is_yaml(name) and not below]
    if defs := tuple(name for name in loose if name not in (CLUSTERS_FILE, SETTINGS_FILE)):
        modules.insert(0, Module(DEFAULT_MODULE, parent, defs))
    return modules


def _yaml_under(folder: Folder, top: str) -> tuple[str, ...]:
    return tuple(name for name in files_under(folder, top) if _is_yaml(name.rpartition("/")[2]))
