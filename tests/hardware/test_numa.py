"""The kubelet's topology manager, on two NUMA nodes of 16 CPUs and 2 GPUs each. The system has 2 CPUs of the first."""

import pytest

from fleetgen.hardware.numa import admitted_count, layout, rejection
from fleetgen.model.machine import Demand, Machine, NodeShape, NumaNode
from fleetgen.model.resources import Resources

MACHINE = Machine("box", 32, 2**36, accelerators=4, numa=(NumaNode(16, (0, 1)), NumaNode(16, (2, 3))))
SINGLE, NO_BOUND = "single-numa-node", None


def admitted(policy, *containers, scope="container", pins_cpus=True, guaranteed=True):
    node = NodeShape(MACHINE, Resources(cpu=30_000), Resources(), policy, scope, pins_cpus)
    each = tuple(Resources.of({"cpu": cpus, "nvidia.com/gpu": gpus}) for cpus, gpus in containers)
    return admitted_count(Demand({}, sum(each, Resources()), each, guaranteed), node)


@pytest.mark.parametrize(
    ("policy", "cpus", "gpus", "count"),
    [
        (SINGLE, 7, 0, 2 + 2),
        (SINGLE, 8, 0, 1 + 2),
        (SINGLE, 14, 0, 1 + 1),
        (SINGLE, 15, 0, 0 + 1),
        (SINGLE, 17, 0, 0),
        (SINGLE, 1, 1, 2 + 2),
        (SINGLE, 8, 1, 1 + 2),
        (SINGLE, 1, 2, 1 + 1),
        (SINGLE, 1, 3, 0),
        (SINGLE, 17.5, 0, NO_BOUND),
        (SINGLE, 17.5, 2, 1 + 1),
        ("restricted", 17, 3, NO_BOUND),
        ("restricted", 16, 3, 0),
        ("restricted", 17, 2, 0),
        ("restricted", 30, 4, NO_BOUND),
        ("restricted", 31, 4, 0),
        ("best-effort", 17, 2, NO_BOUND),
    ],
)
def test_cpus_and_gpus_have_to_come_from_the_same_numa_nodes(policy, cpus, gpus, count):
    assert admitted(policy, (cpus, gpus)) == count


@pytest.mark.parametrize("unpinned", [{"pins_cpus": False}, {"guaranteed": False}])
def test_cpus_are_aligned_only_where_they_are_pinned(unpinned):
    assert admitted(SINGLE, (17, 1), **unpinned) == 4


@pytest.mark.parametrize("containers", [[(9, 1), (8, 0)], [(1, 2), (1, 1)]])
def test_the_pod_scope_aligns_all_containers_at_once(containers):
    assert admitted(SINGLE, *containers, scope="pod") == 0 < admitted(SINGLE, *containers)


@pytest.mark.parametrize(("vcpu", "sizes"), [(24, [8, 16]), (25, [8, 16, 1]), (40, [8, 16, 16]), (44, [8, 16, 16, 4])])
def test_cpus_that_a_def_leaves_out_form_further_numa_nodes(vcpu, sizes):
    machine = Machine("box", vcpu, 2**36, numa=(NumaNode(8, ()), NumaNode(16, ())))
    assert [node.vcpu for node in layout(machine)] == sizes


def test_the_container_with_the_most_gpus_bounds_the_count():
    assert admitted(SINGLE, (1, 2), (2, 0)) == 1 + 1


def pod_on(numa, reserved, cpus, gpus):
    vcpu, asked = sum(one.vcpu for one in numa), Resources.of({"cpu": cpus, "nvidia.com/gpu": gpus})
    machine = Machine("box", vcpu, 2**36, accelerators=gpus, numa=numa)
    node = NodeShape(machine, Resources(cpu=1000 * (vcpu - reserved)), Resources(), "restricted", "container", True)
    return Demand({}, asked, (asked,), True), node


@pytest.mark.parametrize(("reserved", "cpus", "count"), [(1, 1, 1), (2, 1, 0), (3, 1, 0), (1, 2, 0), (0, 2, 1)])
@pytest.mark.parametrize("nodes", [2, 13])
def test_reserved_cpus_come_off_the_first_numa_node(nodes, reserved, cpus, count):
    numa = (NumaNode(2, (0,)), *[NumaNode(2, ())] * (nodes - 1))
    demand, node = pod_on(numa, reserved, cpus, 1)
    assert admitted_count(demand, node) == count
    assert (rejection(demand, node, exclusive_cpus=True) is None) == (count > 0)


@pytest.mark.parametrize(("nodes", "count"), [(12, 0), (13, NO_BOUND)])
def test_a_machine_with_too_many_numa_nodes_to_search_is_taken_to_have_room(nodes, count):
    numa = (NumaNode(2, (0,)), NumaNode(2, (1,)), *[NumaNode(2, ())] * (nodes - 2))
    assert admitted_count(*pod_on(numa, 1, 4, 2)) == count
