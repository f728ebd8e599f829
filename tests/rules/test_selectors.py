import pytest

from tests.support.managed import managed
from tests.support.sandbox import ARM

MIXED = [
    {"instance_type": "m7i.4xlarge", "nodes": 3, "labels": {"pool": "ci"}},
    {"instance_type": "m7i.8xlarge", "nodes": 1, "labels": {"pool": "ci"}},
    {"instance_type": "m7i.8xlarge", "nodes": 2},
    {"instance_type": "c7i.8xlarge", "nodes": 5, "labels": {"pool": "web"}, "taints": [{"key": "web"}]},
]
CI = {"vcpu": 4, "memory": "8Gi", "max_runners": "auto", "node_selector": {"pool": "ci"}}


@pytest.mark.parametrize(
    ("keys", "cap"),
    [
        ({}, 3 * 3 + 7),
        ({"vcpu": 20}, 1),
        ({"instance_type": "m7i.8xlarge"}, 7),
        ({"node_selector": {}}, 3 * 3 + 3 * 7),
        ({"node_selector": {"kubernetes.io/os": "linux"}}, 3 * 3 + 3 * 7),
        ({"node_selector": {"pool": "web"}, "tolerations": [{"key": "web", "operator": "Exists"}]}, 5 * 7),
        ({"vcpu": "none", "memory": "none"}, 4 * 234),
    ],
)
def test_auto_counts_the_nodes_that_admit_the_pod(tmp_path, keys, cap):
    project = managed(tmp_path, CI | keys, inventory=MIXED)
    assert (project.rules(), project.values("main", "r")["maxRunners"]) == ([], cap)


@pytest.mark.parametrize(
    ("keys", "rule", "says"),
    [
        ({"vcpu": 32}, "does-not-fit", "m7i.8xlarge comes closest"),
        ({"gpu": 1}, "does-not-fit", "nvidia.com/gpu"),
        ({"node_selector": {"pool": "cj"}}, "selector-needs-nodes", "pool=cj"),
        ({"node_selector": {"disk": "ssd"}}, "selector-needs-nodes", "no such label"),
        ({"node_selector": {"pool": "web"}}, "selector-needs-nodes", "the taint web"),
        ({"node_selector": {"pool": "web"}, "instance_type": "c7i.8xlarge"}, "no-pool", "taint web"),
        ({"location": {"zone": "mars-1a"}}, "unknown-location", "mars-1a"),
        ({"max_runners": 17}, "over-capacity", "hold 16 (3 to 7 on each)"),
        ({"max_runners": "unlimited"}, "uncapped", "its nodes are fixed"),
        ({"accelerator_cpus": "auto", "gpu": 1}, "missing-key", "no instance_type"),
        ({"tpu_topology": "2x2"}, "missing-key", "no instance_type"),
        ({"link_scan": True}, "missing-key", "no instance_type"),
        ({"engine": "parsl", "parsl": {"provider": "kubernetes"}, "vcpu": "none"}, "missing-key", "a value for vcpu"),
    ],
)
def test_each_fault_has_one_finding(tmp_path, keys, rule, says):
    project = managed(tmp_path, CI | {"max_runners": 1} | keys, inventory=MIXED)
    assert says in project.finding(rule).message


def test_auto_is_not_0_for_want_of_a_label(tmp_path):
    project = managed(tmp_path, CI | {"node_selector": {"pool": "cj"}}, inventory=MIXED)
    assert project.rules() == ["no-inventory", "selector-needs-nodes"]


def test_a_cluster_without_described_nodes_has_one_warning(tmp_path):
    project = managed(tmp_path, {}, {"name": "s", "gpu": 1, "allow": {"no-requests": "It is alone."}})
    assert "r and s" in project.finding("not-checked").message
    spec = project.values("main", "s")["template"]["spec"]
    assert "nodeSelector" not in spec
    assert spec["containers"][0]["resources"]["requests"] == {"nvidia.com/gpu": "1"}


def test_an_instance_type_that_is_left_empty_is_an_error(tmp_path):
    assert managed(tmp_path, CI | {"instance_type": None}, inventory=MIXED).build().has_errors


@pytest.mark.parametrize(("cap", "rules"), [(8, []), (9, ["oversubscribed"])])
def test_caps_on_the_same_mixed_nodes_add_up(tmp_path, cap, rules):
    runners = [CI | {"max_runners": 8}, CI | {"name": "s", "max_runners": cap}]
    assert managed(tmp_path, *runners, inventory=MIXED).rules() == rules


def test_a_fleet_without_a_type_is_selected_and_checked(project):
    project.replace(ARM, "instance_type: t4g.2xlarge", "node_fleet: t4g")
    assert project.job_pod("east", "arm")["spec"]["nodeSelector"] == {"node-fleet": "t4g"}
    assert project.replace(ARM, "vcpu: 6", "vcpu: 8").rules() == ["does-not-fit"]


def test_a_runner_that_names_nothing_is_kept_off_the_pools(project):
    project.replace(ARM, "  instance_type: t4g.2xlarge\n", "")
    assert "node_fleet" in project.finding("selector-needs-nodes").hint


@pytest.mark.slow
def test_the_commands_work_over_mixed_types(tmp_path):
    project = managed(tmp_path, CI, inventory=MIXED).commit()
    capacity = project.json("capacity")
    assert {one["instance_type"]: one["per_node"] for one in capacity["fits"]} == {"m7i.4xlarge": 3, "m7i.8xlarge": 7}
    assert [one["claimed_nodes"] for one in capacity["inventory"]] == [3, 1, 0]
    assert "fits m7i.4xlarge and m7i.8xlarge" in project.run("explain", "r", "--cluster", "main").stdout
    assert " any " in project.run("show").stdout
    assert "m7i.8xlarge#1" in project.run("place", "r", "--cluster", "main").stdout
    assert "holds 16" in project.run("place", "r", "--cluster", "main", "--count", 17, status=None).stderr
    project.run("set", "r", "vcpu", 8)
    assert '"auto (16)" -> "auto (6)"' in project.run("diff").stdout
