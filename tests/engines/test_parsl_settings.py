"""Parsl's settings on batch systems: what is refused, what passes, and what follows from them."""

import subprocess

import pytest

from fleetgen.engines.parsl import directives
from tests.engines.test_generated_python import arguments_of

PBS = {"provider": "pbspro"}


def header(text, **parsl):
    return {"parsl": parsl | {"provider_args": {"scheduler_options": text}}}


def executor(**arguments):
    return {"parsl": {"executor_args": arguments}}


def provider(**arguments):
    return {"parsl": {"provider_args": arguments}}


def workload(lab):
    return lab.build().deployments["lab"].runners["work"].workload


@pytest.mark.parametrize(
    ("keys", "rule", "says"),
    [
        ({"parsl": {"address": "login01.example.com"}}, "invalid-value", "not an IP address"),
        ({"parsl": {"address": "10.0.0.1:9000"}}, "invalid-value", "not an IP address"),
        ({"parsl": {"nodes_per_block": 2, "launcher": "single_node"}}, "invalid-value", "on one node"),
        ({"parsl": {"nodes_per_block": 2, "launcher": "simple"}}, "invalid-value", "on one node"),
        ({"parsl": {"nodes_per_block": 2, "provider": "local"}}, "invalid-value", "on one node"),
        ({"parsl": {"nodes_per_block": 2, "launcher": "mpiexec"}}, "invalid-value", "only the first node"),
        ({"parsl": {"nodes_per_block": 3}}, "over-capacity", "hold 0"),
        ({"parsl": PBS | {"launcher": "srun"}}, "invalid-value", "under PBS"),
        ({"parsl": {"launcher": {"type": "srun", "bind_cmd": "-b"}}}, "unknown-key", "no argument"),
        ({"parsl": {"strategy": "none"}}, "no-block-starts", "min_runners is 0"),
        ({"parsl": PBS | {"gpu_type": "a100"}, "gpu": 1}, "unsupported-by-engine", "type of GPU"),
        ({"parsl": PBS | {"provider_args": {"partition": "a"}}}, "unknown-key", "queue"),
        ({"parsl": PBS | {"provider_args": {"select_options": "ngpus=1"}}, "gpu": 1}, "invalid-value", "ngpus"),
        ({"parsl": PBS | {"provider_args": {"walltime": "1h"}}}, "invalid-value", "walltime"),
        ({"vcpu": 5, "max_runners": 5}, "over-capacity", "hold 4"),
        ({"vcpu": 5, "gpu": 1}, "stranded-accelerators", "vcpu at 4 or less"),
        ({"gpu": 4, "vcpu": 4, "resource": "amd.com/gpu", "parsl": {"workers": 3}}, "stranded-accelerators", "1 of 4"),
        ({"gpu": 1, "accelerator_cpus": "auto", **provider(exclusive=False)}, "affinity-partial-node", "shares"),
        ({"gpu": 4, "vcpu": 12, "accelerator_cpus": "auto", **provider(exclusive=False)}, "affinity-partial-node", ""),
        ({"gpu": 1, **provider(gres="gpu:a100:2")}, "invalid-value", "disagrees"),
        ({"gpu": 1, **header("#SBATCH --gres gpu:1", gpu_type="a100")}, "invalid-value", "1 a100 GPU"),
        ({"gpu": 2, **header("#SBATCH -G 2", nodes_per_block=2)}, "invalid-value", "disagrees"),
        (provider(walltime="00:00:30"), "invalid-value", "no limit"),
        (provider(launcher="SrunLauncher()"), "invalid-value", "parsl.launcher"),
        (header("#SBATCH --nice\nmodule load cuda"), "invalid-value", "worker_init"),
        (header("-l place=scatter", **PBS), "invalid-value", "write #PBS before"),
        (header("#SBATCH -N2"), "invalid-value", "nodes_per_block"),
        (header("#SBATCH --nice --ntasks-per-node 4"), "invalid-value", "one task"),
        (header("#SBATCH --mem-per-cpu=2g"), "invalid-value", "memory: none"),
        (header("#SBATCH --cpus-per-gpu=2"), "invalid-value", "vcpu"),
        (header("#PBS -l select=4", **PBS), "invalid-value", "nodes_per_block"),
        (header("#PBS -l place=pack", nodes_per_block=2, **PBS), "invalid-value", "one node"),
        (
            {"parsl": {"provider_args": {"scheduler_options": "#SBATCH -C a", "constraint": "b"}}},
            "ignored-directive",
            "=a",
        ),
        (header("#SBATCH -c 8"), "ignored-directive", "no effect"),
        (header("#SBATCH --nice\n  #SBATCH --qos=a"), "ignored-directive", "comment"),
        (header("#SBATCH --nice", **PBS), "ignored-directive", "#PBS"),
        (executor(max_workers_per_node=2), "invalid-value", "parsl.workers"),
        (executor(prefetch_capasity=2), "unknown-key", "prefetch_capacity"),
        (executor(storage_access=[]), "not-checked", "that YAML can set"),
        (executor(cpu_affinity="blocks"), "invalid-value", "block-reverse"),
        (executor(heartbeat_period=300), "invalid-value", "treats them as lost"),
        (executor(heartbeat_period=120), "invalid-value", "after 120 s"),
        (executor(heartbeat_threshold=30), "invalid-value", "every 30 s"),
        (executor(cores_per_worker=4), "does-not-fit", "4 CPUs each"),
        ({"gpu": 2, **executor(mem_per_worker=1)}, "does-not-fit", "1 GiB each"),
        ({"gpu": 1, **executor(available_accelerators=1)}, "invalid-value", "already"),
        ({"gpu": 2, **executor(cpu_affinity="list:0-3")}, "invalid-value", "1 list for 2 workers"),
    ],
)
def test_what_would_hang_fail_or_be_dropped_is_found(lab, keys, rule, says):
    found = lab.on_batch_nodes(**keys).finding(rule)

    assert says in f"{found.message} {found.hint}"
    assert found.origin.file == "defs/lab/work.yaml"


@pytest.mark.parametrize(
    "keys",
    [
        {"parsl": {"address": "::1"}},
        {"parsl": {"launcher": "SrunLauncher", "gpu_type": "a100"}},
        {"parsl": {"provider": "local", "launcher": "srun", "nodes_per_block": 2}},
        {"parsl": {"strategy": "none"}, "min_runners": 1},
        {"parsl": {"workers": 4, "executor_args": {"cores_per_worker": 0.5}}},
        {"parsl": PBS | {"provider_args": {"select_options": ":mem=4gb", "walltime": "30:00"}}, "memory": "none"},
        {"gpu": 4, "vcpu": 14, "accelerator_cpus": "auto", **provider(exclusive=False)},
        {"gpu": 2, **provider(gres="gpu:2,lscratch:10")},
        {"gpu": 1, **header("#SBATCH --gres gpu:1 --gpus-per-node=1 --gpu-bind=closest")},
        {"gpu": 1, **header("#SBATCH --gpus=a100:2", nodes_per_block=2)},
        {"memory": "none", **header("#SBATCH --mem-per-cpu=2g")},
        header("#SBATCH -N 1 -c 2 --mem=1G # -N 4\n##SBATCH -N 2\n# SBATCH -N 3\n\n"),
        header("#SBATCH --comment='try -N 4'"),
        header("#PBS -l place=scatter:excl,filesystems=home", nodes_per_block=2, **PBS),
        executor(heartbeat_period=60),
        executor(available_accelerators=["0", "1"], cpu_affinity="list:0-3,8:4-7"),
    ],
)
def test_what_works_passes(lab, keys):
    assert lab.on_batch_nodes(**keys).findings() == []


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        ({}, 600),
        ({"parsl": PBS}, 1200),
        ({"parsl": {"provider": "local"}}, None),
        (provider(walltime="48:30:59"), 174600),
        (provider(walltime="00:00:00"), None),
        (header("#SBATCH -t 90"), 5400),
        (header("#PBS -l walltime=2:00:00", **PBS), 7200),
    ],
)
def test_a_block_lives_as_long_as_the_scheduler_is_told(lab, keys, seconds):
    assert workload(lab.on_batch_nodes(**keys)).workers.walltime == seconds


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1:30", 90), ("1:00:00", 3600), ("2-1", 176400), ("1-0:30", 88200), ("1-0:0:5", 86405), ("UNLIMITED", None)],
)
def test_each_of_slurms_forms_of_time_is_read(text, seconds):
    assert directives.slurm_seconds(text) == seconds


@pytest.mark.parametrize(
    ("directive", "on_each"), [("--gpus=6", 3), ("-G a100:8", 4), ("--gpus-per-node=3", 3), ("--gres=gpu:a100:2", 2)]
)
def test_only_slurms_gpus_option_counts_over_all_of_a_blocks_nodes(lab, directive, on_each):
    block = workload(lab.on_batch_nodes(**header(f"#SBATCH {directive}", nodes_per_block=2)))

    assert block.pod.requests["nvidia.com/gpu"] == on_each


def test_a_block_has_the_workers_of_all_of_its_nodes(lab):
    block = workload(lab.on_batch_nodes(parsl={"nodes_per_block": 2}))

    assert (block.hosts, block.workers.each) == (2, 4)


@pytest.mark.parametrize(
    ("workers", "given", "expected"),
    [
        (2, {"CUDA_VISIBLE_DEVICES": "GPU-a1,GPU-b2"}, ["GPU-a1", "GPU-b2"]),
        (1, {"CUDA_VISIBLE_DEVICES": "1,3"}, ["1,3"]),
        (4, {"CUDA_VISIBLE_DEVICES": "1,3"}, ["1,", "3,", "1,", "3,"]),
        (2, {}, ["0", "1"]),
    ],
)
def test_workers_on_a_shared_node_divide_the_devices_that_the_scheduler_names(lab, workers, given, expected):
    lab.on_batch_nodes(vcpu=4, gpu=2, parsl=PBS | {"workers": workers})
    entries = arguments_of(lab, "HighThroughputExecutor")["available_accelerators"]

    shell = subprocess.run(f"echo {' '.join(entries)}", shell=True, env=given, capture_output=True, text=True)

    assert shell.stdout.split() == expected


def test_a_pinned_pbs_block_has_its_nodes_to_itself(lab):
    lab.on_batch_nodes(gpu=1, accelerator_cpus="auto", max_runners="auto", parsl=PBS)

    arguments = arguments_of(lab, "PBSProProvider")

    assert (arguments["scheduler_options"], arguments["max_blocks"]) == ("#PBS -l place=excl", 2)


def test_a_block_on_kubernetes_cannot_have_several_nodes(lab):
    lab.on_batch_nodes(image="acme/work:1", parsl={"provider": "kubernetes", "nodes_per_block": 2})

    assert "a block on Kubernetes is one pod" in [found.message for found in lab.findings()]


def test_a_def_can_remove_an_argument_that_it_inherits(lab):
    lab.on_batch_nodes(**provider(scheduler_options={"$patch": "delete"}))
    inherited = "      provider_args: {scheduler_options: '#SBATCH --nice', qos: low}\n"
    lab.replace("clusters.yaml", "    parsl:\n", f"    parsl:\n{inherited}")

    arguments = arguments_of(lab, "SlurmProvider")

    assert (arguments["qos"], arguments.get("scheduler_options")) == ("low", None)


def test_a_block_without_memory_asks_for_none(lab):
    assert "mem_per_node" not in arguments_of(lab.on_batch_nodes(memory="none"), "SlurmProvider")
