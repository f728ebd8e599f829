"""A scan under the real Job controller. The test plays the kubelet: it runs the scanner, and reports on its pod."""

import json
import signal
import time

import pytest

from scripts.control_plane import PROGRAMS, control_plane
from tests.runtime.linkscan.conftest import node, scripted_node  # noqa: F401
from tests.support import needs
from tests.support.sandbox import CLUSTERS
from tests.support.slurm import wait_until

pytestmark = pytest.mark.slow

DEADLINE = 4
SLICE = f"""\
    runner:
      name: slice
      engine: none
      instance_type: ct6e-standard-4t
      tpu_topology: 4x4
      link_scan: {{gke_node_pool: a, deadline: {DEADLINE}}}
    """
PODS = "/api/v1/namespaces/default/pods"


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    needs.programs(*PROGRAMS, "kube-controller-manager")
    with control_plane(tmp_path_factory.mktemp("jobs")) as plane, plane.controllers("job-controller"):
        yield plane


def started(plane, project, name, **changes):
    """The pods of the rendered Job, by index. They all run."""
    project.replace(CLUSTERS, "region: us-east-2", "region: us-east-2\n    modules: [pools, cpu]")
    project.append(CLUSTERS, "gke: {modules: [tpu], nodepools: {provisioner: none}, link_scan: {image: jax}}")
    job = project.write("defs/tpu/slice.yaml", SLICE).documents("gke", "diagnostics/slice.yaml")[-1]
    job["metadata"]["name"], job["spec"] = name, job["spec"] | changes
    plane.kubectl("create", "-f", "-", text=json.dumps(job)).check_returncode()
    wait_until(lambda: len(pods_of(plane, name)) == 4, "the Job's pods")
    for pod in pods_of(plane, name):
        report(plane, pod, "Running")
    return pods_of(plane, name)


def pods_of(plane, job):
    pods = plane.request("GET", f"{PODS}?labelSelector=job-name%3D{job}")["items"]
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def report(plane, pod, phase):
    plane.request("PATCH", f"{PODS}/{pod['metadata']['name']}/status", {"status": {"phase": phase}})


def status_of(plane, job):
    return plane.request("GET", f"/apis/batch/v1/namespaces/default/jobs/{job}")["status"]


def test_a_scan_that_passes_its_deadline_keeps_its_pods_and_what_it_found(jobs, project, scripted_node):  # noqa: F811
    pods = started(jobs, project, "late")
    scanner = scripted_node.start("--inject corrupt:0,0-1,0 --inject hang:0,1-0,2")
    scanner.wait_for("wedged")
    time.sleep(pods[0]["spec"]["activeDeadlineSeconds"] + 1)
    scanner.process.send_signal(signal.SIGTERM)
    for pod in pods:
        report(jobs, pod, "Failed")
    wait_until(lambda: status_of(jobs, "late").get("failed") == 4, "the Job to fail")

    assert len(pods_of(jobs, "late")) == 4
    status, result = scanner.finish()
    assert (status, [link["status"] for link in result["links"]].count("corrupt")) == (3, 1)


@pytest.mark.parametrize(
    ("name", "changes", "left"), [("ours", {}, 4), ("plain", {"backoffLimitPerIndex": None, "backoffLimit": 0}, 1)]
)
def test_a_pod_that_fails_does_not_take_the_others_with_it(jobs, project, name, changes, left):
    report(jobs, started(jobs, project, name, **changes)[0], "Failed")
    wait_until(lambda: status_of(jobs, name).get("failedIndexes") or status_of(jobs, name).get("conditions"), "the Job")
    wait_until(lambda: len(pods_of(jobs, name)) == left, "the pods")
