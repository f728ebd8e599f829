"""`place`: where the runners of one shape would land. There may be millions, so they are printed one by one."""

import json
import sys
from array import array
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Annotated, Any, NamedTuple

import typer
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from fleetgen.commands.common.loading import resolved
from fleetgen.commands.common.options import DataFormat, Directory, Format, InCluster, RunnerName
from fleetgen.commands.common.terminal import JSON_VERSION, console
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.location import LEVELS, Place
from fleetgen.model.text import counted, printable
from fleetgen.simulation.placing import SAME, Placed, place

Count = Annotated[
    int | None,
    typer.Option("--count", metavar="N", min=1, help="How many runners. Default: the cap, or as many as fit."),
]
_DIM, _CYAN = Style(dim=True), Style(color="cyan")

_Branches = dict[tuple[str, str], Any]
"""Keyed by level and name. A host's value is an array of the numbers of its pods."""


class _Guides(NamedTuple):
    fork: str
    end: str
    onward: str


def print_tree(placed: Placed) -> None:
    out, runner, nodes = console(), placed.runner, len(set(placed.hosts))
    summary = f": {counted(placed.count, 'runner')} on {nodes:,} of {counted(len(runner.places), 'node')}"
    out.print(Text.assemble((printable(f"{runner.name} in {placed.cluster.id}"), "bold"), summary))
    guides = _Guides("+-- ", "`-- ", "|   ") if out.options.ascii_only else _Guides("├── ", "└── ", "│   ")
    segments = _segments(placed, _branches(placed), guides, "")
    while batch := list(islice(segments, 10_000)):
        out.print(Segments(batch), end="", crop=False)
    out.print()
    out.print(Text.assemble("widest distance: ", (placed.widest_distance, "bold")))
    out.print(f"modelled latency: {_latency(placed)}")
    if (cap := runner.workload.cap.value) is not None and placed.count > cap:
        console(stderr=True).print(f"note: that is more than the cap, {cap}")


def _branches(placed: Placed) -> _Branches:
    root: _Branches = {}
    pods = {}
    for host in sorted(set(placed.hosts)):
        branch = root
        *above, last = ((level, name) for level in LEVELS if (name := host.place.name(level)))
        for step in above:
            branch = branch.setdefault(step, {})
        pods[host] = branch.setdefault(last, array("I"))
    for pod, host in enumerate(placed.hosts):
        pods[host].append(pod)
    return root


def _segments(placed: Placed, branches: _Branches, guides: _Guides, indent: str) -> Iterator[Segment]:
    for number, ((level, name), inner) in enumerate(branches.items(), 1):
        is_last = number == len(branches)
        yield Segment(f"{indent}{guides.end if is_last else guides.fork}{level} ", _DIM)
        yield Segment(printable(name) + "\n")
        deeper = indent + ("    " if is_last else guides.onward)
        yield from (_segments if isinstance(inner, dict) else _pods)(placed, inner, guides, deeper)


def _pods(placed: Placed, pods: Any, guides: _Guides, indent: str) -> Iterator[Segment]:
    digits, kind = len(str(placed.count - 1)), "chip" if placed.hosts[pods[0]].machine.tpu else "gpu"
    for pod in pods:
        accelerators, index = placed.accelerators[pod], pod // placed.runner.workload.hosts
        yield Segment(indent + (guides.end if pod == pods[-1] else guides.fork), _DIM)
        yield Segment(f"runner {index:<{digits if accelerators else 0}}", _CYAN)
        yield Segment(f"  {kind} {CpuSet.of(accelerators)}\n" if accelerators else "\n")


def _latency(placed: Placed) -> str:
    latency, level = placed.latency, placed.widest_distance
    if level == SAME:
        return "none, as all are on one host"
    least, mean, most = (f"{seconds * 1000:.4g}" for seconds in (latency.least, latency.mean, latency.most))
    figures = f"{most} ms a message" if least == most else f"{least} to {most} ms a message, {mean} ms on average"
    return f"{figures} (a default, not measured)" if latency.is_default else figures


def command(
    runner: RunnerName,
    cluster: InCluster,
    count: Count = None,
    directory: Directory = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """Show where each runner would land, and how far apart they are."""
    project = resolved(directory, cluster, form)
    show = print_data if form is DataFormat.JSON else print_tree
    show(place(project.placement(runner, cluster), project.clusters[cluster], count))


def print_data(placed: Placed) -> None:
    latency = placed.latency
    outline = {
        "version": JSON_VERSION,
        "runner": placed.runner.name,
        "cluster": placed.cluster.id,
        "runners": [None],
        "widest_distance": placed.widest_distance,
        "latency": {"min_s": latency.least, "mean_s": latency.mean, "max_s": latency.most},
    }
    before, _, after = json.dumps(outline, indent=2).partition("\n    null")
    sys.stdout.write(before)
    sys.stdout.writelines(_runners(placed))
    print(after)


def _runners(placed: Placed) -> Iterator[str]:
    each = placed.runner.workload.hosts
    for index in range(placed.count):
        pods = range(index * each, (index + 1) * each)
        text = f'\n    {{\n      "index": {index},\n      "location": {_location(placed, pods[0])}'
        if each > 1:
            hosts = ",".join(f"\n      {_location(placed, pod)}" for pod in pods).replace("\n", "\n  ")
            text += f',\n      "hosts": [{hosts}\n      ]'
        yield text + ("\n    }," if index + 1 < placed.count else "\n    }")


def _location(placed: Placed, pod: int) -> str:
    return f'{{{_levels(placed.hosts[pod].place)}\n        "gpu": {_indices(placed.accelerators[pod])}\n      }}'


@lru_cache(maxsize=1024)
def _levels(place: Place) -> str:
    return "".join(f'\n        "{level}": {json.dumps(name)},' for level, name in place._asdict().items())


@cache
def _indices(accelerators: tuple[int, ...]) -> str:
    return json.dumps(accelerators, indent=2).replace("\n", "\n        ")
