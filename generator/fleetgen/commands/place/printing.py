"""Placed runners, as a tree of places or as JSON."""

from typing import Any

from rich.text import Text
from rich.tree import Tree

from fleetgen.commands.common.terminal import console, print_json
from fleetgen.commands.place.placing import Placed
from fleetgen.commands.simulate.distance import SAME
from fleetgen.commands.simulate.hosts import Seat
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.location import LEVELS
from fleetgen.model.text import counted, printable


def print_placed(placed: Placed, form: str) -> None:
    if form == "json":
        print_json(_data(placed))
        return
    out = console()
    out.print(_tree(placed))
    out.print()
    out.print(Text.assemble("widest distance: ", (placed.widest_distance, "bold")))
    out.print(f"modelled latency: {_latency(placed)}")
    if (cap := placed.runner.workload.cap.value) is not None and len(placed.allocations) > cap:
        console(stderr=True).print(f"note: that is more than the cap, {cap}")


def _data(placed: Placed) -> dict[str, Any]:
    def location(seat: Seat) -> dict[str, Any]:
        return {**seat.host.place._asdict(), "gpu": list(seat.accelerators)}

    latency = placed.latency
    return {
        "runner": placed.runner.name,
        "cluster": placed.cluster.id,
        "runners": [
            {"index": index, "location": location(one.seats[0])}
            | ({"hosts": [location(seat) for seat in one.seats]} if len(one.seats) > 1 else {})
            for index, one in enumerate(placed.allocations)
        ],
        "widest_distance": placed.widest_distance,
        "latency": {"min_s": latency.least, "mean_s": latency.mean, "max_s": latency.most},
    }


def _tree(placed: Placed) -> Tree:
    runner = placed.runner
    seats = [(seat, index) for index, one in enumerate(placed.allocations) for seat in one.seats]
    nodes = len({seat.host for seat, _ in seats})
    summary = f": {counted(len(placed.allocations), 'runner')} on {nodes:,} of {counted(len(runner.places), 'node')}"
    root = Tree(Text.assemble((printable(f"{runner.name} in {placed.cluster.id}"), "bold"), summary), guide_style="dim")
    branches: dict[tuple[str | None, ...], Tree] = {}
    digits = len(str(len(placed.allocations) - 1))
    for seat, index in sorted(seats, key=lambda pair: pair[0].host.number):
        branch, place = root, seat.host.place
        for level in LEVELS:
            if name := place.name(level):
                if place.path(level) not in branches:
                    branches[place.path(level)] = branch.add(Text.assemble((f"{level} ", "dim"), printable(name)))
                branch = branches[place.path(level)]
        held = (
            f"  {'chip' if seat.host.machine.tpu else 'gpu'} {CpuSet.of(seat.accelerators)}"
            if seat.accelerators
            else ""
        )
        branch.add(Text.assemble((f"runner {index:<{digits if held else 0}}", "cyan"), held))
    return root


def _latency(placed: Placed) -> str:
    latency, level = placed.latency, placed.widest_distance
    if level == SAME:
        return "none, as all are on one host"
    least, mean, most = (f"{seconds * 1000:.4g}" for seconds in (latency.least, latency.mean, latency.most))
    figures = f"{most} ms a message" if least == most else f"{least} to {most} ms a message, {mean} ms on average"
    return f"{figures} (a default, not measured)" if latency.is_default else figures
