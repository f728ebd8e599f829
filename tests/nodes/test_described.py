"""Which of the nodes that a cluster describes a runner is held to: pools, a dump of Nodes, and the inventory."""

import pytest
import yaml

from tests.support.managed import managed
from tests.support.objects import TYPE, daemonset, ec2_node_class, node, node_pool
from tests.support.sandbox import ARM, CLUSTERS

SIZE = {"vcpu": 4, "memory": "1Gi"}
TYPED = SIZE | {"instance_type": "m7i.4xlarge"}
INVENTORY = [{"instance_type": "m7i.4xlarge", "nodes": 2}]
HALF_SIZED = node("a", 8, labels={TYPE: "m7i.4xlarge"})
M7I = [node_pool("p", ["m7i"]), ec2_node_class(kubelet={"systemReserved": {"cpu": "4"}})]


def seats(project, name="r", cluster="main"):
    return sorted((one.supply.name, one.fit.count) for one in project.build().placement(name, cluster).offers_of_type)


@pytest.mark.parametrize(
    ("keys", "objects", "expected"),
    [
        (TYPED, [], [("m7i.4xlarge", 3)]),
        (TYPED, [HALF_SIZED], [("the node a", 2)]),
        (SIZE, [HALF_SIZED], [("the node a", 2)]),
        (SIZE, [node("b", 4)], [("m7i.4xlarge", 3), ("the node b", 1)]),
        (TYPED, M7I, [("m7i.4xlarge", 3), ("p", 2)]),
    ],
)
def test_a_real_node_replaces_the_estimate_for_its_inventoried_type(tmp_path, keys, objects, expected):
    assert seats(managed(tmp_path, keys, objects=objects, inventory=INVENTORY)) == expected


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        ("instance_type: t4g.2xlarge", {"t4g-2xlarge"}),
        ("node_fleet: t4g", {"t4g-2xlarge"}),
        ("tolerations: [{operator: Exists}]", {"t4g-2xlarge", "control-2xlarge", "p5-48xlarge", "the node a"}),
    ],
)
def test_a_runner_with_a_fleet_is_held_to_its_pools_and_one_without_to_all_nodes(project, named, expected):
    project.replace(CLUSTERS, "  location_labels:", "  existing: [nodes.yaml]\n  location_labels:")
    project.write("nodes.yaml", yaml.safe_dump(node("a", 8, labels={TYPE: "t4g.2xlarge", "node-fleet": "t4g"})))
    assert {
        name for name, _ in seats(project.replace(ARM, "instance_type: t4g.2xlarge", named), "arm", "east")
    } == expected


def test_a_fleets_pool_replaces_the_estimate_for_its_inventoried_type(project):
    project.replace(CLUSTERS, "[pools, gpu]", "[pools, cpu]")
    project.replace(ARM, "instance_type: t4g.2xlarge", "tolerations: [{operator: Exists}]")
    assert [name for name, _ in seats(project, "arm", "west") if name.startswith("p5")] == ["p5-48xlarge"]


def test_a_batch_block_is_not_held_to_the_nodes_of_kubernetes(tmp_path):
    project = managed(
        tmp_path, TYPED | {"engine": "parsl", "max_runners": 1}, objects=[HALF_SIZED], inventory=INVENTORY
    )
    assert seats(project) == [("m7i.4xlarge", 4)]


@pytest.mark.parametrize(("objects", "count"), [([], 3), ([node_pool("p", ["c5"]), ec2_node_class()], 1)])
def test_a_rendered_daemonset_is_counted_only_in_a_cluster_that_lists_what_exists(tmp_path, objects, count):
    project = managed(tmp_path, TYPED, objects=objects).output(yaml.safe_dump(daemonset("d", {"cpu": "8"})))
    assert seats(project) == [("m7i.4xlarge", count)]


@pytest.mark.parametrize(
    ("cpu", "labels", "more", "machine"),
    [
        ("2001m", {}, {}, ("a", 3, "amd64", "nvidia.com/gpu", 0)),
        (2, {TYPE: "own", "kubernetes.io/arch": "arm64"}, {}, ("own", 2, "arm64", "nvidia.com/gpu", 0)),
        (2, {}, {"nvidia.com/gpu": "0", "amd.com/gpu": "2"}, ("a", 2, "amd64", "amd.com/gpu", 2)),
    ],
)
def test_a_node_of_no_known_type_is_the_machine_that_it_reports(tmp_path, cpu, labels, more, machine):
    project = managed(tmp_path, {"vcpu": 1}, objects=[node("a", cpu, labels=labels, **more)])
    found = project.build().placement("r", "main").best_offer.supply.machine
    assert (found.name, found.vcpu, found.arch, found.accelerator_resource, found.accelerators) == machine


@pytest.mark.parametrize(("cpu", "rules"), [("4000m", ["does-not-fit"]), ("4001m", [])])
def test_nodes_that_differ_by_a_millicore_are_two_kinds(tmp_path, cpu, rules):
    assert managed(tmp_path, {"vcpu": "4001m"}, objects=[node("a", 4), node("b", cpu)]).rules() == rules


def test_a_node_that_lists_no_cpu_has_none(tmp_path):
    without = node("a", 1) | {"status": {"allocatable": {"memory": "1Gi"}}}
    assert managed(tmp_path, {"vcpu": "1m"}, objects=[without]).rules() == ["does-not-fit"]
