"""The pods of Jobs, CronJobs and JobSets: the scans', and any that a site renders."""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.engines.scan.settings import scan_file
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Sourced
from fleetgen.model.pod import PodShape
from fleetgen.model.workload import Role, Workload
from fleetgen.project.cluster import Cluster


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
