import pytest

from fleetgen.simulation import statistics
from fleetgen.simulation.traces.job import Job, JobSize
from tests.simulation.fleets import boxes, cluster_of, replayed, shape, starts

BLOCKS = {"engine": "parsl", "max_runners": "auto"}


def sized(cpus=1, gib=1, gpus=0, nodes=1, duration=100):
    return Job(0, (), duration, size=JobSize(nodes, cpus, gib * 2**30, gpus))


@pytest.fixture(scope="module")
def shapes():
    return cluster_of(
        shape("whole", 8, vcpu=60, memory="480Gi"),
        shape("half", 4, vcpu=30, memory="240Gi"),
        shape("paused", 2, max_runners=0),
        shape("one", 1, vcpu=8, memory="60Gi", max_runners=2),
        shape("cpu", 0, vcpu=16),
        inventory=[boxes(3)],
    )


@pytest.mark.parametrize(
    ("job", "runner", "count"),
    [
        (sized(16, 16), "cpu", 1),
        (sized(8, 17), "one", 1),
        (sized(8, 60, 1), "one", 1),
        (sized(9, 60, 1), "half", 1),
        (sized(gpus=2), "half", 1),
        (sized(16, 120, 2, nodes=2), "one", 2),
        (sized(3, 3, 3, nodes=3), "half", 3),
        (sized(2, 2, 9, nodes=2), "whole", 2),
    ],
)
def test_a_job_gets_the_smallest_shape_that_can_run_it_on_each_node(shapes, job, runner, count):
    (run,) = replayed(shapes, job).runs
    assert (run.runner, len(run.allocations)) == (runner, count)


@pytest.mark.parametrize(
    ("job", "runner", "reason"),
    [
        (sized(61, 100, 1), None, "no runner of site has 1 GPU, 61 CPUs and 100Gi of memory on one node"),
        (sized(4, 4, 32, nodes=4), "whole", "it needs more nodes at once than its cluster has (3)"),
    ],
)
def test_a_job_that_no_shape_can_run_is_told_why(shapes, job, runner, reason):
    assert [one[1:] for one in replayed(shapes, job).refusals] == [(runner, reason)]


def test_only_the_gpus_that_a_job_asked_for_are_in_use(shapes):
    assert statistics.overall(replayed(shapes, sized(gpus=3))).accelerator_utilisation == 3 / 24


def test_a_job_takes_whole_nodes_of_a_block():
    cluster = cluster_of(shape("a", 8, vcpu=64, parsl={"nodes_per_block": 2}, **BLOCKS), inventory=[boxes(2)])
    assert starts(replayed(cluster, sized(gpus=1), sized(gpus=1), sized(2, gpus=16, nodes=2))) == [0, 0, 100]


def test_a_long_job_goes_to_a_shape_whose_walltime_holds_it():
    short = shape("short", parsl={"provider_args": {"walltime": "00:30:00"}}, **BLOCKS)
    cluster = cluster_of(short, shape("long", 2, **BLOCKS), inventory=[boxes(2)])
    assert [run.runner for run in replayed(cluster, sized(duration=1800), sized(duration=1801)).runs] == [
        "short",
        "long",
    ]


def test_a_shape_without_a_memory_request_has_its_nodes():
    cluster = cluster_of(shape("a", memory="none", **BLOCKS), inventory=[boxes(1)])
    result = replayed(cluster, sized(gib=500), sized(gib=600))
    assert (len(result.runs), len(result.refusals)) == (1, 1)


@pytest.mark.parametrize("is_exclusive", [True, False])
def test_an_exclusive_block_holds_a_job_that_had_all_of_a_nodes_cpus(is_exclusive):
    block = shape("a", parsl={"provider_args": {"exclusive": is_exclusive}}, **BLOCKS)
    assert len(replayed(cluster_of(block, inventory=[boxes(1)]), sized(64)).runs) == is_exclusive
