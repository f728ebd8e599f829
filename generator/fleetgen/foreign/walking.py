"""Lists the files under the paths of a command line, and keeps to their repositories."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fleetgen.documents.tally import MAX_SIZE
from fleetgen.errors import UsageError
from fleetgen.model.regex import regex
from fleetgen.project.file_texts import encoding_of
from fleetgen.project.folder import is_a_repository, repository_of

TEMPLATE_SUFFIXES = (".tpl", ".tftpl", ".tmpl", ".gotmpl", ".j2", ".template")
SUFFIXES = (".yaml", ".yml", ".json", *TEMPLATE_SUFFIXES)
_PROGRAMS = (
    *(".tf", ".tofu", ".tfvars", ".sh", ".bash", ".mk", "makefile"),
    *(".ts", ".js", ".py", ".go", ".cs", ".java", ".hcl", ".ps1", ".nix", ".jsonnet", ".cue", ".bicep", "justfile"),
)
"""Those of the first line are read. The others are only searched for the chart's name."""
DOCKERFILE = regex(r"(?i)(?:docker|container)file(?:\.(?!ya?ml$|json$)[\w.-]+)?$")
_OF_EXAMPLES = regex(r"(?:^|/)(?:examples?|samples?|tests?|testdata|fixtures|\.?archived?|deprecated)/")
MOST_FILES = 500_000
_MOST_STEPS = 100
_CACHES = {".git", ".terraform", ".terragrunt-cache", ".venv", ".tox", ".cache", "node_modules", "site-packages"}


class Boundary:
    """The repositories of the paths on a command line. Outside a repository, each named folder is one.

    Nothing else may be read: reports quote files, and a pull request can add a link to any file of the machine.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._real: dict[str, str] = {}
        self._here = os.getcwd()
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

    def is_an_example(self, name: str) -> bool:
        """Only a folder below the paths that were named can make it one."""
        below = [os.path.relpath(name, path) for path in self.paths]
        inside = [path for path in below if not path.startswith(os.pardir)]
        return bool(inside) and all(map(_OF_EXAMPLES.search, inside))

    def real(self, path: Path | str) -> str:
        """As `os.path.realpath`, but asks the system about each folder only once."""
        if (path := os.path.join(self._here, path)) not in self._real:
            folder, name = os.path.split(path)
            is_deep = path.count(os.sep) > _MOST_STEPS or folder == path
            step = path if is_deep else os.path.normpath(os.path.join(self.real(folder), name))
            self._real[path] = os.path.realpath(step) if is_deep or os.path.islink(step) else step
        return self._real[path]

    def resolved(self, folder: str, paths: Iterable[object]) -> list[str]:
        """The real paths of those that are text."""
        return [self.real(os.path.join(folder, path)) for path in paths if isinstance(path, str) and "\0" not in path]

    def holds(self, path: Path | str) -> bool:
        """git's own folder is outside too: it may have the token that cloned the repository."""
        real, tops = os.path.join(self.real(path), ""), (os.path.join(top, "") for top in self.tops)
        inside = (real[len(top) - 1 :] for top in tops if real.startswith(top))
        return any("/.git/" not in rest for rest in inside) or os.path.abspath(path) in self._named


def _top_of(path: Path) -> Path:
    """The current repository is tried first, since a link in it may lead to another."""
    if is_a_repository(current := repository_of(Path.cwd())) and path.is_relative_to(current):
        return current
    return repository_of(path if path.is_dir() else path.parent)


class Candidate(NamedTuple):
    name: str
    is_named: bool
    """Whether the command line named the file itself, and not only its folder."""
    is_a_charts_template: bool = False

    @property
    def is_workflow(self) -> bool:
        folder = os.path.dirname(os.path.abspath(self.name))
        return folder.endswith("/.github/workflows") and self.name.endswith((".yaml", ".yml"))

    @property
    def is_a_program(self) -> bool:
        return self.name.lower().endswith(_PROGRAMS) or bool(DOCKERFILE.search(self.name)) or is_a_script(self.name)


def is_a_script(name: str) -> bool:
    if "." in os.path.basename(name) or not os.path.isfile(name):
        return name.endswith((".sh", ".bash"))
    try:
        with open(name, "rb") as file:
            return re.match(rb"#!.*\b(?:ba|da)?sh\b", file.read(80)) is not None
    except OSError:
        return False


def is_a_makefile(name: str) -> bool:
    return name.lower().endswith((".mk", "makefile"))


def shown_path(path: Path | str) -> str:
    """The path from the current folder. An absolute path outside that folder stays absolute."""
    relative = os.path.relpath(path)
    return os.path.normpath(path) if os.path.isabs(path) and relative.split(os.sep)[0] == os.pardir else relative


def candidates(paths: Sequence[Path]) -> tuple[list[Candidate], list[str]]:
    """Each file once, sorted, and the links to folders. Such a link is followed only if the command line names it."""
    found: dict[str, bool] = {}
    links: list[str] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist", "name files or folders, such as . for this one")
        if path.is_dir():
            found = dict.fromkeys(walk(shown_path(path), links, with_programs=True), False) | found
        else:
            found[shown_path(path)] = True
    charts = (os.path.dirname(name) for name in found if os.path.basename(name) == "Chart.yaml")
    folders = (folder for chart in charts if os.path.isdir(folder := os.path.join(chart, "templates")))
    templates = {name for folder in folders if not os.path.islink(folder) for name in walk(folder)} - found.keys()
    return sorted(
        [*(Candidate(*one) for one in found.items()), *(Candidate(one, False, True) for one in templates)]
    ), links


def walk(top: str, links: list[str] | None = None, *, with_programs: bool = False) -> Iterator[str]:
    """The links to folders that it passes over are added to `links`."""
    os.listdir(top)  # os.walk hides errors, and this one has to be raised
    count = 0
    for folder, folders, names in os.walk(top):
        count += len(names) + len(folders)
        if count > MOST_FILES:
            raise UsageError(f"{top} has more than {MOST_FILES:,} files", "name the folders that hold your runners")
        is_a_chart = "Chart.yaml" in names
        folders[:] = [one for one in folders if one not in _CACHES and not (is_a_chart and one == "templates")]
        prefix = "" if folder == os.curdir else os.path.join(os.path.normpath(folder), "")
        if links is not None:
            links += (prefix + name for name in folders if os.path.islink(prefix + name))
        for name in (prefix + name for name in names):
            if name.lower().endswith(SUFFIXES) or (with_programs and Candidate(name, False).is_a_program):
                yield name


def folders_above(name: str) -> list[Path]:
    """From the file's own folder up to the top of its git repository, or of the file system if it is in none."""
    folders = list(Path(os.path.abspath(name)).parents)
    tops = (index for index, folder in enumerate(folders) if os.path.exists(folder / ".git"))
    return folders[: next(tops, len(folders)) + 1]


def content_of(name: str) -> bytes:
    """A file's bytes, in UTF-8. A pipe is left alone, because it can be read only once."""
    try:
        if not stat.S_ISREG((status := os.stat(name)).st_mode):
            return b""
        with open(name, "rb") as file:
            data = file.read(min(status.st_size, MAX_SIZE))
    except OSError:
        return b""
    return data.decode(encoding_of(data), "replace").encode() if b"\0" in data[:4] else data
