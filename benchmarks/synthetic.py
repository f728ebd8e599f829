"""Inputs of any size, the same in every run."""

import random
from pathlib import Path
from typing import Any

import yaml

from fleetgen.hardware import catalogue
from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB

_CLUSTERS, _FLEETS, _TYPES_IN_A_FLEET, _RUNNERS = 8, 26, 3, 41
_REGIONS = ("us-east-1", "us-east-2", "us-west-2", "eu-west-1")
_ONE_INVENTORY = """\
clusters:
  big:
    region: us-east-1
    arc: {chart_version: 0.14.2}
    arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: app}
    nodepools: {provisioner: none}
    inventory: [{instance_type: p5.48xlarge, nodes: 50}]
    oversubscribe: 1000
"""


def write_files(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def write_shapes(root: Path, shapes: int) -> None:
    """The runners r0, r1 and so on, which share the inventory of the cluster `big`."""
    files = {"clusters.yaml": _ONE_INVENTORY}
    for index in range(shapes):
        size = f"vcpu: {8 + index % 13}, memory: {40 + index}Gi, gpu: {(1, 1, 2, 4)[index % 4]}"
        keys = f"name: r{index}, instance_type: p5.48xlarge, {size}, max_runners: 100"
        files[f"defs/r{index}.yaml"] = f"runner: {{{keys}}}"
    write_files(root, files)


def trace(jobs: int, gap: float, weights: dict[str, int]) -> bytes:
    chance, submit, rows = random.Random(0), 0.0, ["submit,runner,duration"]
    for runner in chance.choices(list(weights), list(weights.values()), k=jobs):
        submit += chance.expovariate(1 / gap)
        rows.append(f"{submit:.2f},{runner},{chance.expovariate(1 / 600):.2f}")
    return "\n".join(rows).encode()


def write_fleet(root: Path, scale: int) -> None:
    """At scale 1 it has the real fleet's size: 8 clusters, 328 scale sets and 624 pools.

    Each step of scale adds a module of new shapes, and eight clusters that deploy it with their own settings.
    """
    chance = random.Random(scale)
    machines = [m for name in catalogue.names("ec2") if (m := catalogue.find(name)) and _is_ordinary(m)]
    control = {"fleet": {"name": "control", "instances": [{"type": "m7i.2xlarge"}]}}
    files: dict[str, Any] = {"defs/control.yaml": control}
    clusters: dict[str, Any] = {}
    for team in range(scale):
        ids = [f"team{team}-c{number}" for number in range(_CLUSTERS)]
        clusters |= {name: _cluster(name, f"team{team}", chance) for name in ids}
        fleets = [chance.sample(machines, _TYPES_IN_A_FLEET) for _ in range(_FLEETS)]
        fleets[0].pop()  # control's pool makes up the number
        for number, types in enumerate(fleets):
            entries = [
                {"type": m.name, "weight": 100 - n, "node_disk_size": chance.randrange(500, 4000)}
                for n, m in enumerate(types)
            ]
            files[f"defs/team{team}/f{number}.yaml"] = {"fleet": {"name": f"t{team}f{number}", "instances": entries}}
        for number in range(_RUNNERS):
            runner = _runner(fleets[number % _FLEETS][0], ids, chance)
            names = {"name": f"t{team}-shape{number}", "node_fleet": f"t{team}f{number % _FLEETS}"}
            files[f"defs/team{team}/r{number}.yaml"] = {"runner": names | runner}
    arc_runners = {"container_mode": "kubernetes-novolume", "runner_fleet": "control"}
    defaults = {"arc": {"chart_version": "0.14.2"}, "arc-runners": arc_runners}
    files["clusters.yaml"] = {"defaults": defaults, "clusters": clusters}
    files["fleetgen.yaml"] = {"checks": [{"id": "capped", "assert": "runner.max_runners", "message": "No cap."}]}
    write_files(root, {name: yaml.safe_dump(data) for name, data in files.items()})


def _is_ordinary(machine: Machine) -> bool:
    return machine.provider == "ec2" and machine.vcpu >= 16 and not machine.has_accelerators


def _cluster(name: str, module: str, chance: random.Random) -> dict[str, Any]:
    return {
        "region": chance.choice(_REGIONS),
        "modules": [module],
        "arc-runners": {
            "github_config_url": f"https://github.com/{module}",
            "github_secret_name": name,
            "runner_group": name,
            "scheduler_name": f"scheduler-{chance.randrange(4)}",
        },
        "nodepools": {
            "daemonsets": {"cpu": f"{chance.randrange(200, 900)}m", "memory": f"{chance.randrange(500, 2000)}Mi"},
            "cpu_consolidate_after": f"{chance.randrange(1, 600)}s",
        },
    }


def _runner(machine: Machine, clusters: list[str], chance: random.Random) -> dict[str, Any]:
    return {
        "instance_type": machine.name,
        "vcpu": chance.randrange(1, machine.vcpu // 2),
        "memory": f"{chance.randrange(1, machine.memory // GIB // 2)}Gi",
        "disk_size": {"default": 100, **{name: chance.randrange(50, 400) for name in chance.sample(clusters, 4)}},
        "max_runners": {"default": 10, **{name: chance.randrange(1, 500) for name in chance.sample(clusters, 3)}},
    }
