"""The head and the worker groups of each Ray cluster, with what KubeRay adds to their pods."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from operator import getitem
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.engines.ray.cluster import KINDS, Group, RayObject
from fleetgen.engines.ray.rendering import cluster_file
from fleetgen.kubernetes.merge import overlaid
from fleetgen.kubernetes.objects import tolerating_unknown_keys
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.references import ChartObjects, ObjectName, Reference, named
from fleetgen.kubernetes.store import STAND_IN_IMAGE, ObjectStore, StoredObject
from fleetgen.model.finding import Finding, RefusedError, Sourced, Subject
from fleetgen.model.pod import SHARED_MEMORY_PATH, PodShape
from fleetgen.model.resources import requests_and_limits
from fleetgen.model.workload import Role, Workload
from fleetgen.project.runner import Runner, slug

_AUTOSCALER = requests_and_limits({"cpu": "500m", "memory": "512Mi"})
_METRICS = {"name": "metrics", "containerPort": 8080}
_SHARED_MEMORY = "shared-mem"
_WAIT_FOR_HEAD = requests_and_limits({"cpu": "200m", "memory": "256Mi"})


class _OperatorsReferences(ChartObjects):
    """The Secrets that KubeRay adds to the pods."""

    def __init__(self, spec: Fragment, namespace: str) -> None:
        self._spec, self._namespace = spec, namespace

    @property
    def kinds(self) -> dict[tuple[str, str], Fragment]:
        return {}

    def references(self) -> Iterator[Reference]:
        yield from named("Secret", self._spec["authOptions"]["secretName"], self._namespace)
        for setting in self._spec["gcsFaultToleranceOptions"].entries().values():
            source = setting["valueFrom"]["secretKeyRef"]
            yield from named("Secret", source["name"], self._namespace, source["key"])

    def creates(self) -> Iterator[ObjectName]:
        return iter(())


def extract(store: ObjectStore, runners: Sequence[Runner]) -> Iterator[Subject]:
    waiting = {(cluster_file(runner.module), slug(runner.name)): runner for runner in reversed(runners)}
    for stored in (stored for kind in KINDS for stored in store.deployed(f"ray.io/{kind}")):
        with store.reading(stored.owners):
            yield (cluster := _read(store, stored))
            if cluster.spec:
                yield from _groups(store, stored, cluster, waiting)
    if store.has_errors:
        return
    for (path, name), runner in waiting.items():
        for document in store.files.get(path, ()):
            message, hint = f"it lacks the worker group {name}", "render every item of groups, under its own name"
            store.report([Finding("invalid-value/ray-cluster", message, document.fallback, hint)], runner.owners)


def _read(store: ObjectStore, stored: StoredObject) -> RayObject:
    """The operator may be newer than the schema, so an unknown key is only a warning."""
    root, spec = stored.root, reduce(getitem, KINDS[stored.root.get("kind")].path, stored.root)
    is_checked = store.is_whole and root.get("kind") == "RayCluster"
    if is_checked or not (spec or root.get("kind") == "RayCluster"):
        return RayObject(root, spec, stored.owners)
    check = partial(store.checker.every_finding, schema="k8s.RayClusterSpec")
    store.unknowns.note(root)
    spec = store.unknowns.with_stand_ins(spec, check)
    findings = tolerating_unknown_keys(check(spec))
    if any(finding.is_error for finding in findings):
        raise RefusedError(findings)
    store.report(findings, stored.owners)
    return RayObject(root, spec, stored.owners)


def _groups(
    store: ObjectStore, stored: StoredObject, cluster: RayObject, waiting: dict[tuple[str, str], Runner]
) -> Iterator[Subject]:
    yield _OperatorsReferences(cluster.spec, stored.namespace)
    with store.reading(stored.owners):
        yield from (_head(store, stored, cluster), cluster.head)
    for source in cluster.spec["workerGroupSpecs"]:
        group = Group(cluster, source, waiting.pop((stored.path, source.get("groupName")), None))
        with store.reading(group.owners):
            yield from (_workers(store, stored, group), group)


def _head(store: ObjectStore, stored: StoredObject, cluster: RayObject) -> Workload:
    template, added = cluster.head.source["template"], {}
    if cluster.is_autoscaled:
        resources = cluster.spec.get("autoscalerOptions", "resources", default=_AUTOSCALER)
        added["containers"] = {"name": "autoscaler", "image": STAND_IN_IMAGE, "resources": resources}
    return Workload(
        name=f"the head of {cluster.name}",
        role=Role.SERVICE,
        pod=_pod(store, stored, template, "the Ray head", {"node-type": "head", "group": "headgroup"}, added),
        floor=Sourced(1, template),
        cap=Sourced(1, template),
        owner=next(iter(stored.owners), None),
    )


def _workers(store: ObjectStore, stored: StoredObject, group: Group) -> Workload:
    source, runner, name = group.source, group.runner, group.source.get("groupName")
    added = {"initContainers": {"name": "wait-gcs-ready", "image": STAND_IN_IMAGE, "resources": _WAIT_FOR_HEAD}}
    template = source["template"]
    if "plasma-directory" not in group.parameters:
        template = _with_shared_memory(template)
    return Workload(
        name=runner.name if runner else name,
        pod=_pod(store, stored, template, "the worker", {"node-type": "worker", "group": name}, added),
        hosts=max(1, source.get("numOfHosts", default=1)),
        floor=source["minReplicas"].sourced(0),
        cap=source["maxReplicas"].sourced(),
        floor_key="min_runners" if runner else "minReplicas",
        cap_key="max_runners" if runner else "maxReplicas",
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
    labels = labels | {"cluster": store.unknowns.text(cluster.name or "generated")}
    ours = {f"ray.io/{key}": value for key, value in labels.items()}
    if main and all(port.get("name") != _METRICS["name"] for port in spec["containers"][0].get("ports", ())):
        first, *others = spec["containers"]  # on the host's network, this port allows one pod a node
        spec = spec | {"containers": [first | {"ports": [*first.get("ports", ()), _METRICS]}, *others]}
    data = {
        "metadata": metadata | {"labels": metadata.get("labels", {}) | ours},
        "spec": spec | {key: [*spec.get(key, ()), container] for key, container in added.items() if main},
    }
    return store.create_pod(template.derived(data), cluster.namespace, role=role, main=main or "")
