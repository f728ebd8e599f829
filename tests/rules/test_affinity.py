"""CPU affinity on a box with two GPUs: the first beside CPUs 0-7, and the second beside 8-16."""

import pytest

from tests.support.managed import on_boxes

NUMA = {"numa": [{"cpus": "0-7", "accelerators": [0]}, {"cpus": "8-16", "accelerators": [1]}]}


def pinned(root, cpus, machine=NUMA, **keys):
    return on_boxes(root, {"gpu": 2, "accelerator_cpus": cpus} | keys, machine={"accelerators": {"count": 2}} | machine)


@pytest.mark.parametrize(
    ("cpus", "keys", "rules"),
    [
        (["0-7", "8-16"], {}, []),
        ("auto", {}, []),
        ("auto", {"gpu": 0}, ["invalid-value"]),
        ("auto", {"gpu": 1}, ["affinity-partial-node"]),
        ("auto", {"gpu": 1, "engine": "parsl"}, []),
        ("auto", {"gpu": 3}, ["does-not-fit"]),
        ("auto", {"accelerator_cpu_mask": "1,256"}, ["invalid-value"]),
        ("auto", {"machine": {}}, ["invalid-value"]),
        ("auto", {"machine": {}, "gpu": 3}, ["does-not-fit"]),
        (["0-7", "8-16"], {"machine": {}}, ["not-checked"]),
        (["0-17"], {"machine": {}}, ["affinity-out-of-range"]),
    ],
)
def test_an_affinity_needs_all_of_a_pods_node_and_a_known_numbering(tmp_path, cpus, keys, rules):
    assert pinned(tmp_path, cpus, **keys).rules() == rules


@pytest.mark.parametrize(
    ("cpus", "rule", "message"),
    [
        (["0-7", "8-17"], "affinity-out-of-range", "box has CPUs 0-16, and no 17"),
        (["0-8", "8-16"], "affinity-wrong-numa", "accelerator 0 gets CPUs 8, but its NUMA node has 0-7"),
        (["0-7", "7-16"], "affinity-wrong-numa", "accelerator 1 gets CPUs 7, but its NUMA node has 8-16"),
        (["8", "7"], "affinity-wrong-numa", "accelerator 0 gets CPUs 8, but its NUMA node has 0-7; 1 more is like it"),
    ],
)
def test_the_first_cpu_that_is_out_of_place_is_named(tmp_path, cpus, rule, message):
    assert pinned(tmp_path, cpus).finding(rule).message == message
