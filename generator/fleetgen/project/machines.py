"""Finds the machine that a command names."""

from pathlib import Path

from fleetgen.errors import FleetgenError, UsageError
from fleetgen.hardware import catalogue
from fleetgen.model.machine import Machine
from fleetgen.model.text import quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project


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
