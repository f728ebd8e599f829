"""The real chart and the real container hook make the pods that fleetgen judges."""

import json
import os
import subprocess
import time

import pytest

from tests.cluster.test_helm import run
from tests.support import needs
from tests.support.pods import load_all
from tests.support.sandbox import CLUSTERS, H100

pytestmark = pytest.mark.slow
JOB = {"container": {"image": "work"}, "services": [{"contextName": "database", "image": "postgres"}]}
POD = """\
    env: {TEAM: ml}
    pod:
      metadata: {labels: {team: ml}}
      spec:
        containers:
          - {name: MAIN, volumeMounts: [{name: cache, mountPath: /cache}]}
          - {name: side, image: side, resources: {limits: {cpu: 250m, memory: 64Mi}}}
        volumes: [{name: cache, emptyDir: {}}]
    """


@pytest.fixture
def chart():
    return needs.checkout("ARC_CHART")


@pytest.fixture
def hook():
    script = needs.checkout("ARC_HOOK") / "packages/k8s/dist/index.js"
    needs.programs("node")
    return script


def rendered_by_helm(chart, project, namespace):
    values = project.write("values.yaml", project.files("west")["values/h100.yaml"].encode()).root / "values.yaml"
    text = run(project.root.parent, "helm", "template", "arc-h100", chart, "-n", namespace, "-f", values)
    values.unlink()
    objects = load_all(text)
    return objects, next(one["spec"]["template"] for one in objects if one["kind"] == "AutoscalingRunnerSet")


def modelled(project, role):
    return next(one.root.data for one in project.build("west").deployments["west"].contents.pods if one.role == role)


def outline(spec):
    """What the rules read of a pod, without the token that admission mounts."""

    def own(items):
        return [one for one in items if not one["name"].startswith("kube-api-access")]

    def container(one):
        mounts = {mount["mountPath"]: mount["name"] for mount in own(one.get("volumeMounts", []))}
        return one["name"], one.get("resources", {}), one.get("restartPolicy"), mounts

    return {
        "containers": [container(one) for one in spec["containers"]],
        "initContainers": [container(one)[:3] for one in spec.get("initContainers", [])],
        "volumes": {one["name"]: sorted(one) for one in own(spec.get("volumes", []))},
        "tolerations": [one for one in spec.get("tolerations", []) if "tolerationSeconds" not in one],
        **{key: spec.get(key) or None for key in ("nodeSelector", "affinity", "securityContext", "restartPolicy")},
    }


def prepare_job(hook, live, namespace, runner_pod, home):
    """Runs the hook as the runner container would, and returns the pod. No node ever starts that, so it is stopped."""
    [runner] = [one for one in runner_pod["containers"] if one["name"] == "runner"]
    env = {one["name"]: one.get("value", "") for one in runner["env"]}
    folder, file = os.path.split(env["ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE"])
    [mount] = [one["name"] for one in runner["volumeMounts"] if one["mountPath"] == folder]
    [name] = [one["configMap"]["name"] for one in runner_pod["volumes"] if one["name"] == mount]
    (home / file).write_text(
        live.plane.request("GET", f"/api/v1/namespaces/{namespace}/configmaps/{name}")["data"][file]
    )
    env |= {
        "PATH": os.environ["PATH"],
        "KUBECONFIG": live.kubeconfig_of(runner_pod["serviceAccountName"], namespace),
        "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE": str(home / file),
        "ACTIONS_RUNNER_POD_NAME": "runner-1",
        "RUNNER_WORKSPACE": str(home / "_work/repository"),
    }
    call = {"command": "prepare_job", "responseFile": str(home / "response"), "args": JOB}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["node", hook], env=env, text=True, **pipes) as child:
        try:
            child.stdin.write(json.dumps(call) + "\n")
            child.stdin.close()
            deadline = time.monotonic() + 120
            while not (pods := live.plane.request("GET", f"/api/v1/namespaces/{namespace}/pods")["items"]):
                assert child.poll() is None, child.stdout.read()
                assert time.monotonic() < deadline
                time.sleep(0.2)
        finally:
            child.kill()
    [pod] = pods
    return pod


@pytest.mark.parametrize("has_limit_range", [False, True])
def test_the_real_hook_creates_the_intended_job_pod_as_the_charts_service_account(
    chart, hook, live, project, namespace, tmp_path, has_limit_range
):
    if has_limit_range:
        project.with_limit_range()
    project.append(H100, POD.replace("MAIN", "$job"))
    objects, template = rendered_by_helm(chart, project, namespace)
    manifests = (one for path, text in project.files("west").items() if "manifests/" in path for one in load_all(text))
    live.apply(*objects, *(one for one in manifests if "namespace" in one["metadata"]))

    pod = prepare_job(hook, live, namespace, template["spec"], tmp_path)

    job = pod["spec"]["containers"][0]
    size = {"cpu": "22", "memory": "225Gi", "nvidia.com/gpu": "1"}
    assert (job["name"], job["image"], job["resources"]) == ("job", "work", {"requests": size, "limits": size})
    assert {"name": "TEAM", "value": "ml"} in job["env"]
    assert pod["spec"]["nodeSelector"]["node-fleet"] == "p5"
    assert pod["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
    assert pod["status"]["qosClass"] == ("Guaranteed" if has_limit_range else "Burstable")
    [service] = [one for one in pod["spec"]["containers"] if one["image"] == "postgres"]
    assert service["resources"].get("limits") == ({"cpu": "100m", "memory": "128Mi"} if has_limit_range else None)
    pod["spec"]["containers"].remove(service)
    model = modelled(project, "the job pod")
    assert outline(model["spec"]) == outline(pod["spec"])
    assert model["metadata"]["labels"].items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize("mode", ["none", "dind", "kubernetes", "kubernetes-novolume"])
def test_the_real_chart_makes_the_runner_pod_and_the_service_account_that_fleetgen_expects(chart, project, mode):
    claim = "work_volume: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
    project.replace(CLUSTERS, "    runner_fleet: control\n", f"    runner_fleet: control\n    {claim}\n")
    project.replace(H100, "west: 48", "west: 6").append(H100, f"container_mode: {mode}")
    project.append(H100, POD.replace("MAIN", "$job" if mode.startswith("kubernetes") else "runner"))
    objects, template = rendered_by_helm(chart, project, "arc-runners")
    for one in template["spec"]["containers"]:  # as admission does, and the model has it after that
        one["resources"].setdefault("requests", one["resources"].get("limits"))
    assert outline(modelled(project, "the runner pod")["spec"]) == outline(template["spec"])
    [expected] = project.build("west").deployments["west"].contents.charts[0].creates()
    assert [one["metadata"]["name"] for one in objects if one["kind"] == "ServiceAccount"] == [expected.name]
