"""The names that Karpenter's API uses, and the labels that it knows."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fleetgen.hardware import catalogue
from fleetgen.model.labels import ABSENT, ANY, ARCH_LABEL, OS_LABEL, TYPE_LABEL, UNKNOWN, Choices, only
from fleetgen.model.machine import Machine
from fleetgen.model.quantity import MIB
from fleetgen.model.regex import regex
from fleetgen.nodes.settings import region_labels

CAPACITY_TYPE_LABEL = "karpenter.sh/capacity-type"
CAPACITY_TYPES = ("on-demand", "spot", "reserved")
POOL_LABEL = "karpenter.sh/nodepool"
CLASS_LABEL = "karpenter.k8s.aws/ec2nodeclass"
BUILD_LABEL = "node.kubernetes.io/windows-build"
INSTANCE = "karpenter.k8s.aws/instance-"
LABELS_FILE = Path(__file__).with_name("labels.tsv")
_OF_OFFERINGS = {
    CAPACITY_TYPE_LABEL: Choices(frozenset(CAPACITY_TYPES)),
    OS_LABEL: ANY,
    "karpenter.sh/initialized": only("true"),
    "karpenter.sh/registered": only("true"),
    "topology.k8s.aws/zone-id": ANY,
    "topology.ebs.csi.aws.com/zone": ANY,
    f"{INSTANCE}tenancy": Choices(frozenset({"default", "dedicated"})),
    BUILD_LABEL: UNKNOWN,
    "karpenter.k8s.aws/nitro-sandbox": UNKNOWN,
    **{f"karpenter.k8s.aws/capacity-reservation-{part}": UNKNOWN for part in ("id", "type", "interruptible")},
    **{f"karpenter.k8s.aws/placement-group-{part}": UNKNOWN for part in ("id", "partition")},
}
_TYPE_NAME = regex(r"(?P<category>[a-z]+)(?:-[0-9]+tb)?(?P<generation>[0-9]+)[-a-z0-9]*\.[-a-z0-9]+")
_REGION_NAME = regex(r"[a-z]{2,4}(?:-[a-z]+)+-[0-9]+")
_ZONE_SUFFIX = r"(?:[a-z]|-[a-z][a-z0-9]+(?:-[a-z0-9]+)+)"  # us-east-2a, or a local zone such as us-east-1-bos-1a
POOL_KIND, CLASS_KIND = "karpenter.sh/NodePool", "karpenter.k8s.aws/EC2NodeClass"
POOL_SCHEMA, CLASS_SCHEMA = "karpenter.sh/v1 NodePool", "karpenter.k8s.aws/v1 EC2NodeClass"
EFA = "vpc.amazonaws.com/efa"
NODE_CONFIG_TYPE = "application/node.eks.aws"
"""The MIME type of the part of the user data from which AL2023 configures its kubelet."""


def may_be_ec2_type(name: str) -> bool:
    """Also true for a name that looks like an EC2 type, since it may be newer than the catalogue."""
    known = catalogue.find(name)
    return known.provider == "ec2" if known else _TYPE_NAME.fullmatch(name) is not None


def is_like_a_region(name: str) -> bool:
    return (
        re.fullmatch(r"[a-z]{2,4}(?:-gov|-iso[a-z]?|-de)?-(?:north|south|east|west|central)+-[0-9]+", name) is not None
    )


@cache
def place_labels(region: str | None) -> dict[str, Choices]:
    return region_labels(region, _ZONE_SUFFIX) if _REGION_NAME.fullmatch(region or "") else region_labels(region)


@cache
def _table() -> tuple[list[str], dict[str, str]]:
    _, heading, *rows = LABELS_FILE.read_text(encoding="utf-8").splitlines()
    return heading.split("\t")[1:], dict(row.split("\t", 1) for row in rows)


def type_labels(machine: Machine) -> dict[str, Choices]:
    """Karpenter takes these labels from EC2, so a `machine` def changes nothing for a type in the catalogue."""
    known = catalogue.find(machine.name) or machine
    return _type_labels(known.name, known.arch, known.vcpu, known.memory // MIB)


@cache
def _type_labels(name: str, arch: str, vcpu: int, memory: int) -> dict[str, Choices]:
    columns, rows = _table()
    family, _, size = name.partition(".")
    values = {"family": family, "size": size, "cpu": str(vcpu), "memory": str(memory)}
    if name in rows:
        values |= zip(columns, rows[name].split("\t"), strict=True)
    elif parts := _TYPE_NAME.fullmatch(name):
        values |= parts.groupdict()
    found = dict.fromkeys(columns, UNKNOWN) | {key: ABSENT if v == "-" else only(v) for key, v in values.items()}
    of_type = {INSTANCE + key: choices for key, choices in found.items()}
    return _OF_OFFERINGS | of_type | {TYPE_LABEL: only(name), ARCH_LABEL: only(arch)}


def alias_family(class_spec: Mapping[str, Any]) -> str:
    """The family of an alias such as `al2023@latest`. Empty if the image is selected in another way."""
    aliases = (term["alias"] for term in class_spec.get("amiSelectorTerms") or () if term.get("alias"))
    return str(next(aliases, "")).partition("@")[0]


def image_family(class_spec: Mapping[str, Any]) -> str:
    """The family in lower case, such as `al2023`, `bottlerocket` or `custom`. Empty if the class does not say."""
    return str(class_spec.get("amiFamily") or alias_family(class_spec)).lower()
