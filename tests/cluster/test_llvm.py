"""LLVM's scale sets on GKE, written as short defs."""

from string import Template

import pytest

from tests.cluster.test_helm import run
from tests.support import needs
from tests.support.pods import load_all
from tests.support.sandbox import CLUSTERS, Sandbox

FLEET = {
    CLUSTERS: """\
        clusters:
          premerge:
            nodepools: {provisioner: none}
            arc:
              chart_version: 0.14.2
            arc-runners:
              github_config_url: https://github.com/llvm
              github_secret_name: github-token
              runner_group: premerge
              bare: true
              command: [/home/gha/actions-runner/run.sh]
              pod:
                metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
                spec: {terminationGracePeriodSeconds: 3600}
        """,
    "defs/premerge/linux.yaml": """\
        runner:
          name: linux
          release_name: linux
          namespace: linux
          image: ghcr.io/llvm/ci-ubuntu-24.04-agent:latest
          vcpu: 55
          memory: 200Gi
          limits: {vcpu: 64, memory: 256Gi}
          min_runners: 0
          max_runners: 16
          node_selector: {premerge-platform: linux}
          tolerations: [{key: premerge-platform, operator: Equal, value: linux, effect: NoSchedule}]
          env: {CACHE_GCS_BUCKET: cache}
          pod: {spec: {serviceAccountName: linux-runners-ksa}}
        """,
    "defs/premerge/libcxx.yaml": """\
        runner:
          name: libcxx
          release_name: libcxx
          namespace: libcxx
          image: example.com/libcxx:1
          vcpu: 28
          memory: 100Gi
          limits: {vcpu: 32, memory: 128Gi}
          min_runners: 0
          max_runners: 32
          node_selector: {premerge-platform-libcxx: linux-libcxx}
          tolerations: [{key: premerge-platform-libcxx, operator: Equal, value: linux-libcxx, effect: NoSchedule}]
        """,
    "defs/premerge/windows.yaml": """\
        runner:
          name: windows
          release_name: windows
          namespace: windows
          os: windows
          image: ghcr.io/llvm/ci-windows-2022
          command: [run.cmd]
          vcpu: 28
          limits: none
          min_runners: 0
          max_runners: 16
          node_selector: {premerge-platform: windows-2022}
          tolerations:
            - {key: node.kubernetes.io/os, operator: Equal, value: windows, effect: NoSchedule}
            - {key: premerge-platform, operator: Equal, value: windows-2022, effect: NoSchedule}
          env: {DISABLE_RUNNER_UPDATE: "true", CACHE_GCS_BUCKET: cache}
          pod:
            spec:
              serviceAccountName: windows-runners-ksa
              containers:
                - name: runner
                  args: [--jitconfig, $(ACTIONS_RUNNER_INPUT_JITCONFIG)]
                  volumeMounts: [{name: builddir, mountPath: "C:/_work"}]
              volumes: [{name: builddir, emptyDir: {}}]
        """,
}
THEIR_VALUES = {
    "linux": "linux_runners_values.yaml",
    "libcxx": "libcxx_runners_values.yaml",
    "windows": "windows_2022_runner_values.yaml",
}
TERRAFORM = {"runner_group_name": "premerge", "cache_gcs_bucket": "cache", "runner_image": "example.com/libcxx:1"}
CONTROLLER = "controllerServiceAccount.name=arc-gha-rs-controller,controllerServiceAccount.namespace=arc-systems"
"""The chart looks it up in a live cluster, and has to be told offline."""


@pytest.fixture
def llvm(tmp_path):
    return Sandbox(tmp_path / "llvm", FLEET)


def objects(tmp_path, release, values):
    file = Sandbox(tmp_path, {"values.yaml": values.encode()}).root / "values.yaml"
    chart = needs.checkout("ARC_CHART")
    found = load_all(run(tmp_path, "helm", "template", release, chart, "-n", release, "-f", file, "--set", CONTROLLER))
    [scale_set] = [one for one in found if one["kind"] == "AutoscalingRunnerSet"]
    del scale_set["metadata"]["annotations"]["actions.github.com/values-hash"]
    for side in scale_set["spec"]["template"]["spec"]["containers"][0]["resources"].values():
        side["cpu"] = str(side["cpu"])  # to the API server, 55 and "55" are one quantity
    return found


@pytest.mark.slow
@pytest.mark.parametrize("name", THEIR_VALUES)
def test_the_real_chart_makes_the_same_objects_as_from_their_own_values(llvm, tmp_path, name):
    text = needs.shared(f"data/fleets/llvm/premerge/{THEIR_VALUES[name]}").read_text()
    theirs = Template(text.replace("${ ", "${").replace(" }", "}")).safe_substitute(TERRAFORM)
    files = llvm.files("premerge")
    [release] = [one for one in load_all(files["helmfile.yaml"])[0]["releases"] if one["name"] == name]
    assert release["namespace"] == name
    assert not [path for path in files if path.startswith("manifests/")]
    ours = files[release["values"][0]]
    assert objects(tmp_path, name, ours) == objects(tmp_path, name, theirs)


def test_one_linux_runner_fits_an_n2_standard_64(llvm):
    nodes = """\
        inventory:
          - instance_type: n2-standard-64
            nodes: 16
            labels: {premerge-platform: linux}
            taints: [{key: premerge-platform, value: linux, effect: NoSchedule}]
        """
    llvm.append(CLUSTERS, nodes, indent=4)
    [fit] = llvm.json("capacity")["fits"]
    assert (fit["runner"], fit["instance_type"], fit["per_node"]) == ("linux", "n2-standard-64", 1)
