"""The names in Karpenter's API, and the fields that can each be spelt in several ways."""

from collections.abc import Mapping
from typing import Any

POOL_KIND, CLASS_KIND = "karpenter.sh/NodePool", "karpenter.k8s.aws/EC2NodeClass"
POOL_SCHEMA, CLASS_SCHEMA = "karpenter.sh/v1 NodePool", "karpenter.k8s.aws/v1 EC2NodeClass"
CAPACITY_TYPES = ("on-demand", "spot", "reserved")
EFA = "vpc.amazonaws.com/efa"
NODE_CONFIG_TYPE = "application/node.eks.aws"
"""The MIME type of the part of the user data from which AL2023 configures its kubelet."""


def alias_family(class_spec: Mapping[str, Any]) -> str:
    """The family of an alias such as `al2023@latest`. Empty if the image is selected in another way."""
    aliases = (term["alias"] for term in class_spec.get("amiSelectorTerms") or () if term.get("alias"))
    return str(next(aliases, "")).partition("@")[0]


def image_family(class_spec: Mapping[str, Any]) -> str:
    """The family in lower case, such as `al2023`, `bottlerocket` or `custom`. Empty if the class does not say."""
    return str(class_spec.get("amiFamily") or alias_family(class_spec)).lower()
