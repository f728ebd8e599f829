"""What may be read of the machine. Reports quote files, and a pull request can add a link to any of them."""

import os
from collections.abc import Sequence
from pathlib import Path

from fleetgen.errors import UsageError
from fleetgen.project.folder import is_a_repository, repository_of


class Boundary:
    """The repositories of the paths on a command line. Outside a repository, each named folder is one."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.tops: list[Path] = []
        self._named: set[str] = set()
        for path in (Path(os.path.abspath(path)) for path in paths):
            top = _top_of(path)
            self.tops += [] if top.resolve() in self.tops else [top.resolve()]
            if not is_a_repository(top):  # a pipe, or a link that only the user can have made
                self._named.add(str(path))
            elif not self.holds(path):
                message = f"{os.path.relpath(path)} leads out of the repository"
                raise UsageError(message, "if you trust the link, name its target")

    def holds(self, path: Path | str) -> bool:
        """git's own folder is outside too: it may have the token that cloned the repository."""
        real = Path(os.path.realpath(path))
        inside = (real.relative_to(top) for top in self.tops if real.is_relative_to(top))
        return any(".git" not in rest.parts for rest in inside) or os.path.abspath(path) in self._named


def _top_of(path: Path) -> Path:
    """The current repository is tried first, since a link in it may lead to another."""
    if is_a_repository(current := repository_of(Path.cwd())) and path.is_relative_to(current):
        return current
    return repository_of(path if path.is_dir() else path.parent)
