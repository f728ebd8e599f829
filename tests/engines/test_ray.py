"""Real Ray, with nothing but what the rendered manifests give a worker's pod."""

import os
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest

from tests.engines.test_ray_clusters import with_accelerators

pytestmark = pytest.mark.slow

LOOPBACK = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def pod_environment(lab):
    """The worker's variables, with its ConfigMap unpacked in place of the mount."""
    [cluster] = lab.documents("lab", "manifests/lab/ray-cluster.yaml")
    [config_map] = lab.documents("lab", "manifests/lab/pin-ray.yaml")
    pod = cluster["spec"]["workerGroupSpecs"][0]["template"]["spec"]
    [volume], [container] = pod["volumes"], pod["containers"]
    [mount] = container["volumeMounts"]
    assert (mount["name"], volume["configMap"]["name"]) == (volume["name"], config_map["metadata"]["name"])
    assert config_map["metadata"]["namespace"] == cluster["metadata"]["namespace"]
    for name, text in config_map["data"].items():
        lab.write(f"mount/{name}", text.encode())
    return {one["name"]: one["value"].replace(mount["mountPath"], str(lab.root / "mount")) for one in container["env"]}


def on_ray(drive, driver, lab, *arguments):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # short, as Ray's sockets go there
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the cloud's metadata address
        return drive(driver, lab.root, *arguments, HOME=home, **LOOPBACK, **pod_environment(lab))


def test_tasks_and_actors_are_pinned_on_every_thread_and_afresh_on_a_reused_worker(lab, cpus, drive):
    low, high = cpus
    seen = on_ray(drive, "ray_tasks.py", lab.define("ray", accelerator_cpu_mask=f"{1 << high:#x},{1 << low}"))
    wanted = {(0,): [high], (1,): [low], (0, 1): [low, high], (): sorted(os.sched_getaffinity(0))}

    assert {tuple(task["gpus"]) for task in seen["tasks"]} == set(wanted)
    assert {tuple(actor["gpus"]) for actor in seen["actors"]} == set(wanted) - {()}
    for one in seen["tasks"] + seen["actors"]:
        assert len(one["threads"]) > 5
        assert one["threads"] == [wanted[tuple(one["gpus"])]] * len(one["threads"]), one["gpus"]

    reused = [(a["gpus"], b["gpus"]) for a, b in pairwise(seen["tasks"]) if a["pid"] == b["pid"]]
    assert any(len(before) == 1 and after != before for before, after in reused), seen["tasks"]


def test_ray_trains_workers_stay_on_the_cpus_of_their_own_gpus(lab, cpus, drive):
    low, high = cpus
    shares = [high, high, low, low]  # with two GPUs each, a worker's rank does not say which are its own
    workers = on_ray(drive, "ray_train.py", lab.define("ray", gpus=4, accelerator_cpus=list(map(str, shares))))

    assert [worker["visible"] for worker in workers] == ["0,1,2,3"] * 2
    assert sorted(worker["with_rank"]["gpus"] for worker in workers) == [[0, 1], [2, 3]]
    for one in (worker[moment] for worker in workers for moment in ("without_rank", "with_rank")):
        assert len(one["threads"]) > 5
        assert one["threads"] == [[shares[one["gpus"][0]]]] * len(one["threads"]), one["gpus"]


@pytest.mark.parametrize(
    ("resource", "name", "units", "env"),
    [
        ("aws.amazon.com/neuron", "neuron_cores", 4, {}),
        ("habana.ai/gaudi", "HPU", 2, {}),
        ("nvidia.com/gpu", "GPU", 2, {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}),
    ],
)
def test_any_accelerator_that_ray_assigns_is_pinned(lab, cpus, drive, resource, name, units, env):
    shares = cpus[::-1]
    with_accelerators(lab, resource, units if units > 2 else 0, accelerator_cpus=list(map(str, shares)), env=env)
    seen = on_ray(drive, "ray_kinds.py", lab, name, units)

    assert [len(work["units"]) for work in seen] == [1, 0, units, units // 2, units // 2]
    for work in seen:
        wanted = sorted({shares[unit * 2 // units] for unit in work["units"]} or os.sched_getaffinity(0))
        assert work["threads"] == [wanted] * len(work["threads"]), work["units"]
