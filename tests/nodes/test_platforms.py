import pytest
import yaml

from tests.support.objects import requiring
from tests.support.sandbox import CLUSTERS, Sandbox

RUNNER = "defs/r.yaml"
SPOT = "kubernetes.azure.com/scalesetpriority"


@pytest.fixture
def managed(tmp_path):
    def make(runner, machine=None, nodepools="", region="somewhere"):
        clusters = f"""\
            clusters:
              main:
                region: {region}
                arc: {{chart_version: 0.14.2}}
                arc-runners: {{github_config_url: "https://github.com/acme", github_secret_name: app}}
                nodepools: {{provisioner: none, {nodepools}}}
            """
        files = {CLUSTERS: clusters, RUNNER: f"runner: {{name: r, vcpu: 1, memory: 1Gi, {runner}}}"}
        return Sandbox(tmp_path, files | ({"defs/m.yaml": f"machine: {{{machine}}}"} if machine else {}))

    return make


def tolerations(project):
    return {
        one["key"]: one.get("value") for one in project.values("main", "r")["template"]["spec"].get("tolerations", [])
    }


def asking(resource, amount):
    return f"pod: {{spec: {{containers: [{{name: runner, resources: {{limits: {{{resource}: {amount}}}}}}}]}}}}"


@pytest.mark.parametrize(
    ("runner", "tolerated"),
    [
        ("instance_type: t2a-standard-4", {"kubernetes.io/arch": "arm64"}),
        ("instance_type: g2-standard-4, gpu: 1", {"nvidia.com/gpu": None}),
        ("instance_type: m7g.xlarge", {}),
        ("instance_type: Standard_D4ps_v5", {}),
        (f"instance_type: Standard_D4s_v5, node_selector: {{{SPOT}: spot}}", {SPOT: "spot"}),
        ("instance_type: Standard_D4s_v5, node_selector: {kubernetes.azure.com/priority: spot}", {SPOT: "spot"}),
    ],
)
def test_a_runner_tolerates_its_platforms_default_taints_and_no_others(managed, runner, tolerated):
    project = managed(runner)
    assert (project.findings(), tolerations(project)) == ([], tolerated)


@pytest.mark.parametrize(
    ("runner", "rules"),
    [
        ("instance_type: t2a-standard-4", ["no-pool"]),
        ("instance_type: t2a-standard-4, node_selector: {kubernetes.io/arch: arm64}", []),
        ("instance_type: g2-standard-4", ["no-pool"]),
        ("instance_type: g2-standard-4, gpu: 1", []),
    ],
)
def test_without_the_toleration_gke_admits_only_a_pod_that_asks_for_what_is_tainted(managed, runner, rules):
    project = managed(runner)
    values = project.values("main", "r")
    del values["template"]["spec"]["tolerations"]
    assert project.write("templates/arc/values.yaml.j2", yaml.safe_dump(values)).rules() == rules


def test_spot_nodes_that_a_pod_block_selects_need_their_toleration(managed):
    project = managed(f"instance_type: Standard_D4s_v5, pod: {{spec: {{nodeSelector: {{{SPOT}: spot}}}}}}")
    toleration = project.finding("no-pool").hint.partition("toleration ")[2]
    assert project.replace(RUNNER, "pod:", f"tolerations: [{toleration}], pod:").findings() == []


@pytest.mark.parametrize(
    ("instance_type", "selector", "rules"),
    [
        ("g2-standard-4", "cloud.google.com/gke-accelerator: nvidia-l4", []),
        ("g2-standard-4", "cloud.google.com/gke-accelerator: nvidia-tesla-t4", ["no-pool"]),
        ("n2-standard-4", "cloud.google.com/machine-family: n2d", ["no-pool"]),
        ("n2-standard-4", "cloud.google.com/gke-nodepool: ci, cloud.google.com/gke-spot: 'true'", []),
        ("Standard_D4s_v5", "cloud.google.com/gke-nodepool: ci", ["no-pool"]),
        ("m7i.xlarge", "eks.amazonaws.com/capacityType: SPOT", []),
        ("m7i.xlarge", "eks.amazonaws.com/capacityType: spot", ["no-pool"]),
    ],
)
def test_a_selector_is_held_against_the_platforms_labels(managed, instance_type, selector, rules):
    assert managed(f"instance_type: {instance_type}, node_selector: {{{selector}}}").rules() == rules


def test_gpus_that_are_attached_to_an_n1_may_be_of_any_model(managed):
    runner = "instance_type: n1-standard-8, gpu: 1, node_selector: {cloud.google.com/gke-accelerator: nvidia-tesla-t4}"
    assert "accelerators.count" in managed(runner.partition(", node")[0]).finding("does-not-fit").hint
    assert managed(runner, "name: n1-standard-8, accelerators: {count: 1}").findings() == []


@pytest.mark.parametrize(
    ("more", "nodepools", "rules"),
    [("", "", ["nothing-reserved"]), ("", "platform: gke", []), ("reserved: {memory: 0}", "", [])],
)
def test_a_node_needs_a_reserve_or_a_platform(managed, more, nodepools, rules):
    assert managed("instance_type: vm", f"name: vm, vcpu: 8, memory: 32Gi, {more}", nodepools).rules() == rules


def test_a_custom_type_gets_its_platforms_reserve(managed):
    project = managed("instance_type: vm", "name: vm, vcpu: 8, memory: 32Gi", "platform: aks")
    assert project.build().placement("r", "main").best_offer.fit.node.allocatable["cpu"] == 7820


def test_a_node_group_has_karpenters_memory_overhead_only_if_that_is_stated(managed):
    def mib(nodepools):
        project = managed("instance_type: a1.large", nodepools=nodepools)
        return project.build().placement("r", "main").best_offer.fit.node.allocatable["memory"] >> 20

    assert mib("platform: eks, vm_memory_overhead: 0.075") == mib("vm_memory_overhead: 0.075") == 3055
    assert mib("") == mib("platform: eks") != 3055


def test_a_region_that_lacks_the_runners_type_is_a_warning(managed):
    assert managed("instance_type: a2-highgpu-1g", region="us-central1").findings() == []
    project = managed("instance_type: a2-highgpu-1g", region="europe-west9")
    assert project.marked(project.finding("not-offered")) == "a2-highgpu-1g"


def test_a_slip_in_an_azure_size_gets_a_suggestion(managed):
    assert '"Standard_D4s_v5"' in managed("instance_type: standard_d4s_v5").finding("unknown-instance-type").hint


@pytest.mark.parametrize(
    ("resource", "has", "asked", "per_node"), [("hugepages-2Mi", "4Gi", "2Gi", 2), ("nvidia.com/mig-1g.10gb", 7, 2, 3)]
)
def test_a_machines_resources_are_shared_out(managed, resource, has, asked, per_node):
    machine = f"name: a2-ultragpu-1g, resources: {{{resource}: {has}}}"
    project = managed(f"instance_type: a2-ultragpu-1g, {asking(resource, asked)}", machine)
    assert (project.findings(), project.build().placement("r", "main").per_node) == ([], per_node)


@pytest.mark.parametrize(
    "resources",
    ["cpu: 4", "nvidia.com/gpu: 2", "hugepages-1Gi: 512", "hugepages-1Gi: 16Gi", "a.io/b: 0.5", "a.io/b: -1"],
)
def test_resources_that_no_node_could_have_are_refused(managed, resources):
    project = managed("instance_type: n2-standard-4", f"name: n2-standard-4, resources: {{{resources}}}")
    assert [(one.is_error, one.origin.file) for one in project.findings()] == [(True, "defs/m.yaml")]


def test_a_platforms_label_that_one_inventory_entry_has_is_absent_from_the_others(managed):
    spot = "{cloud.google.com/gke-spot: 'true'}"
    project = managed(f"instance_type: n2-standard-2, max_runners: auto, node_selector: {spot}")
    entries = f"{{instance_type: n2-standard-2, nodes: 2, labels: {spot}}}, {{instance_type: n2-standard-2, nodes: 5}}"
    assert project.append(CLUSTERS, f"inventory: [{entries}]", indent=4).values("main", "r")["maxRunners"] == 2


@pytest.mark.parametrize(
    ("keys", "rules"),
    [
        ("instance_type: tpu7x-standard-4t, tpu_topology: 2x2x1", []),
        ("instance_type: tpu7x-standard-4t, tpu_topology: 2x2x2", ["missing-key"]),
        ("instance_type: tpu7x-standard-4t, tpu_topology: 2x2x2, node_selector: {POLICY: own}", []),
        ("instance_type: ct5p-hightpu-4t, tpu_topology: 2x2x2", []),
    ],
)
def test_only_a_7x_slice_of_several_hosts_needs_a_placement_policy(managed, keys, rules):
    keys = keys.replace("POLICY", "cloud.google.com/placement-policy-name")
    assert managed(f"engine: ray, image: ray, max_runners: 1, {keys}").rules() == rules


@pytest.mark.parametrize(
    ("operator", "values", "rules"),
    [("In", ["spot"], ["no-pool"]), ("In", ["spot", "regular"], []), ("NotIn", ["spot"], [])],
)
def test_only_a_pod_that_insists_on_spot_nodes_needs_their_toleration(managed, operator, values, rules):
    block = requiring((SPOT, operator, values))["pod"]
    assert managed(f"instance_type: Standard_D4s_v5, pod: {block}").rules() == rules


@pytest.mark.parametrize(
    ("machine", "platform", "selector", "admits"),
    [
        ("n2-standard-4", "gke", "cloud.google.com/machine-family: n2", True),
        ("n2-standard-4", "gke", "cloud.google.com/machine-family: c3", False),
        ("m7i.xlarge", "gke", "cloud.google.com/machine-family: c3", True),
        ("n2-standard-4", "eks", "cloud.google.com/machine-family: n2", False),
        ("Standard_NC24ads_A100_v4", "aks", "kubernetes.azure.com/accelerator: nvidia", True),
        ("Standard_NC24ads_A100_v4", "aks", "kubernetes.azure.com/accelerator: amd", False),
        ("Standard_ND96isr_MI300X_v5", "aks", "kubernetes.azure.com/accelerator: amd", True),
        ("g6.2xlarge", "eks", "kubernetes.azure.com/accelerator: nvidia", False),
    ],
)
def test_a_platform_labels_only_what_the_type_tells(managed, machine, platform, selector, admits):
    project = managed(f"instance_type: {machine}, node_selector: {{{selector}}}", nodepools=f"platform: {platform}")
    assert ("no-pool" not in project.rules()) == admits


@pytest.mark.parametrize(("second", "rules"), [("spot", ["no-pool"]), ("regular", [])])
def test_a_pod_insists_on_spot_nodes_only_if_every_term_of_its_affinity_does(managed, second, rules):
    terms = [{"matchExpressions": [{"key": SPOT, "operator": "In", "values": [value]}]} for value in ("spot", second)]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    assert managed(f"instance_type: Standard_D4s_v5, pod: {{spec: {{affinity: {affinity}}}}}").rules() == rules
