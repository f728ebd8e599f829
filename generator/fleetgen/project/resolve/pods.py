"""Pods as far as scheduling depends on them, and what they demand of a node."""

from collections.abc import Mapping, Sequence
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.kubernetes.merge import merged
from fleetgen.model.machine import Demand
from fleetgen.model.resources import (
    CPU,
    MEMORY,
    PODS,
    Resources,
    container_requests,
    pod_requests,
    requests_and_limits,
    running_containers,
)
from fleetgen.project.engines import Placement, Pod, Size


def container(name: str, resources: Mapping[str, str], **more: str) -> dict[str, Any]:
    return {"name": name, "resources": requests_and_limits(resources), **more}


def build_pod(
    main: str,
    resources: dict[str, str],
    placement: Placement,
    overlays: tuple[YamlNode, ...] = (),
    *,
    init_containers: Sequence[dict[str, Any]] = (),
    defaults: Resources | None = None,
) -> Pod:
    defaults = defaults or Resources()
    spec = {
        "containers": [container(main, resources)],
        "initContainers": list(init_containers),
        "nodeSelector": placement.node_selector,
        "tolerations": placement.tolerations,
        "affinity": placement.affinity,
    }
    spec = merged({"spec": spec}, overlays)["spec"]
    return Pod(main, resources, placement, overlays, spec, pod_requests(spec, defaults), defaults)


def is_guaranteed(pod: Pod) -> bool:
    for each in (*pod.spec["initContainers"], *pod.spec["containers"]):
        requests = container_requests(each, pod.defaults)
        limits = container_requests({"resources": {"limits": each.get("resources", {}).get("limits")}}, pod.defaults)
        if not all(requests[name] == limits[name] > 0 for name in (CPU, MEMORY)):
            return False
    return True


def demand_of(
    size: Size, pod: Pod, beside: Mapping[str, Resources] | None = None, *, guaranteed: bool | None = True
) -> Demand:
    """`beside` is what else comes to the node with the pod, by name."""
    asked = Resources.of(size.as_requests())
    added = Resources({name: pod.requests[name] - asked[name] for name in pod.requests})
    parts = {"asked": asked, "the rest of the pod": added, **(beside or {})}
    total = Resources({PODS: 1})
    for part in parts.values():
        total += part
    containers = tuple(container_requests(each, pod.defaults) for each in running_containers(pod.spec))
    return Demand(parts, total, containers, guaranteed if is_guaranteed(pod) else False)
