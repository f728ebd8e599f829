"""One `runner` def in one cluster."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from msgspec import Struct, field

from fleetgen.documents.node import YamlNode
from fleetgen.model.batch import BatchSettings
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.finding import FindingError, Origin, Subject
from fleetgen.model.location import Location
from fleetgen.model.machine import Machine
from fleetgen.model.quantity import Quantity
from fleetgen.model.tpu import Slice
from fleetgen.model.workload import Caps
from fleetgen.project.pool import Pool
from fleetgen.schemas.engine_keys import EngineKeys


@lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """Returns the name in a form that every kind of Kubernetes object accepts."""
    return re.sub(r"[._]", "-", name.lower())


def needs_a_type(what: str, origin: Origin) -> FindingError:
    hint = "set instance_type, to a type of the catalogue or to a machine def"
    return FindingError(
        "missing-key/runner", f"{what} needs to know the machine, and there is no instance_type", origin, hint
    )


class Size(Struct, frozen=True):
    """What a runner requests. A field that is None is not requested."""

    vcpu: Quantity | None
    memory: Quantity | None
    disk: Quantity | None
    accelerators: int
    accelerator_resource: str

    def as_requests(self) -> dict[str, str]:
        given = {"cpu": self.vcpu, "memory": self.memory, "ephemeral-storage": self.disk}
        requests = {name: str(amount) for name, amount in given.items() if amount and amount.milli}
        return requests | ({self.accelerator_resource: str(self.accelerators)} if self.accelerators else {})


class Affinity(Struct, frozen=True):
    key: str
    """The def's key that set the affinity."""
    auto: bool
    written: tuple[CpuSet, ...]
    cpus: tuple[CpuSet, ...]
    """One set for each of the runner's accelerators. Empty where `auto` has no layout to go by."""
    machine: Machine


class DerivedName(NamedTuple):
    """A name that is made from the runner's."""

    what: str
    name: str
    longest: int


class EngineValues(Struct, frozen=True):
    """The values that an engine works out from a def, and that the rest of fleetgen needs."""

    in_pod: bool = True
    hosts: int = 1
    """The nodes that one runner spans, where no slice decides that."""
    batch: BatchSettings | None = None
    """Set only if a batch system starts the runner."""
    engine_settings: object = None
    """The engine's typed settings, which only the engine reads."""
    label: str | None = None
    """The label that jobs use for the runner, if that is not its name."""
    summary: str | None = None
    """A sentence for `explain`."""
    variables: Mapping[str, Any] = {}
    """Further values of `runner`, for templates and checks."""
    identity: Mapping[str, str] = {}
    """The keys whose change makes it another runner, with their values."""
    inherited_pods: tuple[YamlNode, ...] = ()
    """The pass-through blocks for the pod that does the work, other than the def's `pod`."""
    names: tuple[DerivedName, ...] = ()
    unsupported: tuple[tuple[tuple[str, ...], str, str], ...] = ()
    """Keys that the engine knows, but not with the def's other settings: each one's path, the reason and a hint."""


class Runner(Subject, Struct, frozen=True, kw_only=True, eq=False, dict=True):
    name: str
    module: str
    engine: EngineKeys
    provisioner: str | None
    """None if it does not run in Kubernetes, so that no provisioner applies."""
    machine: Machine | None
    """None where the def names no instance type."""
    size: Size
    slice: Slice | None
    fleet: str | None
    """None where no fleet provides its nodes."""
    release: bool
    pools: tuple[Pool, ...]
    """The pools of its fleet and runner class that the cluster deploys."""
    caps: Caps
    location: Location
    env: dict[str, Any]
    """Each value is text, or `{valueFrom: ...}`."""
    affinity: Affinity | None
    is_inventoried: bool
    """Whether the cluster's inventory lists its type. For a runner without a type, any entry counts."""
    written: YamlNode
    """The def alone, with this cluster's values picked."""
    source: YamlNode
    """The def, merged over what it inherits."""
    settings: YamlNode
    """The cluster's settings, with the block of the def's module over them."""
    faulty_keys: frozenset[str]
    """The keys that were left out because of their faults. None of them affects its size or its nodes."""
    values: EngineValues = field(default_factory=EngineValues)

    @cached_property
    def owner(self) -> Origin:
        return self.written.at("name")

    @property
    def instance_type(self) -> str | None:
        return self.machine.name if self.machine else None

    def machine_for(self, what: str, *path: str) -> Machine:
        """Returns the machine. Without an instance type, raises FindingError at `path`, the key that needs one."""
        if self.machine is None:
            raise needs_a_type(what, self.at(*path))
        return self.machine

    @property
    def region(self) -> str | None:
        """The region of its cluster."""
        region: str | None = self.settings.get("region")
        return region

    @property
    def stated_keys(self) -> list[str]:
        """The built-in keys that the def itself has."""
        return [key for key, node in self.written.entries().items() if not node.extra]

    @property
    def is_valid(self) -> bool:
        return not self.faulty_keys

    @property
    def has_known_caps(self) -> bool:
        return self.faulty_keys.isdisjoint(("min_runners", "max_runners"))

    @property
    def is_excluded(self) -> bool:
        return self.caps.stopped_by == "exclude_regions"

    @property
    def hosts(self) -> int:
        """The nodes that one runner spans."""
        return self.slice.hosts if self.slice else self.values.hosts

    def sets(self, *path: str) -> bool:
        """Whether the def itself has a key."""
        return self.written.child(*path) is not None

    def at(self, *path: str | int) -> Origin:
        """Where a key was set; the def's name, if nothing set it."""
        top = self.source.child(*path[:1])
        return self.source.at(*path) if path and top is not None and top.place else self.owner

    def key_at(self, *path: str | int) -> Origin:
        node = self.written.child(*path)
        return (node and node.key) or self.at(*path)
