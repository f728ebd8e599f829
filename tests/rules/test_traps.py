"""Further kinds of each rule, beside its example: a change, the one finding, and the text under its caret."""

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS

IN_A_RUNNER = [
    ("runner_group: 'no'", "chart-ignores", "'no'"),
    ("runner_group: 1e3", "chart-ignores", "1e3"),
    ("pod: {spec: {securityContext: {runAsUser: 1}}}", "chart-ignores", "securityContext"),
    ("pod: {spec: {volumes: [{name: work, emptyDir: {}}]}}", "chart-ignores", "work"),
    ("pod: {spec: {containers: [{name: $job, image: x}]}}", "chart-ignores", "x"),
    ("pod: {spec: {containers: [{name: job, tty: true}]}}", "chart-ignores", "job"),
    ("pod: {metadata: {name: x}}", "chart-ignores", "x"),
    ("container_mode: none\npod: {spec: {containers: [{name: $job, tty: true}]}}", "chart-ignores", "$job"),
    ("container_mode: dind\npod: {spec: {containers: [{name: dind, tty: true}]}}", "chart-ignores", "dind"),
    ("values: {template: {spec: {containers: [{name: main, tty: true}]}}}", "chart-ignores", "main"),
    ("values: {template: {template: {}}}", "unknown-key", "template"),
    ("values: {containerMode: {type: DinD}}", "invalid-value", "containerMode"),
    ("values: {listenerTemplate: {spec: {nodeSelector: {a: b}}}}", "missing-key", "spec"),
    ("tolerations: [{value: x}]", "invalid-value", "{"),
    ("image: ubuntu", "unsupported-by-engine", "image"),
    ("engine: ray\nray: {image: ray}\nvalues: {}", "unsupported-by-engine", "values"),
    ("engine: parsl\nlocation: {within: rack}", "unsupported-by-engine", "within"),
    ("engine: parsl\nimage: x\nparsl: {provider: kubernetes}", "not-checked", "kubernetes"),
    ("node_selector: {node-fleet: p5}", "no-pool", "p5"),
    ("pod: {spec: {nodeSelector: {kubernetes.io/arch: amd64}}}", "no-pool", "amd64"),
    ("runner_class: release", "no-pool", "t4g.2xlarge"),
    ("accelerator_cpus: [0-3]", "invalid-value", "accelerator_cpus"),
    ("tpu_topology: 2x2", "invalid-tpu-topology", "2x2"),
    ("link_scan: {image: jax}", "invalid-value", "link_scan"),
    ("location: {dc: one}", "missing-key", "one"),
    ("location: {within: rack, spread: zone}", "invalid-value", "zone"),
    ("location: {zone: us-east-22a}", "unknown-location", "us-east-22a"),
    ("location: {zone: [us-east-2a, us-esat-2b]}", "unknown-location", "us-esat-2b"),
]
IN_A_POOL = [
    ("capacity_type: reserved\ncapacity_reservation_ids: [CR-1]", "invalid-value", "CR-1"),
    ("extra_labels: {node-fleet: other}", "invalid-value", "other"),
    ("node_class: {spec: {userData: x}}", "invalid-value", "userData"),
    ("node_pool: {metadata: {name: other}}", "invalid-value", "other"),
    ("node_pool: {spec: {template: {spec: {taints: [{key: mine, effect: NoSchedule}]}}}}", "no-pool", "h100"),
]
EDITS = [
    (POOLS, "name: t4g\n", "name: t4g\n    arch: amd64\n", "invalid-value", "amd64"),
    (POOLS, "name: t4g\n", "name: t4g\n    gpu: true\n", "invalid-value", "true"),
    (POOLS, "node_disk_size: 100", "has_nvme: true", "invalid-value", "true"),
    (POOLS, "{type: m7i.2xlarge}", "{type: m7i.2xlarge}, {type: m7i.2xlarge}", "duplicate-name", "m7i.2xlarge"),
    (POOLS, "name: control\n", "name: control\n    exclude_regions: [us-west-1]\n", "no-pool", "control"),
    (CLUSTERS, "prefix: ci-", "prefix: CI-", "invalid-value", "CI-"),
    (CLUSTERS, "secret_name: github-app", "secret_name: 123", "chart-ignores", "123"),
    (CLUSTERS, "{runner_group: west}", "{runner_group: East}", "scale-set-collision", "East"),
    (CLUSTERS, "nodes: 2,", "nodes: 1,", "over-capacity", "48"),
    (CLUSTERS, "nodes: 2,", "nodes: 2, hosts: a,", "invalid-value", "2"),
    (CLUSTERS, "nodes: 2,", "hosts: 'a,a',", "duplicate-name", "'a,a'"),
    (H100, "gpu: 1", "gpu: 9", "does-not-fit", "9"),
]


@pytest.mark.parametrize(("lines", "rule", "marked"), IN_A_RUNNER)
def test_a_trap_in_a_runner(project, lines, rule, marked):
    assert project.marked(project.append(ARM, lines).finding(rule)) == marked


@pytest.mark.parametrize(("lines", "rule", "marked"), IN_A_POOL)
def test_a_trap_in_a_pool(project, lines, rule, marked):
    assert project.marked(project.append(POOLS, lines, 8).finding(rule)) == marked


@pytest.mark.parametrize(("file", "old", "new", "rule", "marked"), EDITS)
def test_a_trap_between_files(project, file, old, new, rule, marked):
    assert project.marked(project.replace(file, old, new).finding(rule)) == marked


@pytest.mark.parametrize(
    "lines",
    [
        "runner_group: GPU runners (large)",
        "pod: {spec: {securityContext: {runAsUser: 1, fsGroup: 1001}, tolerations: []}}",
        "pod: {spec: {containers: [{name: $redis, tty: true}]}}",
        "pod: {spec: {containers: [{name: $job, volumeMounts: [{name: work, mountPath: /w}]}]}}",
        "container_mode: dind\npod: {spec: {initContainers: [{name: dind, resources: {limits: {memory: 2Gi}}}]}}",
        "values: {listenerTemplate: {spec: {containers: [{name: listener}]}}}",
        "node_selector: {karpenter.k8s.aws/instance-hypervisor: nitro}",
        "location: {spread: host}",
    ],
)
def test_what_only_resembles_a_trap_passes(project, lines):
    assert project.append(ARM, lines).findings() == []


def test_modules_that_never_meet_may_share_a_name(project):
    project.write("defs/west/arm.yaml", project.read(ARM)).replace(CLUSTERS, "[pools, gpu]", "[pools, gpu, west]")
    assert project.rules() == ["duplicate-name"]
    assert project.replace(CLUSTERS, "  east:\n", "  east:\n    modules: [pools, cpu]\n").findings() == []


def test_an_exclusive_slurm_block_has_its_node_to_itself(project):
    project.append(H100, "engine: parsl\nparsl: {provider: slurm, provider_args: {exclusive: true}}")
    assert "hold 6 (1 on each)" in project.finding("over-capacity").message


def test_what_several_clusters_lack_or_share_is_one_finding(project):
    project.append(CLUSTERS, "north: {}").replace(CLUSTERS, "  arc: {chart_version: 0.14.2}\n", "")
    assert project.finding("missing-key").clusters == ("east", "west", "north")
    project.replace(CLUSTERS, "defaults:\n", "defaults:\n  arc: {chart_version: 0.14.2}\n").append(
        H100, "runner_group: gpu"
    )
    assert project.finding("scale-set-collision").clusters == ("east", "west", "north")
