"""What each engine needs to know about a runner, beyond its shape."""

from typing import Any, NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.finding import Origin
from fleetgen.model.machine import Demand
from fleetgen.model.quantity import Quantity
from fleetgen.model.resources import Resources

RUNNER_RESOURCES = {"cpu": "750m", "memory": "1Gi"}
"""ARC's runner container, where a pod of its own does the work."""
DIND_RESOURCES = {"cpu": "1", "memory": "1Gi"}
SMALL_RESOURCES = {"cpu": "100m", "memory": "128Mi"}
"""An init container that copies a few files; also the LimitRange's default."""


class Placement(NamedTuple):
    """What takes a pod to its nodes."""

    node_selector: dict[str, str]
    tolerations: list[dict[str, Any]]
    affinity: dict[str, Any] | None = None
    spread: list[dict[str, Any]] | None = None


class Pod(NamedTuple):
    """A pod as it was checked. What is rendered for it has to agree."""

    main: str
    """The name of the container that does the work."""
    resources: dict[str, str]
    """The main container's requests, which are also its limits."""
    placement: Placement
    overlays: tuple[YamlNode, ...]
    """The pass-through pod templates that go over it, in order."""
    spec: dict[str, Any]
    """What scheduling depends on, with the overlays merged in."""
    requests: Resources
    defaults: Resources
    """What a LimitRange gives a container that asks for nothing."""


class SidePod(NamedTuple):
    """A small pod that a runner needs on other nodes: ARC's runner pod, or Ray's head."""

    what: str
    fleet: str | None
    pod: Pod
    origin: Origin


class ScaleSet(NamedTuple):
    name: str
    release: str
    namespace: str
    url: str
    secret: str
    per_repository: bool
    group: str
    mode: str
    image: str
    limit_range: bool
    work_volume: dict[str, Any] | None
    values: tuple[YamlNode, ...]
    """The pass-through chart values, in order."""
    runner_pod: Pod
    job_pod: Pod | None
    """In the Kubernetes modes, the pod that the container hook creates."""


class RayGroup(NamedTuple):
    cluster: str
    """The name of the RayCluster."""
    namespace: str
    version: str | None
    image: str
    head_image: str
    head: Pod
    labels: dict[str, str]


class ParslWorker(NamedTuple):
    accelerators: tuple[int, ...]
    cpus: CpuSet | None


class ParslExecutor(NamedTuple):
    provider: str
    address: str | None
    selector: str
    strategy: str
    max_idletime: float
    workers: tuple[ParslWorker, ...]
    provider_args: dict[str, Any]


class LinkScan(NamedTuple):
    image: str
    namespace: str
    workload: str
    schedule: str | None
    deadline: int
    options: dict[str, float]
    """The scanner's deadlines and thresholds that were set, by their keys."""
    pod: Pod
    demand: Demand
    name: str
    jobs: dict[str, str | None]
    """The name of each job, and the host that it is tied to."""


class Affinity(NamedTuple):
    key: str
    """The key that asked for it."""
    auto: bool
    written: tuple[CpuSet, ...]
    cpus: tuple[CpuSet, ...]
    """One set for each of the runner's accelerators. Empty where `auto` has no layout to go by."""


class Size(NamedTuple):
    """A def's own requests."""

    vcpu: Quantity | None
    memory: Quantity | None
    disk: Quantity | None
    accelerators: int
    accelerator_resource: str

    def as_requests(self) -> dict[str, str]:
        given = {"cpu": self.vcpu, "memory": self.memory, "ephemeral-storage": self.disk}
        requests = {name: str(amount) for name, amount in given.items() if amount and amount.milli}
        return requests | ({self.accelerator_resource: str(self.accelerators)} if self.accelerators else {})
