"""Something that runs on nodes, as the rendered documents describe it, and as GitHub sees it."""

from enum import Enum, auto

from msgspec import Struct, field

from fleetgen.model.access import Access
from fleetgen.model.finding import Locator, Origin, Sourced, Subject
from fleetgen.model.pod import PodShape
from fleetgen.model.resources import Resources


class RegisteredSet(Subject, Struct, frozen=True, kw_only=True):
    name: str
    labels: tuple[str, ...]
    """They include its name."""
    group: str
    cluster: str = ""
    runner: str = ""
    """The name of its def, if it has one."""
    is_stopped: bool = False
    """Whether its cap is 0."""
    has_a_hook: bool = False
    """Whether pods stand in for Docker, so that services need a job that has a `container`."""
    needs_container: bool = False
    """Whether its runners refuse a job without `container`."""
    lacks_docker: bool = False
    """Whether its runners are known to have nothing that could start a container."""
    is_windows: bool = False
    is_fully_known: bool = True
    """False if some of its values are unknown, so that it may have more labels. Its pod is then not judged."""
    access: Access = Access()
    origin: Origin
    """The line of its def, or else the line that names it."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return (self.origin,)


class Role(Enum):
    RUNNERS = auto()
    """Runs jobs, and grows from its floor to its cap."""
    SERVICE = auto()
    """Is always up, such as the head of a cluster of runners."""
    TASK = auto()
    """Runs now and then, and holds no room in between."""


class Caps(Struct, frozen=True):
    """A def's floor and cap in one cluster."""

    floor: int
    cap: int | None
    """None is unlimited."""
    asked: int | str
    """`max_runners` as it was set: a number, `auto` or `unlimited`."""
    stopped_by: str | None = None
    """`pause_runners` or `exclude_regions`, if one of them forces both numbers to 0."""


class Intent(Struct, frozen=True):
    """What the def behind a workload asked for."""

    instance_type: str | None
    fleet: str | None
    is_release: bool
    size: Resources
    hosts: int
    caps: Caps | None
    """None if a fault in the def leaves them unknown."""
    keys: Locator

    @property
    def names_nodes(self) -> bool:
        """Whether the def names a type or a fleet. If not, the pod's own constraints choose among all nodes."""
        return bool(self.instance_type or self.fleet)


class Workers(Struct, frozen=True):
    """The settings of an engine whose runners each take several tasks at once, and stay for the next."""

    each: int
    """How many workers a runner has, on all of its hosts together."""
    selector: str
    strategy: str
    max_idletime: float
    parallelism: float
    walltime: float | None = None
    """The seconds after which a batch system ends a runner."""
    drain: float | None = None
    """The seconds after which a runner takes no more tasks."""
    first: int = 0
    """How many runners start with the engine."""


class Workload(Subject, Struct, frozen=True, kw_only=True, eq=False):
    name: str
    role: Role = Role.RUNNERS
    pod: PodShape
    """The pod that does the work."""
    companion: PodShape | None = None
    """A small pod that each runner has beside `pod`. An idle runner has only this one."""
    follows_companion: bool = False
    """Whether `pod` is bound to its companion's node without the scheduler."""
    is_meant_beside: bool = False
    """Whether the def leaves the companion no nodes of its own, so that one node has to hold both."""
    hosts: int = 1
    """How many copies of `pod` one runner has, each on a different node."""
    overhead: Resources = field(default_factory=Resources)
    """The resources of what other tools inject into `pod`, such as sidecars."""
    floor: Sourced[int]
    cap: Sourced[int | None]
    floor_key: str = "min_runners"
    cap_key: str = "max_runners"
    """The names that messages use for the floor and the cap."""
    floor_is_spare: bool = False
    """Whether the floor counts idle runners beside the busy ones."""
    workers: Workers | None = None
    owner: Origin | None = None
    """The def that it comes from."""
    intent: Intent | None = None

    @property
    def pods(self) -> tuple[PodShape, ...]:
        return (self.pod, self.companion) if self.companion else (self.pod,)

    @property
    def placed_pod(self) -> PodShape:
        """The pod whose constraints decide where the work is done."""
        return self.companion if self.companion and self.follows_companion else self.pod

    @property
    def has_known_caps(self) -> bool:
        return self.intent is None or self.intent.caps is not None
