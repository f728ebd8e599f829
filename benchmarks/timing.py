"""Times whole processes."""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL

ROOT = Path(__file__).resolve().parents[1]
FLEETGEN = str(Path(sys.executable).with_name("fleetgen"))


@dataclass
class Case:
    commands: list[list[str]]
    """They run one after the other, and count as one."""
    folder: Path = ROOT
    reset: Callable[[], None] = lambda: None
    """Undoes the last round, and is not timed."""
    cache: Path | None = None
    """Without one, each round starts with an empty cache."""
    name: str = ""
    most_rounds: int = sys.maxsize
    peak_mb: float = 0
    """Of the largest process."""
    _rounds: list[tuple[float, float]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(wall for wall, _ in self._rounds)

    @property
    def cpu_seconds(self) -> float:
        """Of all its processes."""
        return statistics.median(cpu for _, cpu in self._rounds)

    def share_of(self, other: "Case") -> float:
        """The median of each round's ratio, which is steadier than the ratio of the medians."""
        pairs = zip(self._rounds, other._rounds, strict=True)
        return statistics.median(ours / theirs for (ours, _), (theirs, _) in pairs)

    def run(self) -> None:
        self.reset()
        with tempfile.TemporaryDirectory() as empty:
            self._time(os.environ | {"FLEETGEN_CACHE_DIR": str(self.cache or empty)})

    def _time(self, environment: dict[str, str]) -> None:
        started, cpu = time.perf_counter(), 0.0
        for command in self.commands:
            child = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=DEVNULL, stderr=DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"this failed: {' '.join(command)}")
            cpu += usage.ru_utime + usage.ru_stime
            self.peak_mb = max(self.peak_mb, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
        self._rounds.append((time.perf_counter() - started, cpu))


def fleetgen(arguments: str) -> list[list[str]]:
    return [[FLEETGEN, *arguments.split()]]


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def run_in_turn(cases: Sequence[Case], rounds: int) -> None:
    """Each round runs every case once, so that whatever else the machine does falls on all of them alike."""
    compileall.compile_dir(ROOT / "generator", quiet=1)  # as pip does when it installs a package
    for number in range(rounds):
        for case in (case for case in cases if number < case.most_rounds):
            case.run()
