import json
import subprocess
import sys
import sysconfig

import pytest

from tests.support.sandbox import CLUSTERS, H100


def test_each_named_host_gets_a_job_that_holds_all_of_its_gpus(project):
    project.replace(CLUSTERS, "nodes: 4,", 'hosts: "a[1-4]",').replace(CLUSTERS, "nodes: 2,", 'hosts: "c[1-2]",')
    project.append(H100, "link_scan: {default: false, west: true}").append(CLUSTERS, "link_scan: {image: jax}", 4)
    pods = [job["spec"]["template"]["spec"] for job in project.documents("west", "diagnostics/h100.yaml")[1:]]
    assert [pod["nodeSelector"]["kubernetes.io/hostname"] for pod in pods] == ["a1", "a2", "a3", "a4", "c1", "c2"]
    assert {pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] for pod in pods} == {"8"}
    assert "diagnostics/h100.yaml" not in project.files("east")


def test_a_scan_of_several_gpus_has_shared_memory_without_a_size_limit(project):
    project.append(H100, "link_scan: {image: jax}")
    pod = project.documents("east", "diagnostics/h100.yaml")[1]["spec"]["template"]["spec"]
    [name] = [one["name"] for one in pod["containers"][0]["volumeMounts"] if one["mountPath"] == "/dev/shm"]
    assert {"name": name, "emptyDir": {"medium": "Memory"}} in pod["volumes"]


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ("link_scan: true", "missing-key"),
        ("link_scan: {image: jax}", "missing-key"),
        ("link_scan: {image: jax, workload: jobset, schedule: '@daily'}", "invalid-value"),
        ("link_scan: {image: jax, gke_node_pool: a, schedule: '0 24 * * *'}", "invalid-value"),
    ],
)
def test_a_scan_that_could_not_start_is_refused(project, keys, rule):
    project.replace(CLUSTERS, "  east:\n", "  east:\n    tpu: {provisioner: none}\n")
    project.write(
        "defs/tpu/t.yaml",
        f"runner: {{name: t, engine: none, instance_type: ct5p-hightpu-4t, tpu_topology: 2x2x2, {keys}}}",
    )
    assert project.rules() == [rule]


@pytest.mark.slow
def test_a_jobs_command_and_files_scan_where_fleetgen_is_not_installed(project, tmp_path):
    project.append(H100, "link_scan: {image: jax, max_restarts: 3, run_deadline: 1m, slow_fraction: 0.25}")
    config_map, job = project.documents("west", "diagnostics/h100.yaml")
    container = job["spec"]["template"]["spec"]["containers"][0]
    mount = container["volumeMounts"][0]["mountPath"]
    (tmp_path / "linkscan").mkdir()
    for name, text in config_map["data"].items():
        (tmp_path / "linkscan" / name).write_text(text, encoding="utf-8")

    # A bare environment that borrows JAX. It would borrow an installed fleetgen too, so that name is blocked.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (tmp_path / "fleetgen.py").write_text("raise ImportError('fleetgen is not installed')")
    env = {"PATH": str(tmp_path / "bare" / "bin"), "PYTHONPATH": f"{tmp_path}:{sysconfig.get_path('purelib')}"}
    assert subprocess.run(["python3", "-c", "import fleetgen"], env=env, capture_output=True).returncode == 1

    command = [word.replace(mount, str(tmp_path / "linkscan")) for word in container["command"]]
    here = ["--backend=cpu", f"--output={tmp_path}/result.json", f"--termination-log={tmp_path}/termination"]
    done = subprocess.run([*command, *here], env=env, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads((tmp_path / "result.json").read_text())
    assert [link["status"] for link in result["links"]] == ["ok"] * 28
    assert json.loads(done.stdout.splitlines()[-1]) == result
