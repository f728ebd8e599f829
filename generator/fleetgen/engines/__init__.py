"""What runs a def's work. Each folder here is one engine: its keys, what it renders, its extraction and its rules."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from fleetgen.delivery.release import Installation, Release
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, FindingError, Related, Subject
from fleetgen.model.mappings import grouped
from fleetgen.model.output import Deployed
from fleetgen.model.text import listed
from fleetgen.output.deployed import Files
from fleetgen.output.impacts import ImpactSource
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import EngineValues, Runner
from fleetgen.render.escape.yaml_text import inline
from fleetgen.render.output import ClusterOutput
from fleetgen.rules.registry import finding

if TYPE_CHECKING:
    from fleetgen.engines.importing import ImportPlan, Target
    from fleetgen.foreign.repository import Repository
    from fleetgen.output.differences import ChangedField


class Assumption(NamedTuple):
    """Something that the project's files do not say."""

    key: tuple[str, ...]
    value: Any
    reason: str
    to_fit: bool = False
    """It was chosen because it makes runners fit, so the fit check proves nothing until it is confirmed."""

    def __str__(self) -> str:
        return f"{'.'.join(self.key).removeprefix('defaults.')}: {inline(self.value)}"


def is_unset(runners: Sequence[Runner], *path: str) -> bool:
    """Whether some runner has only the built-in default."""
    nodes = (runner.settings.child(*path) for runner in runners)
    return any(node is None or node.place is None for node in nodes)


class Counterparts(Struct, frozen=True):
    """An engine's releases in other tools' files and in the output, and how they differ."""

    before: Sequence[Release] = ()
    after: Sequence[Release] = ()
    fields: Sequence["ChangedField"] = ()
    compared: Collection[Deployed] = ()
    """The objects that `fields` already covers."""
    unrelated: Collection[Deployed] = ()
    """The objects in the files that are ignored, unless the output has them too."""
    gaps: Sequence[str] = ()
    """What could not be compared."""
    assumptions: Sequence[str] = ()


class Engine(ImpactSource, ABC):
    name: str
    """The name in its `keys.schema.yaml`."""
    chart: Chart | None = None
    """The chart whose releases it finds in other tools' files."""
    kinds: Mapping[str, str] = {}
    """The `apiVersion` of each kind of object that it judges there."""

    def serves(self, runner: Runner) -> bool:
        return runner.engine.name == self.name

    def resolve(self, runner: Runner) -> EngineValues:
        """Raises FindingError if the def cannot be rendered with its cluster's settings."""
        return runner.values

    def assume(self, clusters: Sequence[Cluster], runners: Sequence[Runner]) -> Iterable[Assumption]:
        """The settings that `init` should guess for its runners, and for the clusters that have some."""
        return ()

    @abstractmethod
    def render(self, output: ClusterOutput, runners: Sequence[Runner]) -> None:
        """Adds the files for the runners that it serves, if there are any."""

    @abstractmethod
    def extract(self, store: ObjectStore, cluster: Cluster) -> Iterable[Subject]:
        """Reads its documents back, whoever rendered them.

        Yields the workloads and the subjects of its own rules. A Workload whose `owner` is a def's is checked against
        that def.
        """

    def counterparts(self, cluster: str, rendered: Files, repository: "Repository") -> Counterparts:
        """Plain objects need nothing here: they are compared by kind and name."""
        return Counterparts()

    def installations(self, store: ObjectStore) -> Iterable[Installation]:
        """The releases of its `chart`, without any checks."""
        return ()

    def plan_import(self, target: "Target", releases: Sequence[Release], repository: "Repository") -> "ImportPlan":
        """What a project needs to deploy these releases of its `chart`. Raises RefusedError if it cannot."""
        raise NotImplementedError


@cache
def engines() -> list[Engine]:
    """Each folder's `ENGINE`. Importing it registers its rules too."""
    return [import_module(f"{__name__}.{one.name}").ENGINE for one in iter_modules(__path__) if one.ispkg]


def require_settings(runner: Runner, needed_by: str, *keys: str) -> None:
    """`keys` are dotted paths in the cluster's settings. Those that are missing are reported once, at the cluster."""
    if missing := [key for key in keys if not runner.settings.child(*key.split("."))]:
        hint = f"set {'it' if len(missing) == 1 else 'them'} in this cluster, or under defaults"
        raise FindingError(
            "missing-key/engine-settings", f"{needed_by} need {listed(missing)}", runner.settings.at(), hint
        )


def by_module(runners: Iterable[Runner]) -> dict[str, list[Runner]]:
    return grouped((runner.module, runner) for runner in runners)


def disagreements(settings: Mapping[Runner, Mapping[str, object]], whole: str) -> Iterator[Finding]:
    """`settings` has the values that must agree, by their keys. `whole` names the object that a module becomes."""
    for first, *others in by_module(settings).values():
        engine = first.engine.name
        for runner, key in ((runner, key) for runner in others for key in settings[first]):
            if settings[runner][key] != settings[first][key]:
                odd, rest = (runner, first) if runner.sets(engine, key) else (first, runner)
                yield finding(
                    f"a module is one {whole}, and {rest.name} has another {engine}.{key}",
                    at=odd.at(engine, key),
                    related=[Related(rest.owner, "the other def")],
                    hint="set it alike for all of the module's defs, or move this def to a module of its own",
                    about=[odd],
                )
