"""The files of a project that a glob matches."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from fleetgen.project.folder import Folder
from fleetgen.project.layout import files_under

_WILD = re.compile(r"[*?\[]")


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
