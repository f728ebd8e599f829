"""The chips and links to scan, from an instance type and a topology."""

from pathlib import Path

from msgspec import Struct

from fleetgen.errors import BadValueError, UsageError
from fleetgen.hardware.tpu import smallest_topology, tpu_slice
from fleetgen.project.machines import find_machine
from fleetgen.runtime.linkscan.geometry import MAX_GPUS, AllPairs, Fabric


class Target(Struct, frozen=True):
    instance_type: str
    fabric: Fabric
    hosts: int
    link_classes: str | None = None


def find_target(instance_type: str, topology: str | None, directory: Path | None = None) -> Target:
    machine = find_machine(instance_type, directory)
    if machine.tpu:
        try:
            found = tpu_slice(machine.tpu, smallest_topology(machine.tpu) if topology is None else topology)
        except BadValueError as error:
            raise UsageError(error.message, error.hint) from None
        return Target(instance_type, found.torus, found.hosts)
    if topology is not None:
        raise UsageError(f"{instance_type} is not a TPU type, so it has no topology", "leave out --topology")
    if not 1 <= machine.accelerators <= MAX_GPUS:
        raise UsageError(
            f"{instance_type} has {machine.accelerators or 'no'} accelerators",
            f"a scan needs a TPU type, or a machine with up to {MAX_GPUS} GPUs",
        )
    return Target(instance_type, AllPairs(machine.accelerators), hosts=1, link_classes=machine.link_classes)
