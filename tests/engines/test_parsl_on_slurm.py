"""Real Parsl on a real Slurm, whose GPUs are only numbers."""

import runpy

import pytest

from tests.support.slurm import Node, slurm_cluster, wait_until

pytestmark = pytest.mark.slow


def test_three_blocks_on_one_node_each_use_the_gpu_that_slurm_gave_them(lab, slurm, drive):
    lab.on_batch_nodes(gpu=1, min_runners=3, max_runners=3, location={"host": "n1"}, parsl={"gpu_type": "a100"})

    seen = drive("parsl_tasks.py", lab.root, lab.parsl_module(), 3, 1, **slurm.env)

    assert sorted((one["node"], one["devices"]) for one in seen["together"]) == [("n1", "0"), ("n1", "1"), ("n1", "2")]


def test_a_block_of_two_nodes_has_workers_on_both_and_each_has_its_own_nodes_gpu(lab, slurm, drive):
    slurm.run("sbatch", "--nodelist=n1", "--gpus-per-node=1", "--output=/dev/null", "--wrap=sleep 600")
    wait_until(lambda: slurm.jobs() == ["RUNNING"], "another job to take GPU 0 of n1")
    parsl = {"nodes_per_block": 2, "address": {"interface": "lo"}}
    lab.on_batch_nodes(resource="amd.com/gpu", gpu=2, memory="none", parsl=parsl)

    seen = drive("parsl_tasks.py", lab.root, lab.parsl_module(), 1, 4, **slurm.env)

    workers = {(one["node"], one["rank"]): one["rocm"] for one in seen["together"]}
    assert workers == {("n1", 0): ["1", "0"], ("n1", 1): ["2", "0"], ("n2", 0): ["0", "0"], ("n2", 1): ["1", "0"]}


@pytest.fixture(scope="module")
def three_nodes(tmp_path_factory):
    with slurm_cluster(tmp_path_factory.mktemp("slurm"), [Node(f"n{number}") for number in (1, 2, 3)]) as running:
        yield running


@pytest.mark.parametrize(
    ("keys", "blocks"),
    [
        ({"vcpu": 5}, 6),
        ({"memory": "21.2Gi"}, 6),
        ({"gpu": 2, "parsl": {"provider_args": {"gres": "gpu:a100:2"}}}, 6),
        ({"parsl": {"provider_args": {"scheduler_options": "#SBATCH --gpus-per-node 3"}}}, 3),
        ({"parsl": {"provider_args": {"scheduler_options": "#SBATCH --exclusive"}}}, 3),
        ({"vcpu": 7, "parsl": {"nodes_per_block": 2}}, 2),
    ],
)
def test_auto_is_the_number_of_blocks_that_run(lab, three_nodes, monkeypatch, request, keys, blocks):
    request.addfinalizer(three_nodes.cancel_all)
    for name, value in three_nodes.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(lab.on_batch_nodes(nodes=3, max_runners="auto", **keys).root)
    provider = runpy.run_path(lab.parsl_module())["make_config"]().executors[0].provider
    provider.script_dir = str(lab.root)

    for _ in range(provider.max_blocks + 1):
        provider.submit("sleep 600", 1)

    wait_until(lambda: set(three_nodes.run("squeue", "-h", "-t", "PD", "-o", "%r").split()) <= {"Resources"}, "Slurm")
    assert three_nodes.jobs().count("RUNNING") == provider.max_blocks == blocks


def test_as_many_tasks_are_lost_to_the_walltime_as_the_simulation_says(lab, slurm, drive):
    """Slurm ends a job up to 30 s late, so two tasks take longer than that allows."""
    heartbeats = {"heartbeat_period": 2, "heartbeat_threshold": 15}
    parsl = {"workers": 2, "executor_args": heartbeats, "provider_args": {"walltime": "00:01:00"}}
    written = lab.on_batch_nodes(max_runners=2, parsl=parsl).read("defs/lab/work.yaml").partition("---\n")[2]
    lab.write(
        "defs/lab/drained.yaml",
        written.replace("name: work", "name: drained").replace("  parsl:\n", "  parsl:\n    longest_task: 48\n"),
    )
    lab.write("t.csv", "submit,runner,duration\n" + "0,work,48\n0,drained,48\n" * 8)
    [simulated] = lab.json("simulate", "t.csv", "--cluster", "lab")["scenarios"]

    lost = drive("parsl_walltime.py", lab.root, lab.parsl_module(), 8, 48, **slurm.env)

    assert {runner["name"]: runner["lost"] for runner in simulated["runners"]} == {"work": 4, "drained": 0}
    assert (abs(lost["work"] - 4) <= 1, lost["drained"]) == (True, 0)
