"""What a cluster's settings say about its nodes, whoever provides them."""

import re

from fleetgen.documents.node import YamlNode
from fleetgen.model.labels import REGION_LABEL, ZONE_LABEL, Choices
from fleetgen.model.machine import Machine
from fleetgen.model.regex import regex
from fleetgen.model.resources import Resources

_COMPASS = "(?:north|south|east|west|central)"
_OF_A_LARGE_CLOUD = regex(
    rf"[a-z]+(?:-[a-z]+)?-{_COMPASS}+-?[0-9]+|{_COMPASS}+(?:us|europe|asia|india)[0-9]?|[a-z]+{_COMPASS}"
)
"""Matches the name of a region of AWS, Google or Azure."""


def daemonsets(machine: Machine, settings: YamlNode) -> Resources:
    total = Resources.of(settings.get("nodepools", "daemonsets", default={}))
    if machine.has_accelerators:
        total += Resources.of(settings.get("nodepools", "accelerator_daemonsets", default={}))
    return total


def region_labels(region: str | None, zone_suffix: str = r"\D.*") -> dict[str, Choices]:
    """The large clouds start a zone's name with that of its region. Others need not: Hetzner's eu-central has fsn1."""
    name = re.escape(region or "")
    zone = name + zone_suffix if _OF_A_LARGE_CLOUD.fullmatch(region or "") else ""
    return {REGION_LABEL: Choices(pattern=name), ZONE_LABEL: Choices(pattern=zone)}
