import heapq
import math
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetgen.simulation import statistics
from tests.simulation.fleets import boxes, cluster_of, job, replayed, shape, starts

LOCATIONS = [{}, {"within": "rack"}, {"within": "host"}, {"spread": "zone"}, {"within": "zone", "spread": "host"}]


@st.composite
def clusters(draw):
    runners = []
    for name in "abc":
        engine, cap = draw(st.sampled_from(["arc", "ray", "parsl"])), draw(st.integers(1, 9))
        keys = {"engine": engine, "max_runners": cap, "min_runners": draw(st.sampled_from([0, 0, 1]))}
        if engine == "parsl":
            keys["parsl"] = {"workers": 2, "strategy": draw(st.sampled_from(["htex_auto_scale", "simple"]))}
            keys["parsl"]["nodes_per_block"] = draw(st.integers(1, 2))
        else:
            keys["location"] = draw(st.sampled_from(LOCATIONS))
        runners.append(shape(name, draw(st.sampled_from([1, 2, 3, 8])), **keys))
    if draw(st.booleans()):
        return cluster_of(*runners, inventory=[boxes(2, zone="a", rack="r"), boxes(1, zone="b", rack="r")])
    return cluster_of(*runners, defs=[{"fleet": {"name": "box", "instances": [{"type": "box"}]}}], nodepools={})


JOBS = st.lists(
    st.builds(
        job,
        submit=st.integers(0, 1500),
        runner=st.sampled_from("aabbccx"),
        duration=st.integers(0, 600),
        runners=st.sampled_from([1, 1, 1, 2, 5]),
        messages=st.sampled_from([0, 5, 5000]),
    ),
    min_size=10,
    max_size=40,
)


def moments(result):
    """The runs in progress, at each time that one starts."""
    for start in {run.start for run in result.runs}:
        yield [run for run in result.runs if run.start <= start < run.finish]


@given(clusters(), JOBS, st.sampled_from([0, 45]))
def test_no_accelerator_is_held_twice_and_no_cap_is_passed(cluster, jobs, startup):
    runners = {runner.name: runner for runner in cluster.cluster.runners}
    for running in moments(replayed(cluster, *jobs, node_startup=startup, block_startup=startup)):
        tasks = Counter(one for run in running for one in run.allocations)
        held = [(seat.host.place, index) for one in tasks for seat in one.seats for index in seat.accelerators]
        assert len(set(held)) == len(held) == sum(runners[one.runner].size.accelerators for one in tasks)
        assert all(count <= (2 if runners[one.runner].engine.name == "parsl" else 1) for one, count in tasks.items())
        for name, runner in runners.items():
            own = [one.seats[0].host.place for one in tasks if one.runner == name]
            assert len(own) <= runner.caps.cap * cluster.runners[name].workload.hosts
            if level := runner.location.within:
                assert len({place.path(level) for place in own}) <= 1


@given(clusters(), JOBS, st.sampled_from([0, 45]))
def test_every_job_is_accounted_for(cluster, jobs, startup):
    result = replayed(cluster, *jobs, node_startup=startup, block_startup=startup, sampled=True)
    assert sorted(one.job.line for one in [*result.runs, *result.refusals]) == list(range(len(jobs)))
    for run in result.runs:
        assert run.start >= run.job.submit
        assert run.finish - run.start >= run.job.duration - 1e-6
        assert len(run.allocations) == run.job.runners
    figures = statistics.overall(result)
    assert figures.jobs == len(jobs)
    assert 0 <= (figures.utilisation or 0) <= 1 + 1e-6
    assert 0 <= (figures.accelerator_utilisation or 0) <= 1 + 1e-6
    assert result.timeline[-1].busy == 0


@settings(max_examples=30)
@given(clusters(), JOBS, st.integers(0, 9))
def test_one_seed_gives_one_result(cluster, jobs, seed):
    def outcome():
        result = replayed(cluster, *jobs, seed=seed, block_startup=30)
        places = [[one.seats[0].host.place for one in run.allocations] for run in result.runs]
        return [run[:3] for run in result.runs], places, statistics.by_runner(result)

    assert outcome() == outcome()


def poisson_jobs(count, load, service):
    random, submit = Random(0), 0.0
    return [
        job(submit := submit + random.expovariate(load / service), "a", random.expovariate(1 / service))
        for _ in range(count)
    ]


def test_each_job_starts_when_the_first_of_the_capped_runners_is_free():
    jobs, free_at, expected = poisson_jobs(2000, 7.0, 100.0), [0.0] * 8, []
    for one in jobs:
        expected.append(max(one.submit, free_at[0]))
        heapq.heapreplace(free_at, expected[-1] + one.duration)
    cluster = cluster_of(shape("a", max_runners=8), inventory=[boxes(2)])
    assert starts(replayed(cluster, *jobs)) == pytest.approx(expected, abs=1e-6)


def test_the_mean_wait_agrees_with_erlang_c():
    servers, load, service = 8, 6.0, 100.0
    jobs = poisson_jobs(100_000, load, service)
    cluster = cluster_of(shape("a", max_runners=servers), inventory=[boxes(2)])

    all_busy = load**servers / math.factorial(servers) * servers / (servers - load)
    must_wait = all_busy / (all_busy + sum(load**busy / math.factorial(busy) for busy in range(servers)))
    expected = must_wait * service / (servers - load)
    assert statistics.overall(replayed(cluster, *jobs)).wait_mean_s == pytest.approx(expected, rel=0.1)
