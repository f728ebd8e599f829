import json
import os
import sys
import tracemalloc
from collections import Counter
from random import Random
from statistics import fmean

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fleetgen.commands.place import print_data, print_tree
from fleetgen.errors import FleetgenError
from fleetgen.model.location import LEVELS, Place
from fleetgen.simulation.hosts import Seat
from fleetgen.simulation.placing import Latency, place, widest_distance
from tests.simulation.fleets import boxes, cluster_of, shape


def seats(cluster, count=None):
    placed = place(next(iter(cluster.runners.values())), cluster.cluster, count)
    return [Seat(host, None, held) for host, held in zip(placed.hosts, placed.accelerators, strict=True)]


@given(
    groups=st.lists(
        st.tuples(st.integers(1, 3), st.sampled_from("ab"), st.sampled_from("xyz")), min_size=1, max_size=5
    ),
    gpu=st.sampled_from([1, 3, 4, 8]),
    within=st.sampled_from([None, "zone", "rack", "host"]),
    spread=st.sampled_from([None, "zone", "rack", "host"]),
    narrowed=st.booleans(),
)
def test_exactly_the_room_that_the_rules_count_can_be_placed(groups, gpu, within, spread, narrowed):
    assume(not (within and spread) or LEVELS.index(spread) > LEVELS.index(within))
    location = {"within": within, "spread": spread, "zone": groups[0][1] if narrowed else None}
    inventory = [boxes(nodes, zone=zone, rack=rack) for nodes, zone, rack in groups]
    cluster = cluster_of(shape("a", gpu, location=location), inventory=inventory)
    runner = cluster.runners["a"]

    placed = seats(cluster, runner.room)

    places = [seat.host.place for seat in placed]
    assert len(placed) == runner.room
    assert set(places) <= set(runner.places)
    assert len({(seat.host.place, index) for seat in placed for index in seat.accelerators}) == len(placed) * gpu
    if within:
        assert len({one.path(within) for one in places}) == 1
    if spread:
        counts = Counter(one.name(spread) for one in places)
        assert max(counts.values()) - min(counts.values()) <= 1
    with pytest.raises(FleetgenError, match=f"the inventory holds {runner.room}"):
        seats(cluster, runner.room + 1)


def test_within_takes_the_largest_rack_by_its_whole_path():
    inventory = [boxes(1, zone="a", rack="r1"), boxes(1, zone="b", rack="r1"), boxes(2, zone="b", rack="r2")]
    cluster = cluster_of(shape("a", 8, location={"within": "rack"}), inventory=inventory)
    assert [seat.host.place.rack for seat in seats(cluster)] == ["r2", "r2"]


def test_spread_uses_both_racks_that_share_a_name():
    inventory = [boxes(1, zone="a", rack="r1"), boxes(1, zone="b", rack="r1")]
    cluster = cluster_of(shape("a", location={"spread": "rack"}), inventory=inventory)
    assert [seat.host.place.zone for seat in seats(cluster, 4)] == ["a", "b", "a", "b"]


def test_a_runners_accelerators_share_a_numa_node_where_they_can():
    cluster = cluster_of(shape("a", 3), inventory=[boxes(1)])
    assert [seat.accelerators for seat in seats(cluster)] == [(0, 1, 2), (4, 5, 6)]


def test_a_strict_topology_policy_bounds_the_runners_on_a_node():
    fleet = {"name": "box", "instances": [{"type": "box", "topology_manager_policy": "single-numa-node"}]}
    cluster = cluster_of(
        shape("a", vcpu=20), defs=[{"fleet": fleet}], inventory=[boxes(1)], nodepools={"provisioner": "karpenter"}
    )
    assert [seat.accelerators for seat in seats(cluster)] == [(0,), (4,)]


def test_a_tpu_slice_takes_several_hosts(capsys):
    tpu = shape("a", 0, engine="ray", instance_type="ct5p-hightpu-4t", tpu_topology="2x2x4", max_runners="auto")
    cluster = cluster_of(tpu, inventory=[{"instance_type": "ct5p-hightpu-4t", "nodes": 9}])
    placed = place(cluster.runners["a"], cluster.cluster)
    assert (placed.count, len(set(placed.hosts))) == (2, 8)

    print_data(placed)

    printed = capsys.readouterr().out
    assert printed == json.dumps(json.loads(printed), indent=2) + "\n"
    for one in json.loads(printed)["runners"]:
        assert [host["gpu"] for host in one["hosts"]] == [[0, 1, 2, 3]] * 4
        assert one["location"] == one["hosts"][0]


@pytest.mark.slow
@pytest.mark.parametrize("show", [print_data, print_tree])
def test_a_placed_runner_takes_a_few_bytes_of_memory(show, monkeypatch):
    cluster = cluster_of(shape("a", 0, vcpu="10m", memory="1Mi", max_runners="unlimited"), inventory=[boxes(150)])
    peaks = []
    with open(os.devnull, "w") as nowhere:
        monkeypatch.setattr(sys, "stdout", nowhere)
        for count in (7000, 14_000):
            tracemalloc.start()
            show(place(cluster.runners["a"], cluster.cluster, count))
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] - peaks[0] < 7000 * 50


def test_more_pods_than_can_be_listed_are_refused_with_a_count_that_works(monkeypatch):
    monkeypatch.setattr("fleetgen.simulation.placing.MAX_PODS", 10)
    cluster = cluster_of(shape("a", max_runners="unlimited"), inventory=[boxes(2)])
    with pytest.raises(FleetgenError) as caught:
        seats(cluster)
    assert (caught.value.hint, len(seats(cluster, 10))) == ("give --count 10 or less", 10)


@pytest.mark.parametrize(("cap", "placed"), [(5, 5), ("unlimited", 16)])
def test_the_default_count_is_the_cap_or_else_the_room(cap, placed):
    assert len(seats(cluster_of(shape("a", max_runners=cap), inventory=[boxes(2)]))) == placed


@pytest.mark.parametrize(
    ("gpu", "settings", "message"),
    [
        (1, {}, "lists no box"),
        (9, {"inventory": [boxes(1)]}, "has no room for a"),
        (1, {"inventory": [boxes(1)], "pause_runners": True}, "pause_runners makes the cap of a 0"),
    ],
)
def test_nothing_to_place_is_explained(gpu, settings, message):
    with pytest.raises(FleetgenError, match=message):
        seats(cluster_of(shape("a", gpu), **settings))


@pytest.mark.parametrize("level", LEVELS)
def test_the_distance_is_the_first_level_that_differs(level):
    here = Place("r", "d", "z", "k", "h")
    assert widest_distance([here, here, here._replace(**{"host": "other", level: "other"})]) == level


@pytest.mark.parametrize("messages", [4, 10_000])
def test_latency_leans_to_the_top_of_its_range(messages):
    random, latency = Random(0), Latency.across("zone", cluster_of(shape("a")).cluster)
    each = [latency.total(messages, random) / messages for _ in range(2000)]
    assert 0.005 <= min(each) < max(each) <= 0.010
    assert fmean(each) == pytest.approx(0.005 + 0.005 * 2 / 3, rel=0.01)
