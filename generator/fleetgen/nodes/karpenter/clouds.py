"""What differs between the NodePools of EC2, of EKS Auto Mode and of AKS: their types, and the labels of those."""

from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct

from fleetgen.hardware import catalogue
from fleetgen.hardware.allocatable import KARPENTER
from fleetgen.model.labels import ABSENT, ANY, ARCH_LABEL, OS_LABEL, TYPE_LABEL, UNKNOWN, Choices, only
from fleetgen.model.machine import Machine
from fleetgen.model.quantity import MIB
from fleetgen.model.regex import regex
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL, INSTANCE, may_be_ec2_type, type_labels

_AUTO_MODE, _SKU, _AKS = "eks.amazonaws.com/", "karpenter.azure.com/sku-", "kubernetes.azure.com/"
AUTO_MODE_INSTANCE = f"{_AUTO_MODE}instance-"
_AZURE_SIZE = regex(r"Standard_(?P<family>[A-Z]).*?(?:_v(?P<version>[0-9]+))?(?:_Promo)?")
_NOT_IN_THE_CATALOGUE = (
    *(_SKU + key for key in ("series", "gpu-name", "gpu-manufacturer", "hyperv-generation", "networking-accelerated")),
    *(_SKU + key for key in ("storage-premium-capable", "storage-ephemeralos-maxsize")),
    *(_AKS + key for key in ("cluster", "mode", "priority", "scalesetpriority", "os-sku", "fips_enabled")),
    *("karpenter.azure.com/placement-scope", "karpenter.azure.com/aksnodeclass"),
)


class Cloud(Struct, frozen=True):
    name: str
    catalogue: str
    platform: str
    """Whose model of allocatable applies."""
    labels: Callable[[Machine], dict[str, Choices]]
    """The labels that Karpenter knows for a type, even if no pool declares them."""
    may_have: Callable[[str], bool]
    """Whether a name may be one of its types, even if that is newer than the catalogue."""

    def machines(self) -> Iterator[Machine]:
        return filter(None, map(catalogue.find, catalogue.names(self.catalogue)))


@cache
def _auto_mode_labels(machine: Machine) -> dict[str, Choices]:
    """Auto Mode has EC2's labels under its own prefix."""
    own = INSTANCE.partition("/")[0] + "/"
    renamed = {key.replace(own, _AUTO_MODE): choices for key, choices in type_labels(machine).items()}
    return renamed | {f"{_AUTO_MODE}compute-type": only("auto"), f"{_AUTO_MODE}nodeclass": ANY, OS_LABEL: only("linux")}


@cache
def _aks_labels(machine: Machine) -> dict[str, Choices]:
    size = _AZURE_SIZE.fullmatch(machine.name)
    figures = {"cpu": only(str(machine.vcpu)), "memory": only(str(machine.memory // MIB))}
    return {
        **dict.fromkeys(_NOT_IN_THE_CATALOGUE, UNKNOWN),
        **{prefix + key: choices for prefix in (_SKU, f"{_AKS}sku-") for key, choices in figures.items()},
        f"{_SKU}name": only(machine.name),
        f"{_SKU}family": only(size["family"]) if size else UNKNOWN,
        f"{_SKU}version": only(size["version"] or "1") if size else UNKNOWN,
        f"{_SKU}gpu-count": UNKNOWN if machine.uncounted else only(str(machine.accelerators)),
        f"{_AKS}accelerator": UNKNOWN if machine.has_accelerators else ABSENT,
        CAPACITY_TYPE_LABEL: Choices(frozenset({"on-demand", "spot"})),
        TYPE_LABEL: only(machine.name),
        ARCH_LABEL: only(machine.arch),
        OS_LABEL: only("linux"),
    }


EC2 = Cloud("EC2", "ec2", KARPENTER, type_labels, may_be_ec2_type)
CLOUDS = {
    "EC2NodeClass": EC2,
    "NodeClass": Cloud("EC2", "ec2", "eks", _auto_mode_labels, may_be_ec2_type),
    "AKSNodeClass": Cloud("Azure", "azure", "aks", _aks_labels, lambda name: _AZURE_SIZE.fullmatch(name) is not None),
}
"""By the kind of a pool's class."""
