"""Which instance types can stand in for another, and what a job would notice of the change."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from fleetgen.hardware import catalogue
from fleetgen.model.machine import Machine
from fleetgen.model.regex import regex
from fleetgen.nodes.karpenter.labels import INSTANCE, type_labels

_OF_GCE = regex(r"(?P<kind>[a-z]+)(?P<generation>[0-9])(?P<letter>[a-z]?)-")
_OF_AZURE = regex(r"Standard_(?P<kind>[A-Z]+)[0-9]+(?P<letters>[a-z]*)(?:_(?P<gpu>.+?))??(?:_v(?P<generation>[0-9]))?")
_GENERAL = {"ec2": ("c", "m", "r", "x", "z", "i"), "gce": ("c", "e", "m", "n", "t"), "azure": ("D", "E", "F", "M")}
_THROTTLED = regex(r"^t[0-9]\w*\.|-flex\.|^(?:e2-(?:micro|small|medium)|f1-|g1-)|^Standard_B")
"""Their list price buys only a part of their CPUs' time, and a build uses all of it."""


class Traits(NamedTuple):
    vendor: str
    generation: int
    """Comparable within one cloud."""
    accelerator: tuple[str | None, ...]
    purpose: str
    """Empty for a family that is meant for general work."""


@cache
def traits(name: str) -> Traits | None:
    """None if the catalogue and the name do not tell."""
    machine = catalogue.find(name)
    if machine is None or machine.tpu or machine.uncounted:
        return None
    if machine.provider == "ec2":
        label = {key.removeprefix(INSTANCE): choices.single for key, choices in type_labels(machine).items()}
        kind, vendor, generation = label["category"], label["cpu-manufacturer"], label["generation"]
        model = label["gpu-name"], label["gpu-memory"], label["accelerator-name"]
        kind = "xen" if label["hypervisor"] == "xen" else kind  # these are from before 2018
        vendor = {"intel": "Intel", "amd": "AMD", "aws": "Graviton"}.get(vendor or "")
    elif parts := _OF_GCE.match(name):
        kind, model = parts["kind"], (machine.gpu_model, None, None)
        vendor = {"d": "AMD", "a": "Arm"}.get(parts["letter"], "Intel or AMD" if kind == "e" else "Intel")
        generation = parts["generation"]
    elif parts := _OF_AZURE.fullmatch(name):
        kind, generation = parts["kind"], parts["generation"] or "1"
        model = (kind, parts["gpu"], generation) if machine.has_accelerators else (None, None, None)
        vendor = "Arm" if machine.arch == "arm64" else "AMD" if "a" in parts["letters"] else "Intel"
    else:
        return None
    if not (kind and vendor and generation):
        return None
    is_general = kind in _GENERAL[machine.provider or ""] or machine.has_accelerators
    purpose = "throttled" if _THROTTLED.search(name) else "" if is_general else kind
    return Traits(vendor, int(generation), model, purpose)


@cache
def replacements(machine: Machine, *, same_cpu: bool) -> list[Machine]:
    """The types of its architecture and accelerator, itself among them. Bare metal stays bare metal."""
    if not (machine.provider and (own := traits(machine.name))):
        return []

    def suits(other: Machine) -> bool:
        is_alike = (other.arch, "metal" in other.name) == (machine.arch, "metal" in machine.name)
        theirs = traits(other.name) if is_alike and other.has_accelerators == machine.has_accelerators else None
        if theirs is None or theirs.accelerator != own.accelerator or theirs.purpose not in ("", own.purpose):
            return False
        return not (same_cpu and any(drawbacks(machine.name, other.name)))

    return [other for other in map(catalogue.find, catalogue.names(machine.provider)) if other and suits(other)]


def drawbacks(old: str, new: str) -> Iterator[str]:
    """Clauses. A job may then take longer, which no price shows."""
    before, after = traits(old), traits(new)
    if before and after and after.vendor != before.vendor:
        yield f"its CPUs are {after.vendor}'s, and not {before.vendor}'s"
    if before and after and after.generation < before.generation:
        yield f"it is of an older generation ({after.generation}, and not {before.generation})"
