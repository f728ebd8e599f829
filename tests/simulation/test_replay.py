import pytest

from fleetgen.simulation import statistics
from fleetgen.simulation.allocator import Allocator
from fleetgen.simulation.hosts import Host
from tests.simulation.fleets import SETTINGS, boxes, cluster_of, in_order, job, node_seconds, replayed, shape, starts


def on_karpenter(*runners, after="10m", instances=({"type": "box"},)):
    fleet = {"fleet": {"name": "box", "instances": list(instances)}}
    return cluster_of(*runners, defs=[fleet], nodepools={"gpu_consolidate_after": after})


def test_jobs_over_the_cap_wait_their_turn():
    cluster = cluster_of(shape("a", max_runners=2), inventory=[boxes(1)])
    result = replayed(cluster, *[job(0, "a", 100)] * 5, node_startup=300)
    assert starts(result) == [0, 0, 100, 100, 200]
    figures = statistics.overall(result)
    assert (figures.wait_mean_s, figures.wait_p50_s, figures.makespan_s) == (80, 100, 300)
    assert figures.wait_p95_s == pytest.approx(180)
    assert figures.node_hours == pytest.approx(300 / 3600)
    assert figures.utilisation == pytest.approx(500 / 8 / 300)


def test_small_jobs_starve_one_that_needs_the_whole_node():
    cluster = cluster_of(shape("small"), shape("large", 8), inventory=[boxes(1)])
    overlapping = [job(submit, "small", 100) for submit in range(0, 1000, 50)]
    result = replayed(cluster, job(1, "large", 10), *overlapping)
    assert [run.start for run in result.runs if run.runner == "large"] == [1050]


def test_the_oldest_job_gets_a_node_that_is_freed_at_once():
    cluster = cluster_of(shape("small"), shape("large", 8), inventory=[boxes(1)])
    result = replayed(cluster, *[job(0, "small", 100)] * 8, job(1, "large", 10), job(2, "small", 10))
    assert starts(result)[-2:] == [100, 110]


def test_a_shared_nodes_hours_are_split_by_what_each_runner_held():
    cluster = cluster_of(shape("a", 2), shape("b", 6), inventory=[boxes(3)])
    figures = statistics.by_runner(replayed(cluster, job(0, "a", 3600), job(0, "b", 3600)))
    assert {name: one.node_hours for name, one in figures.items()} == pytest.approx({"a": 0.25, "b": 0.75})


@pytest.mark.parametrize(("second", "start", "held"), [(700, 700, 1400), (800, 860, 2 * 760)])
def test_a_launched_node_is_reused_until_consolidate_after(second, start, held):
    result = replayed(on_karpenter(shape("a", 8)), job(0, "a", 100), job(second, "a", 100), node_startup=60)
    assert starts(result) == [60, start]
    assert node_seconds(result) == pytest.approx(held)


def test_a_node_that_is_never_consolidated_counts_to_the_end():
    result = replayed(on_karpenter(shape("a"), after="Never"), job(0, "a", 10), job(9000, "a", 10), node_startup=60)
    assert starts(result) == [60, 9000]
    assert node_seconds(result) == pytest.approx(9010)


def test_karpenter_launches_the_heaviest_pool_that_holds_the_runner():
    weights = {"g5.xlarge": 90, "g5.12xlarge": 50, "box": 10}
    cluster = on_karpenter(shape("a", 2), instances=[{"type": name, "weight": w} for name, w in weights.items()])
    (run,) = replayed(cluster, job(0, "a", 1)).runs
    assert run.allocations[0].seats[0].host.machine.name == "g5.12xlarge"


def test_launched_nodes_follow_the_location():
    location = {"zone": ["us-east-1a", "us-east-1b"], "spread": "zone"}
    (run,) = replayed(on_karpenter(shape("a", location=location)), job(0, "a", 1, runners=4)).runs
    assert [one.seats[0].host.place.zone[-1] for one in run.allocations] == ["a", "b", "a", "b"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [0, 1000]),
        ({"engine": "ray"}, [0, 1060]),
        ({"container_mode": "kubernetes-novolume"}, [60, 1060]),
    ],
    ids=["arc keeps one idle", "ray counts the busy one", "an idle runner pod holds no node"],
)
def test_min_runners_hides_the_start_up_as_far_as_the_engine_keeps_runners(keys, expected):
    cluster = on_karpenter(shape("a", 8, min_runners=1, max_runners=4, **keys))
    assert starts(replayed(cluster, job(0, "a", 5000), job(1000, "a", 10), node_startup=60)) == expected


def test_a_job_spread_across_zones_takes_longer_than_in_one_rack():
    inventory = [boxes(2, zone="a", rack="r1"), boxes(2, zone="b", rack="r1")]

    def seconds(location):
        cluster = cluster_of(shape("a", 8, location=location), inventory=inventory)
        return replayed(cluster, job(0, "a", 600, runners=2, messages=12_000)).runs[0].finish

    assert seconds({"within": "rack"}) == 600
    assert seconds({"spread": "zone"}) == pytest.approx(700, abs=1)


def test_within_moves_to_the_rack_that_has_room():
    inventory = [boxes(2, rack="r1"), boxes(1, rack="r2")]
    cluster = cluster_of(shape("a", 8), shape("b", 8, location={"within": "rack"}), inventory=inventory)
    last = in_order(replayed(cluster, job(0, "a", 100, runners=2), job(1, "b", 10)))[-1]
    assert (last.start, last.allocations[0].seats[0].host.place.rack) == (1, "r2")


def test_a_job_finds_its_runner_by_any_label_in_any_case():
    cluster = cluster_of(shape("a"), **{"arc-runners": SETTINGS["arc-runners"] | {"runner_name_prefix": "ci-"}})
    assert [run.runner for run in replayed(cluster, job(0, "", 1)._replace(labels=("linux", "CI-a"))).runs] == ["a"]


@pytest.mark.parametrize(
    ("keys", "wanted", "reason"),
    [
        ({}, job(0, "elsewhere", 1), 'answers to "elsewhere"'),
        ({"max_runners": 0}, job(0, "a", 1), "max_runners makes its cap 0"),
        ({"max_runners": 2}, job(0, "a", 1, runners=3), "than its cap allows (2)"),
        ({}, job(0, "a", 1, runners=9), "than its nodes hold (8)"),
        ({"gpu": 9}, job(0, "a", 1), "no node"),
        ({"engine": "none"}, job(0, "a", 1), "runs no jobs"),
        ({"engine": "parsl", "max_runners": 1, "parsl": {"strategy": "none"}}, job(0, "a", 1), "no block ever starts"),
    ],
)
def test_a_job_that_can_never_run_is_named_and_holds_up_no_other(keys, wanted, reason):
    result = replayed(cluster_of(shape("a") | keys, shape("b"), inventory=[boxes(1)]), wanted, job(1, "b", 1))
    (refusal,) = result.refusals
    assert reason in refusal.reason
    assert starts(result) == [1]
    assert statistics.overall(result).jobs == 2


def test_a_job_whose_node_another_runners_floor_holds_is_not_lost():
    cluster = cluster_of(shape("idle", min_runners=1), shape("large", 8), inventory=[boxes(1)])
    (refusal,) = replayed(cluster, job(0, "large", 1)).refusals
    assert "min_runners" in refusal.reason


def test_the_timeline_follows_the_queue_and_the_nodes():
    result = replayed(on_karpenter(shape("a")), job(0, "a", 100), node_startup=60, sampled=True)
    assert [sample[:4] for sample in result.timeline] == [(0, 1, 0, 1), (60, 0, 1, 0), (160, 0, 0, 1), (760, 0, 0, 0)]


def test_the_share_of_accelerators_counts_idle_nodes_and_types_that_no_runner_uses():
    inventory = [boxes(2), {"instance_type": "p5.48xlarge", "nodes": 1}]
    cluster = cluster_of(shape("a", 4), shape("b", 2), inventory=inventory)
    result = replayed(cluster, job(0, "a", 100), job(0, "b", 50))
    assert statistics.overall(result).utilisation == pytest.approx(500 / 800)
    assert statistics.overall(result).accelerator_utilisation == pytest.approx(500 / 2400)
    shares = [one.accelerator_utilisation for one in statistics.by_runner(result).values()]
    assert shares == pytest.approx([400 / 2400, 100 / 2400])


def test_launched_nodes_have_no_part_in_the_share_of_accelerators():
    launched = shape("b", instance_type="g6.2xlarge")
    jobs = job(0, "a", 100), job(0, "b", 100)
    beside = replayed(cluster_of(shape("a"), launched, inventory=[boxes(1)]), *jobs)
    assert (len(beside.runs), statistics.overall(beside).accelerator_utilisation) == (2, 1 / 8)
    assert statistics.overall(replayed(cluster_of(launched), *jobs)).accelerator_utilisation is None


def calls(monkeypatch, owner, name):
    made, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: made.append(name) or method(*arguments))
    return made


def test_shapes_whose_jobs_are_done_cost_nothing_more(monkeypatch):
    others = [f"r{index}" for index in range(20)]
    cluster = cluster_of(*map(shape, ["a", *others]), inventory=[boxes(1)])
    looks = calls(monkeypatch, Host, "holds")
    replayed(cluster, *(job(0, name, 1) for name in others), *(job(10 + index, "a", 0.5) for index in range(500)))
    assert 500 < len(looks) < 5 * 500


def test_waiting_shapes_try_again_only_when_there_is_room_for_them(monkeypatch):
    large = [f"r{index}" for index in range(20)]
    cluster = cluster_of(shape("a"), *(shape(name, 8) for name in large), inventory=[boxes(1)])
    tries = calls(monkeypatch, Allocator, "take")
    small = [job(0, "a", 1000), *(job(2 + index, "a", 0.5) for index in range(200))]
    assert len(replayed(cluster, *small, *(job(1, name, 1) for name in large)).runs) == 221
    assert len(tries) == 201 + 2 * 20
