"""What a cluster's settings say about its nodes, whoever provides them."""

import re

from fleetgen.documents.node import YamlNode
from fleetgen.model.labels import REGION_LABEL, ZONE_LABEL, Choices
from fleetgen.model.machine import Machine
from fleetgen.model.resources import Resources


def daemonsets(machine: Machine, settings: YamlNode) -> Resources:
    total = Resources.of(settings.get("nodepools", "daemonsets", default={}))
    if machine.has_accelerators:
        total += Resources.of(settings.get("nodepools", "accelerator_daemonsets", default={}))
    return total


def region_labels(region: str | None, zone_suffix: str = r"\D.*") -> dict[str, Choices]:
    """Every cloud starts a zone's name with that of its region."""
    name = re.escape(region or "")
    return {REGION_LABEL: Choices(pattern=name), ZONE_LABEL: Choices(pattern=name and name + zone_suffix)}
