"""What an EC2NodeClass makes of an instance type: its disk, and the kubelet's settings, user data's included."""

import re
from collections.abc import Iterator
from dataclasses import replace
from email import message_from_string
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.documents.embedded import embedded_yaml
from fleetgen.documents.scalars import parse_number
from fleetgen.errors import BadValueError
from fleetgen.hardware.allocatable import Kubelet, allocatable
from fleetgen.kubernetes.pod_shape import amounts, quantity
from fleetgen.model.cpuset import parse_cpulist
from fleetgen.model.finding import FindingError
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.model.quantity import GIB
from fleetgen.model.resources import CPU, DISK, MEMORY, Resources

_EVICTION_SIGNALS = {"memory.available": MEMORY, "nodefs.available": DISK}
_MANAGERS = {
    "cpu-manager-policy": "cpuManagerPolicy",
    "topology-manager-policy": "topologyManagerPolicy",
    "topology-manager-scope": "topologyManagerScope",
}
_AS_A_FLAG = re.compile(rf"""^[^#\n]*?({"|".join(_MANAGERS)})["']? ?[= ] ?["']?([\w-]+)""", re.MULTILINE)
_NODE_CONFIG = "application/node.eks.aws"


class NodeClass(NamedTuple):
    root_disk: int | None
    """None if the class is not among the documents."""
    uses_nvme: bool
    kubelet: dict[str, Fragment]
    """The settings that Karpenter knows of."""
    user_kubelet: dict[str, Fragment]
    """Those in the user data. The node follows them too, where Karpenter sets nothing else."""

    @classmethod
    def of(cls, spec: Fragment) -> "NodeClass":
        volumes = list(spec["blockDeviceMappings"])
        marked = (one for one in volumes if one.get("rootVolume"))
        root = next(marked, None) or next((one for one in volumes if one.get("deviceName") == "/dev/xvda"), None)
        size = quantity(root["ebs"]["volumeSize"]).whole if root and root["ebs"]["volumeSize"] else 20 * GIB
        settings = dict(_user_settings(spec["userData"]))
        return cls(size if spec else None, bool(spec["instanceStorePolicy"]), spec["kubelet"].entries(), settings)

    @property
    def policy(self) -> Fragment | None:
        return self.user_kubelet.get("topologyManagerPolicy")

    def disk(self, machine: Machine) -> int | None:
        return (self.uses_nvme and (machine.disk or machine.nvme)) or self.root_disk

    def expected(self, machine: Machine, overhead: float) -> Resources:
        """What Karpenter takes a node to offer when it decides whether to launch one."""
        kubelet = _kubelet(machine, overhead, self.kubelet)
        return allocatable(replace(machine, provider="ec2"), self.disk(machine), kubelet)

    def node(self, machine: Machine, overhead: float, daemonsets: Resources) -> NodeShape:
        offered = self.expected(machine, overhead)
        if self.user_kubelet.keys() - _MANAGERS.values():
            settings = {key: value for key, value in self.user_kubelet.items() if key != "maxPods"} | self.kubelet
            real = allocatable(
                replace(machine, provider="ec2"), self.disk(machine), _kubelet(machine, overhead, settings)
            )
            offered = Resources({name: min(amount, real[name]) for name, amount in offered.items()})
        cpus, policy, scope = (
            str(self.user_kubelet[key].data) if key in self.user_kubelet else None for key in _MANAGERS.values()
        )
        return NodeShape(machine, offered, daemonsets, policy or "none", scope or "container", cpus == "static")


NO_CLASS = NodeClass(None, False, {}, {})


def _user_settings(user_data: Fragment) -> Iterator[tuple[str, Fragment]]:
    """From AL2023's NodeConfig, in a MIME part or alone, or else from flags and Bottlerocket's TOML."""
    configs = _node_configs(user_data.get(default=""))
    for text in configs:
        kubelet = embedded_yaml(user_data, text)["spec"]["kubelet"]
        yield from kubelet["config"].entries().items()
        for flag in kubelet["flags"]:
            yield from _flags(flag)
    yield from () if configs else _flags(user_data)


def _flags(text: Fragment) -> Iterator[tuple[str, Fragment]]:
    for flag, value in _AS_A_FLAG.findall(str(text.data).replace(" --", "\n--")):
        yield _MANAGERS[flag], Fragment(text.document, text.path, value)


@lru_cache(maxsize=64)
def _node_configs(user_data: str) -> list[str]:
    message = message_from_string(user_data)
    if not message.is_multipart():
        return [user_data] if "node.eks.aws/" in user_data and not user_data.startswith("#!") else []
    return [str(part.get_payload()) for part in message.walk() if part.get_content_type() == _NODE_CONFIG]


def _kubelet(machine: Machine, overhead: float, given: dict[str, Fragment]) -> Kubelet:
    if not given:
        return Kubelet(overhead)
    pods = given["maxPods"].data if "maxPods" in given else machine.max_pods
    if "podsPerCore" in given and (per_core := quantity(given["podsPerCore"]).whole):
        pods = min(pods, per_core * machine.vcpu)
    kube, system = (
        amounts(given[key], keep_zeros=True) if key in given else Resources()
        for key in ("kubeReserved", "systemReserved")
    )
    if cpus := given.get("reservedSystemCPUs"):  # these take the place of both
        kube, system = Resources(kube | {CPU: 1000 * len(_parsed(cpus, parse_cpulist))}), Resources(system | {CPU: 0})
    thresholds = given["evictionHard"].entries() if "evictionHard" in given else {}
    eviction = {
        name: _threshold(thresholds[signal]) for signal, name in _EVICTION_SIGNALS.items() if signal in thresholds
    }
    return Kubelet(overhead, pods, kube, system, eviction)


def _threshold(value: Fragment) -> Fraction | int:
    if not str(value.data).endswith("%"):
        return quantity(value).whole
    return Fraction(_parsed(value, lambda text: parse_number(text[:-1]))) / 100


def _parsed(value: Fragment, parse: Any) -> Any:
    try:
        return parse(str(value.data))
    except BadValueError as error:
        raise FindingError(error.rule, error.message, value.at(), error.hint or "correct it") from None
