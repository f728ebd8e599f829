"""Writes what a folder lacks to be a project. No file of the user's is changed."""

import os
import shlex
from pathlib import Path

from msgspec import Struct

from fleetgen.errors import UsageError
from fleetgen.foreign.repository import Repository
from fleetgen.model.text import counted, listed, printable
from fleetgen.pipeline import Project, build
from fleetgen.pipeline.linting import chart_engine, read_files
from fleetgen.project.folder import Folder
from fleetgen.project.load.project import read_project
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE
from fleetgen.project.writing import FileChange, recover, save
from fleetgen.scaffolding.adoption import adopt
from fleetgen.scaffolding.draft import Draft, workflows_of, workflows_setting
from fleetgen.scaffolding.editors import write_schemas

_STARTER = Path(__file__).with_name("starter")


class Setup(Struct, frozen=True):
    project: Project
    written: list[str]
    adopted: Draft | None
    """The settings that were worked out. None for a new project, and for one that already has a fleetgen.yaml."""


def set_up(directory: Path | None) -> Setup:
    folder = Folder(directory or _default_root())
    adopted = None
    if not folder.has(CLUSTERS_FILE):
        files = _starter(folder)
    elif folder.has(SETTINGS_FILE):
        files = {}
    else:
        adopted = adopt(folder)
        files = {SETTINGS_FILE: adopted.text().encode()}
    if files:
        recover(folder.root)
        save(folder.root, [FileChange(name, None, content) for name, content in files.items()])
    project = build(Folder(folder.root), inspect=True)
    schemas = write_schemas(folder, project.inputs) if project.inputs.modules else ()
    return Setup(project, [*files, *schemas], adopted)


def _default_root() -> Path:
    """An empty folder inside another project gets a project of its own, unless that one reads or writes there."""
    here = Path.cwd().resolve()
    if (around := Folder.around(None)) is None:
        return here
    if any(not name.startswith(".") for name in os.listdir()):
        return around.root
    inputs = read_project(around)
    in_use = [inputs.settings.out, inputs.settings.templates, *(module.folder for module in inputs.modules)]
    return around.root if any(here.is_relative_to(around.root / name) for name in in_use) else here


def _starter(folder: Folder) -> dict[str, bytes]:
    if folder.root.exists() and not folder.root.is_dir():
        raise UsageError(f"{folder.root} is not a folder", "name a folder with -C DIR")
    if folder.has("clusters.yml"):
        raise UsageError(f"no {CLUSTERS_FILE} in {folder.root}", f"rename clusters.yml to {CLUSTERS_FILE}")
    if taken := [name for name in (SETTINGS_FILE, "defs") if _is_taken(folder.root / name)]:
        hint = f"add a {CLUSTERS_FILE} to adopt what is there, or start a project in a new folder with -C DIR"
        raise UsageError(f"{folder.root} has {listed(taken)}, but no {CLUSTERS_FILE}", hint)
    files = {path.relative_to(_STARTER).as_posix(): path.read_bytes() for path in sorted(_STARTER.rglob("*.yaml"))}
    if workflows := workflows_of(folder.root):
        files[SETTINGS_FILE] += f"\n{workflows_setting(workflows)}\n".encode()
    return files


def _is_taken(path: Path) -> bool:
    return path.is_symlink() or (any(path.iterdir()) if path.is_dir() else path.exists())


def import_hint(setup: Setup) -> str:
    if CLUSTERS_FILE not in setup.written:
        return ""
    folder = os.path.relpath(setup.project.folder.root)
    try:
        releases = list(chart_engine().installations(Repository(read_files([Path(folder)], {}))))
    except UsageError:  # too many files to search
        return ""
    if not releases:
        return ""
    files = printable(listed(dict.fromkeys(one.release.file for one in releases), limit=3))
    path, project = shlex.quote(folder), shlex.quote(os.path.normpath(os.path.join(folder, "fleet")))
    return (
        f"This folder has {counted(len(releases), 'scale set')} already, in {files}.\n"
        "To start from what you run, delete the example that was just written, and use these:\n"
        f"  fleetgen lint {path}\n"
        "      checks your files as they are\n"
        f"  fleetgen import {path} --cluster ID -C {project}\n"
        "      writes a project that deploys the same\n"
        f"  fleetgen diff --against {path} --cluster ID -C {project}\n"
        "      compares the two"
    )
