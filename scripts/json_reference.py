"""The reference of `--format json`. The keys are those that the commands print for the example project."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
_EXAMPLE = ("clusters.yaml", "fleetgen.yaml", "defs", "out", "traces", "docs/examples")
_USERS_OWN = re.compile(
    r"(changes|rendered)\[]\.(before|after|where|names)|fits\[]\..*|left_out|price_dates"
    r"|.*(\.value|\.changes|\.objects|_by_type|_tolerations\[])"
)
"""Below these, the keys are the project's names and not the format's."""


class Sample(NamedTuple):
    """Commands whose output has every key between them. Those that end in `--format json` are read."""

    title: str
    commands: list[str]
    meanings: str = ""


_JOB = "printf 'on: push\\njobs: {test: {runs-on: ci-x86-8, container: debian}}' > ci.yml"
_TRACE = "printf 'submit,runner,duration\\n0,x86-8,60\\n0,h100-1,60\\n' > jobs.csv"
_SACCT = (
    "printf 'JobID|Submit|Start|Elapsed|AllocTRES\\n"
    "1|2026-11-01T10:00:00|2026-11-01T10:01:00|00:01:00|cpu=1,mem=1G,node=1\\n' > jobs.txt"
)
_SAMPLES = [
    Sample(
        "validate and generate",
        [
            "fleetgen set h100-1 release_name other && fleetgen generate --check --format json",
            "fleetgen generate --format json",
            "cp defs/h100/h100-1.yaml defs/h100/copy.yaml && fleetgen validate --format json",
        ],
        "A finding's `clusters` is empty where the file itself is wrong. Its `path` is the YAML path in `file`, or for "
        "a template in what that renders. Only a run that has written has `files` and `removals`. A removal "
        'for a central Argo CD\'s cluster also has "run_in": "argocd".',
    ),
    Sample(
        "lint",
        ["fleetgen lint docs/examples/arc --format json"],
        "A scale set's `name` is the one for `runs-on`, and `unknown` has the paths of its values that are not known.",
    ),
    Sample(
        "diff",
        [
            f"{_JOB} && git init -q && git add -A && git -c user.name=a -c user.email=a commit -qm a",
            "fleetgen set p5 node_disk_size=300 && fleetgen set h100-1 max_runners=1 release_name=other",
            "fleetgen set x86-8 container_mode=dind scale_set_name=other",
            "fleetgen diff --workflows ci.yml --format json",
        ],
        "`complete` is false if something could not be compared. With --against, `ref` has the paths. An impact's "
        "`kind` is one of --fail-on's, or caution, and `reserved` has those of its `names` that are on reserved "
        "capacity. `removals` are in the order in which to run them. `action` is replace, remove, rename, add or "
        "change. `where` is by cluster. A text in `rendered` has only `lines`. `appear` and `go` hold findings.",
    ),
    Sample("explain", [_JOB, "fleetgen explain x86-8 --cluster prod-ue2 --workflows ci.yml --format json"]),
    Sample(
        "capacity",
        ["fleetgen capacity --format json"],
        "`launched_first` marks the type that a lone runner starts. Amounts are by resource.",
    ),
    Sample(
        "cost",
        [_TRACE, "fleetgen cost --cluster staging --trace jobs.csv --format json"],
        "`standing_month` is the idle cost. `node_hour` includes the disk. `basis` is list, estimate or own. "
        "`trace` is there only with --trace.",
    ),
    Sample("advise", ["fleetgen advise --cluster staging --format json"], "`room` is for one more DaemonSet."),
    Sample(
        "place",
        ["fleetgen place train --cluster lab --format json"],
        "`widest_distance` is the first level at which any two differ, or same on one host. A TPU slice that spans "
        'nodes also has "hosts", the location of each.',
    ),
    Sample(
        "simulate",
        [
            _TRACE,
            _SACCT,
            "fleetgen simulate jobs.csv --cluster staging --format json",
            "fleetgen simulate jobs.txt --cluster lab --format json",
        ],
        "`jobs` is the sum of `completed`, `lost` and `never_run`. Waits run from submission to start, and they and "
        "`makespan_s` are of the completed jobs. `node_hours` counts a launched node from launch to release, and one "
        "of the inventory while it has a runner. `utilisation` is the part of those that jobs filled, each by the "
        "resource of which it takes the largest share. `accelerator_utilisation` is of the whole inventory, idle "
        "nodes included. `calibration` is null unless the trace has real starts.",
    ),
]


def _outputs(sample: Sample) -> Iterator[Any]:
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        project.mkdir()
        for name in _EXAMPLE:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, project / name)
        for command in sample.commands:
            reads = command.endswith("--format json")
            done = subprocess.run(
                command,
                shell=True,
                cwd=project,
                env=environment | {"HOME": scratch},
                capture_output=True,
                check=not reads,
            )
            if reads:
                yield json.loads(done.stdout)


def _collect(value: Any, path: str, keys: dict[str, dict[str, None]]) -> None:
    if _USERS_OWN.fullmatch(path):
        return
    if isinstance(value, list):
        for item in value:
            _collect(item, f"{path}[]", keys)
    elif isinstance(value, dict):
        keys.setdefault(path, {}).update(dict.fromkeys(value))
        for key, item in value.items():
            _collect(item, f"{path}.{key}".lstrip("."), keys)


def json_page() -> Iterator[str]:
    yield "# JSON"
    yield (
        "With `--format json`, a command prints one object on standard output, and cuts nothing. Its `version` is 1. "
        "Null is not known or not set. Times are in seconds, and money is in US dollars. `show` prints "
        "[the variables of templates](templates.md#variables), and [Link scans](link-scan.md#the-result) has a scan's."
    )
    for sample in _SAMPLES:
        keys: dict[str, dict[str, None]] = {}
        for output in _outputs(sample):
            _collect(output, "", keys)
        named = set(re.findall(r"`(\w+)`", sample.meanings))
        if absent := named.difference(*keys.values()):
            raise ValueError(f"{sample.title} prints no {absent}")
        rows = (f"| {f'`{path}`' if path else 'the top'} | `{'`, `'.join(own)}` |" for path, own in keys.items())
        yield f"## {sample.title}"
        yield "\n".join(["| in | keys |", "|---|---|", *rows])
        if sample.meanings:
            yield sample.meanings
