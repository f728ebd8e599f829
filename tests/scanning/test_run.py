import json
import signal
import subprocess
import sys

import pytest

from fleetgen.runtime.linkscan.geometry import link_name

REHEARSE = "run --instance-type ct6e-standard-4t --topology 2x4 --backend cpu"


def troubles(result):
    links = result["links"]
    return {link_name((link["a"], link["b"])): link["status"] for link in links if link["status"] != "ok"}


@pytest.mark.slow
@pytest.mark.parametrize("hosts", [1, 2])
def test_two_hangs_and_a_corruption_are_reported_exactly(scan, tmp_path, hosts):
    # With two hosts, the first two cross between them, and the last is wholly on host 1.
    faults = {"0,1-1,1": "hang", "0,2-1,2": "corrupt", "1,1-1,2": "hang"}
    injections = [f"--inject={kind}:{name}" for name, kind in faults.items()]
    output = tmp_path / "new/result.json"
    called = scan(f"{REHEARSE} --hosts {hosts} --run-deadline 2 --output", output, *injections)
    result = json.loads(output.read_text())
    assert (called.status, result["status"], result["hosts"]) == (1, "failed", hosts)
    assert troubles(result) == faults
    assert [(one["kind"], one["host"]) for one in result["devices"]] == [("cpu", result["host"])] * 8
    assert result["restarts"] >= 4
    assert "10 links: 7 ok, 2 hang, 1 corrupt" in called.out
    assert "[10/10]" in called.err


@pytest.mark.slow
def test_a_crash_is_incomplete_and_does_not_hide_a_slow_pair(scan):
    called = scan(
        "run --instance-type g5.12xlarge --backend cpu --inject crash:3-0 --inject slow:0-2 --format json",
        "--run-deadline=20",
    )
    result = json.loads(called.out)
    assert (called.status, result["status"]) == (3, "incomplete")
    assert troubles(result) == {"0-3": "untested", "0-2": "slow"}


@pytest.mark.slow
def test_an_interrupted_rehearsal_still_reports():
    arguments = f"{REHEARSE} --inject hang:0,1-0,2 --run-deadline 20".split()
    command = [sys.executable, "-m", "fleetgen", "scan", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("[9/10]" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate()
    assert process.returncode == 3
    assert "9 ok, 1 untested" in out
    assert "interrupted" in out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (f"{REHEARSE} --inject melt:0,0-0,1", "KIND is hang, corrupt, slow, crash"),
        (f"{REHEARSE} --inject hang:0,0-1,1", "not a link of 2x4"),
        (f"{REHEARSE} --inject hang:0,0-0,1 --inject slow:0,1-0,0", "already has another fault"),
        (f"{REHEARSE} --hosts 3", "3 hosts cannot share 8 chips"),
        (f"{REHEARSE} --hosts 0", "--hosts must be"),
        (f"{REHEARSE} --run-deadline 0", "--run-deadline must be"),
        (f"{REHEARSE} --output .", "cannot write ."),
        (f"{REHEARSE} --topology 16x16 --hosts 64", "at most 256 chips and 16 hosts"),
        ("run --instance-type ct6e-standard-4t --topology 4x4", "rehearse with --backend cpu"),
        ("run --instance-type p5.48xlarge --inject hang:0-1", "--backend cpu"),
    ],
)
def test_a_scan_that_could_not_work_is_refused_before_it_starts(scan, arguments, complaint):
    called = scan(arguments)
    assert called.status == 2
    assert complaint in called.err


def test_without_jax_the_extra_is_named(scan, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    called = scan(REHEARSE)
    assert called.status == 3
    assert ".[scan]" in called.err


def test_a_scanner_that_refuses_to_start_is_quoted(scan, monkeypatch):
    monkeypatch.setenv("TPU_TOPOLOGY_ALT", "true")
    called = scan(REHEARSE)
    assert called.status == 3
    assert "twisted torus" in called.err
