"""The headline figures: whole-process times, in seconds and as multiples of a bare import, and peak memory."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.daily import daily_cases
from benchmarks.repository import write_repository, write_wide_pools
from benchmarks.synthetic import write_fleet
from benchmarks.timing import FLEETGEN, ROOT, Case, fleetgen, remove, run_in_turn

DATA = ROOT.parent / "shared" / "data"


def _generating(name: str, project: Path, most_rounds: int = sys.maxsize) -> Case:
    reset = partial(remove, project / "out")
    return Case(fleetgen("generate"), project, reset, name=f"`generate`, {name}", most_rounds=most_rounds)


def _beside_an_earlier(case: Case, commit: str, scratch: Path) -> Case:
    """The same run with another commit, which is installed with its own dependencies."""
    if not (source := scratch / commit).exists():
        steps: list[list[object]] = [
            ["git", "clone", "--quiet", "--no-checkout", ROOT, source],
            ["git", "-C", source, "checkout", "--quiet", "--detach", commit],
            [sys.executable, "-m", "venv", source / ".venv"],
            [source / ".venv/bin/pip", "install", "--quiet", "--constraint", source / "constraints.txt", source],
        ]
        for command in steps:
            subprocess.run(list(map(str, command)), check=True, stderr=subprocess.DEVNULL)
    commands = [[f"{source}/.venv/bin/fleetgen", *command[1:]] for command in case.commands]
    return Case(commands, case.folder, case.reset, name=f"{case.name}, by {commit}")


def writable_copy(source: Path, copy: Path) -> Path:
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


def _cases(scratch: Path, scales: list[int], earlier: str | None) -> Iterator[Case]:
    yield Case([[sys.executable, "-c", "import yaml, typer, jinja2, jsonschema"]], name="the bare import")
    yield Case(fleetgen("--version"), name="`--version`")
    yield Case(fleetgen("validate"), name="`validate`, the example")
    if (DATA / "pytorch-fleet").is_dir():
        real, site = (writable_copy(DATA / "pytorch-fleet", scratch / name) for name in ("real", "site"))
        writable_copy(DATA / "site-templates", site / "templates")
        for case in (
            _generating("PyTorch's project", real),
            _generating("PyTorch's project with site templates", site),
        ):
            yield from [case, _beside_an_earlier(case, earlier, scratch)] if earlier else [case]
        yield Case(fleetgen("validate --cluster lf-prod-aws-ue1"), real, name="`validate --cluster`, PyTorch's project")
        yield Case(fleetgen("show"), real, name="`show`, PyTorch's project")
        yield from _helm(real)
        yield from daily_cases(lambda name: writable_copy(DATA / "pytorch-fleet", scratch / name))
    else:
        print(f"PyTorch's project is left out: it needs {DATA}", file=sys.stderr)
    for scale in scales:
        write_fleet(scratch / str(scale), scale)
        yield _generating(f"synthetic x{scale}", scratch / str(scale), max(1, 30 // scale))
    for name, others in (("16 Applications and 4 NodePools", 0), ("among 2,000 other files", 2000)):
        write_repository(folder := scratch / f"lint-{others}", 1, others)
        yield Case(fleetgen("lint --strict"), folder, name=f"`lint`, {name}")
    for count in (20, 200):
        write_wide_pools(folder := scratch / f"wide-{count}", count)
        yield Case(fleetgen("lint --strict"), folder, name=f"`lint`, {count} scale sets on 20 pools of any type")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--scales", type=int, nargs="*", default=[1, 10], help="of the synthetic fleet")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the rows that match this")
    parser.add_argument("--beside", metavar="COMMIT", help="also generate PyTorch's project with this commit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bare, *others = _cases(Path(scratch), options.scales, options.beside)
        cases = [bare, *(case for case in others if re.search(options.only, case.name))]
        run_in_turn(cases, options.rounds)
    for cache, is_full in (("an empty", False), ("a full", True)):
        print(f"\n| with {cache} cache | seconds | ratio | ratio of CPU time | peak MB |\n|---|--:|--:|--:|--:|")
        for case in (case for case in cases if bool(case.cache) == is_full):
            ratios = f"{case.seconds / bare.seconds:.1f} | {case.cpu_seconds / bare.cpu_seconds:.1f}"
            print(f"| {case.name} | {case.seconds:.2f} | {ratios} | {case.peak_mb:.0f} |")
    for case, earlier in pairwise(cases):
        if earlier.name == f"{case.name}, by {options.beside}":
            print(f"\n{case.name}: {case.share_of(earlier):.2f} of the time of {options.beside}, round by round.")


if __name__ == "__main__":
    main()
