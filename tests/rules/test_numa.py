"""Strict topology policies on a p5.48xlarge: two NUMA nodes of 96 CPUs and 4 GPUs, with 190.95 CPUs free in all."""

import pytest
import yaml

from tests.support.sandbox import CLUSTERS, H100, POOLS

SINGLE = "single-numa-node"
UNEVEN = "numa: [{cpus: 0-63, accelerators: [0, 1]}, {cpus: 64-191, accelerators: [2, 3, 4, 5, 6, 7]}]"
ONE_SIDED = "reserved: {cpu: 4}, numa: [{cpus: 0-95, accelerators: [0, 1, 2, 3, 4, 5, 6, 7]}, {cpus: 96-191}]"


@pytest.fixture
def shapes(project):
    def shapes(policy, *sizes, machine="", **keys):
        """Each size is GPUs and CPUs."""
        project.write(CLUSTERS, project.read(CLUSTERS).partition("  west:")[0])
        common = {"instance_type": "p5.48xlarge", "memory": "9Gi", "max_runners": 1} | keys
        runners = ({"runner": common | {"name": f"g{gpu}", "gpu": gpu, "vcpu": vcpu}} for gpu, vcpu in sizes)
        project.write(H100, yaml.safe_dump_all(runners)).append(POOLS, f"topology_manager_policy: {policy}", 8)
        return project.write("defs/m.yaml", f"machine: {{name: p5.48xlarge, {machine}}}") if machine else project

    return shapes


@pytest.mark.parametrize(
    ("policy", "size", "machine", "marked", "says"),
    [
        (SINGLE, (5, 8), "", "5", "5 accelerators span 2 NUMA nodes; ask for 4 at most, or use"),
        (SINGLE, (1, 97), "", "97", "97 CPUs span 2 NUMA nodes; ask for 96 at most, or use"),
        (SINGLE, (7, 8), UNEVEN, "7", "ask for 6 at most"),
        (SINGLE, (1, 129), UNEVEN, "129", "ask for 128 at most"),
        (SINGLE, (1, 93), ONE_SIDED, "93", "93 CPUs are not free beside its accelerators"),
        ("restricted", (1, 93), ONE_SIDED, "93", "93 CPUs are not free beside its accelerators"),
        ("restricted", (8, 96), "", "96", "need 1 NUMA node and 8 accelerators need 2; set vcpu from 97 to 192"),
        ("restricted", (4, 97), "", "97", "need 2 NUMA nodes and 4 accelerators need 1; set vcpu from 1 to 96"),
    ],
)
def test_a_rejection_names_the_resource_and_the_sizes_that_pass(shapes, policy, size, machine, marked, says):
    project = shapes(policy, size, machine=machine)
    [found] = [one for one in project.findings() if one.is_error]
    assert (found.rule, project.marked(found)) == ("numa-never-admitted", marked)
    assert says in f"{found.message}; {found.hint}"
    assert [(one.origin.file, one.origin.line) for one in found.related] == [(POOLS, 10)]


def test_a_scan_is_not_told_to_ask_for_fewer_accelerators(shapes):
    project = shapes(SINGLE, (1, 22), link_scan={"image": "jax"})
    assert project.finding("numa-never-admitted").hint.startswith("it needs the whole node")


def test_a_pod_that_the_scheduler_never_sends_is_not_judged_by_the_kubelet(shapes):
    assert shapes(SINGLE, (9, 8)).rules() == ["does-not-fit"]


@pytest.mark.parametrize(
    ("policy", "sizes", "machine", "warned"),
    [
        (SINGLE, [(4, 80)], "", []),
        (SINGLE, [(4, 80), (0, 1)], "", []),
        (SINGLE, [(4, 80), (1, 20)], "", ["4"]),
        (SINGLE, [(3, 80), (1, 20)], "", []),
        ("restricted", [(8, 160), (1, 20)], "", []),
        ("restricted", [(7, 160), (1, 20)], "", ["7"]),
        ("best-effort", [(4, 80), (1, 20)], "", []),
        (SINGLE, [(2, 20), (1, 10)], UNEVEN, []),
        ("restricted", [(2, 70), (1, 40)], "accelerators: {count: 4}, numa: 4", ["2"]),
    ],
)
def test_smaller_shapes_fragment_the_nodes_for_one_that_needs_a_whole_numa_node(shapes, policy, sizes, machine, warned):
    project = shapes(policy, *sizes, machine=machine)
    assert [project.marked(one) for one in project.findings() if one.rule == "numa-fragmentation"] == warned


@pytest.mark.parametrize(
    ("size", "machine", "says"),
    [
        ((0, 48), "", None),
        ((0, 64), "", None),
        ((0, 63), "", "puts 3 on one p5.48xlarge, and single-numa-node admits only 2"),
        ((1, 50), ONE_SIDED, "puts 3 on one p5.48xlarge, and single-numa-node admits only 1"),
    ],
)
def test_the_scheduler_may_pack_more_than_the_kubelet_admits(shapes, size, machine, says):
    found = shapes(SINGLE, size, machine=machine, max_runners=9).findings()
    assert [says in one.message for one in found if one.rule == "numa-fragmentation"] == ([True] if says else [])


@pytest.mark.parametrize(
    ("size", "rules"), [((4, 96), []), ((4, 97), ["not-checked"]), ((5, 8), ["numa-never-admitted"])]
)
def test_a_sites_own_limit_range_decides_only_whether_cpus_count(shapes, size, rules):
    project = shapes(SINGLE, size).replace(CLUSTERS, "    runner_fleet:", "    limit_range: false\n    runner_fleet:")
    assert [rule for rule in project.rules() if rule != "stranded-accelerators"] == rules


def test_a_strict_policy_on_an_unknown_layout_is_not_checked(project):
    project.replace(POOLS, "node_disk_size: 100", f"topology_manager_policy: {SINGLE}")
    assert project.marked(project.finding("not-checked")) == SINGLE
