"""What KubeRay adds to the pods of a RayCluster. The figures are its operator's defaults."""

import re

import pytest
import yaml

from fleetgen.documents.document import Document
from fleetgen.engines.ray.extraction import extract
from fleetgen.model.finding import Origin
from fleetgen.model.workload import Workload
from tests.support.needs import ROOT
from tests.support.objects import kubernetes_object
from tests.support.stores import store_of

MIB, GIB = 2**20, 2**30


def pods(lab):
    return {one.workload.pod.role: one.workload.pod for one in lab.build().deployments["lab"].placements}


def test_the_autoscaler_runs_beside_the_head(lab):
    head = pods(lab.define("ray", ray={"head": {"vcpu": 2, "memory": "3Gi"}}))["the Ray head"]
    assert (head.requests["cpu"], head.requests["memory"]) == (2500, 3 * GIB + 512 * MIB)


@pytest.mark.parametrize(("vcpu", "memory", "requests"), [("100m", "128Mi", (200, 256 * MIB)), (1, "1Gi", (1000, GIB))])
def test_a_worker_is_at_least_as_large_as_the_container_that_waits_for_the_head(lab, vcpu, memory, requests):
    worker = pods(lab.define("ray", vcpu=vcpu, memory=memory))["the worker"]
    assert (worker.requests["cpu"], worker.requests["memory"]) == requests


def test_on_the_hosts_network_a_worker_holds_the_metrics_port(lab):
    worker = pods(lab.define("ray", pod={"spec": {"hostNetwork": True}}))["the worker"]
    assert [port.number for port in worker.host_ports] == [8080]


def own_cluster(main=(), pod=(), group=(), **spec):
    """The pods of the head and of the workers."""
    container = {"name": "any", "image": "ray", "resources": {"limits": {"cpu": 1}}, **dict(main)}
    template = {"spec": {"containers": [container], **dict(pod)}}
    workers = {"groupName": "w", "template": template, **dict(group)}
    spec |= {"headGroupSpec": {"template": template}, "workerGroupSpecs": [workers]}
    store, cluster = store_of(), kubernetes_object("RayCluster", "own", "ray", "ray.io/v1", spec=spec)
    store.add("own.yaml", Document(cluster, Origin("own.yaml")), is_object=True)
    head, workers = (subject for subject in extract(store, []) if isinstance(subject, Workload))
    return head.pod, workers.pod


@pytest.mark.parametrize(("is_enabled", "cpu"), [(True, 3000), (False, 1000)])
def test_the_autoscaler_has_the_size_that_it_is_given_and_only_if_it_is_enabled(is_enabled, cpu):
    head, _ = own_cluster(enableInTreeAutoscaling=is_enabled, autoscalerOptions={"resources": {"limits": {"cpu": 2}}})
    assert head.requests == {"cpu": cpu}


@pytest.mark.parametrize(("name", "ports"), [("metrics", [9090]), ("other", [9090, 8080])])
def test_a_port_that_is_called_metrics_takes_the_place_of_kuberays(name, ports):
    _, worker = own_cluster({"ports": [{"name": name, "containerPort": 9090}]}, {"hostNetwork": True})
    assert [port.number for port in worker.host_ports] == ports


OWN_MOUNT = {"volumeMounts": [{"name": "own", "mountPath": "/dev/shm"}]}


@pytest.mark.parametrize(
    ("parts", "shared"),
    [
        ({}, (None, False)),
        ({"group": {"rayStartParams": {"plasma-directory": "/tmp"}}}, (64 * MIB, False)),
        ({"main": OWN_MOUNT, "pod": {"volumes": [{"name": "own", "emptyDir": {}}]}}, (None, True)),
        ({"pod": {"volumes": [{"name": "shared-mem", "emptyDir": {"sizeLimit": "1Gi"}}]}}, (GIB, True)),
    ],
)
def test_a_worker_gets_shared_memory_unless_it_has_its_own_or_stores_objects_elsewhere(parts, shared):
    found = own_cluster(**parts)[1].main.shared_memory
    assert (found.size, found.is_on_disk) == shared


def test_a_group_without_figures_has_one_host_and_no_floor_and_the_head_is_one_pod(lab):
    pod = {"template": {"spec": {"containers": [{"name": "ray", "image": "ray"}]}}}
    spec = {"headGroupSpec": pod, "workerGroupSpecs": [pod | {"groupName": "w", "maxReplicas": 1}]}
    lab.define("parsl").output(yaml.safe_dump(kubernetes_object("RayCluster", "own", "ray", "ray.io/v1", spec=spec)))
    found = {one.name: one.workload for one in lab.build().deployments["lab"].placements}
    counts = [(one.hosts, one.floor.value, one.cap.value) for one in (found["the head of own"], found["w"])]
    assert counts == [(1, 1, 1), (1, 0, 1)]


def test_a_template_has_to_render_each_group_under_its_name(lab):
    built_in = (ROOT / "templates/ray/cluster.yaml.j2").read_text()
    lab.define("ray").write("templates/ray/cluster.yaml.j2", re.sub("groupName: .*", "groupName: other", built_in))
    [found] = [one for one in lab.findings() if one.is_error]
    assert (found.rule, "it lacks the worker group work" in found.message) == ("invalid-output", True)


def test_pods_carry_the_labels_by_which_an_affinity_finds_them():
    assert [one.labels for one in own_cluster()] == [
        {"ray.io/cluster": "own", "ray.io/node-type": "head", "ray.io/group": "headgroup"},
        {"ray.io/cluster": "own", "ray.io/node-type": "worker", "ray.io/group": "w"},
    ]


def test_no_pod_of_a_ray_cluster_is_evicted_for_a_new_node_image(lab):
    [path] = [path for path in lab.define("ray").files("lab") if path.endswith("ray-cluster.yaml")]
    spec = lab.documents("lab", path)[0]["spec"]
    for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
        assert group["template"]["metadata"]["annotations"] == {"karpenter.sh/do-not-disrupt": "true"}
