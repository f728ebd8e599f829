"""The commands that report on a fleet, for defs that are not of the short form on Karpenter."""

import pytest

from tests.support.sandbox import CLUSTERS, Sandbox

FILES = {
    CLUSTERS: """\
        defaults:
          arc: {chart_version: 0.14.2}
          arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: app}
          nodepools: {provisioner: none}
        clusters:
          gke:
            modules: [gke]
            inventory:
              - {instance_type: n2-standard-64, nodes: 4, labels: {pool: ci}, taints: [{key: ci, value: linux}]}
              - {instance_type: n2-standard-32, nodes: 2, labels: {kubernetes.io/os: windows}}
          aks: {modules: [aks]}
          own: {modules: [own], existing: [cluster.yaml]}
        """,
    "cluster.yaml": """\
        apiVersion: v1
        kind: Node
        metadata: {name: n1, labels: {pool: lab}}
        status:
          capacity: {cpu: "16", memory: 64Gi, pods: "110"}
          allocatable: {cpu: "15", memory: 60Gi, pods: "110"}
        ---
        apiVersion: karpenter.sh/v1
        kind: NodePool
        metadata: {name: ci}
        spec:
          template:
            metadata: {labels: {pool: ci}}
            spec:
              nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: ci}
              requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m7i.large, m7i.2xlarge]}]
        """,
    "defs/gke/runners.yaml": """\
        runner:
          name: untyped
          vcpu: 8
          memory: 16Gi
          limits: none
          node_selector: {pool: ci}
          tolerations: [{key: ci, operator: Exists}]
          max_runners: auto
        ---
        runner: {name: windows, os: windows, image: "acme/windows:1", vcpu: 8, memory: 16Gi, max_runners: 4}
        """,
    "defs/aks/runners.yaml": """\
        runner: {name: d8, instance_type: Standard_D8s_v5, vcpu: 2, memory: none, container_mode: chart-dind}
        ---
        runner: {name: bare, bare: true, release_name: old}
        """,
    "defs/own/runners.yaml": """\
        runner: {name: unsized, node_selector: {pool: lab}}
        ---
        runner:
          name: hook
          vcpu: 2
          memory: 4Gi
          container_mode: kubernetes-novolume
          job_pod: false
          node_selector: {pool: ci}
        """,
}


@pytest.fixture
def fleet(tmp_path):
    return Sandbox(tmp_path, FILES)


def test_capacity_counts_each_runner_or_says_why_not(fleet):
    assert {fit["runner"]: (fit["instance_type"], fit["per_node"]) for fit in fleet.json("capacity")["fits"]} == {
        "untyped": ("n2-standard-64", 7),
        "windows": ("n2-standard-32", 3),
        "d8": ("Standard_D8s_v5", 3),
        "unsized": ("n1", 110),
        "hook": ("m7i.2xlarge", 3),
    }
    assert fleet.run("capacity").stdout.endswith("describes no node that admits them:\n- bare in aks\n")


def test_show_explain_and_diff_follow_an_auto_cap(fleet):
    assert "untyped gke arc any 8 16Gi 0 28 - -" in " ".join(fleet.run("show").stdout.split())
    said = fleet.run("explain", "untyped", "--cluster", "gke").stdout
    assert "Its cap is 28" in said
    assert "- {key: ci, value: linux, effect: NoSchedule}" in said
    fleet.commit().replace("defs/gke/runners.yaml", "  vcpu: 8\n", "  vcpu: 16\n")
    assert "untyped runners per node 7 -> 3" in fleet.run("diff").stdout


@pytest.mark.parametrize(
    ("cluster", "runners", "never"),
    [("gke", ["untyped", "windows"], None), ("own", ["unsized", "hook"], None), ("aks", ["d8", "bare"], "bare")],
)
def test_simulate_runs_every_job_that_has_nodes(fleet, cluster, runners, never):
    fleet.write("trace.csv", "submit,runner,duration\n" + "".join(f"0,{runner},60\n" for runner in runners))
    said = fleet.run("simulate", "trace.csv", "--cluster", cluster).stdout

    assert said.startswith(f"2 jobs on {cluster}")
    assert (
        (f"1 job can never run:\n  {never}: the cluster describes no nodes" in said) if never else "never" not in said
    )
