"""A pod as the scheduler and the kubelet see it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from fleetgen.model.finding import Locator, Origin, Path, Sourced
from fleetgen.model.labels import Requirement, Taint, Toleration
from fleetgen.model.quantity import MIB
from fleetgen.model.resources import Resources

SHARED_MEMORY_PATH = "/dev/shm"
DEFAULT_SHARED_MEMORY = 64 * MIB


class SharedMemory(Struct, frozen=True):
    """A container's /dev/shm. The defaults are what it gets if it mounts nothing there."""

    size: int | None = DEFAULT_SHARED_MEMORY
    """None if only the pod's or the host's memory limits it, or if that is not known."""
    is_on_disk: bool = False
    path: Path = ()
    """The path of its emptyDir in the pod."""


class ContainerShape(Struct, frozen=True):
    name: str
    requests: Resources
    written: Mapping[str, str]
    """The requests as they were written, with their units."""
    path: Path = ()
    shared_memory: SharedMemory = SharedMemory(None)


class NodeNeeds(Struct, frozen=True):
    """What a pod asks of a node's labels and taints."""

    requirements: tuple[Requirement, ...] = ()
    """All of these must hold."""
    alternatives: tuple[tuple[Requirement, ...], ...] = ((),)
    """The terms of its node affinity. All requirements of at least one term must hold."""
    tolerations: tuple[Toleration, ...] = ()
    resources: frozenset[str] = frozenset()
    """The names of the resources that the pod requests."""

    def tolerates(self, taint: Taint) -> bool:
        if taint.is_tolerated_on_request:
            selecting = (one for one in self.every_requirement if one.key == taint.key and one.operator == "In")
            if taint.key in self.resources or any(taint.value in one.values for one in selecting):
                return True
        return any(one.tolerates(taint) for one in self.tolerations)

    @property
    def every_requirement(self) -> list[Requirement]:
        return [*self.requirements, *(one for term in self.alternatives for one in term)]


class PodTerm(Struct, frozen=True):
    """A term of an affinity or a spread: the pods that it selects, and the node label that defines its domains."""

    key: str
    selector: tuple[Requirement, ...] | None
    """None selects no pod."""
    namespaces: frozenset[str] | None
    """None is every namespace."""
    path: Path = ()

    def selects(self, pod: "PodShape") -> bool:
        in_namespace = self.namespaces is None or pod.namespace in self.namespaces
        return in_namespace and self.selector is not None and all(one.holds(pod.labels) for one in self.selector)


class Spread(Struct, frozen=True):
    term: PodTerm
    max_skew: int = 1
    min_domains: int = 1
    heeds_taints: bool = False
    """Whether nodes whose taints repel the pod are left out of the domains."""
    heeds_selectors: bool = True


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (self.address == other.address or "0.0.0.0" in (self.address, other.address))


class Charge(Struct, frozen=True):
    """What one pod uses of one limit of a ResourceQuota."""

    quota: str
    key: str
    """Such as `limits.cpu`."""
    resource: str
    amount: int
    most: Sourced[int]


class PodShape(Struct, frozen=True):
    """What scheduling depends on. It has only hard constraints, since a preference never keeps a pod from running."""

    role: str
    """What messages call it, such as "the runner pod"."""
    source: Locator
    containers: tuple[ContainerShape, ...]
    """The containers that run at the same time. The first does the work."""
    requests: Resources
    """The requests of the whole pod, as the scheduler counts them."""
    granted_in: Mapping[str, int] = {}
    """For each resource, the unit to which a batch system has rounded the request up."""
    needs: NodeNeeds = NodeNeeds()
    namespace: str = ""
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    is_guaranteed: bool | None = False
    """Whether its QoS class is Guaranteed. None: that depends on a LimitRange that fleetgen does not know."""
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    is_exclusive: bool = False
    """Whether it gets a node to itself, whatever its size."""
    scheduler: str | None = None
    gates: tuple[str, ...] = ()
    charges: tuple[Charge, ...] = ()

    @property
    def main(self) -> ContainerShape:
        return self.containers[0]

    def at(self, *path: str | int) -> Origin:
        return self.source.at(*path)

    def request_origin(self, resource: str) -> Origin:
        """Where the main container asks for a resource, or else the container that asks for most of it."""
        asking = self.main if self.main.requests[resource] else max(self.containers, key=lambda c: c.requests[resource])
        return self.at(*asking.path, "resources", "requests", resource)

    def repels(self, other: "PodShape") -> list[PodTerm]:
        """The anti-affinity terms of either pod that keep the two apart."""
        pairs = ((self, other), (other, self))
        return [term for one, against in pairs for term in one.anti_affinity if term.selects(against)]

    def shares_a_port_with(self, other: "PodShape") -> bool:
        return any(ours.clashes(theirs) for ours in self.host_ports for theirs in other.host_ports)
