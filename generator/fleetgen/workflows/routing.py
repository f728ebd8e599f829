"""Which runners GitHub may give a job to."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from fleetgen.model.finding import Subject
from fleetgen.model.regex import regex
from fleetgen.model.workload import RegisteredSet
from fleetgen.workflows.job import Job, Name

DEFAULT_LABELS = frozenset({"self-hosted", "linux", "windows", "macos", "x64", "arm", "arm64"})
"""A runner that is registered by hand gets those that suit it. A scale set gets none."""
_HOSTED = regex(
    r"""ubuntu-(latest | slim | (2[2468]|[3-9][02468])\.04(-arm)?)
    | windows-(latest | 20(22|2[5-9]|[3-9]\d)(-vs20\d\d)? | 1[1-9](-vs20\d\d)?-arm)
    | (ubuntu|windows)-latest-\d+-cores
    | (macos-(latest|1[45]|2[6-9]|[3-9]\d) | xcode-\d\d)(-intel|-large|-xlarge)?
    | codespaces-prebuild""",
    re.VERBOSE,
)
_RETIRED = regex(r"ubuntu-(16|18|20)\.04|windows-201[69]|macos-(10\.15|1[1-3])(-large|-xlarge|-xl)?")
COMMON = (
    *("ubuntu-latest", "ubuntu-slim", "windows-latest", "windows-2022", "windows-2025", "windows-11-arm"),
    *(f"ubuntu-{version}.04{arm}" for version in (22, 24, 26) for arm in ("", "-arm")),
    *(f"macos-{version}" for version in ("latest", 15, 26)),
)
"""The labels that hints may suggest."""


class Runners:
    """The scale sets and external runners that can take jobs."""

    def __init__(
        self,
        sets: Iterable[RegisteredSet],
        external: Sequence[str] = (),
        *,
        external_setting: str = "external_runners in fleetgen.yaml",
        is_partial: bool = False,
    ) -> None:
        """`external` are globs. If `is_partial`, there may be scale sets that are not among these."""
        self.sets, self.external_setting, self.is_partial = list(sets), external_setting, is_partial
        self._external = [glob.lower() for glob in external]
        self._by_label: dict[str, list[RegisteredSet]] = {}
        for one in self.sets:
            for label in dict.fromkeys(map(str.lower, one.labels)):
                self._by_label.setdefault(label, []).append(one)

    @property
    def labels(self) -> list[str]:
        return list(self._by_label)

    def having(self, labels: Sequence[Name]) -> list[RegisteredSet]:
        """The scale sets that have all these labels, in any group."""
        candidates = self._by_label.get(labels[0].key, []) if labels else self.sets
        return [one for one in candidates if all(label.key in map(str.lower, one.labels) for label in labels[1:])]

    def is_external(self, name: Name) -> bool:
        return any(fnmatchcase(name.key, glob) for glob in self._external)

    def route(self, job: Job) -> "Route":
        sets = [one for one in self.having(job.labels) if not job.group or one.group.lower() == group_key(job.group)]
        return Route(job, sets, self._has_others(job), self)

    def _has_others(self, job: Job) -> bool:
        if (job.group and self.is_external(job.group)) or (len(job.labels) == 1 and is_hosted(job.labels[0].key)):
            return True
        rest = [label.key for label in job.labels if not self.is_external(label)]
        return len(rest) < len(job.labels) and DEFAULT_LABELS.issuperset(rest)


def group_key(group: Name) -> str:
    """A prefix tells an organisation's group from an enterprise's of the same name."""
    return re.sub("^(org|organization|ent|enterprise)/", "", group.key)


class Route(Subject, Struct, frozen=True, eq=False):
    job: Job
    sets: list[RegisteredSet]
    """The scale sets that match the job."""
    has_others: bool
    """Whether a hosted or an external runner matches it."""
    runners: Runners

    @property
    def running(self) -> list[RegisteredSet]:
        return [one for one in self.sets if not one.is_stopped]

    @property
    def is_matched(self) -> bool:
        return self.has_others or bool(self.sets)

    @property
    def is_served(self) -> bool:
        return self.has_others or bool(self.running)


def is_hosted(label: str) -> bool:
    """Later versions of each of GitHub's images count, so that a new one raises no alarm."""
    return bool(_HOSTED.fullmatch(label))


def is_retired(label: str) -> bool:
    return bool(_RETIRED.fullmatch(label))
