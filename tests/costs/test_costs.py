"""Costs against sums by hand. The prices are those of the clouds' lists."""

import gzip

import pytest

from scripts.prices import tables
from tests.support import needs
from tests.support.priced import MANAGED, POOL, answer, priced, with_trace
from tests.support.sandbox import CLUSTERS

C7I, GP3 = 0.714, 0.08 / 730
NODE = C7I + 200 * GP3
SPOT = POOL | {"capacity_type": ["spot", "on-demand"]}
GKE = {"instance_type": "n2-standard-8", "vcpu": 3}
NOVOLUME = {"container_mode": "kubernetes-novolume"}


def figures(project):
    cost = answer(project, "cost")
    return cost["runners"][0] | cost["clusters"][0]


@pytest.mark.parametrize(
    ("runner", "settings", "instance", "disk", "per_node", "basis"),
    [
        ({}, {}, C7I, 200 * GP3, 3, "list"),
        ({}, {"region": "us-west-1"}, C7I * 0.4452 / 0.357, None, 3, "estimate"),
        ({}, {"pool": SPOT}, C7I, 200 * GP3, 3, "estimate"),
        ({}, {"pool": SPOT, "prices": {"spot_discount": 0.6, "discount": 0.2}}, C7I * 0.4, 200 * GP3, 3, "estimate"),
        (
            {"node_selector": {"karpenter.sh/capacity-type": "on-demand"}},
            {"pool": SPOT, "prices": {"spot_discount": 0.6}},
            *(C7I, 200 * GP3, 3, "list"),
        ),
        ({}, {"prices": {"discount": 0.25}}, C7I * 0.75, 200 * GP3, 3, "list"),
        ({}, {"prices": {"discount": 0.25, "types": {"c7i.4xlarge": 0.5}}}, 0.5, 200 * GP3, 3, "own"),
        ({}, {"pool": POOL | {"node_image": "bottlerocket@latest"}}, C7I, 204 * GP3, 3, "list"),
        ({}, MANAGED, C7I, 20 * GP3, 3, "list"),
        (GKE, MANAGED | {"region": "us-east1"}, 0.3885, 100 * 0.1 / 730, 2, "list"),
        (GKE, MANAGED | {"region": "on-prem"}, 0.3885, 100 * 0.1 / 730, 2, "estimate"),
        (
            {"instance_type": "Standard_D8s_v5", "vcpu": 3},
            MANAGED | {"region": "eastus"},
            *(0.384, 19.71 / 730, 2, "list"),
        ),
    ],
    ids=[
        *("EC2", "EC2 elsewhere", "spot", "spot with a discount", "not spot after all", "a discount", "an own price"),
        *("two volumes", "EKS", "GKE", "no known region", "AKS"),
    ],
)
def test_an_hour_and_a_month(tmp_path, runner, settings, instance, disk, per_node, basis):
    found = figures(priced(tmp_path, runner | {"min_runners": 1, "max_runners": 7}, **settings))
    assert (found["instance_hour"], found["per_node"], found["basis"]) == (
        pytest.approx(instance, 1e-3),
        per_node,
        basis,
    )
    node = found["instance_hour"] + disk if disk else found["node_hour"]
    assert (found["node_hour"], found["runner_hour"]) == (pytest.approx(node), pytest.approx(node / per_node))
    assert (found["standing_month"], found["cap_month"]) == (
        pytest.approx(node * 730),
        pytest.approx(-(-7 // per_node) * node * 730),
    )


def test_spot_on_gke_has_its_own_list(tmp_path):
    rows = needs.shared("data/prices/gce-spot.csv").read_text().splitlines()
    [listed] = (float(row.rpartition(",")[2]) for row in rows if row.startswith("gcp,us-east1,n2-standard-8,"))
    spot = GKE | {"node_selector": {"cloud.google.com/gke-spot": "true"}}
    found = figures(priced(tmp_path, spot, **MANAGED, region="us-east1"))
    assert (found["instance_hour"], found["basis"], found["market"]) == (pytest.approx(listed, 1e-5), "list", "spot")


def test_runners_share_the_last_node_of_their_pool(tmp_path):
    found = figures(priced(tmp_path, {"min_runners": 1}, {"min_runners": 2, "max_runners": 2}))
    assert (found["standing_month"], found["cap_month"]) == (pytest.approx(NODE * 730), pytest.approx(2 * NODE * 730))
    assert found["wasted"] == pytest.approx(1 - 3 * 4 / 16)


def test_reserved_nodes_of_the_inventory_cost_the_same_idle_as_full(tmp_path):
    reserved = POOL | {"capacity_type": "reserved", "capacity_reservation_ids": ["cr-1"]}
    inventory = [{"instance_type": "c7i.4xlarge", "nodes": 5}]
    found = figures(priced(tmp_path, {"min_runners": 2}, pool=reserved, inventory=inventory))
    assert found["standing_month"] == found["cap_month"] == pytest.approx(5 * NODE * 730)
    assert (found["market"], found["runner_hour"]) == ("reserved", pytest.approx(NODE / 3))


def test_a_reservation_outside_the_inventory_is_said_to_be_left_out(tmp_path):
    project = priced(tmp_path, pool=POOL | {"capacity_type": "reserved", "capacity_reservation_ids": ["cr-1"]})
    assert "list c7i.4xlarge in the inventory" in project.call("cost").stdout


def test_the_cost_of_the_capped_runners_is_given_only_if_there_are_some(project):
    def at_the_caps():
        return project.call("cost").stdout.split("\n")[1]

    project.call("unset", "arm", "max_runners")
    assert at_the_caps().startswith("At the caps: no limit, for want of a cap on 1 runner. The others: $")
    project.call("unset", "h100", "max_runners")
    assert at_the_caps() == "At the caps: no limit, for want of a cap on 2 runners."


def test_a_sites_machine_has_its_own_price_or_none(tmp_path):
    inventory = [{"instance_type": "rig", "nodes": 2}]
    project = priced(tmp_path, {"instance_type": "rig"}, **MANAGED, inventory=inventory)
    project.write("defs/ci/rig.yaml", "machine: {name: rig, vcpu: 17, memory: 256Gi, reserved: {cpu: 1, memory: 8Gi}}")
    found = figures(project)
    assert [found[key] for key in ("runner_hour", "standing_month", "cap_month", "basis")] == [None] * 4
    assert (found["unpriced"], project.call("cost").stdout.split("\n")[0]) == (["rig"], "Idle: not known.")
    project.call("set", "--cluster", "east", "prices.types.rig=2")
    found = figures(project)
    assert (found["runner_hour"], found["standing_month"], found["basis"]) == (0.5, 2 * 2 * 730, "own")


def test_without_a_cap_there_is_no_most(tmp_path):
    found = figures(priced(tmp_path, {}, {"max_runners": None}))
    assert (found["cap_month"], found["uncapped"], found["standing_month"]) == (None, ["s"], 0)


def with_runner_pods(root, **keys):
    """A small node holds two runner pods, of 750m each."""
    project = priced(root, keys, **{"arc-runners": NOVOLUME | {"runner_fleet": "small"}})
    return project.write(
        "defs/ci/small.yaml", "fleet: {name: small, instances: [{type: m7i.large, node_disk_size: 73}]}"
    )


def test_a_runner_pays_for_its_runner_pod_and_idle_for_nothing_else(tmp_path):
    found, small = figures(with_runner_pods(tmp_path, min_runners=4, max_runners=6)), 0.1008 + 73 * GP3
    assert found["runner_hour"] == pytest.approx(NODE / 3 + small / 2)
    assert (found["standing_month"], found["cap_month"]) == (
        pytest.approx(2 * small * 730),
        pytest.approx((2 * NODE + 3 * small) * 730),
    )


def test_a_trace_pays_for_start_up_and_for_the_empty_node(tmp_path):
    """Three jobs fill the first node. A node starts in 120 s, and goes 300 s after its last job."""
    project = with_trace(priced(tmp_path), [(0, "r", 1000)] * 3 + [(0, "r", 61)])
    [spent] = answer(project, "cost", "--trace", "jobs.csv")["trace"]
    assert spent["cost"] == pytest.approx(NODE * (1420 + 481) / 3600)
    assert spent["runners"][0]["hosted_cost"] == pytest.approx((3 * 17 + 2) * 0.012)
    assert answer(project, "simulate", "jobs.csv", "--cluster", "east")["scenarios"][0]["cost"] == pytest.approx(
        spent["cost"], 1e-5
    )
    assert project.call("cost", "--trace", "jobs.csv").stdout.startswith("4 jobs in 0.3 hours on east: $0.389.\n")


def test_a_trace_pays_for_the_whole_inventory(tmp_path):
    project = with_trace(priced(tmp_path, inventory=[{"instance_type": "c7i.4xlarge", "nodes": 4}]), [(0, "r", 3600)])
    [spent] = answer(project, "cost", "--trace", "jobs.csv")["trace"]
    assert (spent["cost"], spent["runners"][0]["cost"]) == (pytest.approx(4 * NODE), pytest.approx(NODE))


def test_a_job_goes_to_the_first_cluster_that_can_run_it(tmp_path):
    project = priced(tmp_path, {"max_runners": {"default": 0, "west": 4}})
    project.replace(CLUSTERS, "defaults:", "  west: {region: us-west-2, arc-runners: {runner_group: west}}\ndefaults:")
    [spent] = answer(with_trace(project, [(0, "r", 60)]), "cost", "--trace", "jobs.csv")["trace"]
    assert (spent["cluster"], spent["never_run"]) == ("west", 0)


@pytest.mark.parametrize(
    ("size", "minute"),
    [({"vcpu": 2}, 0.006), ({"vcpu": 2, "memory": "20Gi"}, 0.022), ({"vcpu": 9}, 0.042)],
)
def test_the_hosted_runner_is_the_cheapest_that_is_as_large(tmp_path, size, minute):
    [spent] = answer(with_trace(priced(tmp_path, size), [(0, "r", 60)]), "cost", "--trace", "jobs.csv")["trace"]
    assert spent["runners"][0]["hosted_cost"] == minute


def test_an_arc_fleet_is_simulated_without_parsls_terms(tmp_path):
    printed = with_trace(priced(tmp_path), [(0, "r", 60)]).call("simulate", "jobs.csv", "--cluster", "east").stdout
    assert printed.startswith("1 job on east; nodes start in 2m00s\n")
    assert "$0.098" in printed


class TestDiff:
    def test_money_is_the_first_line(self, tmp_path):
        project = priced(tmp_path).commit()
        project.call("set", "r", "min_runners=4", "max_runners=7")
        assert project.call("diff").stdout.startswith(
            "A month costs $1,074 more when idle and $537 more at the caps.\n"
        )
        assert "$1,074 more" in project.call("diff", "--max-monthly-increase", "1000", status=1).stderr

    def test_a_floor_of_runner_pods_is_priced_idle_and_at_work(self, tmp_path):
        project = with_runner_pods(tmp_path).commit()
        project.call("set", "r", "min_runners=2")
        opening = "A month costs $79.42 more when idle and $617 more while the floors' runners all have a job.\n"
        assert project.call("diff").stdout.startswith(opening)

    def test_a_change_that_costs_nothing_says_nothing_of_money(self, tmp_path):
        project = priced(tmp_path).commit()
        project.call("set", "r", "env.A=b")
        assert "$" not in project.call("diff", "--max-monthly-increase", "0").stdout

    def test_an_uncapped_runner_shows_the_price_of_its_hour(self, tmp_path):
        project = priced(tmp_path, {"max_runners": None}).commit()
        project.call("set", "r", "vcpu=8")
        assert project.call("diff").stdout.startswith("An hour of r goes from $0.245 to $0.736.\n")

    def test_a_cap_that_goes_is_no_saving(self, tmp_path):
        project = priced(tmp_path).commit()
        project.call("unset", "r", "max_runners")
        assert project.call("diff").stdout.startswith("The cost has no limit any more for r")

    def test_only_a_change_in_nodes_without_a_price_fails_the_gate(self, tmp_path):
        project = priced(tmp_path, inventory=[{"instance_type": "rig", "nodes": 2}])
        project.write("defs/ci/rig.yaml", "machine: {name: rig, vcpu: 17, memory: 256Gi}").commit()
        project.call("set", "r", "min_runners=1")
        project.call("diff", "--max-monthly-increase", "600")
        project.call("set", "--cluster", "east", "inventory.0.nodes=3")
        assert "not known" in project.call("diff", "--max-monthly-increase", "1e9", status=1).stderr

    def test_a_new_cluster_costs_all_of_its_month(self, tmp_path):
        project = priced(tmp_path, {"min_runners": 1}).commit()
        project.replace(CLUSTERS, "defaults:", "  more: {region: us-east-1, arc-runners: {runner_group: b}}\ndefaults:")
        change = answer(project, "diff")["cost"][1]
        assert (change["before"]["standing_month"], change["after"]["standing_month"]) == (0, pytest.approx(NODE * 730))


def test_the_tables_are_current():
    for path, text in tables(needs.shared("data/prices")).items():
        assert gzip.decompress(path.read_bytes()).decode() == text
