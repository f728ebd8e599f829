"""The links of a target, and the rounds that a healthy scan of it takes."""

import shutil
import textwrap
from pathlib import Path
from typing import Any

from msgspec import Struct

from fleetgen.errors import BadValueError, UsageError
from fleetgen.hardware.tpu import smallest_topology, tpu_slice
from fleetgen.model.text import counted, listed, printable
from fleetgen.project.machines import find_machine
from fleetgen.runtime.linkscan.classes import parse_classes
from fleetgen.runtime.linkscan.geometry import MAX_GPUS, AllPairs, Fabric, Torus, link_name, links_of
from fleetgen.runtime.linkscan.result import present
from fleetgen.runtime.linkscan.search import opening_batches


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


def plan_data(target: Target) -> dict[str, Any]:
    fabric, classes = target.fabric, parse_classes(target.link_classes, len(target.fabric.chips()))
    shape = {"topology": str(fabric), "wraps": fabric.wraps} if isinstance(fabric, Torus) else {}
    return {
        "instance_type": target.instance_type,
        **shape,
        "chips": len(fabric.chips()),
        "hosts": target.hosts,
        "links": [{"a": a, "b": b, **present(**{"class": classes.get((a, b))})} for a, b in links_of(fabric)],
        "rounds": [[{"a": a, "b": b} for a, b in batch] for batch in opening_batches(fabric, classes)],
    }


def plan_text(target: Target) -> str:
    fabric, classes = target.fabric, parse_classes(target.link_classes, len(target.fabric.chips()))
    batches = opening_batches(fabric, classes)
    size = str(fabric)
    if isinstance(fabric, Torus):
        rings = listed(axis for axis, wraps in zip("xyz", fabric.wraps, strict=False) if wraps)
        size += f": {counted(len(fabric.chips()), 'chip')} on {counted(target.hosts, 'host')}, "
        size += f"wrapping around in {rings}" if rings else "no wrap-around"
    lines = [
        f"{printable(target.instance_type)}, {size}",
        f"{counted(len(links_of(fabric)), 'link')} in {counted(len(batches), 'round')}, both ways at once",
    ]
    width = max(60, min(110, shutil.get_terminal_size((110, 0)).columns))
    for number, batch in enumerate(batches, start=1):
        heading = f"round {number:<3} {counted(len(batch), 'link'):>11}  "
        heading += f"{classes[batch[0]]:<4}  " if classes else ""
        names = "  ".join(map(link_name, batch))
        lines += textwrap.wrap(
            names, width, initial_indent=heading, subsequent_indent=" " * len(heading), break_on_hyphens=False
        )
    return "\n".join(lines)
