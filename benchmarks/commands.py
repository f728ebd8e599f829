"""Whole-process times as multiples of the import floor, and peak memory.

Each round runs the floor and every command once, so that they share the machine's moods. Medians are printed.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.repository import write_repository
from benchmarks.synthetic import write_fleet

ROOT = Path(__file__).resolve().parents[1]
REAL_FLEET = ROOT.parent / "shared" / "data" / "pytorch-fleet"
FLEETGEN = str(Path(sys.executable).with_name("fleetgen"))


@dataclass
class Case:
    name: str
    command: list[str]
    target: str = ""
    project: Path | None = None
    """Whose out/ is removed before each run."""
    most_rounds: int = sys.maxsize
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0

    def run(self) -> None:
        if self.project:
            shutil.rmtree(self.project / "out", ignore_errors=True)
        started = time.perf_counter()
        child = subprocess.Popen(
            self.command, cwd=self.project or ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        self.seconds.append(time.perf_counter() - started)
        self.cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        if status:
            sys.exit(f"{self.name} failed")
        self.peak_mb = max(self.peak_mb, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def _cases(scratch: Path, scales: list[int]) -> list[Case]:
    cases = [
        Case("import floor", [sys.executable, "-c", "import yaml, typer, jinja2, jsonschema"]),
        Case("--version", [FLEETGEN, "--version"], "0.7"),
        Case("validate the example", [FLEETGEN, "validate"], "2.5"),
    ]
    if REAL_FLEET.is_dir():
        copy = shutil.copytree(REAL_FLEET, scratch / "real", copy_function=shutil.copyfile)
        for folder in (copy, *copy.rglob("*/")):
            folder.chmod(0o755)
        cases.append(Case("generate the real fleet", [FLEETGEN, "generate"], "4", copy))
    for scale in scales:
        write_fleet(scratch / str(scale), scale)
        rounds = max(2, 50 // scale)
        cases.append(Case(f"generate synthetic x{scale}", [FLEETGEN, "generate"], "", scratch / str(scale), rounds))
    for name, scale, unrelated, target in (("x1", 1, 0, ""), ("x10", 10, 0, ""), ("x1, 2,000 others", 1, 2000, "5")):
        write_repository(scratch / name, scale, unrelated)
        cases.append(Case(f"lint {name}", [FLEETGEN, "lint", "--strict"], target, scratch / name))
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--scales", type=int, nargs="*", default=[1, 10, 50])
    parser.add_argument("--only", default="", metavar="WORD", help="the commands whose names have this word")
    parser.add_argument("--cpu", action="store_true", help="CPU time, which a busy machine disturbs less")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        first, *others = _cases(Path(scratch), options.scales)
        cases = [first, *(case for case in others if options.only in case.name)]
        compileall.compile_dir(ROOT / "generator", quiet=1)  # as pip has done for the floor's libraries
        for number in range(options.rounds):
            for case in (case for case in cases if number < case.most_rounds):
                case.run()
    medians = [statistics.median(case.cpu_seconds if options.cpu else case.seconds) for case in cases]
    floor = medians[0]
    print(f"{'':26}{'seconds':>8}{'floors':>8}{'target':>8}{'peak MB':>9}")
    for case, seconds in zip(cases, medians, strict=True):
        print(f"{case.name:26}{seconds:8.2f}{seconds / floor:8.2f}{case.target:>8}{case.peak_mb:9.0f}")


if __name__ == "__main__":
    main()
