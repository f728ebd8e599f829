"""The chips and links to scan, from an instance type and a topology."""

from pathlib import Path

from msgspec import Struct

from fleetgen.errors import BadValueError, FleetgenError, UsageError
from fleetgen.hardware import catalogue
from fleetgen.hardware.tpu import smallest_topology, tpu_slice
from fleetgen.model.machine import Machine
from fleetgen.model.text import quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.runtime.linkscan.geometry import MAX_GPUS, AllPairs, Fabric


class Target(Struct, frozen=True):
    instance_type: str
    fabric: Fabric
    hosts: int
    link_classes: str | None = None


def find_machine(name: str, directory: Path | None) -> Machine:
    """A machine of the project, if there is one, or else of the catalogue."""
    folder = Folder.around(directory)
    inputs = read_project(folder) if folder else Inputs()
    if machine := inputs.machine(name):
        return machine
    unread = inputs.findings and not inputs.definitions
    if name in inputs.machines or unread or inputs.may_define(name):
        raise FleetgenError(f"the project has errors that hide what {quoted(name)} is", "see `fleetgen validate`")
    hint = suggestion(name, [*catalogue.names(), *inputs.machines], catalogue.HOW_TO_NAME_A_TYPE)
    raise UsageError(f"no instance type is called {quoted(name)}", hint)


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
