"""How an EC2NodeClass sets up a node: its disk and the kubelet's settings, including those in the user data."""

from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.documents.scalars import parse_number
from fleetgen.hardware.allocatable import KARPENTER, Kubelet, allocatable
from fleetgen.kubernetes.values import parsed, quantity
from fleetgen.model.cpuset import parse_cpulist
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.model.quantity import GIB
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources
from fleetgen.nodes.karpenter.images import CUSTOM, Family, Images
from fleetgen.nodes.karpenter.labels import EFA
from fleetgen.nodes.karpenter.user_data import MANAGERS, Settings, read_user_data, settings_of

_EVICTION_SIGNALS = {"memory.available": MEMORY, "nodefs.available": DISK}
_MAX_PODS = ("maxPods",)
_PODS_ON_WINDOWS = 110


class NodeClass(Struct, frozen=True):
    root_disk: int | None
    """None if the class is not among the documents."""
    uses_nvme: bool
    os: str | None
    kubelet: Settings
    """The kubelet's settings that Karpenter knows of."""
    real_kubelet: Settings
    """The settings that the kubelet really gets, including those in the user data."""
    images: Images = Images()
    efa: int | None = None
    """The EFA adapters that its `networkInterfaces` give a node, in place of all that the type has."""
    platform: str = KARPENTER
    volume: int | None = None
    """The bytes of all its volumes."""

    @classmethod
    def of(cls, spec: Fragment) -> "NodeClass":
        known, user = dict(settings_of(spec["kubelet"])), read_user_data(spec["userData"])
        user.config.pop(_MAX_PODS, None)  # Karpenter always sets its own
        images, interfaces = Images.of(spec), spec["networkInterfaces"]
        if images.family.name == "Bottlerocket":
            known.pop(("podsPerCore",), None)  # Karpenter neither counts it nor passes it on
        os = "windows" if images.family.is_windows else "linux"
        size = _disk_size(spec, images.family) if spec else None
        real = user.config | known | user.flags
        efa = sum(one.get("interfaceType") == "efa-only" for one in interfaces) if interfaces else None
        sizes = filter(None, (mapping["ebs"]["volumeSize"] for mapping in spec["blockDeviceMappings"]))
        volume = sum(quantity(stated).whole for stated in sizes) or size
        return cls(size, bool(spec["instanceStorePolicy"]), os, known, real, images, efa, volume=volume)

    @property
    def policy(self) -> Fragment | None:
        return self.real_kubelet.get(("topologyManagerPolicy",))

    def disk(self, machine: Machine) -> int | None:
        return (self.uses_nvme and (machine.disk or machine.nvme)) or self.root_disk

    def expected(self, machine: Machine, overhead: float) -> Resources:
        """What Karpenter expects a node to offer when it decides whether to launch one."""
        return self._allocatable(machine, _kubelet(machine, overhead, self.kubelet))

    def node(self, machine: Machine, overhead: float, daemonsets: Resources) -> NodeShape:
        """A pod has to fit both what Karpenter expects and what the node then has."""
        offered = self.expected(machine, overhead)
        if any(path[0] not in MANAGERS for path in self.real_kubelet):
            kubelet = _kubelet(machine, overhead, self.real_kubelet)
            pods = min(offered[PODS], kubelet.max_pods or offered[PODS])  # a flag's extra pods reserve no memory
            real = self._allocatable(machine, replace(kubelet, max_pods=pods))
            offered = Resources({name: min(amount, real[name]) for name, amount in offered.items()})
        cpus, policy, scope = (
            self.real_kubelet[name,].data if (name,) in self.real_kubelet else None for name in MANAGERS
        )
        return NodeShape(machine, offered, daemonsets, policy or "none", scope or "container", cpus == "static")

    def with_disk(self, overhead: float, machine: Machine, disk: int | None) -> NodeShape:
        return replace(self, root_disk=disk or self.root_disk).node(machine, overhead, Resources())

    def _allocatable(self, machine: Machine, kubelet: Kubelet) -> Resources:
        family = self.images.family
        if self.platform != KARPENTER:
            return allocatable(machine, None, self.platform, Kubelet())
        pods = kubelet.max_pods
        if family.is_windows and _MAX_PODS not in self.kubelet:  # its pods do not go by network interfaces
            pods = _PODS_ON_WINDOWS
        kubelet = replace(
            kubelet, max_pods=pods, reserves_for_max_pods=family.is_windows or family.name == "Bottlerocket"
        )
        offered = allocatable(machine, self.disk(machine), KARPENTER, kubelet)
        return offered if self.efa is None else Resources(offered | {EFA: self.efa})


NO_CLASS = NodeClass(None, False, None, {}, {})


def _disk_size(spec: Fragment, family: Family) -> int:
    """The size of the volume that Karpenter expects pods to write to."""
    volumes = list(spec["blockDeviceMappings"])
    named = [one for one in volumes if one.get("deviceName") == family.device]
    candidates = [*(one for one in volumes if one.get("rootVolume")), *(volumes[-1:] if family is CUSTOM else named)]
    size = next(filter(None, (one["ebs"]["volumeSize"] for one in candidates)), None)
    return quantity(size).whole if size else family.least_gib * GIB


def _kubelet(machine: Machine, overhead: float, given: Settings) -> Kubelet:
    if not given:
        return Kubelet(overhead)
    pods = quantity(given[_MAX_PODS]).whole if _MAX_PODS in given else machine.max_pods
    if per_core := ("podsPerCore",) in given and quantity(given["podsPerCore",]).whole:
        pods = min(pods, per_core * machine.vcpu)
    kube, system = _reserved(given, "kubeReserved"), _reserved(given, "systemReserved")
    if cpus := given.get(("reservedSystemCPUs",)):  # these take the place of both
        kube, system = Resources(kube | {CPU: 1000 * len(parsed(cpus, parse_cpulist))}), Resources(system | {CPU: 0})
    thresholds = ((name, given.get(("evictionHard", signal))) for signal, name in _EVICTION_SIGNALS.items())
    return Kubelet(overhead, pods, kube, system, {name: _threshold(value) for name, value in thresholds if value})


def _reserved(given: Settings, table: str) -> Resources:
    entries = {name: quantity(given[table, name]) for name in (CPU, MEMORY, DISK) if (table, name) in given}
    return Resources.of(entries, keep_zeros=True)


def _threshold(value: Fragment) -> Fraction | int:
    if not str(value.data).endswith("%"):
        return quantity(value).whole
    share = Fraction(parsed(value, lambda text: parse_number(text[:-1]))) / 100
    return 0 if share == 1 else share  # 100% switches it off
