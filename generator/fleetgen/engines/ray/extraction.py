"""The head and the worker groups of each RayCluster, with what KubeRay adds to their pods."""

from collections.abc import Iterator, Sequence
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.engines.ray.rendering import cluster_file
from fleetgen.engines.ray.settings import WorkerGroup
from fleetgen.kubernetes.merge import overlaid
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.store import STAND_IN_IMAGE, ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Sourced, Subject
from fleetgen.model.pod import SHARED_MEMORY_PATH, PodShape
from fleetgen.model.resources import requests_and_limits
from fleetgen.model.workload import Role, Workload
from fleetgen.project.runner import Runner, slug

_AUTOSCALER = requests_and_limits({"cpu": "500m", "memory": "512Mi"})
_METRICS = {"name": "metrics", "containerPort": 8080}
_SHARED_MEMORY = "shared-mem"
_WAIT_FOR_HEAD = requests_and_limits({"cpu": "200m", "memory": "256Mi"})


def extract(store: ObjectStore, runners: Sequence[Runner]) -> Iterator[Subject]:
    waiting = {(cluster_file(runner.module), slug(runner.name)): runner for runner in reversed(runners)}
    for cluster in store.of_kind("ray.io/RayCluster"):
        with store.reading(cluster.owners):
            yield _head(store, cluster)
        for group in cluster.root["spec"]["workerGroupSpecs"]:
            runner = waiting.pop((cluster.path, group.get("groupName")), None)
            with store.reading(runner.owners if runner else cluster.owners):
                yield _workers(store, cluster, group, runner)
                yield WorkerGroup(
                    image=_image(group),
                    head_image=_image(cluster.root["spec"]["headGroupSpec"]),
                    labels=group["labels"].sourced({}),
                    owner=runner.owner if runner else None,
                )
    if store.has_errors:
        return
    for (path, name), runner in waiting.items():
        for document in store.files.get(path, ()):
            message, hint = f"it lacks the worker group {name}", "render every item of groups, under its own name"
            store.report([Finding("invalid-value/ray-cluster", message, document.fallback, hint)], runner.owners)


def _image(group: Fragment) -> Sourced[str | None]:
    return next(iter(group["template"]["spec"]["containers"]), group)["image"].sourced()


def _head(store: ObjectStore, cluster: StoredObject) -> Workload:
    spec = cluster.root["spec"]
    template, added = spec["headGroupSpec"]["template"], {}
    if spec.get("enableInTreeAutoscaling"):
        resources = spec.get("autoscalerOptions", "resources", default=_AUTOSCALER)
        added["containers"] = {"name": "autoscaler", "image": STAND_IN_IMAGE, "resources": resources}
    pod = _pod(store, cluster, template, "the Ray head", {"node-type": "head", "group": "headgroup"}, added)
    name, one = f"the head of {cluster.name}", Sourced(1, template)
    return Workload(name=name, role=Role.SERVICE, pod=pod, floor=one, cap=Sourced(1, template), owner=cluster.owners[0])


def _workers(store: ObjectStore, cluster: StoredObject, group: Fragment, runner: Runner | None) -> Workload:
    name = group.get("groupName")
    added = {"initContainers": {"name": "wait-gcs-ready", "image": STAND_IN_IMAGE, "resources": _WAIT_FOR_HEAD}}
    template = group["template"]
    if not group["rayStartParams"]["plasma-directory"]:
        template = _with_shared_memory(template)
    return Workload(
        name=runner.name if runner else name,
        pod=_pod(store, cluster, template, "the worker", {"node-type": "worker", "group": name}, added),
        hosts=max(1, group.get("numOfHosts", default=1)),
        floor=group["minReplicas"].sourced(0),
        cap=group["maxReplicas"].sourced(),
        owner=runner.owner if runner else None,
    )


def _with_shared_memory(template: Fragment) -> Fragment:
    """KubeRay mounts one for the object store, unless the pod has its own."""
    pod = PodTemplate(template)
    if not pod.containers or any(mount.path.rstrip("/") == SHARED_MEMORY_PATH for mount in pod.containers[0].mounts):
        return template
    mount = {"name": _SHARED_MEMORY, "mountPath": SHARED_MEMORY_PATH}
    added: dict[str, Any] = {"containers": [{"name": pod.containers[0].name, "volumeMounts": [mount]}]}
    if _SHARED_MEMORY not in pod.volumes:
        added["volumes"] = [{"name": _SHARED_MEMORY, "emptyDir": {"medium": "Memory"}}]
    return template.derived(overlaid(template.data, {"spec": added}))


def _pod(
    store: ObjectStore,
    cluster: StoredObject,
    template: Fragment,
    role: str,
    labels: dict[str, str],
    added: dict[str, Any],
) -> PodShape:
    """Ray runs in the first container, whatever its name. `added` has KubeRay's own containers, by list."""
    spec, metadata = template.get("spec", default={}), template.get("metadata", default={})
    main = next((container.get("name") for container in template["spec"]["containers"]), None)
    ours = {f"ray.io/{key}": value for key, value in (labels | {"cluster": cluster.name}).items()}
    if main and all(port.get("name") != _METRICS["name"] for port in spec["containers"][0].get("ports", ())):
        first, *others = spec["containers"]  # on the host's network, this port allows one pod a node
        spec = spec | {"containers": [first | {"ports": [*first.get("ports", ()), _METRICS]}, *others]}
    data = {
        "metadata": metadata | {"labels": metadata.get("labels", {}) | ours},
        "spec": spec | {key: [*spec.get(key, ()), container] for key, container in added.items() if main},
    }
    return store.create_pod(template.derived(data), cluster.namespace, role=role, main=main or "")
