"""Hardware, and what is left of it for runners."""

from functools import cached_property

from msgspec import Struct, field

from fleetgen.model.cpuset import CpuSet
from fleetgen.model.finding import Origin
from fleetgen.model.resources import Resources
from fleetgen.model.tpu import TpuType

STRICT_POLICIES = ("restricted", "single-numa-node")
NVIDIA_GPU = "nvidia.com/gpu"
AMD_GPU = "amd.com/gpu"
GOOGLE_TPU = "google.com/tpu"
AWS_NEURON = "aws.amazon.com/neuron"


def is_accelerator(resource: str) -> bool:
    """Also true for a vendor that has no constant here."""
    return resource.endswith((".com/gpu", ".com/tpu", ".com/neuron"))


class NumaNode(Struct, frozen=True):
    vcpu: int
    accelerators: tuple[int, ...]
    cpus: CpuSet | None = None
    """None where the CPUs' numbering is not known."""


class Machine(Struct, frozen=True):
    name: str
    vcpu: int
    memory: int
    arch: str = "amd64"
    threads_per_core: int = 1
    disk: int | None = None
    """The disk that pods use, where a def states it."""
    nvme: int = 0
    max_pods: int = 110
    reserved: Resources = field(default_factory=Resources)
    """What a def says is held back; it replaces the platform's formula, resource by resource."""
    accelerators: int = 0
    accelerator_resource: str = NVIDIA_GPU
    uncounted: bool = False
    """It has accelerators, but the catalogue has no count of them."""
    gpu_model: str | None = None
    """The model as GKE's label names it."""
    resources: Resources = field(default_factory=Resources)
    """What else pods can ask for: huge pages, network adapters, slices of GPUs."""
    numa: tuple[NumaNode, ...] = ()
    link_classes: str | None = None
    """The classes of the links between its GPUs, in the form of the scanner's `--link-classes`."""
    provider: str | None = None
    """`ec2`, `gce` or `azure`: whose catalogue has it."""
    tpu: TpuType | None = None
    origin: Origin | None = None

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @property
    def size(self) -> tuple[int, int, int]:
        """Orders machines from small to large, which is roughly from cheap to dear."""
        return self.accelerators or self.uncounted, self.vcpu, self.memory

    @property
    def has_accelerators(self) -> bool:
        return self.accelerators > 0 or self.uncounted

    @property
    def huge_pages(self) -> int:
        """The bytes of `memory` that are set aside for huge pages."""
        return sum(amount for name, amount in self.resources.items() if name.startswith("hugepages-"))

    @property
    def knows_cpu_ids(self) -> bool:
        return bool(self.numa) and all(node.cpus is not None for node in self.numa)


class NodeShape(Struct, frozen=True, dict=True):
    """A machine as one cluster runs it."""

    machine: Machine
    allocatable: Resources
    daemonsets: Resources
    topology_policy: str = "none"
    topology_scope: str = "container"
    pins_cpus: bool = False
    """Whether the kubelet's CPU manager is static. Only then does the topology manager align CPUs."""

    @cached_property
    def free(self) -> Resources:
        return self.allocatable.less(self.daemonsets)

    @property
    def is_strict(self) -> bool:
        """Whether the kubelet rejects pods that it cannot align to NUMA nodes."""
        return self.topology_policy in STRICT_POLICIES


class Demand(Struct, frozen=True):
    """What one runner takes from the node that does its work."""

    parts: dict[str, Resources]
    """The requests by their cause: the def, then sidecars, job overhead and so on."""
    total: Resources
    containers: tuple[Resources, ...] = ()
    """The requests of each container of the working pod, for NUMA admission."""
    guaranteed: bool | None = True
    """Whether the pod's QoS class is Guaranteed. None: that depends on a LimitRange of the site's."""


class Fit(Struct, frozen=True):
    """How many runners of one shape a node holds."""

    node: NodeShape
    counts: dict[str, int]
    """How many runners each limit allows by itself.

    A key is a resource, `numa`, `hostPort`, `anti-affinity` or `exclusive`.
    """
    count: int
    """The least of those."""

    @property
    def limits(self) -> list[str]:
        return [name for name, count in self.counts.items() if count == self.count]
