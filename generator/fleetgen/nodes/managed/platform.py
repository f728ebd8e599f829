"""A machine as a cluster's platform runs it."""

from fleetgen.documents.node import YamlNode
from fleetgen.hardware.allocatable import Kubelet, allocatable
from fleetgen.hardware.platforms import default_labels, default_taints, platform_of
from fleetgen.model.labels import Choices, Taint
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.nodes.settings import daemonsets


def _platform(machine: Machine, settings: YamlNode) -> str | None:
    return platform_of(machine, settings.get("nodepools", "platform"))


def node_shape(machine: Machine, settings: YamlNode) -> NodeShape:
    overhead = settings.child("nodepools", "vm_memory_overhead")
    platform = _platform(machine, settings)
    kubelet = Kubelet(overhead.value if overhead and overhead.place else None)  # the default is only Karpenter's
    offered = allocatable(machine, machine.disk, platform, kubelet)
    return NodeShape(machine, offered, daemonsets(machine, settings))


def labels(machine: Machine, settings: YamlNode) -> dict[str, Choices]:
    return default_labels(_platform(machine, settings), machine)


def taints(machine: Machine, settings: YamlNode) -> tuple[Taint, ...]:
    return default_taints(_platform(machine, settings), machine)
