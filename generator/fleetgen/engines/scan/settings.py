"""What a def and its cluster say about a link scan."""

from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import FindingError
from fleetgen.model.machine import Machine
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import DerivedName, Runner, slug
from fleetgen.runtime.linkscan.settings import flag

LONGEST_CRON_JOB_NAME = 52
_LONGEST_LABEL = 63
_OPTIONS = (
    *("startup_deadline", "compile_deadline", "run_deadline"),
    *("max_restarts", "payload_mib", "slow_fraction", "min_bandwidth"),
)


class ScanSettings(NamedTuple):
    name: str
    image: str | None
    workload: str
    hosts: int
    is_scan_only: bool
    """Whether the def has no other engine, so that its size, image, variables and `pod` are the scan's."""
    block: YamlNode
    """The def's `link_scan`, merged over the cluster's."""
    machine: Machine
    flags: list[str]
    """The scanner's flags that are the same on Kubernetes and in a batch script."""

    @classmethod
    def of(cls, runner: Runner) -> "ScanSettings | None":
        block = runner.source.child("link_scan")
        if block is None or block.value is False:
            return None
        is_scan_only = "jobs" not in runner.engine.offers
        image = (is_scan_only and runner.source.get("image")) or block.get("image")
        machine = runner.machine_for("a link scan", "link_scan")
        _check_links(runner, machine, block)
        # Only a slice has links between its hosts. The nodes of a batch job are scanned one by one.
        hosts = runner.slice.hosts if runner.slice else 1
        if not runner.values.batch:
            _check_job(runner, block, image, hosts)
        flags = _flags(runner, machine, block)
        workload = block.get("workload") if hosts > 1 else "job"
        return cls(f"scan-{slug(runner.name)}", image, workload, hosts, is_scan_only, block, machine, flags)

    @property
    def derived_name(self) -> DerivedName:
        """Kubernetes adds suffixes to a job's name and uses the result as a label, which limits its length."""
        index = len(f"-{self.hosts - 1}") if self.hosts > 1 else 0
        if self.workload == "jobset":
            return DerivedName("the JobSet", self.name, _LONGEST_LABEL - len("-scan-0") - index - len("-xxxxx"))
        if self.block.child("schedule"):
            longest = min(LONGEST_CRON_JOB_NAME, _LONGEST_LABEL - len("-12345678") - index)
            return DerivedName("the CronJob", self.name, longest)
        return DerivedName("the Job", self.name, _LONGEST_LABEL - index)


def scan_file(runner: Runner) -> str:
    return f"diagnostics/{runner.name}.yaml"


def named_hosts(cluster: Cluster, runner: Runner, scan: ScanSettings) -> list[str]:
    """The runner's hosts, if the inventory names all of them."""
    groups = cluster.groups_of(scan.machine.name) or ()
    admitted = [
        (place.host, group.named) for group in groups for place in group.places if runner.location.admits(place)
    ]
    return [host for host, _ in admitted] if all(named for _, named in admitted) else []


def _flags(runner: Runner, machine: Machine, block: YamlNode) -> list[str]:
    flags = {"backend": "gpu", "gpus": machine.accelerators, "link_classes": machine.link_classes}
    if runner.slice:
        flags = {"backend": "tpu", "topology": runner.slice.topology}
    flags |= {key: f"{block.get(key):g}" for key in _OPTIONS if block.child(key)}
    return [f"{flag(key)}={value}" for key, value in flags.items() if value]


def _check_links(runner: Runner, machine: Machine, scan: YamlNode) -> None:
    chips = runner.slice.chips if runner.slice else machine.accelerators
    if chips < 2 or not machine.accelerator_resource.endswith(("/gpu", "/tpu")):
        message = f"{machine.name} has no links between GPUs or TPUs to scan"
        raise FindingError("invalid-value/link-scan", message, scan.at(), "remove link_scan")


def _check_job(runner: Runner, scan: YamlNode, image: str | None, hosts: int) -> None:
    if not image:
        hint = "set link_scan.image, here or in the cluster, to any image with Python and JAX"
        raise FindingError("missing-key/link-scan", "the scan has no image", scan.at(), hint)
    if hosts > 1 and scan.get("workload") == "job" and not scan.child("gke_node_pool"):
        message = "without gke_node_pool, the scan's pods may land on different slices"
        hint = "set link_scan.gke_node_pool, or link_scan.workload: jobset"
        raise FindingError("missing-key/link-scan", message, scan.at(), hint)
    if hosts > 1 and scan.get("workload") == "jobset" and scan.child("schedule"):
        hint = "set workload: job with gke_node_pool, or remove the schedule"
        raise FindingError("invalid-value/link-scan", "a CronJob cannot start a JobSet", scan.at("schedule"), hint)
    for level in runner.location.names:
        if level not in runner.settings.get("location_labels"):
            message = f"no node label is known for the level {level}"
            hint = f"set location_labels.{level} in clusters.yaml"
            raise FindingError("missing-key/link-scan", message, runner.at("location", level), hint)
