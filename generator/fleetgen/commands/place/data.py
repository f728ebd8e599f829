"""Placed runners as JSON. There may be millions, so each is written by itself, laid out as `print_json` would."""

import json
import sys
from collections.abc import Iterator
from functools import cache, lru_cache

from fleetgen.commands.common.terminal import JSON_VERSION
from fleetgen.model.location import Place
from fleetgen.simulation.placing import Placed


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
