import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetgen.scanning.collection import Collection
from fleetgen.scanning.drawing import draw_map

FAULTS = {"0,0-0,1": "hang", "1,2-1,3": "corrupt", "0,2-1,2": "slow"}
STAMP = "2026-01-02T03:04:05.678Z "


@pytest.fixture
def report(scan, tmp_path):
    def call(content, *more):
        text = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / "found").write_bytes(text if isinstance(text, bytes) else text.encode())
        return scan("report", tmp_path / "found", *more)

    return call


def log(*results, prefix=""):
    lines = ["W0000 {noise} from XLA"]
    for result in results:
        lines += ["linkscan: [3/10] 3 links: 80 GB/s", json.dumps(result)]
    return "".join(f"{prefix}{line}\n" for line in lines)


def test_bad_links_are_listed_worst_first(report, scanned):
    called = report(scanned(FAULTS))
    assert called.status == 1
    lines = [" ".join(line.split()) for line in called.out.splitlines()]
    assert lines[0] == "failed: 2x4 slice, 10 links: 7 ok, 1 hang, 1 corrupt, 1 slow"
    assert [line.split()[:2] for line in lines[4:7]] == [list(fault) for fault in FAULTS.items()]
    assert lines[6].endswith("20 GB/s, 25% of the median")
    assert lines[-1] == "suspect: chip 1,2, since 2 of its 3 links are bad"


def test_the_exit_status_is_that_of_the_scan(report, scanned):
    assert [report(result).status for result in (scanned(), scanned(probes=2))] == [0, 3]


def test_json_gives_back_what_the_scanner_wrote(report, scanned):
    for result in (scanned(FAULTS), scanned(gpus=4, backend="gpu", probes=2)):
        assert json.loads(report(result, "--format", "json").out) == json.loads(json.dumps(result))


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: b"bad bytes \xff\xfe\n" + text.encode(),
        lambda text: "".join(f"[pod/scan-0-x/scan] {STAMP}{line}" for line in text.splitlines(True)),
        lambda text: text[-len(text) * 2 // 3 :] + "Stream closed EOF for default/scan-0\n",
        lambda text: json.dumps(json.loads(text.splitlines()[-1]), indent=2, sort_keys=True),
    ],
    ids=["plain", "powershell", "no-mark", "mark", "binary", "kubectl", "tail", "jq"],
)
def test_the_last_result_of_a_log_is_read_however_it_was_saved(report, scanned, dress):
    called = report(dress(log(scanned(probes=0), scanned(FAULTS))))
    assert called.out == report(scanned(FAULTS)).out


def test_a_log_may_be_piped(scanned):
    command = [sys.executable, "-m", "fleetgen", "scan", "report", "-"]
    done = subprocess.run(command, input=log(scanned()), capture_output=True, text=True)
    assert done.stdout.startswith("ok: 2x4 slice")


def test_a_log_cut_in_its_last_line_falls_back_on_the_checkpoint(report, scanned):
    called = report(log(scanned(probes=3), scanned())[:-40])
    assert called.status == 3
    assert "3 ok, 7 untested" in called.out
    assert "cut off" in called.out


def test_among_the_pods_of_a_job_the_one_that_knows_most_speaks(report, scanned):
    job = {"topology": "2x4", "hosts": 2, "run_id": "uid"}
    text = log(scanned(probes=4, **job), prefix="[pod/a/scan] ") + log(scanned(probes=0, **job), prefix="[pod/b/scan] ")
    assert report(text).out.startswith("incomplete: 2x4 slice, 10 links: 6 ok")


def test_a_result_is_no_better_than_its_links(report, scanned):
    healthy = scanned()
    assert report(healthy | {"links": healthy["links"][1:]}).status == 3
    assert report(scanned(FAULTS) | {"status": "ok"}).status == 1


def test_the_shape_is_inferred_when_only_links_are_given(report, scanned):
    called = report({"status": "failed", "restarts": 2, "links": scanned(FAULTS)["links"]})
    assert called.out.startswith("failed: 2x4 slice")


def test_a_long_list_of_untested_links_is_cut_but_no_bad_link_is(report, scanned):
    called = report(scanned({"0,0,0-1,0,0": "hang"}, probes=2, topology="4x4x4"))
    assert "0,0,0-1,0,0  hang" in called.out
    assert "and 171 more untested" in called.out


def test_text_from_a_result_cannot_steer_the_terminal(report, scanned):
    called = report(scanned(probes=1) | {"reasons": ["\x1b[2J[bold]\nok: fine"]})
    assert "incomplete: \\x1b[2J[bold]\\nok: fine" in called.out


LINK = {"a": [0, 0], "b": [0, 1], "status": "ok"}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 2, "links": "elsewhere"}, "upgrade fleetgen"),
        ({"status": "fine"}, "ok, failed or incomplete"),
        ({"status": "failed"}, "all 10 links passed"),
        ({"topology": "9999x9999"}, "not a topology"),
        ({"restarts": "3"}, '"restarts" must be a whole number'),
        ({"median_bandwidth": float("nan")}, "out of range"),
        ({"reasons": [{}]}, '"reasons" must be text'),
        ({"devices": [{"chip": "0"}]}, '"chip" must be a list'),
        ({"links": [7]}, "must be an object"),
        ({"links": [LINK, LINK]}, "listed twice"),
        ({"links": [LINK | {"b": [1, 1]}]}, "not a link of 2x4"),
        ({"links": [LINK | {"a": [True, 0]}]}, "must be coordinates"),
        ({"links": [LINK | {"status": "melted"}]}, "hang, corrupt, slow or untested"),
    ],
)
def test_a_malformed_result_is_refused_in_words(report, scanned, change, complaint):
    called = report(scanned() | change)
    assert called.status == 2
    assert complaint in called.err


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "no scan result"),
        ("[1, 2]", "no scan result"),
        (b"\x89PNG\r\n\x00\x00", "no scan result"),
        ('{"version":1,"status":"ok","links":[{"a"', "cut off"),
        ('{"links":' + "[" * 100_000, "cut off"),
        ('{"status":"failed","counts":{"ok":9}}', "termination message"),
    ],
    ids=["empty", "list", "picture", "cut", "deep", "summary"],
)
def test_a_file_without_a_result_is_refused_in_words(report, content, complaint):
    called = report(content)
    assert called.status == 2
    assert complaint in called.err


def test_paths_that_do_not_work_are_wrong_calls(scan, report, scanned, tmp_path):
    assert "cannot read" in scan("report", tmp_path / "absent").err
    assert "cannot write" in report(scanned(), "--svg", "/dev/null/map.svg").err


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=4)
KEYS = "version status topology gpus links reasons hosts backend median_bandwidth a b bandwidth detail"
KEYS += " host started devices class expected scans run_id"


@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=2))
def test_any_value_in_any_field_is_drawn_or_refused(change):
    document = {"status": "failed", "topology": "1x2", "links": [LINK | {"status": "slow"} | change]} | change
    found = Collection()
    found.add("f", json.dumps(document).encode())
    assert found.errors or draw_map(found.results()).encode().startswith(b"<svg")
