"""Further kinds of each rule, beside its example: a change, the one finding, and the text under its caret."""

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS

HOOK = "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE"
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
    ("values: {containerMode: {type: DinD}}", "invalid-value", "type"),
    ("values: {listenerTemplate: {spec: {nodeSelector: {a: b}}}}", "missing-key", "spec"),
    ("pod: {spec: {containers: [{name: fs-init, image: x}]}}", "chart-ignores", "fs-init"),
    ("pod: {spec: {containers: [{name: $job, resources: {requests: {memory: 1Gi}}}]}}", "invalid-value", "1Gi"),
    (
        f"values: {{template: {{spec: {{containers: [{{name: runner, env: [{{name: {HOOK}, value: x}}]}}]}}}}}}",
        "chart-ignores",
        HOOK,
    ),
    ("node_selector: {topology.kubernetes.io/zone: eu-west-1a}", "unknown-location", "eu-west-1a"),
    ("node_selector: {karpenter.k8s.aws/instance-family: m5}", "no-pool", "m5"),
    ("tolerations: [{value: x}]", "invalid-value", "{"),
    ("image: ubuntu", "unsupported-by-engine", "image"),
    ("engine: ray\nray: {image: ray}\nvalues: {}", "unsupported-by-engine", "values"),
    ("engine: parsl\nenv: {a.b: c}", "invalid-value", "a.b"),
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
    ("node_disk_size: 100000", "invalid-value", "100000"),
    ("node_class: {spec: {amiSelectorTerms: [{alias: bottlerocket@latest}]}}", "invalid-value", "bottlerocket@latest"),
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
    (CLUSTERS, "  east:\n", "  east:\n    cpu: {daemonsets: {memory: 6Gi}}\n", "does-not-fit", "24Gi"),
    (CLUSTERS, "mode: kubernetes-novolume", "mode: kubernetes\n    work_volume: {}", "missing-key", "work_volume"),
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


def test_a_host_port_allows_one_runner_on_a_node(project):
    project.append(H100, "pod: {spec: {containers: [{name: $job, ports: [{containerPort: 80, hostPort: 80}]}]}}")
    assert "hold 6 (1 on each)" in project.finding("over-capacity").message


def test_prefixes_can_make_two_names_one(project):
    project.replace(CLUSTERS, "  east:\n", "  east:\n    cpu: {runner_name_prefix: ci-h}\n").replace(
        ARM, "arm", "'100'"
    )
    assert "ci-h100" in project.finding("duplicate-name").message


def test_the_best_of_two_pools_of_a_type_counts(project):
    project.write("defs/a.yaml", "nodepool: {name: small, instance_type: t4g.2xlarge}")
    assert project.append(ARM, "disk_size: 50").findings() == []


def test_a_scan_has_to_be_admitted_too(project):
    project.append(POOLS, "topology_manager_policy: single-numa-node", 8).append(H100, "link_scan: {image: jax}")
    assert project.marked(project.finding("numa-never-admitted")) == "link_scan"


def test_a_scan_has_to_fit_the_inventory(project):
    stock = "[{instance_type: ct5p-hightpu-4t, nodes: 4}]"
    project.replace(CLUSTERS, "  east:\n", f"  east:\n    tpu: {{provisioner: none}}\n    inventory: {stock}\n")
    keys = "instance_type: ct5p-hightpu-4t, tpu_topology: 4x4x4, link_scan: {image: jax, workload: jobset}"
    project.write("defs/tpu/t.yaml", f"runner: {{name: t, engine: none, {keys}}}")
    assert "needs 16 nodes" in project.finding("over-capacity").message


def test_a_pools_zone_has_to_be_in_each_clusters_region(project):
    project.append(POOLS, "extra_labels: {topology.kubernetes.io/zone: us-east-2a}", 8)
    assert project.finding("unknown-location").clusters == ("west",)


def test_without_a_pool_a_selector_is_checked_against_the_machine(project):
    project.append(CLUSTERS, "nodepools: {provisioner: none}", 4)
    project.append(H100, "node_selector: {kubernetes.io/arch: {default: amd64, west: arm64}}")
    assert project.marked(project.finding("no-pool")) == "arm64"


def test_a_ray_clusters_name_starts_with_a_letter(project):
    project.write("defs/1a/r.yaml", project.read(ARM).replace("arm", "r")).append("defs/1a/r.yaml", "engine: ray")
    assert "1a" in project.append("defs/1a/r.yaml", "image: ray").finding("invalid-value").message


@pytest.mark.parametrize(
    ("region", "zone", "rules"),
    [
        ("eu-central", "fsn1-dc14", []),
        ("us-east5", "us-east5-a", []),
        ("us-east5", "us-west1-a", ["unknown-location"]),
        ("ap-southeast-1", "ap-southeast-2a", ["unknown-location"]),
        ("eastus2", "westus-1", ["unknown-location"]),
    ],
)
def test_a_zone_has_to_start_with_its_region_only_in_the_clouds_that_name_them_so(project, region, zone, rules):
    project.replace(CLUSTERS, "region: us-east-2\n", f"region: {region}\n    nodepools: {{provisioner: none}}\n")
    project.replace(CLUSTERS, "  east:\n", "  east:\n    modules: [cpu]\n").replace(
        CLUSTERS, "    runner_fleet: control\n", ""
    )
    found = project.append(ARM, f"location: {{zone: {zone}}}").findings()
    assert [finding.rule for finding in found if finding.is_error] == rules
