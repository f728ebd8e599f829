"""`scan report` of several results, and of logs that hold several."""

import json
from xml.etree import ElementTree

import pytest

from fleetgen.scanning import collection, reading
from tests.support import needs

WEAK = dict.fromkeys(["0-3", "1-3", "2-3"], "slow")


@pytest.fixture
def on(scanned):
    def make(host, faults=(), day=1, **fields):
        result = scanned(faults, gpus=4, backend="gpu", **fields)
        return result | ({"host": host, "started": f"2026-01-0{day}T03:00:00Z"} if host else {})

    return make


@pytest.fixture
def report(scan, tmp_path):
    """Each file is text, or a list of results for its lines."""

    def call(*files, options=""):
        for index, one in enumerate(files):
            (tmp_path / f"f{index}").write_text(one if isinstance(one, str) else lines(one))
        return scan(f"report {options}", *(tmp_path / f"f{index}" for index in range(len(files))))

    return call


def lines(results, **style):
    return "".join(json.dumps(result, **style) + "\n" for result in results)


def listing(called):
    return [line.split()[:2] for line in called.out.split("\n\n")[1].splitlines()[1:]]


@pytest.mark.parametrize(
    "spread",
    [
        lambda results: [[one] for one in results],
        lambda results: [results],
        lambda results: [results[::-1]],
        lambda results: [results, *([one] for one in results)],
        lambda results: [lines(results).replace("\n", "")],
        lambda results: [lines(results, indent=2, sort_keys=True)],
        lambda results: [json.dumps(results, indent=2)],
        lambda results: [json.dumps(results)],
        lambda results: ["".join(f"{index}: {json.dumps(one)}\n" for index, one in enumerate(results))],
    ],
    ids=["files", "log", "reversed", "both", "joined", "jq", "jq-array", "array", "srun-label"],
)
def test_scans_are_listed_by_host_and_then_by_time(report, on, spread):
    called = report(*spread([on("n10"), on("n9", day=2), on("n9", WEAK), on("n2")]))
    assert (called.status, called.err) == (1, "")
    assert listing(called) == [["n2", "ok"], ["n9", "failed"], ["n9", "ok"], ["n10", "ok"]]
    assert "suspect: GPU 3, since all its 3 links are bad" in called.out


def test_the_sample_of_two_scans_fails_for_its_first(scan):
    called = scan("report", needs.shared("data/samples/two-scans.log"))
    assert called.status == 1
    assert "2 scans: 1 ok, 1 failed" in called.out
    assert "suspect: GPU 3" in called.out


@pytest.mark.parametrize("run_id", ["", "same"])
def test_a_later_scan_that_does_not_say_where_it_ran_hides_no_earlier_one(report, on, run_id):
    checkpoint = on(None, probes=0, run_id=run_id)
    called = report([checkpoint, on(None, WEAK, run_id=run_id), checkpoint, on(None, run_id=run_id)])
    assert (called.status, called.out.splitlines()[0]) == (1, "2 scans: 1 ok, 1 failed")


def test_interleaved_checkpoints_count_only_for_the_scan_that_never_ended(report, on):
    called = report([on("a", probes=0), on("b", probes=0), on("c", probes=0), on("b", WEAK), on("a")])
    assert (called.status, listing(called)) == (3, [["a", "ok"], ["b", "failed"], ["c", "incomplete"]])


def test_the_hosts_of_one_slice_are_one_scan(report, scanned):
    job = {"topology": "2x4", "hosts": 2, "run_id": "uid"}
    result = scanned({"0,0-0,1": "hang", "0,1-0,2": "hang"}, **job)
    called = report([scanned(probes=0, **job), result], [result])
    assert called.out.startswith("failed: 2x4 slice")
    assert "suspect: chip 0,1, since 2 of its 3 links are bad" in called.out


@pytest.mark.parametrize(
    ("other", "complaint"), [("python3: not found\n", "f1: it holds no scan"), ('{"version":1,"sta', "cut off")]
)
def test_a_file_without_a_result_neither_passes_nor_hides_the_rest(report, on, other, complaint):
    called = report([on("a"), on("b")], other)
    assert (called.status, listing(called)) == (2, [["a", "ok"], ["b", "ok"]])
    assert complaint in called.err


def test_a_result_that_is_cut_off_among_healthy_ones_does_not_pass(report, on):
    called = report(lines([on("a", run_id="1")]) + lines([on("b", WEAK, run_id="2")])[:-40] + "\n" + lines([on("c")]))
    assert called.status == 2
    assert "f0:2: a result is cut off" in called.err


def test_json_has_the_worst_at_the_top_and_can_be_read_again(report, on):
    first = report([on("a"), on("b", WEAK), on("c")], options="--format json")
    data = json.loads(first.out)
    assert (data["status"], data["host"], [one["host"] for one in data["scans"]]) == ("failed", "b", ["a", "b", "c"])
    assert listing(report(first.out)) == [["a", "ok"], ["b", "failed"], ["c", "ok"]]


def test_the_suspect_is_named_so_that_it_can_be_pulled(report, on):
    devices = [{"chip": [3], "host": "a", "kind": "NVIDIA H100", "uuid": "GPU-u3", "pci": "00000000:5D:00.0"}]
    called = report([on("a", WEAK) | {"devices": devices}])
    assert "a, NVIDIA H100, 2026-01-01T03:00:00Z" in called.out
    assert "suspect: GPU 3 (a, 00000000:5D:00.0, GPU-u3)" in called.out


def test_the_map_of_many_draws_the_worst_first(report, on, tmp_path):
    report([*(on(f"n{index}") for index in range(20)), on("z", WEAK)], options=f"--svg {tmp_path}/map.svg")
    drawn = [link.get("data-status") for link in ElementTree.parse(tmp_path / "map.svg").findall(".//*[@data-link]")]
    assert drawn == ["ok"] * 3 + ["slow"] * 3 + ["ok"] * 6 * 11


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (collection, "MAX_RESULTS", 2),
        (collection, "MAX_LINKS", 17),
        (reading, "MAX_OBJECTS", 2),
        (reading, "MAX_LINES", 2),
        (reading, "MAX_RESULT", 100),
        (reading, "MAX_BYTES", 100),
    ],
)
def test_input_past_a_limit_is_refused(report, on, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    called = report([on("a"), on("b"), on("c")])
    assert (called.status, called.out) == (2, "")
    assert "split the log" in called.err


def test_checkpoints_that_are_replaced_do_not_count_against_the_limit(report, on, monkeypatch):
    monkeypatch.setattr(collection, "MAX_LINKS", 6)
    assert report([*(on("a", probes=probes) for probes in range(4)), on("a")]).status == 0
