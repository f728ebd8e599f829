"""How the time of `fleetgen simulate` grows with the trace: python -m benchmarks.simulation"""

import gc
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.synthetic import trace
from fleetgen.commands import GC_THRESHOLD
from fleetgen.pipeline import build
from fleetgen.project.folder import Folder
from fleetgen.simulation.scenarios import scenarios
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.statistics import compare
from fleetgen.simulation.traces.reading import parse_trace

ROOT = Path(__file__).resolve().parents[1]
SMALL, LARGE = 10_000, 100_000
MOST_GROWTH = 12
ROUNDS = 3
# A cluster of the example fleet, the seconds between jobs, and how often each runner is asked for.
WORKLOADS = {
    "shared inventory, overloaded": ("prod-uw1", 15, {"h100-1": 70, "h100-2": 15, "h100-4": 10, "h100-8": 5}),
    "Karpenter's nodes": ("prod-ue2", 4, {"x86-8": 80, "arm-15": 20}),
    "Parsl's blocks": ("lab", 6, {"sweep": 1}),
}


def in_process(data: bytes, cluster: str) -> float:
    """Reading, simulating and the statistics. Start-up is left out, since it would flatter the ratio."""
    compared = scenarios(build(Folder(ROOT), cluster, inspect=True), cluster, [], [])
    started = time.process_time()
    compare(parse_trace(data, "trace.csv").jobs, compared, Conditions(0, 120, 60), lambda done, total: None)
    return time.process_time() - started


def whole_command(data: bytes, cluster: str, project: Path = ROOT) -> float:
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        Path(file.name).write_bytes(data)
        command = [sys.executable, "-m", "fleetgen", "simulate", file.name, "--cluster", cluster]
        started = _children_time()
        subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
        return _children_time() - started


def _children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    gc.set_threshold(GC_THRESHOLD)  # as in the command
    print(f"CPU seconds, the least of {ROUNDS} rounds")
    print(f"{'':<46}{SMALL:>9,}{LARGE:>9,}{'ratio':>7}")
    worst = 0.0
    for name, (cluster, gap, weights) in WORKLOADS.items():
        traces = [trace(jobs, gap, weights) for jobs in (SMALL, LARGE)]
        for how, measure in (("whole command", whole_command), ("in process", in_process)):
            rounds = [[measure(data, cluster) for data in traces] for _ in range(ROUNDS)]
            small, large = map(min, zip(*rounds, strict=True))
            worst = max(worst, large / small)
            print(f"{name:<31}{how:<15}{small:>9.2f}{large:>9.2f}{large / small:>7.1f}", flush=True)
    print(f"ten times the jobs cost at most {worst:.1f} times the time; the target is {MOST_GROWTH}")
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
