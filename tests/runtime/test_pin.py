"""The pinning module as a node has it: one file, and a Python with no packages."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fleetgen.runtime import fleetgen_pin

USABLE = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
pytestmark = pytest.mark.skipif(len(USABLE) < 2, reason="pinning shows only on Linux, with two CPUs")

LOW, HIGH, *_ = [*USABLE, 0, 1]
MODULE = Path(fleetgen_pin.__file__)
PYTHON = [sys.executable, "-S", "-B"]
SHOW = [*PYTHON, "-c", "import os; print(sorted(os.sched_getaffinity(0)))"]
BOTH = {"CUDA_VISIBLE_DEVICES": "0,1"}
FIRST_TASK = {"SLURM_JOB_ID": "7", "SLURM_LOCALID": "0", **BOTH}


def run(*command, shares=f"{HIGH}:{LOW}", **variables):
    env = {"PATH": os.defpath, "PYTHONPATH": str(MODULE.parent), "FLEETGEN_ACCELERATOR_CPUS": shares, **variables}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def launch(*command, **options):
    return run(*PYTHON, MODULE, *command, **options)


@pytest.mark.parametrize(
    ("variables", "cpus"),
    [
        ({"CUDA_VISIBLE_DEVICES": "0"}, [HIGH]),
        ({"CUDA_VISIBLE_DEVICES": "1,"}, [LOW]),
        ({"CUDA_VISIBLE_DEVICES": "1, 0"}, [LOW, HIGH]),
        ({"CUDA_VISIBLE_DEVICES": "6"}, [HIGH]),
        ({"HIP_VISIBLE_DEVICES": "1"}, [LOW]),
        ({"LOCAL_RANK": "1"}, [LOW]),
        ({"LOCAL_RANK": "1", "CUDA_VISIBLE_DEVICES": "1,0"}, [HIGH]),
        ({"LOCAL_RANK": "-1", "CUDA_VISIBLE_DEVICES": "0,1"}, [LOW, HIGH]),
        ({"SLURM_LOCALID": "1"}, [LOW]),
        ({"OMPI_COMM_WORLD_LOCAL_RANK": "1", "SLURM_LOCALID": "0", **BOTH}, [LOW]),
        ({"LOCAL_RANK": "0", "OMPI_COMM_WORLD_LOCAL_RANK": "1", "SLURM_LOCALID": "1", **BOTH}, [HIGH]),
        ({"OMPI_COMM_WORLD_LOCAL_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "2", **BOTH}, [HIGH]),
        ({"OMPI_COMM_WORLD_LOCAL_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "1", **BOTH}, [LOW, HIGH]),
        (FIRST_TASK, [LOW, HIGH]),
        ({"SLURM_STEP_TASKS_PER_NODE": "2(x2),1", "SLURM_NODEID": "1", **FIRST_TASK}, [HIGH]),
        ({"SLURM_STEP_TASKS_PER_NODE": "2(x2),1", "SLURM_NODEID": "2", **FIRST_TASK}, [LOW, HIGH]),
        ({"ROCR_VISIBLE_DEVICES": "1"}, [LOW]),
        ({"ROCR_VISIBLE_DEVICES": "3,2", "HIP_VISIBLE_DEVICES": "1"}, [HIGH]),
        ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "0"}, [LOW]),
        ({"ROCR_VISIBLE_DEVICES": "1,2,4", "HIP_VISIBLE_DEVICES": "2,0", "LOCAL_RANK": "1"}, [LOW]),
    ],
)
def test_the_launcher_pins_a_command_to_the_cpus_of_its_accelerators(variables, cpus):
    result = launch(*SHOW, **variables)

    assert (json.loads(result.stdout), result.stderr) == (cpus, "")


@pytest.mark.parametrize(
    ("options", "cpus", "warning"),
    [
        ({"shares": f"{LOW},8000-8002", "LOCAL_RANK": "0"}, [LOW], f"may not use the CPUs 8000-8002; pinned to {LOW}"),
        ({"shares": "8000-8002", "LOCAL_RANK": "0"}, USABLE, "may use none of the CPUs 8000-8002"),
        ({"shares": "", "LOCAL_RANK": "0"}, USABLE, "FLEETGEN_ACCELERATOR_CPUS is not set"),
        ({"shares": "7-0", "LOCAL_RANK": "0"}, USABLE, "'7-0' is not a cpulist"),
        ({"shares": "0xff", "LOCAL_RANK": "0"}, USABLE, "'0xff' is not a cpulist"),
        ({"CUDA_VISIBLE_DEVICES": "GPU-8a1f"}, USABLE, "GPU-8a1f are not indices"),
        ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "1"}, USABLE, "past the end of ROCR_VISIBLE_DEVICES"),
        ({"SLURM_JOB_ID": "7", "SLURM_LOCALID": "0"}, USABLE, "neither CUDA_VISIBLE_DEVICES nor LOCAL_RANK"),
        ({"LOCAL_RANK": "first"}, USABLE, "LOCAL_RANK is 'first'"),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, USABLE, "neither CUDA_VISIBLE_DEVICES nor LOCAL_RANK"),
        ({}, USABLE, "neither CUDA_VISIBLE_DEVICES nor LOCAL_RANK"),
    ],
)
def test_what_cannot_be_pinned_gives_one_warning_and_the_command_still_runs(options, cpus, warning):
    result = launch(*SHOW, **options)

    assert json.loads(result.stdout) == cpus
    [line] = result.stderr.splitlines()
    assert warning in line


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["--", "sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE),
        (["no-such-command"], 127),
        ([os.devnull], 126),
        ([], 1),
    ],
)
def test_the_launcher_ends_as_its_command_does(command, status):
    result = launch(*command, LOCAL_RANK="0")

    assert result.returncode == status
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("driver", "cpus"), [(os.devnull, [LOW]), ("/no/such/driver", [HIGH])])
def test_cudas_variable_counts_within_rocrs_only_on_amd(driver, cpus):
    program = f"import fleetgen_pin as module; module._AMD_DRIVER = {driver!r}; print(sorted(module.pin()))"
    result = run(*PYTHON, "-c", program, CUDA_VISIBLE_DEVICES="0", ROCR_VISIBLE_DEVICES="1")

    assert json.loads(result.stdout) == cpus


def test_a_launched_command_can_launch_another_on_other_cpus():
    result = launch("env", "CUDA_VISIBLE_DEVICES=1", *PYTHON, MODULE, *SHOW, CUDA_VISIBLE_DEVICES="0")

    assert json.loads(result.stdout) == [LOW]


def test_once_imported_it_moves_every_thread_whenever_the_devices_change():
    program = """
import json, os, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
def show():
    print(json.dumps([sorted(os.sched_getaffinity(int(thread))) for thread in os.listdir("/proc/self/task")]))
import fleetgen_pin; show()
os.environ["CUDA_VISIBLE_DEVICES"] = "1"; show()
del os.environ["CUDA_VISIBLE_DEVICES"]; show()
fleetgen_pin.pin(["2"]); show()
os.environ["LOCAL_RANK"] = "1"; show()
"""
    result = run(*PYTHON, "-c", program, CUDA_VISIBLE_DEVICES="0")

    assert result.stderr == ""
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        [c, c] for c in ([HIGH], [LOW], USABLE, [HIGH], [LOW])
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cpus"),
    [
        (["--ntasks=2", "--gpus-per-node=2"], [[HIGH], [LOW]]),
        (["--ntasks=2", "--gpus-per-task=1"], [[HIGH], [LOW]]),
        (["--ntasks=1", "--gpus-per-node=2"], [[LOW, HIGH]]),
    ],
)
def test_each_task_of_a_real_slurm_gets_the_cpus_of_its_gpus(slurm, options, cpus):
    env = os.environ | slurm.env | {"FLEETGEN_ACCELERATOR_CPUS": f"{HIGH}:{LOW}"}
    printed = slurm.run("srun", "--nodelist=n1", "--nodes=1", "--label", *options, *PYTHON, MODULE, *SHOW, env=env)

    assert [json.loads(line.partition(":")[2]) for line in sorted(printed.splitlines())] == cpus
