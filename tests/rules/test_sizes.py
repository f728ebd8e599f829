"""One runner against a box of 16 CPUs and 96Gi: the verdict at each edge, and the way out that the finding gives."""

import pytest

from tests.support.managed import on_boxes
from tests.support.objects import daemonset, ec2_node_class, node_pool
from tests.support.sandbox import ARM, CLUSTERS, H100

GPUS = {"accelerators": {"count": 4}}
SECOND_TYPE = [{"instance_type": "box", "nodes": 1}, {"instance_type": "m7i.large", "nodes": 1}]
ALL = [{"operator": "Exists"}]


def asking(container, **limits):
    image = {} if container == "runner" else {"image": "own"}
    return {"pod": {"spec": {"containers": [{"name": container, **image, "resources": {"limits": limits}}]}}}


@pytest.mark.parametrize(
    ("keys", "rules"),
    [
        ({"vcpu": 16}, []),
        ({"vcpu": "16001m"}, ["does-not-fit"]),
        ({"memory": "95Gi"}, []),
        ({"memory": "97281Mi"}, ["thin-headroom"]),
        ({"memory": "96Gi"}, ["thin-headroom"]),
        ({"memory": "98305Mi"}, ["does-not-fit"]),
        ({"memory": "96Gi", "engine": "parsl"}, []),
        ({"gpu": 1}, []),
        ({"gpu": 1, "vcpu": "4001m"}, ["stranded-accelerators"]),
        ({"gpu": 3, "vcpu": 16}, []),
        ({"gpu": 4}, []),
        ({"gpu": 5}, ["does-not-fit"]),
        ({"disk_size": 1}, ["not-checked"]),
    ],
)
def test_each_verdict_turns_at_the_last_unit(tmp_path, keys, rules):
    assert on_boxes(tmp_path, keys, machine=GPUS).rules() == rules


@pytest.mark.parametrize(
    ("keys", "rule", "ending"),
    [
        ({"vcpu": 17}, "does-not-fit", "at most 16 fits; lower vcpu to 16, or choose a larger type"),
        ({"disk_size": 51}, "does-not-fit", "at most 50Gi fits; lower disk_size to 50Gi, or choose a larger type"),
        ({"gpu": 5}, "does-not-fit", "at most 4 fits; lower gpu to 4, or choose a larger type"),
        (asking("side", cpu=16), "does-not-fit", "a LimitRange's defaults included, or choose a larger type"),
        (asking("runner", **{"amd.com/gpu": 1}), "does-not-fit", "takes the resource's name from the machine"),
        ({"memory": "97281Mi"}, "thin-headroom", "leaves 1023Mi, under 1% of the machine; lower memory to 97280Mi"),
        (asking("side", memory="95Gi"), "thin-headroom", "of the rest of the pod, a LimitRange's defaults included"),
        ({"gpu": 1, "vcpu": 5}, "stranded-accelerators", "1 of 4 accelerators idle; with vcpu at 4 or less, 4 fit"),
    ],
)
def test_the_hint_gives_the_size_that_fits(tmp_path, keys, rule, ending):
    assert on_boxes(tmp_path, keys, machine=GPUS | {"disk": 50}).advice(rule).endswith(ending)


def test_a_machine_without_accelerators_may_lack_only_their_count(tmp_path):
    advice = on_boxes(tmp_path, {"gpu": 1}).advice("does-not-fit")
    assert "nothing fits; choose a type with accelerators, or give attached ones as accelerators.count" in advice


def test_a_machine_without_accelerators_is_not_said_to_have_another_kind(tmp_path):
    advice = on_boxes(tmp_path, asking("runner", **{"amd.com/gpu": 1})).advice("does-not-fit")
    assert advice.endswith("nothing fits; choose a larger type")


@pytest.mark.parametrize(("inventory", "is_chosen"), [(SECOND_TYPE[:1], False), (SECOND_TYPE, True)])
def test_a_closest_type_is_named_only_among_several(tmp_path, inventory, is_chosen):
    advice = on_boxes(tmp_path, {"instance_type": None, "vcpu": 17}, inventory=inventory).advice("does-not-fit")
    assert ("box comes closest" in advice) == is_chosen


@pytest.mark.parametrize(
    ("file", "old", "new", "hint"),
    [
        (ARM, "vcpu: 6", "vcpu: 6\n  disk_size: 90", "lower disk_size to 89Gi, or raise the pool's node_disk_size"),
        (ARM, "vcpu: 6", "vcpu: 6\n  gpu: 1", "choose a larger type"),
        (H100, "gpu: 1", "gpu: 9", "lower gpu to 8, or choose a larger type"),
    ],
)
def test_only_the_disk_of_a_pools_node_can_grow(project, file, old, new, hint):
    assert project.replace(file, old, new).finding("does-not-fit").hint == hint


@pytest.mark.parametrize(
    ("keys", "objects", "ending"),
    [
        ({"vcpu": 17}, [], "add nodes with more CPU"),
        ({"vcpu": 97}, [node_pool("p", ["c5"]), ec2_node_class()], "let the pool p launch a type with more CPU"),
        ({"disk_size": 18}, [node_pool("p", ["c5"]), ec2_node_class()], "give the nodes of p a larger volume"),
    ],
)
def test_the_hint_for_a_team_without_defs_names_the_nodes(tmp_path, keys, objects, ending):
    project = on_boxes(tmp_path, keys | {"instance_type": None}, nodes=None if objects else 1, objects=objects)
    assert project.finding("does-not-fit").hint_without_defs.endswith(ending)


@pytest.mark.parametrize(("stated", "files"), [({}, []), ({"daemonsets": {"cpu": "6001m"}}, [CLUSTERS])])
def test_the_two_largest_daemonsets_are_pointed_to_and_a_stated_figure_if_it_counts(tmp_path, stated, files):
    agents = [daemonset(f"d{cpu}", {"cpu": str(cpu)}, tolerations=ALL) for cpu in (1, 3, 2)]
    project = on_boxes(tmp_path, {"vcpu": 11}, objects=agents, nodepools={"provisioner": "none"} | stated)
    related = project.finding("does-not-fit").related
    assert [one.message[-2:] for one in related[:2]] == ["d3", "d2"]
    assert [one.origin.file for one in related[2:]] == files


@pytest.mark.parametrize(("count", "ending"), [(4, "d2 takes 2m and d1 takes 1m)"), (5, "d3 takes 3m and 2 more)")])
def test_up_to_four_daemonsets_are_named_from_the_largest_down(tmp_path, count, ending):
    agents = [daemonset(f"d{cpu}", {"cpu": f"{cpu}m"} if cpu else None) for cpu in range(count + 1)]
    message = on_boxes(tmp_path, {"vcpu": 16}, objects=agents).finding("does-not-fit").message
    assert message.partition("; at most")[0].endswith(ending)


@pytest.mark.parametrize(("slots", "messages"), [(2, []), (1, ["box has no pod slots left after DaemonSets"])])
def test_daemonsets_may_take_the_last_pod_slot(tmp_path, slots, messages):
    project = on_boxes(tmp_path, {}, machine={"max_pods": slots}, objects=[daemonset("d")])
    assert [one.message for one in project.findings()] == messages


def test_a_runner_pod_without_room_names_its_fleet(project):
    advice = project.replace(CLUSTERS, "cpu: 500m", "cpu: 7161m").replace(ARM, "vcpu: 6", "vcpu: 500m")
    # An m7i.2xlarge has 7.91 CPUs allocatable, and the runner pod asks for 0.75.
    assert "no type of control has that free (m7i.2xlarge has 749m)" in advice.findings()[0].message


@pytest.mark.parametrize(("cpu", "start"), [("0", "17 CPU asked;"), ("1m", "17 CPU asked, plus 1m for the rest")])
def test_the_rest_of_the_pod_is_named_if_it_takes_anything(tmp_path, cpu, start):
    assert on_boxes(tmp_path, {"vcpu": 17} | asking("side", cpu=cpu)).finding("does-not-fit").message.startswith(start)
