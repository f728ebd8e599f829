from random import Random

import pytest

from fleetgen.pipeline import build
from fleetgen.project.folder import Folder
from fleetgen.simulation.scenarios import scenarios
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.statistics import compare
from fleetgen.simulation.traces.reading import parse_trace
from tests.simulation.fleets import boxes, cluster_of, in_order, job, node_seconds, replayed, shape, starts
from tests.support.needs import ROOT


def executor(selector="block_id", nodes=12, min_runners=0, **parsl):
    keys = {"engine": "parsl", "max_runners": "auto", "min_runners": min_runners, "selector": selector}
    return cluster_of(shape("a", 8, **keys, parsl={"workers": 1} | parsl), inventory=[boxes(nodes)])


def hosts(result):
    """Counted from 0, which here is also the id of the block on each."""
    return [run.allocations[0].seats[0].host.number - 1 for run in in_order(result)]


def test_a_task_takes_one_worker_of_a_block_that_has_started():
    result = replayed(executor(nodes=1, workers=2), *[job(0, "a", 100)] * 3, block_startup=30)
    assert starts(result) == [30, 30, 130]


def test_block_ids_are_sorted_as_text():
    result = replayed(executor(min_runners=12), *[job(0, "a", 1)] * 12)
    assert hosts(result) == [9, 8, 7, 6, 5, 4, 3, 2, 11, 10, 1, 0]


def test_block_ids_keep_growing_so_that_the_newest_block_can_come_last():
    apart = [job(1000 * index, "a", 1) for index in range(9)]
    result = replayed(executor(nodes=2), *apart, job(9000, "a", 10), job(9001, "a", 10), job(9020, "a", 1))
    assert hosts(result)[-3:] == [0, 1, 0]  # the blocks 9, 10 and 9


def test_the_random_selector_follows_the_seed():
    cluster, tasks = executor("random", min_runners=4), [job(10 * index, "a", 1) for index in range(40)]
    first, second = (hosts(replayed(cluster, *tasks, seed=seed)) for seed in (1, 2))
    assert set(first) == {0, 1, 2, 3}
    assert first != second


@pytest.mark.parametrize(("strategy", "held"), [("htex_auto_scale", 1050 + 60), ("simple", 2 * 1050)])
def test_only_htex_auto_scale_releases_a_single_idle_block(strategy, held):
    result = replayed(executor(strategy=strategy, max_idletime=50), job(0, "a", 1000), job(0, "a", 10))
    assert node_seconds(result) == pytest.approx(held)


def test_a_block_that_is_no_longer_needed_is_cancelled_while_it_starts():
    result = replayed(executor(min_runners=1), job(0, "a", 10), job(0, "a", 10), block_startup=60)
    assert starts(result) == [0, 10]
    assert node_seconds(result) == pytest.approx(20 + 10)


@pytest.mark.parametrize(
    ("arguments", "longest", "walltime"),
    [({"walltime": "01:30:00"}, 5400, "01:30:00"), ({"scheduler_options": "#SBATCH --time=1-0"}, 86400, "24:00:00")],
)
def test_a_task_longer_than_the_walltime_never_runs(arguments, longest, walltime):
    result = replayed(executor(provider_args=arguments), job(0, "a", longest + 1), job(0, "a", longest))
    assert [run.job.duration for run in result.runs] == [longest]
    assert f"walltime of a block ({walltime})" in result.refusals[0].reason


def test_a_block_of_several_nodes_comes_whole_and_has_workers_on_each():
    cluster = executor(nodes=5, workers=2, nodes_per_block=2, max_idletime=0)
    result = replayed(cluster, *[job(0, "a", 100)] * 9)
    assert starts(result) == [0] * 8 + [100]
    assert sorted(hosts(result)[:8]) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert node_seconds(result) == pytest.approx(4 * 100 + 2 * 100)


def test_a_task_keeps_one_node_of_its_block_busy_and_all_of_them_held():
    result = replayed(executor(workers=2, nodes_per_block=3, max_idletime=0), job(0, "a", 100), sampled=True)
    assert result.timeline[0] == (0, 0, 1, 2, 4)
    assert (result.usage["a"].held, result.usage["a"].worked) == pytest.approx((300, 50))


def test_parallelism_asks_for_fewer_blocks():
    assert starts(replayed(executor(provider_args={"parallelism": 0.25}), *[job(0, "a", 10)] * 4)) == [0, 10, 20, 30]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("trace", "least", "most"), [("rise-and-fall", 0.7, 0.92), ("bag-of-tasks", 0.96, 1.04)])
def test_block_id_saves_node_hours_only_where_the_load_rises_and_falls(trace, least, most, seed):
    compared = scenarios(build(Folder(ROOT), "lab", inspect=True), "lab", [], ["random", "block_id"])
    jobs = parse_trace((ROOT / f"traces/{trace}.csv").read_bytes(), trace).jobs
    random, block_id = compare(jobs, compared, Conditions(seed, 120, 60), lambda done, total: None)
    assert random.overall.completed == block_id.overall.completed == len(jobs)
    assert least < block_id.overall.node_hours / random.overall.node_hours < most


def of_a_minute(**keys):
    return {"provider_args": {"walltime": "00:01:00", **keys}}


def test_a_task_is_lost_when_its_block_reaches_its_walltime():
    result = replayed(executor(nodes=1, **of_a_minute()), *[job(0, "a", 35)] * 8, block_startup=10)
    assert [(run.start, run.finish) for run in result.lost] == [(45 + 70 * n, 70 + 70 * n) for n in range(4)]
    assert (len(result.runs), node_seconds(result)) == (4, 280)


def test_the_timeline_ends_with_the_last_block_and_not_at_its_walltime():
    result = replayed(executor(nodes=1, max_idletime=20), job(0, "a", 100), sampled=True)
    assert result.timeline[-1] == (120, 0, 0, 0, 0)


def test_a_block_that_drains_loses_no_task_and_goes_with_its_last():
    result = replayed(executor(nodes=1, longest_task=35, **of_a_minute()), *[job(0, "a", 35)] * 3)
    assert (starts(result), result.lost, node_seconds(result)) == ([0, 35, 70], [], 105)


def test_a_floor_is_renewed_until_the_last_job_has_come():
    result = replayed(
        executor(nodes=1, min_runners=1, **of_a_minute()), job(0, "a", 1), job(65, "a", 1), block_startup=10
    )
    assert starts(result) == [0, 70]


def test_the_strategy_none_does_not_replace_a_block():
    result = replayed(executor(strategy="none", **of_a_minute(init_blocks=1)), job(0, "a", 1), job(100, "a", 1))
    assert [(refusal.job.submit, "walltime" in refusal.reason) for refusal in result.refusals] == [(100, True)]


def test_a_first_block_is_released_when_idle():
    result = replayed(executor(max_idletime=50, provider_args={"init_blocks": 1}), job(0, "a", 10), block_startup=30)
    assert (starts(result), node_seconds(result)) == ([0], 60)


@pytest.mark.parametrize("seed", range(30))
def test_with_short_blocks_each_job_ends_in_one_way_and_none_outlives_a_walltime(seed):
    chance = Random(seed)
    drain = {"executor_args": {"drain_period": chance.randint(1, 70)}} if seed % 2 else {}
    cluster = executor(
        "random", 3, chance.randint(0, 2), workers=2, max_idletime=chance.randint(1, 200), **of_a_minute(), **drain
    )
    jobs = [job(chance.uniform(0, 400), "a", chance.uniform(1, 60), chance.randint(1, 5)) for _ in range(40)]
    result = replayed(cluster, *jobs, block_startup=chance.choice([0, 20, 90]))
    assert sorted(one.job.line for one in (*result.runs, *result.lost, *result.refusals)) == list(range(40))
    assert all(run.finish - run.start < run.job.duration for run in result.lost)
    assert result.refusals == []
