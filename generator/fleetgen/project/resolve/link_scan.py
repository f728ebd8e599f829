"""The jobs that scan a runner's links."""

import hashlib
import math

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import FindingError
from fleetgen.model.location import Place
from fleetgen.project.engines import LinkScan
from fleetgen.project.resolve.draft import Draft
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.resolve.placement import located
from fleetgen.project.resolve.pods import build_pod, demand_of
from fleetgen.project.runner import slug

_OPTIONS = (
    "startup_deadline",
    "compile_deadline",
    "run_deadline",
    "max_restarts",
    "payload_mib",
    "slow_fraction",
    "min_bandwidth",
)
_LONGEST_NAME = 52  # a CronJob's


def resolve_link_scan(draft: Draft, hosts: tuple[Place, ...]) -> LinkScan | None:
    """`hosts` are the runner's nodes that the inventory knows by name."""
    scan = draft.source.child("link_scan")
    if scan is None or scan.value is False:
        return None
    only_scanned = draft.source.get("engine") == "none"
    image = (only_scanned and draft.source.get("image")) or scan.get("image")
    several = draft.slice is not None and draft.slice.hosts > 1
    _check(draft, scan, image, several)
    place = located(draft, as_group=False)
    if draft.slice and (node_pool := scan.get("gke_node_pool")):
        place = place._replace(node_selector=place.node_selector | {"cloud.google.com/gke-nodepool": node_pool})
    whole_node = {draft.machine.accelerator_resource: str(draft.machine.accelerators)}
    requests = (draft.size.as_requests() if only_scanned else {}) | whole_node
    pod = build_pod("scan", requests, place, blocks("pod", draft.written) if only_scanned else ())
    size = draft.size if only_scanned else draft.size._replace(vcpu=None, memory=None, disk=None, accelerators=0)
    name = f"scan-{slug(draft.name)}"
    tied = {} if draft.slice else {_job_name(name, place.host): place.host for place in hosts}
    return LinkScan(
        image=image,
        namespace=scan.get("namespace"),
        workload=scan.get("workload") if several else "job",
        schedule=scan.get("schedule"),
        deadline=math.ceil(scan.get("deadline")),
        options={key: scan.get(key) for key in _OPTIONS if scan.child(key)},
        pod=pod,
        demand=demand_of(size, pod),
        name=name,
        jobs={**tied} or {name: None},
    )


def _check(draft: Draft, scan: YamlNode, image: str | None, several: bool) -> None:
    chips = draft.slice.chips if draft.slice else draft.machine.accelerators
    if chips < 2 or not draft.machine.accelerator_resource.endswith(("/gpu", "/tpu")):
        message = f"{draft.machine.name} has no links between GPUs or TPUs to scan"
        raise FindingError("invalid-value", message, scan.at(), "remove link_scan")
    if not image:
        hint = "set link_scan.image, here or in the cluster, to any image with Python and JAX"
        raise FindingError("missing-key", "the scan has no image", scan.at(), hint)
    if several and scan.get("workload") == "job" and not scan.child("gke_node_pool"):
        message = "without gke_node_pool, the scan's pods may land on different slices"
        hint = "set link_scan.gke_node_pool, or link_scan.workload: jobset"
        raise FindingError("missing-key", message, scan.at(), hint)
    if several and scan.get("workload") == "jobset" and scan.child("schedule"):
        hint = "set workload: job with gke_node_pool, or remove the schedule"
        raise FindingError("invalid-value", "a CronJob cannot start a JobSet", scan.at("schedule"), hint)


def _job_name(scan: str, host: str) -> str:
    """Where the host's name has to be cut or respelt, a hash of it keeps the jobs apart."""
    name = f"{scan}-{slug(host)}"
    if len(name) <= _LONGEST_NAME and slug(host) == host:
        return name
    return f"{name[: _LONGEST_NAME - 9].rstrip('-')}-{hashlib.sha256(name.encode() + host.encode()).hexdigest()[:8]}"
