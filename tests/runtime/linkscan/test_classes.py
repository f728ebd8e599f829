"""GPU pairs against their own class, with modelled bandwidths."""

import json
import os
import random
import re
import socket

import pytest

from fleetgen.runtime.linkscan.classes import as_built, parse_classes, rows_of_table
from fleetgen.runtime.linkscan.search import Search
from fleetgen.runtime.linkscan.settings import Settings
from fleetgen.runtime.linkscan.suspects import suspects
from tests.support.gpu_links import MESH, bridged, rows, switched, table

NODES = {"mesh": MESH, **{f"{kind.__name__}-{n}": kind(n) for kind in (bridged, switched) for n in (2, 4, 8, 16)}}


def scan(node, actual=(), classes=True, **fields):
    """The slow pairs and the suspects. Each probe is up to 15% slower than its slowest pair."""
    text = "/".join(rows(node)) if classes else None
    settings = Settings(backend="gpu", gpus=len(rows(node)), link_classes=text, **fields)
    search = Search(settings.fabric, settings.slow_fraction, None, settings.classes, settings.least_expected)
    speeds, noise = {pair: speed for pair, (_, speed) in node.items()} | dict(actual), random.Random(0)
    while batch := search.next_batch():
        search.passed(min(speeds[a + b] for a, b in batch) * noise.uniform(0.85, 1))
    verdicts = search.verdicts()
    assert {verdict.status for verdict in verdicts.values()} <= {"ok", "slow"}
    return {a + b for (a, b), one in verdicts.items() if one.status == "slow"}, {gpu for (gpu,) in suspects(verdicts)}


@pytest.mark.parametrize("name", NODES)
def test_a_healthy_node_passes(name):
    assert scan(NODES[name]) == (set(), set())


@pytest.mark.parametrize(("gpus", "dead"), [(2, 1), (4, 1), (4, 2), (8, 1), (8, 3), (8, 4)])
def test_dead_bridges_are_found_even_if_none_is_left_to_compare_with(gpus, dead):
    pairs = {(2 * index, 2 * index + 1) for index in range(dead)}
    assert scan(bridged(gpus), dict.fromkeys(pairs, 18)) == (pairs, set())


@pytest.mark.parametrize("name", ["mesh", "bridged-8", "switched-4", "switched-8", "switched-16"])
def test_any_gpu_at_55_percent_is_found_and_named(name):
    node = NODES[name]
    for gpu in range(len(rows(node))):
        weak = {pair: speed * 0.55 for pair, (_, speed) in node.items() if gpu in pair}
        assert scan(node, weak) == (weak.keys(), {gpu})


def test_a_weak_gpu_is_named_when_only_its_nvlinks_suffer():
    weak = {pair: speed * 0.55 for pair, (name, speed) in MESH.items() if 5 in pair and name != "SYS"}
    assert scan(MESH, weak) == (weak.keys(), {5})


def test_weak_gpus_are_named_when_most_pairs_are_theirs():
    weak = {pair: 200 for pair in switched(8) if {1, 4, 6} & set(pair)}
    assert scan(switched(8), weak) == (weak.keys(), {1, 4, 6})


@pytest.mark.parametrize("node", [switched(8), MESH], ids=["switched", "mesh"])
def test_a_node_that_lost_every_nvlink_fails_with_no_suspect(node):
    lost = {pair: 5 for pair, (name, _) in node.items() if name != "SYS"}
    assert scan(node, lost) == (lost.keys(), set())


def test_a_weak_gpu_is_found_without_a_table():
    assert scan(switched(8), {pair: 203 for pair in switched(8) if 3 in pair}, classes=False)[1] == {3}


def test_a_payload_too_small_to_fill_a_link_is_no_fault():
    assert scan(switched(8), dict.fromkeys(switched(8), 4), payload_mib=1) == (set(), set())


def test_a_fraction_that_is_given_wins():
    assert scan(bridged(2), {(0, 1): 18}, slow_fraction=0) == (set(), set())


@pytest.mark.parametrize("name", NODES)
def test_the_table_of_a_healthy_node_is_taken_as_it_is(name):
    node = NODES[name]
    seen = parse_classes("/".join(rows_of_table(table(node))), len(rows(node)))
    assert {a + b: name for (a, b), name in as_built(seen).items()} == {pair: one[0] for pair, one in node.items()}


@pytest.fixture
def on_gpus(scripted_node, tmp_path):
    """The whole scanner on a modelled node, whose nvidia-smi shows it as it is now."""

    def run(node, arguments="", has_table=True):
        gpus = len(rows(node))
        (tmp_path / "topo").write_text(table(node) if has_table else "")
        (tmp_path / "ids").write_text("".join(f"GPU-u{index}, 00000000:0{index}:00.0\n" for index in range(gpus)))
        program = tmp_path / "nvidia-smi"
        program.write_text(f'#!/bin/sh\nif [ "$1" = topo ]; then cat {tmp_path}/topo; else cat {tmp_path}/ids; fi\n')
        program.chmod(0o755)
        speeds = json.dumps({f"{a}-{b}": speed for (a, b), (_, speed) in node.items()})
        path = f"{tmp_path}:{os.environ['PATH']}"
        return scripted_node.start(f"--backend gpu --gpus {gpus} {arguments}", PATH=path, BANDWIDTHS=speeds).finish()

    return run


def slow(result):
    return {(*link["a"], *link["b"]) for link in result["links"] if link["status"] == "slow"}


def test_a_result_names_the_host_the_devices_and_the_time(on_gpus):
    status, result = on_gpus(MESH)
    assert (status, result["warnings"], result["suspects"], result["host"]) == (0, [], [], socket.gethostname())
    assert all(re.fullmatch(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\dZ", result[key]) for key in ("started", "finished"))
    device = {"chip": [7], "host": result["host"], "kind": "Scripted", "uuid": "GPU-u7", "pci": "00000000:07:00.0"}
    assert result["devices"][7] == device
    assert result["links"][2] == {"a": [0], "b": [3], "status": "ok", "bandwidth": 48, "expected": 48, "class": "NV2"}


@pytest.mark.parametrize("shown", [("NV18", 203), ("NV10", 203), ("SYS", 20)], ids=lambda shown: shown[0])
def test_a_gpu_that_lost_nvlinks_is_named_whatever_the_table_makes_of_it(on_gpus, shown):
    weak = {pair: shown for pair in switched(8) if 3 in pair}
    status, result = on_gpus(switched(8) | weak)
    assert (status, slow(result), result["suspects"]) == (1, weak.keys(), [{"chip": [3], "bad_links": 7}])


def test_a_bridge_that_the_driver_no_longer_shows_fails_against_the_def_and_warns_without(on_gpus):
    node = bridged(4) | {(2, 3): ("SYS", 18)}
    status, result = on_gpus(node, f"--link-classes '{'/'.join(rows(bridged(4)))}'")
    assert (status, slow(result)) == (1, {(2, 3)})
    assert result["warnings"] == ["nvidia-smi shows 2-3 as SYS where NV12 is expected"]
    status, result = on_gpus(node)
    assert status == 0
    assert "no NVLink on GPU 2, 3" in result["warnings"][0]


def test_a_scan_without_any_table_says_so(on_gpus):
    status, result = on_gpus(switched(4), has_table=False)
    assert status == 0
    assert "all pairs count as alike" in result["warnings"][0]
