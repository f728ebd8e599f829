"""A HelmRelease with post-renderers gives the pod that real Helm and kustomize make of the real chart."""

import json
import random
import subprocess

import pytest
import yaml

from fleetgen.engines.arc.chart import runner_spec
from tests.support import needs
from tests.support.foreign import VALUES, flux_release, linted

pytestmark = pytest.mark.slow
RUNNER = {"name": "runner", "image": "ghcr.io/actions/actions-runner:2.333.0", "command": ["/home/runner/run.sh"]}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
MODES = [
    None,
    {"type": "dind"},
    {"type": "kubernetes-novolume"},
    {"type": "kubernetes", "kubernetesModeWorkVolumeClaim": CLAIM},
]
SIZE = {"requests": {"cpu": "2"}}
POD = "/spec/template/spec"
OPERATIONS = [
    ("add", f"{POD}/tolerations", [{"key": "ci", "operator": "Exists"}]),
    ("add", f"{POD}/tolerations/-", {"key": "gpu", "operator": "Exists"}),
    ("add", f"{POD}/nodeSelector/zone", "a"),
    ("add", f"{POD}/containers/0/resources", SIZE),
    ("add", f"{POD}/containers/1/resources", SIZE),
    ("add", f"{POD}/containers/0/env/-", {"name": "ADDED", "value": "1"}),
    ("add", f"{POD}/containers/-", {"name": "beside", "image": "busybox"}),
    ("add", f"{POD}/initContainers/1/resources", SIZE),
    ("add", f"{POD}/initContainers/1/args/-", "--mtu=1400"),
    ("add", f"{POD}/volumes/-", {"name": "scratch", "emptyDir": {}}),
    ("replace", f"{POD}/containers/0/image", "example.com/runner:1"),
    ("replace", f"{POD}/serviceAccountName", "own"),
    ("replace", "/spec/maxRunners", 3),
    ("remove", "/spec/maxRunners", None),
    ("remove", "/spec/minRunners", None),
    ("add", "/spec/runnerGroup", "large"),
    ("add", "/spec/listenerTemplate/spec/hostNetwork", True),
]
TARGETS = [
    *[{"kind": "AutoscalingRunnerSet"}] * 4,
    {"group": "actions.github.com", "name": "bu.*"},
    {"kind": "AutoscalingRunnerSet", "name": "other"},
    {"labelSelector": "app.kubernetes.io/component=autoscaling-runner-set"},
    {"kind": "AutoscalingRunnerSet", "labelSelector": "team=ml"},
]


def some_values(chance):
    own = {"nodeSelector": {"pool": "ci"}, "tolerations": [{"key": "a", "operator": "Exists"}]}
    pod = {key: value for key, value in own.items() if chance.random() < 0.6}
    pod["containers"] = [RUNNER | chance.choice([{}, {"env": [{"name": "OWN", "value": "1"}]}])]
    more = {"containerMode": chance.choice(MODES), "minRunners": chance.choice([1, None])}
    more["labels"] = chance.choice([{"team": "ml"}, None])
    return yaml.safe_load(VALUES) | {"template": {"spec": pod}} | {key: value for key, value in more.items() if value}


def some_patch(chance):
    if chance.random() < 0.25:
        spec = chance.choice([{"minRunners": 2}, {"template": {"spec": {"nodeSelector": {"pool": None, "os": "a"}}}}])
        head = {"apiVersion": "actions.github.com/v1alpha1", "kind": "AutoscalingRunnerSet"}
        body = head | {"metadata": {"name": "build", "namespace": "ci"}, "spec": spec}
        return {"patch": yaml.safe_dump(body)} | chance.choice([{}, {"target": TARGETS[0]}])
    name, path, value = chance.choice(OPERATIONS)
    body = [{"op": name, "path": path} | ({} if value is None else {"value": value})]
    return {"target": chance.choice(TARGETS), "patch": chance.choice([yaml.safe_dump, json.dumps])(body)}


def some_renderer(chance):
    image = {"name": chance.choice(["docker", "ghcr.io/actions/actions-runner"]), "newName": "example.com/mirror"}
    return {
        "patches": [some_patch(chance) for _ in range(chance.randint(1, 2))],
        "images": chance.choice([[], [image]]),
    }


def deployed(folder, values, renderers):
    """The AutoscalingRunnerSet's spec, or None if kustomize fails."""
    chart = needs.checkout("ARC_CHART")
    needs.programs("helm", "kubectl")
    command = ["helm", "template", "build", chart, "--namespace=ci", "--values=-", "--kube-version=1.34"]
    text = subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True, check=True).stdout
    for renderer in renderers:
        (folder / "all.yaml").write_text(text)
        (folder / "kustomization.yaml").write_text(yaml.safe_dump({"resources": ["all.yaml"], **renderer}))
        done = subprocess.run(["kubectl", "kustomize", folder], capture_output=True, text=True, check=False)
        if done.returncode:
            return None
        text = done.stdout
    return next(root["spec"] for root in yaml.safe_load_all(text) if root["kind"] == "AutoscalingRunnerSet")


def without_empty(data):
    if isinstance(data, dict):
        return {key: without_empty(inner) for key, inner in data.items() if inner not in (None, [])}
    return list(map(without_empty, data)) if isinstance(data, list) else data


@pytest.mark.parametrize("seed", range(150))
def test_the_scale_set_is_the_one_that_is_deployed(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    values, renderers = some_values(chance), [some_renderer(chance) for _ in range(chance.choice([1, 1, 2]))]
    real = deployed(tmp_path, values, renderers)
    (tmp_path / "repository/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repository")
    spec = {"releaseName": "build", "targetNamespace": "ci", "values": values}
    spec["postRenderers"] = [{"kustomize": renderer} for renderer in renderers]
    result = linted({"release.yaml": flux_release(yaml.safe_dump(spec))})

    [scale_set] = result.installed
    is_refused = "invalid-value/post-renderer" in {finding.name for finding in result.findings}
    if scale_set.release.unknown and not is_refused:  # the chart may or may not write an empty list
        assert any(f"/{key}/-" in repr(renderers) for key in ("env", "volumes"))
        assert real is None
        return
    assert is_refused == (real is None)
    if real:
        pod = real["template"]["spec"]
        if pod["serviceAccountName"].startswith("build-gha-rs-"):
            del pod["serviceAccountName"]
        ours = runner_spec(scale_set.values.data)
        assert without_empty(ours) == without_empty(pod)
        for key in ("minRunners", "maxRunners", "runnerGroup"):
            assert scale_set.values.get(key) == real.get(key)
