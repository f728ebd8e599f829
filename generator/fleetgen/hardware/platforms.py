"""EKS, GKE and AKS: the labels and taints that each gives its nodes unasked."""

from fleetgen.model.labels import ABSENT, ARCH_LABEL, Choices, Taint, only
from fleetgen.model.machine import NVIDIA_GPU, Machine

_BY_PROVIDER = {"ec2": "eks", "gce": "gke", "azure": "aks"}
_GKE_FAMILY = "cloud.google.com/machine-family"
_GKE_GPU = "cloud.google.com/gke-accelerator"
_AKS_GPU = "kubernetes.azure.com/accelerator"
_AKS_PRIORITIES = ("kubernetes.azure.com/priority", "kubernetes.azure.com/scalesetpriority")
_LABELS: dict[str, dict[str, tuple[str, ...]]] = {
    "eks": {
        "eks.amazonaws.com/nodegroup": (),
        "eks.amazonaws.com/capacityType": ("ON_DEMAND", "SPOT", "CAPACITY_BLOCK"),
    },
    "gke": {
        "cloud.google.com/gke-nodepool": (),
        "cloud.google.com/gke-spot": ("true",),
        _GKE_FAMILY: (),
        _GKE_GPU: (),
    },
    "aks": {
        "kubernetes.azure.com/agentpool": (),
        "kubernetes.azure.com/mode": ("system", "user"),
        _AKS_GPU: (),
        **dict.fromkeys(_AKS_PRIORITIES, ("spot", "regular")),
    },
}
"""Each platform's own labels, with their values where those are fixed."""

SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "SPOT",
    "cloud.google.com/gke-spot": "true",
    **dict.fromkeys(_AKS_PRIORITIES, "spot"),
}
TAINTS_BY_LABEL = {(label, "spot"): Taint(_AKS_PRIORITIES[1], "spot") for label in _AKS_PRIORITIES}
"""Every node with such a label and value has the taint, whatever its type."""


def platform_of(machine: Machine, stated: str | None) -> str | None:
    return stated or _BY_PROVIDER.get(machine.provider or "")


def default_labels(platform: str | None, machine: Machine) -> dict[str, Choices]:
    """The labels that follow from the machine type. A node pool's name, for example, does not."""
    if platform is None:
        return {}
    labels = {label: ABSENT for other, own in _LABELS.items() if other != platform for label in own}
    labels |= {key: Choices(frozenset(values), may_lack=True) for key, values in _LABELS[platform].items() if values}
    if platform == "gke" and machine.provider == "gce" and not machine.tpu:
        labels[_GKE_FAMILY] = only(machine.name.partition("-")[0])
        if machine.gpu_model or not machine.has_accelerators:
            labels[_GKE_GPU] = only(machine.gpu_model) if machine.gpu_model else ABSENT
    if platform == "aks" and machine.has_accelerators and machine.accelerator_resource == NVIDIA_GPU:
        labels[_AKS_GPU] = only("nvidia")
    return labels


def default_taints(platform: str | None, machine: Machine) -> tuple[Taint, ...]:
    """Only GKE taints nodes for their type."""
    taints = []
    if platform == "gke" and machine.has_accelerators:
        taints.append(Taint(machine.accelerator_resource, "present", is_tolerated_on_request=True))
    if platform == "gke" and machine.arch == "arm64":
        taints.append(Taint(ARCH_LABEL, "arm64", is_tolerated_on_request=True))
    return tuple(taints)
