"""One entry of a `fleet`, or one `nodepool`, in one cluster."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin, Subject
from fleetgen.model.machine import Machine


class Pool(Subject, Struct, frozen=True, kw_only=True, eq=False, dict=True):
    name: str
    fleet: str
    module: str
    provisioner: str
    machines: tuple[Machine, ...]
    """Its types. The first names the pool."""
    os: str
    stated_arch: str | None
    stated_gpu: bool | None
    """The `arch` and `gpu` that the def states, if any."""
    region: str | None
    release: bool
    excluded: bool
    """The fleet excludes the cluster's region, so the pool is not rendered."""
    labels_and_taints: dict[str, str]
    """Each is both a label and a taint of its nodes, so that they take only the pods of the fleet."""
    script: str | None
    """The text of its `user_data_script`."""
    source: YamlNode
    """The entry, merged over its fleet's keys and the defaults."""
    written: YamlNode
    """The entry alone."""
    fleet_source: YamlNode
    settings: YamlNode
    """The cluster's settings, with the block of the def's module over them."""
    variables: Mapping[str, Any] = {}
    """Further values of `pool` for templates, from its provisioner."""

    @cached_property
    def owner(self) -> Origin:
        return self.fleet_source.at("name")

    @property
    def machine(self) -> Machine:
        return self.machines[0]

    @property
    def instance_types(self) -> list[str]:
        return [machine.name for machine in self.machines]

    @property
    def has_accelerators(self) -> bool:
        return any(machine.has_accelerators for machine in self.machines)

    @cached_property
    def weight(self) -> YamlNode | None:
        """A pass-through block's beats the key."""
        passed = ("node_pool", "spec", "weight")
        return self.source.child(*passed) or self.settings.child("nodepools", *passed) or self.source.child("weight")

    @property
    def type_origin(self) -> Origin:
        return self.at("type" if self.source.child("type") else "instance_type")

    def origin_of(self, machine: Machine) -> Origin:
        return self.at("type", self.machines.index(machine)) if self.source.items("type") else self.type_origin

    def at(self, *path: str | int) -> Origin:
        return self.source.at(*path)
