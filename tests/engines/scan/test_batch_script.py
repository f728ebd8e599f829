"""The scan of a runner on Slurm or PBS."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sandbox import CLUSTERS, Sandbox
from tests.support.slurm import wait_until

SCRIPT = "diagnostics/a.sh"
WITH_JAX = f"export PATH={Path(sys.executable).parent}:$PATH"


def lab(root, parsl=(), hosts="n[1-2]", **keys):
    inventory = {"instance_type": "node", **({"hosts": hosts} if hosts else {"nodes": 2})}
    cluster = {"region": "on-prem", "nodepools": {"provisioner": "none"}, "inventory": [inventory]}
    links = ["X NV4 SYS SYS", "NV4 X SYS SYS", "SYS SYS X NV4", "SYS SYS NV4 X"]
    machine = {"name": "node", "vcpu": 16, "memory": "64Gi", "accelerators": {"count": 4}, "links": links}
    runner = {"name": "a", "engine": "parsl", "instance_type": "node", "vcpu": 2, "memory": "1Gi", "gpu": 1}
    runner |= {"max_runners": 1, "link_scan": True, "parsl": {"provider": "slurm", **dict(parsl)}} | keys
    files = {CLUSTERS: {"clusters": {"lab": cluster}}, "defs/m/a.yaml": {"runner": runner}}
    files["defs/m/node.yaml"] = {"machine": machine}
    return Sandbox(root, {name: json.dumps(data) for name, data in files.items()})


def directives(project, prefix="#SBATCH "):
    lines = project.files("lab")[SCRIPT].splitlines()
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]


def saved(project):
    (project.root / "a.sh").write_text(project.files("lab")[SCRIPT])
    return project.root / "a.sh"


def test_it_needs_no_image_and_renders_no_job(tmp_path):
    project = lab(tmp_path)
    assert project.findings() == []
    assert [path for path in project.files("lab") if path.startswith("diagnostics/")] == [SCRIPT]


def test_it_asks_for_one_whole_node_where_the_runners_blocks_go(tmp_path):
    arguments = {"partition": "gpu", "account": "lab", "qos": "low", "constraint": "hbm80", "walltime": "00:45:00"}
    arguments["scheduler_options"] = "#SBATCH --gpus-per-node a100:1 --mail-type=NONE\n#SBATCH --gres=scratch:10"
    project = lab(tmp_path, {"provider_args": arguments, "nodes_per_block": 2})
    assert " ".join(directives(project)) == (
        "--mail-type=NONE --job-name=scan-a --output=scan-a-%j.log --partition=gpu --account=lab --qos=low "
        "--constraint=hbm80 --time=45 --nodes=1 --ntasks=1 --gres=scratch:10,gpu:a100:4 --mem=0 --exclusive"
    )


def test_a_deadline_wins_and_a_runner_without_memory_asks_for_none(tmp_path):
    found = directives(lab(tmp_path, memory="none", link_scan={"deadline": "3h"}, location={"host": "n2"}))
    assert {"--time=180", "--nodelist=n2"} <= set(found)
    assert not any(one.startswith("--mem") for one in found)


def test_without_named_hosts_it_says_why_it_cannot_submit_to_each(tmp_path):
    done = subprocess.run(["bash", saved(lab(tmp_path, hosts=None)), "submit"], capture_output=True, text=True)
    assert (done.returncode, "does not name" in done.stderr) == (2, True)


PBS = {"queue": "debug", "account": "lab", "select_options": "system=polaris", "walltime": "01:30:00"}


@pytest.mark.parametrize(
    ("own", "kept"),
    [
        ("-l filesystems=home:eagle", ["-l filesystems=home:eagle"]),
        ("-l place=scatter", []),
        ("-lplace=scatter -m n", ["-m n"]),
        ("-l filesystems=home,place=scatter", ["-l filesystems=home"]),
        ("-l place=scatter,filesystems=home", ["-l filesystems=home"]),
    ],
)
def test_pbs_is_asked_for_one_whole_node(tmp_path, own, kept):
    project = lab(tmp_path, {"provider": "pbspro", "provider_args": PBS | {"scheduler_options": f"#PBS {own}"}})
    assert directives(project, "#PBS ") == [
        *kept,
        *("-N scan-a", "-q debug", "-A lab", "-j oe"),
        *("-l select=1:ncpus=2:ngpus=4:system=polaris", "-l place=excl", "-l walltime=01:30:00"),
    ]


@pytest.mark.slow
def test_a_stand_in_for_qsub_gets_a_job_for_the_host_that_rehearses(tmp_path):
    project = lab(tmp_path, {"provider": "pbspro", "provider_args": PBS}, hosts="n1", link_scan={"setup": WITH_JAX})
    # PBS gives a script no arguments, and starts it in the user's home.
    run = 'echo "$@" > request; PBS_JOBID=7.pbs PBS_O_WORKDIR=$PWD env -C / bash "${@: -1}"'
    project.write("bin/qsub", f"#!/bin/bash\n{run}\n")
    (tmp_path / "bin/qsub").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}/bin:{os.defpath}"}

    subprocess.run(["bash", saved(project), "submit", "--backend=cpu"], cwd=tmp_path, env=env, check=True)

    assert "-v FLEETGEN_SCAN_FLAGS -l select=1:ncpus=2:ngpus=4:system=polaris:host=n1 " in project.read("request")
    assert project.json("scan", "report", "scan-a-7.pbs.json")["backend"] == "cpu"


@pytest.mark.slow
def test_on_a_real_slurm_each_node_is_rehearsed_with_all_its_gpus(slurm, tmp_path):
    arguments = {"gres": "gpu:a100:1", "worker_init": 'echo "GPUs $CUDA_VISIBLE_DEVICES, $# arguments"'}
    project = lab(tmp_path, {"provider_args": arguments}, link_scan={"setup": WITH_JAX})
    (tmp_path / "scratch").mkdir()
    env = os.environ | slurm.env | {"TMPDIR": str(tmp_path / "scratch"), "PYTHONPATH": ""}

    slurm.run("bash", saved(project), "submit", "--backend=cpu", "--inject=slow:2-3", cwd=tmp_path, env=env)
    wait_until(lambda: not slurm.jobs(), "the scans to end")

    logs = sorted(tmp_path.glob("scan-a-*.log"))
    assert [log.read_text().splitlines()[0] for log in logs] == ["GPUs 0,1,2,3, 0 arguments"] * 2
    for files in (logs, sorted(tmp_path.glob("scan-a-*.json"))):
        scans = project.json("scan", "report", *files, status=1)["scans"]
        bad = [[(one["a"], one["b"], one["class"]) for one in scan["links"] if one["status"] != "ok"] for scan in scans]
        assert ([scan["host"] for scan in scans], bad) == (["n1", "n2"], [[([2], [3], "NV4")]] * 2)
    assert slurm.run("scontrol", "show", "job", scans[0]["run_id"]).count("ExitCode=1:0") == 1
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.slow
def test_a_scan_that_slurm_ends_still_leaves_its_result(slurm, tmp_path):
    project = lab(tmp_path, link_scan={"setup": WITH_JAX})
    job = slurm.run("sbatch", "--parsable", saved(project), "--backend=cpu", "--inject=hang:2-3", cwd=tmp_path).strip()
    log = tmp_path / f"scan-a-{job}.log"
    wait_until(lambda: log.exists() and "[1/6]" in log.read_text(), "the first probe")

    slurm.cancel_all()

    result = project.json("scan", "report", log, status=3)
    assert (result["reasons"], result["probes"] > 0) == (["the scan was interrupted"], True)
