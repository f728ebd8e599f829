"""Nodes that a cluster has, or can get."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Struct

from fleetgen.model.finding import Locator, Origin, Sourced, Subject
from fleetgen.model.labels import ABSENT, FLEET_LABEL, Choices, Taint
from fleetgen.model.location import NodeGroup
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.model.pod import PodShape


class NodeLimit(Struct, frozen=True):
    """The most nodes of one type that a pool may have."""

    nodes: int
    setting: Sourced[str]
    """The setting that allows the fewest nodes, such as "cpu: 100"."""


class Obstacle(Struct, frozen=True):
    """Why a pool that is meant to have nodes of some type launches none."""

    reason: Sourced[str]
    hint: str


class MinValues(NamedTuple):
    """A pool launches a node only if the types that suit the pod have at least `least` values of the label."""

    label: str
    least: Sourced[int]


class Program(Struct, frozen=True):
    """What one container runs."""

    image: str
    command: tuple[str, ...]
    arguments: tuple[str, ...]
    variables: Mapping[str, str | None]
    """None for a value that comes from elsewhere."""
    has_unseen_variables: bool
    source: Locator


class DaemonSet(Struct, frozen=True):
    name: str
    pod: PodShape
    programs: tuple[Program, ...]


class UnmodelledPool(Struct, frozen=True):
    """A pool of which nothing is known but what keeps pods away."""

    labels: Mapping[str, Choices]
    taints: tuple[Taint, ...]


class NodeSupply(Subject, Struct, frozen=True, kw_only=True, eq=False):
    """Nodes that are alike, apart from where they are. A pool of several instance types gives one for each."""

    name: str
    node: NodeShape
    labels: Mapping[str, Choices]
    """Nothing is known about a label that is not here."""
    taints: tuple[Taint, ...] = ()
    levels: Mapping[str, str] = {}
    """For each label that states a location, its level."""
    inventory: tuple[NodeGroup, ...] | None = None
    """The nodes, where they are fixed. None where they are launched on demand."""
    source: Locator
    """The document in which the paths of `taints` start."""
    name_source: Locator
    """Points to the line that asks for these nodes."""
    owner: Origin | None = None
    """The def that it comes from."""
    daemonsets_source: Locator | None = None
    daemonsets: tuple[DaemonSet, ...] = ()
    """The DaemonSets whose manifests are known. Their requests are included in `node.daemonsets`."""
    policy_source: Locator | None = None
    is_pool: bool = False
    """Whether a provisioner launches them, and only for a pod whose labels are all among `labels`."""
    is_observed: bool = False
    """Whether this comes from a dump of real Nodes."""
    is_assumed: bool = False
    """Whether the figures follow from the type's name alone."""
    is_release: bool = False
    is_reserved: bool = False
    limit: NodeLimit | None = None
    min_values: tuple[MinValues, ...] = ()
    obstacle: Obstacle | None = None
    expected: NodeShape | None = None
    """What the provisioner takes such a node to offer, where a `machine` def says otherwise."""
    weight: int = 0
    consolidation: Locator | None = None
    """The setting by which nodes are consolidated while they are in use, if they are."""
    open_metadata: Locator | None = None
    """The setting by which any pod can take the instance's role, if there is one."""
    keep_empty: float = 0
    """The seconds for which a launched node stays once it is empty."""
    volume: int | None = None
    """The bytes of all the network disks of a pool's node."""
    set_up: Callable[[Machine, int | None], NodeShape] | None = None
    """Gives what another machine would offer, with a disk of this size, if it were set up in the same way."""

    @property
    def machine(self) -> Machine:
        return self.node.machine

    @property
    def fleet(self) -> str | None:
        return self.labels.get(FLEET_LABEL, ABSENT).single

    def taint_origin(self, taint: Taint) -> Origin:
        return taint.origin or self.source.at(*taint.path)
