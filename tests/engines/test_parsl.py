"""Real Parsl, loading the generated module unedited."""

import os
import runpy

import pytest

from tests.support.sandbox import environment

pytestmark = pytest.mark.slow


def path_with(folder):
    return f"{folder}{os.pathsep}{environment()['PATH']}"


def test_block_id_sends_serial_tasks_to_the_newest_block_and_workers_are_pinned_as_written(lab, cpus, drive):
    low, high = cpus
    note = "it's $HOME; `id` {x}"
    lab.define("parsl", min_runners=2, selector="block_id", accelerator_cpus=[high, low], env={"NOTE": note})

    seen = drive("parsl_tasks.py", lab.root, lab.parsl_module(), 2, 2)

    workers = {(one["block"], one["rank"]): (one["devices"], one["cpus"]) for one in seen["together"]}
    assert workers == {(block, rank): (str(rank), [[high], [low]][rank]) for block in "01" for rank in (0, 1)}
    assert [one["block"] for one in seen["serial"]] == ["1"] * 20
    assert {one["note"] for one in seen["together"]} == {note}


def test_workers_that_share_gpus_use_all_of_them_although_parsl_counts_the_gpus(lab, drive):
    lab.define("parsl", min_runners=1, max_runners=1, parsl={"workers": 4}, env={"PARSL_CORES": "4"})
    programs = lab.stand_in("nvidia-smi", "echo 'GPU 0: A100'; echo 'GPU 1: A100'")

    seen = drive("parsl_tasks.py", lab.root, lab.parsl_module(), 1, 4, PATH=path_with(programs))

    assert {one["rank"]: one["devices"].rstrip(",") for one in seen["together"]} == {0: "0", 1: "1", 2: "0", 3: "1"}


def test_slurm_is_given_the_shape_the_location_and_the_affinity(lab, drive):
    arguments = {"partition": "gpu", "walltime": "04:00:00", "constraint": "ib", "scheduler_options": "#SBATCH --nice"}
    lab.define(
        "parsl",
        min_runners=1,
        disk_size=10,
        accelerator_cpus=["4-7", "0-3"],
        location={"rack": ["r1", "r2"], "host": ["r1n1", "r2n1"]},
        parsl={"provider": "slurm", "provider_args": arguments},
    )
    lab.stand_in("sacct", "")
    lab.stand_in("scancel", "")
    programs = lab.stand_in("sbatch", 'cp "$1" copy.sh; mv copy.sh submitted.sh; echo Submitted batch job 7')

    script = drive("parsl_submit.py", lab.root, lab.parsl_module(), PATH=path_with(programs))

    header = script[: next(i for i, line in enumerate(script) if line and not line.startswith("#"))]
    flags = {line.removeprefix("#SBATCH ") for line in header if line.startswith("#SBATCH")}
    assert {flag for flag in flags if not flag.startswith(("--job-name", "--output", "--error"))} == {
        *("--nodes=1", "--ntasks-per-node=1", "--cpus-per-task=8", "--mem=8g", "--gpus-per-node=2", "--tmp=10240M"),
        *("--partition=gpu", "--time=240", "--nice", "--exclusive", "--nodelist=r1n1,r2n1", "--constraint=(r1|r2)&ib"),
    }
    [pool] = [line for line in script if "process_worker_pool" in line]
    for option in ("--max_workers_per_node=2", "--cpu-affinity list:4-7:0-3", "--available-accelerators 0 1"):
        assert option in pool


def test_the_kubernetes_provider_accepts_the_types_of_its_arguments(lab, monkeypatch):
    from parsl.errors import OptionalModuleMissing

    arguments = {"user_id": 1000, "group_id": 100, "persistent_volumes": [["data", "/data"]], "namespace": "batch"}
    lab.define("parsl", image="acme/work:1", disk_size=10, parsl={"provider": "kubernetes", "provider_args": arguments})
    monkeypatch.setattr("parsl.providers.kubernetes.kube._kubernetes_enabled", False)

    with pytest.raises(OptionalModuleMissing):  # it comes after the type check, and before any kubeconfig is read
        runpy.run_path(lab.parsl_module())["make_config"]()
