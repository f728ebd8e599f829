"""A cap claims all the pods of each runner: one on each of its hosts, and the small one beside a job."""

import pytest
import yaml

from tests.support.managed import managed
from tests.support.objects import kubernetes_object
from tests.support.sandbox import H100, POOLS

SMALL = {"instance_type": "m7i.4xlarge", "vcpu": 4, "memory": "8Gi"}
SLICE = SMALL | {"instance_type": "ct6e-standard-4t", "tpu_topology": "4x4", "engine": "ray", "image": "ray"}


def quota(pods, namespace):
    return kubernetes_object("ResourceQuota", "q", namespace, spec={"hard": {"pods": pods}})


@pytest.mark.parametrize(
    ("keys", "namespace", "pods"),
    [
        (SMALL | {"max_runners": 3}, "arc-runners", 3),
        (SMALL | {"min_runners": 3}, "arc-runners", 3),
        (SMALL | {"max_runners": 3, "container_mode": "kubernetes-novolume"}, "arc-runners", 3 * 2),
        (SLICE | {"max_runners": 3}, "ray", 3 * 4 + 1),
    ],
    ids=["a cap", "a floor without a cap", "runner pods and job pods", "slices of four hosts, and the head"],
)
def test_a_quota_has_to_hold_every_pod(tmp_path, keys, namespace, pods):
    assert managed(tmp_path, keys, objects=[quota(pods, namespace)]).rules() == []
    assert managed(tmp_path, keys, objects=[quota(pods - 1, namespace)]).rules() == ["oversubscribed"]


def with_a_ray_cluster(project, **group):
    """Of the site's own, with one worker on each node of the fleet `ray`."""
    container = {"name": "ray", "image": "ray", "resources": {"limits": {"cpu": 6}}}
    on_its_fleet = {"nodeSelector": {"node-fleet": "ray"}, "tolerations": [{"operator": "Exists"}]}
    workers = {"groupName": "w", "minReplicas": 0, "template": {"spec": {"containers": [container], **on_its_fleet}}}
    spec = {"headGroupSpec": {"template": {"spec": {"containers": [container]}}}, "workerGroupSpecs": [workers | group]}
    return project.output(yaml.safe_dump(kubernetes_object("RayCluster", "own", "ray", "ray.io/v1", spec=spec)))


@pytest.mark.parametrize(("nodes", "rules"), [(6, []), (5, ["oversubscribed"])])
def test_a_pools_limit_has_to_hold_every_host_of_a_replica(project, nodes, rules):
    limited = f"{{type: m7i.2xlarge, node_pool: {{spec: {{limits: {{nodes: {nodes}}}}}}}}}"
    project.append(POOLS, f"- {{name: ray, instances: [{limited}]}}")
    assert with_a_ray_cluster(project, maxReplicas=3, numOfHosts=2).rules() == rules


@pytest.mark.parametrize(("nodes", "rules"), [(3, []), (2, ["oversubscribed"])])
def test_a_pools_limit_has_to_hold_the_runner_pods_too(project, nodes, rules):
    # An m7i.2xlarge has 7.41 CPUs free, so it holds 9 runner pods of 0.75. The caps of east come to 20, with h100 at 0.
    project.replace(H100, "default: 8", "default: 0").replace(H100, "west: 48", "west: 0")
    project.replace(POOLS, "m7i.2xlarge}", f"m7i.2xlarge, node_pool: {{spec: {{limits: {{nodes: {nodes}}}}}}}}}")
    assert project.rules() == rules
