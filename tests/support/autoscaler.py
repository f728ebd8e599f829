"""Ray's own autoscaler, as an oracle for every RayCluster that a test renders."""

from functools import cache
from importlib.util import find_spec

import yaml

_ACCELERATORS = ("GPU", "TPU", "HPU", "NPU", "neuron_cores")


@cache
def node_types(text):
    """What the autoscaler takes each group of a RayCluster to offer. It raises where it would in the cluster."""
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

    cluster = yaml.safe_load(text)
    for group in cluster["spec"]["workerGroupSpecs"]:  # the API server's defaults
        group |= {"minReplicas": 0, "maxReplicas": 2**31 - 1} | group
    types = _derive_autoscaling_config_from_ray_cr(cluster)["available_node_types"]
    return {name: node_type["resources"] for name, node_type in types.items()}


def check_ray_clusters(built):
    """Unless a def or a template says otherwise, the autoscaler must see the def's CPUs and accelerators."""
    for cluster in built.clusters.values() if find_spec("ray") and not built.has_errors else ():
        for runner in cluster.runners:
            text = built.files.get(cluster.id, {}).get(f"manifests/{runner.module}/ray-cluster.yaml", "")
            if runner.engine.name != "ray" or "enableInTreeAutoscaling: true" not in text:
                continue
            offered = node_types(text)[runner.name.lower().replace("_", "-").replace(".", "-")]
            if runner.sets("pod") or any(runner.source.child("ray", key) for key in ("group", "start_params")):
                continue
            if not runner.sets("limits"):
                assert offered["CPU"] == runner.size.vcpu.whole
            seen = sum(offered.get(name, 0) for name in _ACCELERATORS)
            is_flagged = any(finding.name.endswith("from-the-autoscaler") for finding in built.findings)
            assert seen == runner.size.accelerators or "neuron_cores" in offered or is_flagged, offered


def check_written_ray_clusters(root):
    for file in root.glob("out/*/manifests/*/ray-cluster.yaml") if find_spec("ray") else ():
        if "enableInTreeAutoscaling: true" in (text := file.read_text(encoding="utf-8")):
            assert node_types(text)
