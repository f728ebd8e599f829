"""Real Helm reads the values as they were meant."""

import base64
import json
import os
import subprocess

import pytest
import yaml

from fleetgen.model.yaml_words import survives_unquoted_in_go
from fleetgen.render.escape import yaml_text
from tests.support import needs
from tests.support.pods import assert_accepted, load_all
from tests.support.sandbox import ARM, CLUSTERS, H100, Sandbox

pytestmark = pytest.mark.slow
TRAPS = [
    "y",
    "1e3",
    "089",
    "0:1",
    "N",
    "off",
    "~",
    "0x1F",
    "0o7",
    "1_000",
    ".5",
    "1.",
    "+1",
    "2024-01-01",
    "a: b",
    "a #b",
]
TRAPS += [
    "",
    " a",
    "\U0001f680",
    "\x7f\x85\u2028",
    "two\nlines\n",
    "{{ x }}",
    "0b1",
    ".inf",
    "1e+22",
    "<<",
    "=",
    "-",
    "1_e3",
]


def run(home, *command, check=True):
    needs.programs(*{"helm", command[0]})
    homes = {f"HELM_{part}_HOME": str(home) for part in ("CACHE", "CONFIG", "DATA")}
    env = os.environ | homes | {"HOME": str(home), "KUBECONFIG": os.devnull, "HELMFILE_UPGRADE_NOTICE_DISABLED": "1"}
    result = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0 or not check, result.stderr
    return result.stdout


def as_helm_reads(tmp_path, values):
    chart = Sandbox(tmp_path / "echo", {"Chart.yaml": "{apiVersion: v2, name: echo, version: 1.0.0}"})
    chart.write("templates/echo.yaml", "values: {{ toJson .Values | b64enc }}").write("given.yaml", values.encode())
    shown = run(tmp_path, "helm", "template", chart.root, "--values", chart.root / "given.yaml")
    return json.loads(base64.b64decode(load_all(shown)[0]["values"]))


def test_annotations_survive_helm(project, tmp_path):
    annotations = {f"a{number}": text for number, text in enumerate(TRAPS)}
    project.append(ARM, f"values: {{annotations: {yaml_text.inline(annotations)}}}")
    assert as_helm_reads(tmp_path, project.files("east")["values/arm.yaml"])["annotations"] == annotations


def test_the_words_that_go_garbles_unquoted_are_known(tmp_path):
    words = ["y", "1e3", "089", "0:1", "N", "off", "0x1F", "0o7", "1_000", ".5", "1.", "+1", "0b1", "1e+22", "1_e3"]
    words += ["e3", "1e", "0xg", "1.2.3", "2024-01-01", "_1", "no-", "a #b", "a b"]
    read = as_helm_reads(tmp_path, "".join(f"k{number}: {word}\n" for number, word in enumerate(words)))
    assert {w: survives_unquoted_in_go(w) for w in words} == {w: read[f"k{n}"] == w for n, w in enumerate(words)}


def test_the_real_chart_takes_every_container_mode_and_helmfile_takes_the_helmfile(project, tmp_path, request):
    chart = str(needs.checkout("ARC_CHART"))
    caps = {"none": 3, "dind": 0, "kubernetes": "unlimited", "kubernetes-novolume": 48}
    for mode, cap in caps.items():
        keys = f"instance_type: t4g.2xlarge, vcpu: 2, memory: 4Gi, container_mode: {mode}, max_runners: {cap}"
        annotations = "{a: y, b: 1e3, c: 089, d: '0:1'}"
        project.write(
            f"defs/cpu/{mode}.yaml", f"runner: {{name: a_b.{mode}, {keys}, values: {{annotations: {annotations}}}}}"
        )
    (project.root / ARM).unlink()
    project.write(H100, "# The module stays, without a runner.")
    claim = "work_volume: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
    project.replace(CLUSTERS, "    runner_fleet: control\n", f"    runner_fleet: control\n    {claim}\n")
    project.replace(CLUSTERS, "0.14.2}", f"0.14.2, chart: {json.dumps(chart)}}}").run("generate")
    out = project.root / "out" / "east"

    def scale_sets(text):
        return {d["spec"]["runnerScaleSetName"]: d for d in load_all(text) if d["kind"] == "AutoscalingRunnerSet"}

    for mode, cap in caps.items():
        text = run(
            tmp_path, "helm", "template", "arc", chart, "-n", "arc-runners", "-f", out / f"values/a_b.{mode}.yaml"
        )
        scale_set = scale_sets(text)[f"ci-a_b.{mode}"]
        assert scale_set["spec"].get("maxRunners", "unlimited") == cap
        assert {"a": "y", "b": "1e3", "c": "089", "d": "0:1"}.items() <= scale_set["metadata"]["annotations"].items()
        pod = scale_set["spec"]["template"]["spec"]
        assert all(each["resources"]["requests"] for each in pod["containers"] + pod.get("initContainers", []))
        assert "PodTemplate" in assert_accepted(request.getfixturevalue("plane"), {"manifests/chart.yaml": text})
    by_helmfile = scale_sets(run(tmp_path, "helmfile", "--file", out / "helmfile.yaml", "template", "--skip-deps"))
    assert {name: one["spec"].get("maxRunners", "unlimited") for name, one in by_helmfile.items()} == {
        f"ci-a_b.{mode}": cap for mode, cap in caps.items()
    }


@pytest.mark.parametrize(
    "fields",
    [
        "{timeout: 600, wait: true, needs: [], description: 1, labels: {team: 1}, kubedogQPS: 0.5}",
        "{timout: 600}",
        "{timeout: 10m}",
        "{timeout: '600'}",
        "{wait: maybe}",
        "{wait: 'true'}",
        "{needs: other}",
        "{labels: [a]}",
        "{kubeContext: [a]}",
    ],
)
def test_the_fields_of_a_release_get_the_verdict_that_helmfile_gives(project, tmp_path, fields):
    entry = {"name": "a", "chart": "./chart"} | load_all(fields)[0]
    (helmfile := tmp_path / "helmfile.yaml").write_text(yaml.safe_dump({"releases": [entry]}))
    is_accepted = "releases" in run(tmp_path, "helmfile", "--file", helmfile, "build", check=False)
    assert (project.append(ARM, f"release_fields: {fields}").rules() == []) == is_accepted
