"""What an instance type and a topology give a scan to look at."""

from dataclasses import dataclass
from pathlib import Path

from fleetgen.errors import BadValueError, UsageError
from fleetgen.hardware import catalogue
from fleetgen.hardware.tpu import smallest_topology, tpu_slice
from fleetgen.model.machine import Machine
from fleetgen.model.text import quoted, suggestion
from fleetgen.runtime.linkscan.geometry import MAX_GPUS, AllPairs, Fabric


@dataclass(frozen=True)
class Target:
    instance_type: str
    fabric: Fabric
    hosts: int


def find_machine(name: str, directory: Path | None) -> Machine | None:
    return catalogue.find(name)


def find_target(instance_type: str, topology: str | None, directory: Path | None = None) -> Target:
    machine = find_machine(instance_type, directory)
    if machine is None:
        hint = suggestion(instance_type, catalogue.names(), "name a TPU type or a machine with GPUs")
        raise UsageError(f"no instance type is called {quoted(instance_type)}", hint)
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
    return Target(instance_type, AllPairs(machine.accelerators), hosts=1)
