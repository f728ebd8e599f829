"""The headline figures: whole-process times, in seconds and as multiples of the import floor, and peak memory."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.repository import write_repository
from benchmarks.synthetic import write_fleet
from benchmarks.timing import FLEETGEN, ROOT, Case, fleetgen, remove, run_in_turn

DATA = ROOT.parent / "shared" / "data"


def _generating(name: str, project: Path, target: str = "", most_rounds: int = sys.maxsize) -> Case:
    reset = partial(remove, project / "out")
    return Case(fleetgen("generate"), project, reset, f"`generate`, {name}", target, most_rounds)


def _copy(source: Path, copy: Path) -> Path:
    """The source may be read-only."""
    shutil.copytree(source, copy, copy_function=shutil.copyfile)
    for folder in (copy, *copy.rglob("*/")):
        folder.chmod(0o755)
    return copy


def _helm(project: Path) -> Iterator[Case]:
    """What a script does that checks each scale set by rendering the real chart with its values."""
    chart, helm = os.environ.get("ARC_CHART"), shutil.which("helm", path=ROOT / ".tools/bin") or shutil.which("helm")
    if not (chart and helm):
        print("helm is left out: it needs helm, and ARC_CHART set to the chart's folder", file=sys.stderr)
        return
    subprocess.run([FLEETGEN, "generate"], cwd=project, check=True, capture_output=True)
    files = sorted(project.glob("out/*/values/*.yaml"))
    calls = [[helm, "template", "arc", chart, "--namespace", "arc-runners", "--values", str(file)] for file in files]
    yield Case(calls, name=f"`helm template`, once for each of its {len(calls)} scale sets", most_rounds=1)


def _cases(scratch: Path, scales: list[int]) -> Iterator[Case]:
    yield Case([[sys.executable, "-c", "import yaml, typer, jinja2, jsonschema"]], name="the import floor")
    yield Case(fleetgen("--version"), name="`--version`", target="0.7")
    yield Case(fleetgen("validate"), name="`validate`, the example", target="2.2")
    if (DATA / "pytorch-fleet").is_dir():
        real, site = (_copy(DATA / "pytorch-fleet", scratch / name) for name in ("real", "site"))
        _copy(DATA / "site-templates", site / "templates")
        yield _generating("the real fleet", real, "3")
        yield _generating("the real fleet with site templates", site, "4.5")
        yield from _helm(real)
    else:
        print(f"the real fleet is left out: it needs {DATA}", file=sys.stderr)
    for scale in scales:
        write_fleet(scratch / str(scale), scale)
        target = "10 times x1, and 300 MB" if scale == 10 else ""
        yield _generating(f"synthetic x{scale}", scratch / str(scale), target, max(1, 30 // scale))
    for name, others, target in (
        ("16 Applications and 4 NodePools", 0, ""),
        ("among 2,000 other files", 2000, "5"),
    ):
        write_repository(folder := scratch / f"lint-{others}", 1, others)
        yield Case(fleetgen("lint --strict"), folder, name=f"`lint`, {name}", target=target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--scales", type=int, nargs="*", default=[1, 10], help="of the synthetic fleet")
    parser.add_argument("--only", default="", metavar="WORD", help="the rows that have this word")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        floor, *others = _cases(Path(scratch), options.scales)
        cases = [floor, *(case for case in others if options.only in case.name)]
        run_in_turn(cases, options.rounds)
    print("| command | seconds | floors | target | CPU seconds | peak MB |\n|---|--:|--:|--:|--:|--:|")
    for case in cases:
        times = f"{case.seconds:.2f} | {case.seconds / floor.seconds:.1f}"
        print(f"| {case.name} | {times} | {case.target} | {case.cpu_seconds:.2f} | {case.peak_mb:.0f} |")


if __name__ == "__main__":
    main()
