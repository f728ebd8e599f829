"""The other commands, each at one and at ten times the size. Linear growth gives a ratio of 10 or less."""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.repository import write_repository
from benchmarks.synthetic import trace, write_files, write_shapes
from benchmarks.timing import Case, fleetgen, remove, run_in_turn

_CLUSTERS = """\
defaults:
  arc: {chart_version: 0.14.2}
  arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: app}
  nodepools: {provisioner: none}
clusters:
  east:
    region: us-east-1
"""
_VALUES = """\
githubConfigUrl: https://github.com/acme
githubConfigSecret: app
maxRunners: {cap}
controllerServiceAccount: {{name: arc-gha-rs-controller, namespace: arc-systems}}
template:
  spec:
    nodeSelector: {{pool: ci}}
    containers:
      - name: runner
        image: ghcr.io/actions/actions-runner:latest
        command: [/home/runner/run.sh]
        resources:
          requests: {{cpu: "{vcpu}", memory: {memory}Gi}}
          limits: {{cpu: "{vcpu}", memory: {memory}Gi}}
"""
_RELEASES = "--namespace arc-runners --chart-version 0.14.2"


def _rename_cluster(folder: Path, defs: int) -> Case:
    one = "runner:\n  name: r{}\n  vcpu: 2\n  memory: 4Gi\n  max_runners: {{default: 5, east: 9}}\n"
    files = {"clusters.yaml": _CLUSTERS, "defs/all.yaml": "---\n".join(map(one.format, range(defs)))}
    write_files(folder, files)
    return Case(fleetgen("rename-cluster east west"), folder, partial(write_files, folder, files))


def _simulate(folder: Path, shapes: int) -> Case:
    write_shapes(folder, shapes)
    (folder / "trace.csv").write_bytes(trace(5000, 1.5, {f"r{index}": 1 for index in range(shapes)}))
    return Case(fleetgen("simulate trace.csv --cluster big"), folder)


def _place(folder: Path, hosts: int) -> Case:
    inventory = f"    inventory: [{{instance_type: p5.48xlarge, nodes: {hosts}}}]\n"
    runner = "runner: {name: one, instance_type: p5.48xlarge, vcpu: 8, memory: 64Gi, gpu: 1, max_runners: auto}\n"
    write_files(folder, {"clusters.yaml": _CLUSTERS + inventory, "defs/one.yaml": runner})
    return Case(fleetgen("place one --cluster east --format json"), folder)


def _write_values(folder: Path, count: int) -> None:
    texts = (_VALUES.format(cap=1 + index % 50, vcpu=1 + index % 16, memory=2 + index) for index in range(count))
    write_files(folder, {f"deployed/r{index}.yaml": text for index, text in enumerate(texts)})


def _lint(folder: Path, count: int) -> Case:
    write_repository(folder, count // 16, 0)
    return Case(fleetgen("lint --strict"), folder)


def _import(folder: Path, count: int) -> Case:
    def start_again() -> None:
        remove(folder)
        _write_values(folder, count)

    return Case(fleetgen(f"import deployed --cluster east --region us-east-1 {_RELEASES}"), folder, start_again)


def _diff(folder: Path, count: int) -> Case:
    _write_values(folder, count)
    subprocess.run(_import(folder, count).commands[0], cwd=folder, check=True, capture_output=True)
    return Case(fleetgen(f"diff --against deployed --cluster east {_RELEASES}"), folder)


COMMANDS = {
    "rename-cluster": (_rename_cluster, 100, "defs in one file"),
    "simulate": (_simulate, 20, "shapes, for 5,000 jobs"),
    "place --format json": (_place, 10_000, "hosts of 8 runners"),
    "lint": (_lint, 96, "Applications"),
    "import": (_import, 100, "values files"),
    "diff --against": (_diff, 100, "values files"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=[name.split()[0] for name in COMMANDS])
    options = parser.parse_args()
    print("| command | size | seconds | at ten times | ratio of CPU time | peak MB at ten times |")
    print("|---|---|--:|--:|--:|--:|")
    for name, (prepare, size, unit) in COMMANDS.items():
        if options.only and name.split()[0] not in options.only:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            small, large = (prepare(Path(scratch, str(count)), count) for count in (size, 10 * size))
            run_in_turn([small, large], options.rounds)
        times = f"{small.seconds:.1f} | {large.seconds:.1f} | {large.cpu_seconds / small.cpu_seconds:.1f}"
        print(f"| `{name}` | {size:,} {unit} | {times} | {large.peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    main()
