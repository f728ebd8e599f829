"""Whether the device plugins that a cluster has reach the nodes with accelerators."""

import re
from collections.abc import Iterator

from fleetgen.kubernetes.matching import match
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Related
from fleetgen.model.supply import DaemonSet, NodeSupply
from fleetgen.rules.registry import WARNING, finding, rule

_PLUGIN_IMAGES = {
    "nvidia.com/gpu": re.compile(r"nvidia.*device-plugin"),
    "amd.com/gpu": re.compile(r"(rocm|amd).*device-plugin"),
    "aws.amazon.com/neuron": re.compile(r"neuron.*device-plugin"),
    "google.com/tpu": re.compile(r"tpu.*device-plugin"),
}


@rule("no-device-plugin", WARNING, on=Placement)
def no_device_plugin(placement: Placement) -> Iterator[Finding]:
    """The cluster's device plugin cannot run on a runner's nodes, so they never offer their accelerators.

    Give its DaemonSet a toleration of the nodes' taint, or widen its selector. Accept this where the nodes' image
    brings a plugin of its own.
    """
    supplies = [offer.supply for offer in placement.work.usable]
    for resource, image in _PLUGIN_IMAGES.items() if supplies else ():
        plugins = [one for one in placement.work.nodes.daemonsets if any(map(image.search, one.images))]
        is_needed = plugins and placement.workload.pod.requests[resource]
        if is_needed and not any(one.is_observed or _may_run(plugin, one) for one in supplies for plugin in plugins):
            yield _kept_off(plugins, supplies[0], resource)


def _may_run(plugin: DaemonSet, supply: NodeSupply) -> bool:
    """A label of which nothing is known may be set later, as feature discovery does."""
    return match(plugin.pod.needs, supply.labels, supply.taints).admits


def _kept_off(plugins: list[DaemonSet], supply: NodeSupply, resource: str) -> Finding:
    trials = ((one.pod, match(one.pod.needs, supply.labels, supply.taints)) for one in plugins)
    pod, (unmet, taint, _) = min(trials, key=lambda trial: trial[1].unmet is not None)
    start = f"{pod.role} cannot run on {supply.name}, whose nodes then offer no {resource}"
    if unmet:
        return finding(f"{start}: it asks for {unmet}", at=pod.at(*unmet.path), hint="widen its selector")
    assert taint
    return finding(
        f"{start}: it does not tolerate their taint {taint.key}",
        at=pod.at("spec", "tolerations"),
        related=[Related(taint.origin or supply.source.at(*taint.path), "the taint")],
        hint=f"give it the toleration {{key: {taint.key}, operator: Exists}}",
    )
