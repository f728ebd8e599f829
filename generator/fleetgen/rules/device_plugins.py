"""Whether the device plugins that a cluster has reach the nodes with accelerators, and work there."""

import re
from collections.abc import Iterator

from fleetgen.kubernetes.matching import match
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Related
from fleetgen.model.machine import AMD_GPU, AWS_NEURON, GOOGLE_TPU, NVIDIA_GPU
from fleetgen.model.regex import regex
from fleetgen.model.supply import DaemonSet, NodeSupply, Program
from fleetgen.rules.registry import WARNING, finding, rule

_PLUGIN_IMAGES = {
    NVIDIA_GPU: re.compile(r"nvidia.*device-plugin"),
    AMD_GPU: re.compile(r"(rocm|amd).*device-plugin"),
    AWS_NEURON: re.compile(r"neuron.*device-plugin"),
    GOOGLE_TPU: re.compile(r"tpu.*device-plugin"),
}
_NVIDIAS_OWN = regex(r"(^|/)k8s-device-plugin([:@]|$)")
"""GKE's plugin for the same GPUs is another program, which always passes the devices."""
_BESIDE_THE_PLUGIN = ("config-manager", "gpu-feature-discovery", "mps-control-daemon")
"""Other programs in NVIDIA's image."""


@rule("no-device-plugin", WARNING, on=Placement)
def no_device_plugin(placement: Placement) -> Iterator[Finding]:
    """The cluster's device plugin cannot run on a runner's nodes, so they never offer their accelerators.

    Give its DaemonSet a toleration of the nodes' taint, or widen its selector. Accept this where the nodes' image
    brings a plugin of its own.
    """
    supplies = [offer.supply for offer in placement.work.usable]
    for resource in _PLUGIN_IMAGES if supplies else ():
        plugins = [one for one in placement.work.nodes.daemonsets if _plugin(one, resource)]
        is_needed = plugins and placement.workload.pod.requests[resource]
        if is_needed and not any(one.is_observed or _may_run(plugin, one) for one in supplies for plugin in plugins):
            yield _kept_off(plugins, supplies[0], resource)


@rule("first-job-may-fail", on=Placement)
def plugin_hides_devices_from_the_cpu_manager(placement: Placement) -> Iterator[Finding]:
    """When the kubelet moves a container to other CPUs, a runtime may drop the devices that it was not told of."""
    offers = placement.work.usable if placement.workload.pod.requests[NVIDIA_GPU] else ()
    for supply in (offer.supply for offer in offers if offer.supply.node.pins_cpus):
        there = (_plugin(one, NVIDIA_GPU) for one in placement.work.nodes.daemonsets if _may_run(one, supply))
        if (plugins := list(filter(None, there))) and not any(map(_may_pass_devices, plugins)):
            yield finding(
                "on nodes with the static CPU manager, a running job may lose the GPUs that this plugin gave it",
                at=plugins[0].source.at("image"),
                hint="set compatWithCPUManager: true in its chart, or make the container privileged and give it the "
                'variable PASS_DEVICE_SPECS: "true"; accept this with allow if your container runtime keeps them',
                hint_without_defs="set compatWithCPUManager: true in its chart, unless your runtime keeps them",
            )
            return


def is_a_plugin(image: object) -> bool:
    return any(pattern.search(str(image)) for pattern in _PLUGIN_IMAGES.values())


def _plugin(daemonset: DaemonSet, resource: str) -> Program | None:
    of_the_image = (one for one in daemonset.programs if _PLUGIN_IMAGES[resource].search(one.image))
    return next((one for one in of_the_image if _executable(one) not in _BESIDE_THE_PLUGIN), None)


def _executable(program: Program) -> str:
    return program.command[0].rpartition("/")[2] if program.command else ""


def _may_pass_devices(plugin: Program) -> bool:
    """With CDI the runtime knows them too. A wrapper script or a config file may set anything."""
    if not _NVIDIAS_OWN.search(plugin.image) or _executable(plugin) not in ("", "nvidia-device-plugin"):
        return True
    passing = _option(plugin, "pass-device-specs", is_switch=True)
    strategy, file = _option(plugin, "device-list-strategy"), _option(plugin, "config-file")
    return passing not in ("", "0", "f", "false") or strategy is None or "cdi-" in strategy or file != ""


def _option(plugin: Program, flag: str, *, is_switch: bool = False) -> str | None:
    """Returns the value in lower case, or None if it is not known. A flag beats the variable of the same name."""
    words, given = (*plugin.command, *plugin.arguments), []
    for index, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name in (f"-{flag}", f"--{flag}"):
            given.append(value if equals else "true" if is_switch else "".join(words[index + 1 : index + 2]))
    unset = None if plugin.has_unseen_variables else ""
    text = ",".join(given) or plugin.variables.get(flag.upper().replace("-", "_"), unset)
    return None if text is None or "$(" in text else text.lower()


def _may_run(plugin: DaemonSet, supply: NodeSupply) -> bool:
    """A label of which nothing is known may be set later, as feature discovery does."""
    return match(plugin.pod.needs, supply.labels, supply.taints).admits


def _kept_off(plugins: list[DaemonSet], supply: NodeSupply, resource: str) -> Finding:
    trials = ((one.pod, match(one.pod.needs, supply.labels, supply.taints)) for one in plugins)
    pod, closest = min(trials, key=lambda trial: trial[1].unmet is not None)
    unmet, taint = closest.unmet, closest.taint
    start = f"{pod.role} cannot run on {supply.name}, whose nodes then offer no {resource}"
    if unmet:
        return finding(f"{start}: it asks for {unmet}", at=pod.at(*unmet.path), hint="widen its selector")
    assert taint
    return finding(
        f"{start}: it does not tolerate their taint {taint.key}",
        at=pod.at("spec", "tolerations"),
        related=[Related(supply.taint_origin(taint), "the taint")],
        hint=f"give it the toleration {{key: {taint.key}, operator: Exists}}",
    )
