"""The Jobs of link scans: rendered, and read back."""

import hashlib
import math
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines.pinning import MOUNT_PATH, runtime_files
from fleetgen.engines.pods import PodValues
from fleetgen.engines.scan.settings import LONGEST_CRON_JOB_NAME, ScanSettings, named_hosts, scan_file
from fleetgen.hardware.platforms import platform_of
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Sourced
from fleetgen.model.machine import NVIDIA_GPU
from fleetgen.model.pod import PodShape
from fleetgen.model.workload import Role, Workload
from fleetgen.project.cluster import Cluster
from fleetgen.project.resolve.layers import blocks, only
from fleetgen.project.runner import Runner, slug
from fleetgen.render.output import ClusterOutput
from fleetgen.render.processes import check_size
from fleetgen.render.views import View
from fleetgen.runtime.linkscan.settings import GRACE

_SCANNER = f"{MOUNT_PATH}/linkscan"


def _command(runner: Runner, scan: ScanSettings, deadline: int) -> list[str]:
    command = ["python3", f"{_SCANNER}/__main__.py", *scan.flags]
    if scan.block.get("schedule"):
        command.append(f"--due-in={deadline}")
    is_on_gke = platform_of(scan.machine, runner.settings.get("nodepools", "platform")) == "gke"
    if is_on_gke and scan.machine.accelerator_resource == NVIDIA_GPU:
        command.append("--driver-folder=/usr/local/nvidia")
    if scan.hosts > 1:  # the pods of an Indexed Job are <job>-<index>, and a CronJob's jobs get their names late
        command += [f"--hosts={scan.hosts}", f"--leader=$(JOB_NAME)-0.{scan.name}"]
    return [*command, "--output=/tmp/link-scan.json", "--termination-log=/dev/termination-log"]


def _job_name(scan: str, host: str) -> str:
    """Where the host's name has to be cut or respelt, a hash of it keeps the jobs apart."""
    name = f"{scan}-{slug(host)}"
    if len(name) <= LONGEST_CRON_JOB_NAME and slug(host) == host:
        return name
    digest = hashlib.sha256(name.encode() + host.encode()).hexdigest()[:8]
    return f"{name[: LONGEST_CRON_JOB_NAME - 9].rstrip('-')}-{digest}"


def _pod(cluster: Cluster, runner: Runner, scan: ScanSettings, labels: dict[str, str], host: str | None) -> PodValues:
    resource, asking = scan.machine.accelerator_resource, runner.at("link_scan")
    requests = (runner.size.as_requests() if scan.is_scan_only else {}) | {resource: str(scan.machine.accelerators)}
    pod = PodValues(cluster, runner, "scan", labels).sized(requests, {resource: asking}).located()
    if scan.is_scan_only:
        pod.with_env({})
    if runner.slice and (node_pool := scan.block.get("gke_node_pool")):
        pod.selecting("cloud.google.com/gke-nodepool", node_pool, ("link_scan", "gke_node_pool"))
    return pod.selecting(cluster.location_labels["host"], host, asking) if host else pod


def render(output: ClusterOutput, runner: Runner, scan: ScanSettings) -> None:
    cluster, schedule, owners = output.cluster, scan.block.get("schedule"), runner.owners
    deadline = math.ceil(scan.block.get("deadline"))
    labels = output.labels(runner.module) | {cluster.label("scan"): scan.name}
    variables = output.views.of_runner(runner) | {"labels": labels, "name": scan.name}
    variables["namespace"] = scan.block.get("namespace")
    variables["scan"] = {
        "name": scan.name,
        "image": scan.image,
        "command": _command(runner, scan, deadline),
        "mount_path": _SCANNER,
        "deadline": deadline,
        "schedule": schedule,
    }
    documents = [output.document("config-map.yaml.j2", variables | {"files": runtime_files("linkscan/*.py")}, owners)]
    if scan.hosts > 1 and scan.workload == "job":
        documents.append(output.document("diagnostics/service.yaml.j2", variables, owners))
    kind = "job-set" if scan.workload == "jobset" else "cron-job" if schedule else "job"
    passed = [
        *_of_the_runner(runner, scan),
        *blocks("pod", *(layer.child("link_scan") for layer in (runner.settings, runner.written))),
    ]
    hosts = [] if runner.slice else named_hosts(cluster, runner, scan)
    jobs: dict[str, str | None] = {_job_name(scan.name, host): host for host in hosts} or {scan.name: None}
    for name, host in jobs.items():
        pod = _pod(cluster, runner, scan, labels, host)
        template = output.document(
            "diagnostics/pod.yaml.j2", variables | {"pod": pod.view()}, owners, overlays=[pod.overlay((), (), passed)]
        )
        own = variables | {"name": name, "job": _job(scan, deadline, template)}
        sources = partial(_sources, template)
        documents.append(output.document(f"diagnostics/{kind}.yaml.j2", own, owners, sources=sources))
        if len(documents) == 2:  # jobs are alike, so the first tells how large the file will be
            check_size(len(documents[-1].text) * len(jobs), runner.at("link_scan"), "narrow the def's location")
    output.add_objects(scan_file(runner), *documents)


def _of_the_runner(runner: Runner, scan: ScanSettings) -> Iterator[YamlNode]:
    """Where the runner needs a runtime class to see the GPUs, or a Secret to pull an image, so does its scan."""
    for block in (*runner.values.inherited_pods, *blocks("pod", runner.written)):
        if scan.is_scan_only:
            yield block
        elif (needed := only(block.child("spec"), "runtimeClassName", "imagePullSecrets")).value:
            yield block.holding({"spec": needed})


def _job(scan: ScanSettings, deadline: int, template: Document) -> View:
    """A failed pod is the result of the scan, so it is not tried again.

    At a limit of its own, a Job deletes the pods that still run, and their logs. So the limits are each pod's. Only a
    scheduled Job has a deadline too, after the scanner's, or a pod that finds no node would hold up all later scans.
    """
    limits: View = {"backoffLimit": 0}
    if scan.hosts > 1:
        limits = {"completionMode": "Indexed", "completions": scan.hosts, "parallelism": scan.hosts}
        limits["backoffLimitPerIndex"] = 0
    if scan.block.get("schedule"):
        limits["activeDeadlineSeconds"] = deadline + GRACE
    spec = {"activeDeadlineSeconds": deadline, **template.root.get("spec", default={})}
    return limits | {"template": template.data | {"spec": spec}}


def _sources(template: Document) -> list[YamlNode]:
    job = {"spec": {"template": template.tree}}
    return [source(job), source({"spec": {"jobTemplate": job, "replicatedJobs": [{"name": "scan", "template": job}]}})]


def extract(store: ObjectStore, cluster: Cluster) -> Iterator[Workload]:
    """Jobs of one file that differ only in their host are one workload, which may run on any of those hosts."""
    runners = {scan_file(runner): runner for runner in cluster.runners}
    host_label = cluster.location_labels["host"]
    alike: dict[tuple[str, str], list[tuple[StoredObject, Fragment]]] = {}
    for stored, job in _jobs(store):
        spec = job.get("template", "spec", default={})
        selector = {key: key == host_label or value for key, value in spec.get("nodeSelector", {}).items()}
        alike.setdefault((stored.path, repr(spec | {"nodeSelector": selector})), []).append((stored, job))
    for (stored, job), *others in alike.values():
        runner = runners.get(stored.path)
        with store.reading(stored.owners):
            template = job["template"]
            if template["spec"].get("restartPolicy", default="Always") == "Always":
                message = "the API server refuses a Job whose pod restarts always, which is a pod's default"
                origin, hint = template["spec"].at("restartPolicy"), "write restartPolicy: Never or OnFailure"
                store.report([Finding("invalid-value/link-scan", message, origin, hint)], stored.owners)
            main = next((container.get("name") for container in template["spec"]["containers"]), "")
            pod = store.create_pod(template, stored.namespace, role="the scan" if runner else "the pod", main=main)
            hosts = [other.get("template", "spec", "nodeSelector", host_label) for _, other in others]
            yield Workload(
                name=runner.name if runner else stored.name,
                role=Role.TASK,
                pod=_also_on(pod, host_label, hosts),
                hosts=_pods_at_once(job),
                floor=Sourced(0, job),
                cap=Sourced(None, job),
                owner=runner.owner if runner else None,
            )


def _jobs(store: ObjectStore) -> Iterator[tuple[StoredObject, Fragment]]:
    """Each job's spec, with the object that holds it."""
    yield from ((job, job.root["spec"]) for job in store.of_kind("batch/Job"))
    yield from ((job, job.root["spec"]["jobTemplate"]["spec"]) for job in store.of_kind("batch/CronJob"))
    for job_set in store.of_kind("jobset.x-k8s.io/JobSet"):
        yield from ((job_set, job["template"]["spec"]) for job in job_set.root["spec"]["replicatedJobs"])


def _pods_at_once(job: Fragment) -> int:
    """A Job never starts more pods than it needs completions."""
    parallelism: int = job.get("parallelism", default=1)
    completions: int = job.get("completions", default=parallelism)
    return max(1, min(parallelism, completions))


def _also_on(pod: PodShape, label: str, hosts: list[str]) -> PodShape:
    """Widens the pod's selector for one host to these hosts too."""
    tie = ("spec", "nodeSelector", label)
    wider = (replace(one, values=(*one.values, *hosts)) if one.path == tie else one for one in pod.needs.requirements)
    return replace(pod, needs=replace(pod.needs, requirements=tuple(wider)))
