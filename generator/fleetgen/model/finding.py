"""What fleetgen has to say about a place in a project's files."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.model.mappings import grouped

MOST_FINDINGS_IN_A_FILE = 100
"""The limit for each stage that reads a file. More findings would only hide the first ones."""

Path = tuple[str | int, ...]
"""The keys and indices that lead to a value."""
Route = tuple[Any, ...]
"""A path stored as a pair of its parent's route and one more step, so that the nodes of a file share memory."""


class Origin(NamedTuple):
    """A stretch of one line. The file is relative to the project; lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1
    width: int = 0
    route: Route = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def file_from(self, prefix: str) -> str:
        """Joins the file to `prefix`, the path to the project.

        A workflow or a linted file may be outside the project.
        """
        return posixpath.normpath(posixpath.join(prefix, self.file))

    @property
    def steps(self) -> Path:
        steps, route = [], self.route
        while route:
            route, step = route
            steps.append(step)
        return tuple(reversed(steps))

    @property
    def path(self) -> str:
        """The YAML path, such as `runner.pod.spec.containers[0]`. An unusual key is quoted: `labels["a.b/c"]`."""
        return path_text(self.steps)


def path_text(path: Path) -> str:
    words = (
        f".{step}" if isinstance(step, str) and re.fullmatch(r"[\w-]+", step) else f"[{json.dumps(step)}]"
        for step in path
    )
    return "".join(words).removeprefix(".")


def nearness(one: str, other: str) -> int:
    """A number that grows with the folders that two files share."""
    return len(os.path.commonpath([os.path.abspath(one), os.path.abspath(other)]))


class Locator(Protocol):
    """Knows where the parts of some data were written. For a missing part, it gives the nearest parent."""

    def at(self, *path: str | int) -> Origin: ...

    def key_at(self, *path: str | int) -> Origin: ...


T = TypeVar("T")


class Sourced(Struct, Generic[T], frozen=True):
    """A value that can say where it was set."""

    value: T
    source: Locator

    @property
    def origin(self) -> Origin:
        return self.source.at()


class Subject:
    """The base class of everything that a rule can check."""

    __slots__ = ()

    @property
    def owners(self) -> tuple[Origin, ...]:
        """The defs whose `allow` may accept a finding about it. Most subjects have one, as their `owner`."""
        return (owner,) if (owner := getattr(self, "owner", None)) else ()


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    PEDANTIC = "pedantic"
    """A warning that an owner may rightly live with. It is shown only on request."""


class Related(NamedTuple):
    origin: Origin
    message: str


class Finding(Struct, frozen=True):
    name: str
    """`rule/check`, or only the rule for the check that has the rule's name."""
    message: str
    origin: Origin
    hint: str
    severity: Severity = Severity.ERROR
    label: str = ""
    """A few words to print beside the caret."""
    clusters: tuple[str, ...] = ()
    """Empty where the finding is about the file itself, whichever cluster reads it."""
    related: tuple[Related, ...] = ()
    owners: tuple[Origin, ...] = ()
    """The defs whose `allow` may accept it."""
    detail: str = ""
    """Lines to show in place of the source, such as a diff."""
    hint_without_defs: str = ""
    """The hint that `lint` shows instead, if `hint` names something that only a project has."""
    is_sites: bool = False
    """Whether a site's own check raised it. A built-in rule may have the same id."""

    @property
    def rule(self) -> str:
        return self.name.partition("/")[0]

    @property
    def check(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def names(self) -> tuple[str, str]:
        """The two ways to name it, the narrower first."""
        return f"{self.rule}/{self.check}", self.rule

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR


def not_checked(check: str, message: str, origin: Origin, hint: str) -> Finding:
    return Finding(f"not-checked/{check}", message, origin, hint, Severity.WARNING)


class Unknown(Struct, frozen=True):
    """Values that the files do not show. They silence the checks that depend on them, and are always listed."""

    cause: str
    """A noun phrase, such as `the values in "prod.yaml"`."""
    origin: Origin
    is_a_layer: bool = True
    """If not, they are taken to add only what the values cannot do without, as a Secret or `--set` does."""
    is_a_patch: bool = False
    """Whether they come from a patch that is aimed at this release."""
    path: str = ""
    """The only value that they can set, as `--set` names it. Empty if they may set any."""

    @property
    def key(self) -> str | None:
        return re.split(r"[.\[]", self.path)[0] or None


class FindingError(Exception):
    """Abandons one file, def or template; the run goes on with the others."""

    def __init__(self, name: str, message: str, origin: Origin, hint: str) -> None:
        super().__init__(message)
        self.finding = Finding(name, message, origin, hint)


class RefusedError(Exception):
    """Abandons what depends on a document with faults. If it has no findings, they have been reported already."""

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        super().__init__()
        self.findings = list(findings)


def graded(findings: Iterable[Finding], *, pedantic: bool) -> Iterator[Finding]:
    """Shows the pedantic findings as warnings, or leaves them out."""
    for finding in findings:
        if finding.severity is not Severity.PEDANTIC:
            yield finding
        elif pedantic:
            yield replace(finding, severity=Severity.WARNING)


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Merges equal findings into one with all their clusters, and sorts them by file and line."""
    groups = grouped(((finding.origin, finding.rule, finding.message), finding) for finding in findings)
    return [_joined(group) for _, group in sorted(groups.items())]


def _joined(group: list[Finding]) -> Finding:
    everywhere = any(not finding.clusters for finding in group)
    clusters = () if everywhere else tuple(dict.fromkeys(c for finding in group for c in finding.clusters))
    return replace(group[0], clusters=clusters)
