"""The families of node images: what each needs of a node, and which of them an EC2NodeClass selects."""

import re
from collections.abc import Iterator

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.model.machine import Machine
from fleetgen.nodes.karpenter.labels import image_family
from fleetgen.project.pool import Pool


class Family(Struct, frozen=True):
    name: str
    """As `amiFamily` spells it."""
    device: str = "/dev/xvda"
    """The volume that holds images and pods."""
    least_gib: int = 20
    """Karpenter's default for that volume."""
    sets_managers: bool = False
    """Whether its user data can set the kubelet's CPU and topology managers."""
    windows_build: str | None = None

    @property
    def is_windows(self) -> bool:
        return self.windows_build is not None


FAMILIES = {
    family.name.lower(): family
    for family in (
        Family("AL2"),
        Family("AL2023", sets_managers=True),
        Family("Bottlerocket", "/dev/xvdb", sets_managers=True),
        Family("Windows2019", "/dev/sda1", 50, windows_build="10.0.17763"),
        Family("Windows2022", "/dev/sda1", 50, windows_build="10.0.20348"),
        Family("Windows2025", "/dev/sda1", 50, windows_build="10.0.26100"),
    )
}
CUSTOM = Family("Custom")
_NAMES = {
    "al2023": r"amazon-eks-node-al2023-|/amazon-linux-2023/",
    "al2": r"amazon-eks-(?:arm64-|gpu-)?node-[0-9]|/amazon-linux-2(?:-arm64|-gpu)?/",
    "bottlerocket": r"^bottlerocket-aws-|/bottlerocket/",
    **{f"windows{year}": f"Windows_Server-{year}-" for year in (2019, 2022, 2025)},
}
"""How AWS names each family's images and their SSM parameters."""
_ARCHITECTURES = {"arm64": "arm64|aarch64", "amd64": "x86_64|amazon-eks-(?:gpu-)?node-[0-9]"}


def family_of(pool: Pool) -> Family:
    return FAMILIES[pool.source.get("node_image").partition("@")[0]]


class Images(Struct, frozen=True):
    """What an EC2NodeClass says about its images."""

    family: Family = CUSTOM
    """The family by which Karpenter sets up the node."""
    alias: Fragment | None = None
    names: tuple[Fragment, ...] = ()
    """The names and SSM parameters of its images. Empty if any is selected in another way."""
    source: Fragment | None = None

    @classmethod
    def of(cls, spec: Fragment) -> "Images":
        terms = spec["amiSelectorTerms"]
        alias = next(filter(None, (term["alias"] for term in terms.having("alias"))), None)
        family = FAMILIES.get(image_family(spec.get(default={})), CUSTOM)
        names = () if alias else tuple(term["name"] or term["ssmParameter"] for term in terms)
        return cls(family, alias, names if all(names) else (), spec["amiFamily"] or alias)

    def of_other_families(self) -> Iterator[tuple[Fragment, Family]]:
        for name in self.names if self.family is not CUSTOM else ():
            named = next((FAMILIES[key] for key, form in _NAMES.items() if re.search(form, str(name.data))), None)
            if named and named is not self.family:
                yield name, named

    @property
    def choice(self) -> tuple[object, ...]:
        """All that `refusal` depends on."""
        return self.family.name, bool(self.alias), bool(self.source), *(name.data for name in self.names)

    def refusal(self, machine: Machine) -> str | None:
        """Why Karpenter finds no image for a type, as a clause."""
        if self.family.is_windows and machine.arch != "amd64":
            return f"Windows has no image for {machine.arch}"
        if self.family.name == "AL2023" and machine.family == "a1":
            return "AL2023 does not run on a1"
        if self.family.name == "AL2" and self.alias and machine.arch == "arm64" and machine.has_accelerators:
            return "AL2 has no image for arm64 with GPUs"
        other = _ARCHITECTURES["arm64" if machine.arch == "amd64" else "amd64"]
        if self.names and all(re.search(other, str(name.data)) for name in self.names):
            return f"its class selects no image for {machine.arch}"
        return None
