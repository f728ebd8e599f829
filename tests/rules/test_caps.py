"""Floors and caps on two boxes, which hold eight runners."""

import pytest

from tests.support.managed import on_boxes
from tests.support.sandbox import CLUSTERS, H100, POOLS

AUTO, UNLIMITED = {"max_runners": "auto"}, {"max_runners": "unlimited"}
ZONES = [{"instance_type": "box", "nodes": 1, "location": {"zone": zone}} for zone in "ab"]


@pytest.mark.parametrize(
    ("keys", "rules"),
    [
        ({"min_runners": 8, "max_runners": 8}, []),
        ({"min_runners": 2}, ["min-above-max"]),
        (AUTO | {"min_runners": 8}, []),
        (AUTO | {"min_runners": 9}, ["min-above-max"]),
        ({"min_runners": 2, "vcpu": 17}, ["does-not-fit", "min-above-max"]),
        (AUTO | {"min_runners": 2, "vcpu": 17}, ["does-not-fit"]),
        ({"max_runners": 9}, ["over-capacity"]),
        ({"max_runners": 0}, []),
        (UNLIMITED | {"min_runners": 8}, ["uncapped"]),
        (UNLIMITED | {"min_runners": 9}, ["over-capacity", "uncapped"]),
        (UNLIMITED | {"instance_type": None}, ["uncapped"]),
        (UNLIMITED | {"instance_type": "m7i.4xlarge"}, []),
    ],
)
def test_the_floor_is_held_to_the_cap_and_both_to_the_nodes(tmp_path, keys, rules):
    assert on_boxes(tmp_path, keys).rules() == rules


@pytest.mark.parametrize(
    ("keys", "message", "hint"),
    [
        ({"max_runners": 9}, "2 nodes of box hold 8 (4 on each)", "write 8 or less, or auto"),
        (UNLIMITED | {"min_runners": 9}, "2 nodes of box hold 8 (4 on each)", "write 8 or less"),
        (
            {"max_runners": 5, "location": {"zone": "a"}},
            "1 node of box at its location hold 4 (4 on each)",
            "write 4 or less, or auto",
        ),
    ],
)
def test_over_capacity_counts_the_nodes_and_points_to_their_entry(tmp_path, keys, message, hint):
    [found] = [one for one in on_boxes(tmp_path, keys, inventory=ZONES).findings() if one.is_error]
    assert (found.message.partition(", but ")[2], found.hint) == (message, hint)
    assert [one.origin.file for one in found.related] == [CLUSTERS]


@pytest.mark.parametrize(("cap", "rules"), [(9, []), (10, ["over-capacity"])])
def test_the_nodes_of_the_runner_pods_bound_the_cap_too(project, cap, rules):
    # An m7i.2xlarge has 7.41 CPUs free, so it holds 9 runner pods of 0.75.
    project.append(CLUSTERS, "- {instance_type: m7i.2xlarge, nodes: 1}", 6).replace(H100, "west: 48", f"west: {cap}")
    found = project.findings()
    assert [one.rule for one in found] == rules
    assert all(one.message.endswith("the nodes that the runner pod may use hold 9") for one in found)


@pytest.mark.parametrize(
    ("keys", "lacking", "entry"),
    [({}, "no box", "{instance_type: box, "), ({"instance_type": None}, "no nodes", "{instance_type: TYPE, ")],
)
def test_auto_without_an_inventory_says_which_entry_to_add(tmp_path, keys, lacking, entry):
    [found] = [one for one in on_boxes(tmp_path, AUTO | keys, nodes=None).findings() if one.is_error]
    assert (found.rule, found.message.endswith(lacking), entry in found.hint) == ("no-inventory", True, True)


def idle(name, floor, zone="a", **keys):
    return {"name": name, "min_runners": floor, "max_runners": floor, "location": {"zone": zone}} | keys


@pytest.mark.parametrize(
    ("runners", "rules"),
    [
        ([idle("a", 2), idle("b", 2), idle("c", 4, "b")], []),
        ([idle("a", 1), idle("b", 5)], ["over-capacity"]),
        ([idle("a", 1), idle("b", 1, vcpu=17)], ["does-not-fit"]),
        ([idle("a", 1), idle("b", 4)], ["floors-do-not-fit"]),
    ],
)
def test_floors_are_added_up_only_where_each_fits_by_itself(tmp_path, runners, rules):
    assert on_boxes(tmp_path, *runners, inventory=ZONES, oversubscribe=2).rules() == rules


def test_only_the_floors_on_the_same_nodes_are_blamed(tmp_path):
    runners = [*(idle(name, 1) for name in "abc"), idle("far", 1, "b"), idle("none", 0), idle("small", 3, vcpu=2)]
    found = on_boxes(tmp_path, *runners, inventory=ZONES, oversubscribe=2).finding("floors-do-not-fit")
    assert "floors of a, b and c, the inventory has room for 2 of the 3 idle runners of small" in found.message
    assert len(found.related) == 2


@pytest.mark.parametrize(("bought", "rules"), [("reserved", ["uncapped"]), ("[reserved, on-demand]", [])])
def test_a_pool_runs_out_only_if_all_of_its_nodes_are_reserved(project, bought, rules):
    project.append(POOLS, f"capacity_type: {bought}\ncapacity_reservation_ids: [cr-1, cr-2]", 8)
    found = project.replace(H100, "default: 8", "default: unlimited").findings()
    assert [one.rule for one in found] == rules
    assert all((one.message.endswith("are reserved"), one.hint) == (True, "set max_runners") for one in found)
