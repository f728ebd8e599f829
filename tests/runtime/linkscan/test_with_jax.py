"""The real probe on CPU devices, from a mounted ConfigMap. tests/scan has the runs with faults."""

import pytest

pytestmark = pytest.mark.slow


def test_a_healthy_slice_passes_with_ten_links(node):
    status, result = node.start("").finish()
    assert (status, result["status"], result["restarts"]) == (0, "ok", 0)
    assert [link["status"] for link in result["links"]] == ["ok"] * 10


def test_a_worker_that_always_crashes_makes_the_scan_incomplete(node, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/jax.py").write_text("import os; os.kill(os.getpid(), 9)")
    status, result = node.start("", PYTHONPATH=str(tmp_path / "broken")).finish()
    assert (status, result["status"]) == (3, "incomplete")
    assert "died of signal 9" in result["reasons"][0]


@pytest.mark.parametrize("victim", [0, 1], ids=["leader", "follower"])
def test_killing_one_supervisor_ends_the_other_and_leaves_no_process(node, victim):
    pods = node.start_pair("--inject hang:0,1-0,2")
    pods[0].wait_for(r"\[9/10\]")
    assert len(node.processes()) == 4
    pods[victim].process.kill()
    status, result = pods[1 - victim].finish()
    assert (status, result["status"]) == (3, "incomplete")
    assert "was lost" in result["reasons"][0]
    assert {link["status"] for link in result["links"]} <= {"ok", "untested"}
    assert node.leftovers() == []
