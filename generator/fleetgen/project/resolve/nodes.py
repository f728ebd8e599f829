"""A machine as a cluster runs it: what it offers, and what DaemonSets take."""

from fractions import Fraction
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import parse_number
from fleetgen.errors import BadValueError
from fleetgen.hardware.allocatable import Kubelet, allocatable, outside_kubernetes
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.model.quantity import Quantity, parse_memory
from fleetgen.model.resources import DISK, MEMORY, Resources

_EVICTION_SIGNALS = {"memory.available": MEMORY, "nodefs.available": DISK}


def daemonsets(machine: Machine, settings: YamlNode) -> Resources:
    keys = ["daemonsets", "accelerator_daemonsets"] if machine.has_accelerators else ["daemonsets"]
    total = Resources()
    for key in keys:
        total += Resources.of(settings.get("nodepools", key, default={}))
    return total


def bare_node(machine: Machine) -> NodeShape:
    """Outside Kubernetes."""
    return NodeShape(machine, outside_kubernetes(machine), Resources())


def managed_node(machine: Machine, settings: YamlNode) -> NodeShape:
    """A node that something other than Karpenter provides."""
    kubelet = Kubelet(settings.get("nodepools", "vm_memory_overhead"))
    return NodeShape(machine, allocatable(machine, machine.disk, kubelet), daemonsets(machine, settings))


def pool_node(
    machine: Machine, entry: YamlNode, settings: YamlNode, node_class: dict[str, Any], at: Origin
) -> NodeShape:
    """A node of a pool. `node_class` is the spec that pass-through blocks give; `at` is where."""
    try:
        kubelet = _kubelet(machine, settings, node_class.get("kubelet", {}))
        disk = _disk(machine, entry, node_class)
    except BadValueError as error:
        raise FindingError(error.rule, error.message, at, error.hint or "correct it") from None
    return NodeShape(
        machine,
        allocatable(machine, disk, kubelet),
        daemonsets(machine, settings),
        entry.get("topology_manager_policy"),
        entry.get("topology_manager_scope"),
    )


def _disk(machine: Machine, entry: YamlNode, node_class: dict[str, Any]) -> int:
    local = machine.disk or machine.nvme
    if local and (entry.get("has_nvme") or node_class.get("instanceStorePolicy")):
        return local
    root: Quantity = entry.get("node_disk_size")
    if volumes := node_class.get("blockDeviceMappings"):
        marked = next((volume for volume in volumes if volume.get("rootVolume")), None)
        volume: dict[str, Any] = marked or next((v for v in volumes if v.get("deviceName") == "/dev/xvda"), {})
        root = parse_memory(volume.get("ebs", {}).get("volumeSize", "20Gi"))
    return root.whole


def _kubelet(machine: Machine, settings: YamlNode, given: dict[str, Any]) -> Kubelet:
    pods = given.get("maxPods", machine.max_pods)
    if per_core := given.get("podsPerCore"):
        pods = min(pods, per_core * machine.vcpu)
    thresholds = given.get("evictionHard", {})
    return Kubelet(
        settings.get("nodepools", "vm_memory_overhead"),
        pods,
        Resources.of(given.get("kubeReserved", {}), keep_zeros=True),
        Resources.of(given.get("systemReserved", {})),
        {name: _threshold(thresholds[s]) for s, name in _EVICTION_SIGNALS.items() if s in thresholds},
    )


def _threshold(text: str) -> Fraction | int:
    return Fraction(parse_number(text[:-1])) / 100 if text.endswith("%") else parse_memory(text).whole
