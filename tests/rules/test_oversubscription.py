"""A cap claims all the pods of each runner: one on each of its hosts, and the small one beside a job."""

import pytest
import yaml

from tests.support.managed import managed, on_boxes
from tests.support.objects import TYPE, ec2_node_class, kubernetes_object, node_pool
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


def capped(*caps, **keys):
    return [{"name": f"r{index}", "max_runners": cap} | keys for index, cap in enumerate(caps)]


@pytest.mark.parametrize("instance_type", ["box", None])
@pytest.mark.parametrize(
    ("caps", "factor", "rules"),
    [
        ((8, 0), 1, []),
        ((8, 1), 1, ["oversubscribed"]),
        ((8, 4), 1.5, []),
        ((8, 5), 1.5, ["oversubscribed"]),
        ((8, 9), 1, ["over-capacity"]),
    ],
)
def test_caps_may_claim_the_inventory_so_many_times_over(tmp_path, instance_type, caps, factor, rules):
    assert on_boxes(tmp_path, *capped(*caps, instance_type=instance_type), oversubscribe=factor).rules() == rules


def test_the_hint_gives_the_factor_rounded_up(tmp_path):
    advice = on_boxes(tmp_path, *capped(8, 1)).advice("oversubscribed")
    assert "claim 2.25 nodes of box (r0 2 and r1 0.25), and there are 2" in advice
    assert "oversubscribe: 1.13 " in advice


def limited_pool(name, nodes, types):
    pool = node_pool(name, ["m7i"])
    pool["spec"]["template"]["spec"]["requirements"].append({"key": TYPE, "operator": "In", "values": types})
    return pool | {"spec": pool["spec"] | {"limits": {"nodes": nodes}}}


# An m7i.4xlarge holds three runners of 4 CPUs, and an m7i.2xlarge one.
LIMITS = {
    "a quota": [quota(6, "arc-runners"), limited_pool("p", 99, ["m7i.4xlarge"])],
    "a pool": [limited_pool("p", 2, ["m7i.2xlarge", "m7i.4xlarge"])],
    "two pools": [limited_pool("p", 3, ["m7i.2xlarge"]), limited_pool("q", 1, ["m7i.4xlarge"])],
}


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize(
    ("caps", "factor", "is_over"),
    [((3, 3), 1, False), ((3, 4), 1, True), ((6, 6), 2, False), ((7, 1), 2, True), ((3, 3), 0.5, False)],
)
def test_a_limit_holds_each_cap_by_itself_and_all_of_them_by_the_factor(tmp_path, limit, caps, factor, is_over):
    runners, objects = capped(*caps, instance_type=None), [*LIMITS[limit], ec2_node_class()]
    project = on_boxes(tmp_path, *runners, nodes=None, objects=objects, oversubscribe=factor)
    assert project.rules() == ["oversubscribed"] * is_over


@pytest.mark.parametrize(
    ("hard", "rules"),
    [({"cpu": 8}, []), ({"cpu": 4}, ["oversubscribed"]), ({"cpu": "3999m"}, ["does-not-fit"])],
)
def test_a_pod_that_a_quota_refuses_outright_is_not_added_up(tmp_path, hard, rules):
    limit = kubernetes_object("ResourceQuota", "q", "arc-runners", spec={"hard": hard})
    assert on_boxes(tmp_path, {"max_runners": 2}, objects=[limit]).rules() == rules


@pytest.mark.parametrize(("cap", "rules"), [(15, []), (16, ["oversubscribed"])])
def test_a_factor_is_exact_although_it_is_no_binary_fraction(tmp_path, cap, rules):
    project = on_boxes(tmp_path, *capped(100, cap), nodes=None, objects=[quota(100, "arc-runners")], oversubscribe=1.15)
    assert project.rules() == rules
