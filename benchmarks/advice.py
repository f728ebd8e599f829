"""`advise` on the real fleet: its time, and whether its saving holds for jobs that it has not seen."""

import json
import math
import shutil
import subprocess
import tempfile
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.commands import DATA, writable_copy
from benchmarks.timing import FLEETGEN, Case, fleetgen

CLUSTER, JOBS, WEEK, MAX_WAIT = "meta-prod-aws-ue2", 50_000, 7 * 86_400, 600


def answer(project: Path, arguments: str) -> Any:
    command = [FLEETGEN, *arguments.split(), "--format", "json"]
    return json.loads(subprocess.run(command, cwd=project, capture_output=True, check=True).stdout)


def write_trace(path: Path, runners: list[str], seed: int, jobs: int = JOBS) -> None:
    """A made-up week. Pushes start up to 20 jobs at once, mostly by day, and a few runners get most of them."""
    chance, order = Random(seed), Random(0).sample(runners, len(runners))
    weights = [1 / rank for rank in range(1, len(order) + 1)]
    rows: list[tuple[float, str, float]] = []
    while len(rows) < jobs:
        submit = chance.uniform(0, WEEK)
        if chance.random() < 0.6 + 0.4 * math.sin(2 * math.pi * submit / 86_400):
            names = chance.choices(order, weights, k=chance.randint(1, 20))
            rows += ((submit, name, chance.lognormvariate(math.log(900), 0.8)) for name in names)
    lines = (f"{submit:.0f},{name},{seconds:.0f}\n" for submit, name, seconds in sorted(rows[:jobs]))
    path.write_text("submit,runner,duration\n" + "".join(lines), encoding="utf-8")


def _replayed(project: Path, trace: str) -> tuple[float, float]:
    """Its cost, and the share of runners whose waits are short enough."""
    [scenario] = answer(project, f"simulate {trace} --cluster {CLUSTER}")["scenarios"]
    waits = [runner["wait_p95_s"] for runner in scenario["runners"] if runner["completed"]]
    return scenario["cost"], sum(wait <= MAX_WAIT for wait in waits) / len(waits)


def main() -> None:
    print("| `advise` | seconds of CPU | peak MB | saved on its trace | on another | runners within the wait there |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        real = writable_copy(DATA / "pytorch-fleet", Path(scratch, "real"))
        priced = answer(real, f"cost --cluster {CLUSTER}")["runners"]
        runners = [runner["runner"] for runner in priced if runner["market"] == "on-demand"]
        for seed, name in enumerate(("seen.csv", "unseen.csv")):
            write_trace(real / name, runners, seed)
        before = [_replayed(real, name)[0] for name in ("seen.csv", "unseen.csv")]
        traced = f"--cluster {CLUSTER} --trace seen.csv"
        for options in ("", "--same-cpu", traced, f"{traced} --same-cpu", f"{traced} --max-wait {MAX_WAIT}"):
            copy = shutil.copytree(real, Path(scratch, "copy"))
            (case := Case(fleetgen(f"advise --write {options}"), copy)).run()
            (seen, _), (unseen, quick) = (_replayed(copy, name) for name in ("seen.csv", "unseen.csv"))
            label = options.replace(traced, "--trace").strip()
            savings = f"{1 - seen / before[0]:.1%} | {1 - unseen / before[1]:.1%}"
            print(f"| `{label}` | {case.cpu_seconds:.1f} | {case.peak_mb:.0f} | {savings} | {quick:.0%} |", flush=True)
            shutil.rmtree(copy)


if __name__ == "__main__":
    main()
