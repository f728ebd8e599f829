"""Real Parsl, loading the generated module unedited."""

import inspect
import os
import runpy

import pytest

from fleetgen.engines.parsl import rules
from tests.support.pages import files_of
from tests.support.sandbox import Sandbox, environment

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


def test_pbs_is_asked_for_the_blocks_nodes_and_their_size(lab, drive):
    arguments = {"queue": "prod", "account": "science", "walltime": "01:30:00", "select_options": "system=big"}
    arguments["scheduler_options"] = "#PBS -l filesystems=home:eagle"
    launcher = {"type": "mpiexec", "bind_cmd": "--cpu-bind", "overrides": "--depth=16 --ppn 1"}
    parsl = {"provider": "pbspro", "nodes_per_block": 2, "launcher": launcher, "address": {"interface": "lo"}}
    parsl |= {"provider_args": arguments, "executor_args": {"cpu_affinity": "alternating"}}
    lab.on_batch_nodes(vcpu=8, memory="60Gi", gpu=4, min_runners=1, parsl=parsl)
    lab.stand_in("qstat", """echo '{"Jobs": {"7.pbs": {"job_state": "Q"}}}'""")
    lab.stand_in("qdel", "")
    programs = lab.stand_in("qsub", 'echo $1 $2 $3 $4 > flags; cp "$5" copy.sh; mv copy.sh submitted.sh; echo 7.pbs')

    script = drive("parsl_submit.py", lab.root, lab.parsl_module(), PATH=path_with(programs))

    assert lab.read("flags") == "-q prod -A science\n"
    assert [line.removeprefix("#PBS -l ") for line in script if line.startswith("#PBS -l ")] == [
        *("walltime=01:30:00", "select=2:ncpus=8:mem=61440mb:ngpus=4:system=big"),
        *("place=scatter", "filesystems=home:eagle"),
    ]
    assert any(line.startswith("mpiexec --cpu-bind none --depth=16 --ppn 1 ") for line in script)
    [pool] = [line for line in script if "process_worker_pool" in line]
    for option in ("-a 127.0.0.1", "--cpu-affinity alternating", "--available-accelerators 0 1 2 3"):
        assert option in pool


@pytest.mark.parametrize("launcher", rules.LAUNCHER_ARGUMENTS)
def test_each_launcher_is_made_with_all_of_its_arguments(lab, launcher):
    given = {name: False if name in ("debug", "fail_on_any") else "x" for name in rules.LAUNCHER_ARGUMENTS[launcher]}
    lab.define("parsl", parsl={"launcher": {"type": launcher, **given}})

    made = runpy.run_path(lab.parsl_module())["make_config"]().executors[0].provider.launcher

    assert type(made).__name__.lower() == f"{launcher.replace('_', '')}launcher"
    assert vars(made) == given


def test_the_executor_accepts_the_types_of_its_arguments(lab, monkeypatch):
    arguments = {"worker_port_range": [50000, 50100], "working_dir": 2026, "cores_per_worker": 2, "encrypted": False}
    lab.define("parsl", gpu=0, parsl={"address": "hostname", "executor_args": arguments})
    monkeypatch.setattr("platform.node", lambda: "localhost")

    [executor] = runpy.run_path(lab.parsl_module())["make_config"]().executors

    assert (executor.address, executor.worker_port_range) == ("127.0.0.1", (50000, 50100))
    assert (executor.working_dir, executor.workers_per_node, executor.max_workers_per_node) == ("2026", 4, 4)


def test_every_argument_that_passes_is_one_that_parsl_takes():
    from parsl import HighThroughputExecutor, providers

    classes = {name.lower().removesuffix("provider"): getattr(providers, name) for name in providers.__all__}
    known = {classes[name]: arguments for name, arguments in rules.PROVIDER_ARGUMENTS.items()}

    for made, arguments in (known | {HighThroughputExecutor: rules.EXECUTOR_ARGUMENTS}).items():
        assert set(arguments) <= set(inspect.signature(made).parameters)


def test_parsl_loads_the_examples_of_the_docs(lab, tmp_path, monkeypatch):
    project = Sandbox(tmp_path / "docs", files_of("parsl.md"))
    (module := tmp_path / "hpc.py").write_text(project.files("lab")["parsl/hpc.py"], encoding="utf-8")
    monkeypatch.setenv("PATH", path_with(lab.stand_in("sacct", "")))
    for function in ("address_by_interface", "address_by_hostname"):
        monkeypatch.setattr(f"parsl.addresses.{function}", lambda *_: "127.0.0.1")

    executors = runpy.run_path(str(module))["make_config"]().executors

    assert {
        one.label: (one.provider.max_blocks, one.provider.nodes_per_block, one.workers_per_node) for one in executors
    } == {
        "pbs": (1, 10, 4),
        "wide": (4, 2, 32),
        "small": (80, 1, 1),
    }
