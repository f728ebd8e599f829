"""Real supervisors and worker processes, around a scripted probe."""

import contextlib
import json
import signal
import socket
import time
from collections import Counter

import pytest

from fleetgen.runtime.linkscan.channel import MAX_BYTES

# This link is in the last round of a 2x4 slice, so the other nine have passed when it hangs.
STUCK_AT_THE_END = "--inject hang:0,1-0,2"


def counts(result):
    return Counter(link["status"] for link in result["links"])


def test_the_result_goes_to_the_file_the_log_and_the_termination_message(scripted_node):
    pod = scripted_node.start("--inject corrupt:0,2-0,3")
    status, result = pod.finish()
    assert (status, result["status"], counts(result)) == (1, "failed", {"ok": 9, "corrupt": 1})
    assert json.loads(pod.output.read_text()) == result
    assert json.loads(pod.message.read_text())["bad"] == {"0,2-0,3": "corrupt"}


def test_the_termination_message_fits_however_many_links_are_bad(scripted_node):
    pod = scripted_node.start("--topology 8x16 --min-bandwidth 1000")
    assert pod.finish()[0] == 1
    assert pod.message.stat().st_size <= 4096
    assert json.loads(pod.message.read_text())["counts"] == {"slow": 240}


def test_an_output_that_cannot_be_written_does_not_lose_the_result(scripted_node, tmp_path):
    pod = scripted_node.start(f"--output {tmp_path}/absent/result.json")
    assert pod.finish()[0] == 0
    assert "cannot write" in pod.log


def test_one_chip_has_no_links_and_passes(scripted_node):
    status, result = scripted_node.start("--topology 1x1").finish()
    assert (status, result["links"]) == (0, [])


@pytest.mark.parametrize(
    ("script", "arguments", "reason"),
    [
        ("die-at-start", "", "exited with 0"),
        ("die-at-start", "--topology 1x1", "exited with 0"),
        ("raise-at-start", "", "RuntimeError: no devices here"),
        ("hang-at-start", "--startup-deadline 0.3", "took over 0.3 s to start"),
        ("hang-at-compile", "--compile-deadline 0.3", "took over 0.3 s to compile"),
        ("raise-at-compile", "", "no devices here"),
        ("die-at-run", "--max-restarts 3", "all 3 restarts are used up"),
        ("extra-chip", "", "this is not 2x4: JAX sees 2,0"),
    ],
)
def test_a_worker_that_cannot_work_blames_no_link(scripted_node, script, arguments, reason):
    status, result = scripted_node.start(arguments, SCRIPT=script).finish()
    assert (status, result["status"]) == (3, "incomplete")
    assert counts(result).keys() <= {"untested"}
    assert reason in result["reasons"][0]
    assert result["restarts"] <= 3
    assert scripted_node.leftovers() == []


def test_the_chips_that_are_there_are_scanned_when_one_is_missing(scripted_node):
    status, result = scripted_node.start("", SCRIPT="missing-chip").finish()
    assert (status, counts(result)) == (3, {"ok": 8, "untested": 2})
    assert "1,3" in result["reasons"][0]


def test_a_link_that_hung_only_once_is_not_blamed_when_the_budget_ends(scripted_node):
    status, result = scripted_node.start("--max-restarts 0 --run-deadline 0.2", SCRIPT="hang-at-run").finish()
    assert (status, result["restarts"], counts(result)) == (3, 0, {"untested": 10})


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_interrupted_scan_reports_what_it_has(scripted_node, number):
    pod = scripted_node.start(STUCK_AT_THE_END)
    pod.wait_for("wedged")
    pod.process.send_signal(number)
    status, result = pod.finish()
    assert (status, result["reasons"]) == (3, ["the scan was interrupted"])
    assert counts(result) == {"ok": 9, "untested": 1}
    assert scripted_node.leftovers() == []


def test_a_killed_scan_leaves_its_progress_in_the_file_and_no_worker(scripted_node):
    pod = scripted_node.start(STUCK_AT_THE_END)
    pod.wait_for("wedged")
    pod.process.kill()
    assert scripted_node.leftovers() == []
    result = json.loads(pod.output.read_text())
    assert (result["status"], counts(result)) == ("incomplete", {"ok": 9, "untested": 1})


def test_every_host_ends_with_the_same_result(scripted_node):
    leader, follower = scripted_node.start_pair("--inject corrupt:0,2-0,3")
    assert follower.finish() == leader.finish()
    assert follower.process.returncode == 1


def test_the_leader_names_the_hosts_that_never_came(scripted_node):
    pod = scripted_node.start("--hosts 4 --host-index 0 --run-id a --port 0 --startup-deadline 0.2")
    status, result = pod.finish()
    assert (status, result["reasons"]) == (3, ["hosts 1, 2, 3 did not join in 0.2 s"])


@contextlib.contextmanager
def closed_port():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_host_that_starts_before_the_leader_waits_for_it(scripted_node):
    with closed_port() as port:
        follower = scripted_node.start(f"--hosts 2 --host-index 1 --run-id a --port {port}")
        follower.wait_for("waiting for the leader")
        leader = scripted_node.start(f"--hosts 2 --host-index 0 --run-id a --port {port}")
        assert leader.finish()[0] == follower.finish()[0] == 0


def test_a_host_gives_up_on_a_leader_that_never_comes(scripted_node):
    with closed_port() as port:
        pod = scripted_node.start(f"--hosts 2 --host-index 1 --run-id a --port {port} --startup-deadline 0.2")
        status, result = pod.finish()
    assert (status, counts(result)) == (3, {"untested": 10})


def test_strangers_are_refused_and_the_scan_goes_on(scripted_node):
    leader = scripted_node.start("--hosts 2 --host-index 0 --run-id today --port 0")
    address, follow = ("127.0.0.1", leader.port()), f"--hosts 2 --host-index 1 --port {leader.port()}"
    for greeting, refusal in [
        (b"GET / HTTP/1.1\n", "not a JSON object"),
        (b" " * (MAX_BYTES + 1), "too long"),
    ]:
        with socket.create_connection(address) as stranger:
            stranger.sendall(greeting)
            leader.wait_for(f"refused a peer: .*{refusal}")
    for difference in ("--run-id yesterday", "--run-id today --topology 4x4"):
        stale = scripted_node.start(f"{follow} {difference}")
        stale.wait_for("belongs to another run")
        stale.process.terminate()
        assert stale.finish()[0] == 3
    with socket.create_connection(address):  # says nothing at all
        follower = scripted_node.start(f"{follow} --run-id today")
        assert leader.finish()[0] == follower.finish()[0] == 0


def test_a_second_host_with_the_same_index_is_refused(scripted_node):
    leader = scripted_node.start("--hosts 4 --host-index 0 --run-id a --port 0")
    follow = f"--hosts 4 --host-index 1 --run-id a --port {leader.port()}"
    scripted_node.start(follow).wait_for("joined as host 1")
    assert scripted_node.start(follow).wait_for("index is taken")


def test_a_frozen_host_is_not_taken_for_a_hung_link(scripted_node):
    supervisor = scripted_node.mount / "supervisor.py"
    supervisor.write_text(supervisor.read_text().replace("STOP_DEADLINE = 60", "STOP_DEADLINE = 1"))
    crew = scripted_node.mount / "crew.py"
    crew.write_text(crew.read_text().replace("GREETING_DEADLINE = 10", "GREETING_DEADLINE = 1"))
    leader, follower = scripted_node.start_pair(f"{STUCK_AT_THE_END} --run-deadline 3")
    follower.wait_for("wedged")
    follower.process.send_signal(signal.SIGSTOP)
    status, result = leader.finish()
    assert (status, counts(result)) == (3, {"ok": 9, "untested": 1})
    assert "a host was lost" in result["reasons"][0]


def test_a_scheduled_scan_ends_by_itself_before_its_job_does(scripted_node):
    minute = int(time.time() // 60) - 10
    due_in = time.time() - minute * 60 + 3
    status, result = scripted_node.start(f"{STUCK_AT_THE_END} --due-in {due_in}", JOB_NAME=f"scan-{minute}").finish()
    assert (status, result["reasons"], counts(result)["ok"]) == (3, ["the scan reached its deadline"], 9)


def test_a_bad_link_outlives_the_leader_that_found_it(scripted_node):
    leader, follower = scripted_node.start_pair(f"--inject corrupt:0,0-1,0 {STUCK_AT_THE_END}")
    leader.wait_for("wedged")
    leader.process.kill()
    assert counts(follower.finish()[1])["corrupt"] == 1


@pytest.mark.parametrize(
    ("source", "said"),
    [("__version__ = '0.4.30'", "its JAX is 0.4.30, which is too old"), ("import no_jaxlib", "'no_jaxlib'")],
)
def test_a_jax_that_cannot_scan_is_named_at_once(node, tmp_path, source, said):
    for name, text in {"__init__": source, "numpy": "", "sharding": "Mesh = NamedSharding = PartitionSpec = 0"}.items():
        (tmp_path / "old/jax").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"old/jax/{name}.py").write_text(text)
    status, result = node.start("", PYTHONPATH=str(tmp_path / "old")).finish()
    assert (status, result["restarts"], said in result["reasons"][0]) == (3, 0, True)


def test_the_drivers_folder_is_added_to_the_images_own_paths(scripted_node, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/nvidia-smi").write_text(f'#!/bin/sh\necho "$LD_LIBRARY_PATH" > {tmp_path}/seen')
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    scripted_node.start(
        f"--backend gpu --gpus 2 --driver-folder {tmp_path}", LD_LIBRARY_PATH="/own", PATH="/none"
    ).finish()
    assert (tmp_path / "seen").read_text() == f"/own:{tmp_path}/lib64\n"
