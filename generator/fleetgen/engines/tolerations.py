"""Tolerations for the taints that a platform puts on a runner's nodes by default."""

from fleetgen.hardware.platforms import TAINTS_BY_LABEL, default_taints, platform_of
from fleetgen.model.labels import Taint
from fleetgen.project.runner import Runner


def default_tolerations(runner: Runner) -> list[dict[str, str]]:
    """Only a runner that selects spot nodes tolerates them, so that other runners do not lose their jobs there."""
    machine = runner.machine
    taints: list[Taint] = []
    if machine and not runner.fleet:
        taints += default_taints(platform_of(machine, runner.settings.get("nodepools", "platform")), machine)
        taints += filter(None, map(TAINTS_BY_LABEL.get, runner.source.get("node_selector", default={}).items()))
    tolerations = {one.key: {"operator": "Equal", "value": one.value} for one in taints}
    if machine.has_accelerators if machine else runner.size.accelerators:  # device plugins taint such nodes too
        tolerations[runner.size.accelerator_resource] = {"operator": "Exists"}
    return [{"key": key, **how, "effect": "NoSchedule"} for key, how in tolerations.items()]
