"""What Karpenter and EC2 cannot launch of a fleet, and how the rendered pools are read back."""

import pytest

from tests.support.needs import ROOT
from tests.support.sandbox import ARM, CLUSTERS, POOLS

ZONE = "topology.kubernetes.io/zone"
NODE_POOL = "karpenter/node-pool.yaml.j2"


def fleet(project, entry, keys=""):
    return project.write("defs/cpu/f.yaml", f"fleet: {{name: f, instances: [{{{entry}}}], {keys}}}")


@pytest.mark.parametrize(
    ("entry", "rules"),
    [
        ("type: m7i.large, node_disk_size: 59000", []),
        ("type: m7i.large, node_disk_size: 59001", ["invalid-value"]),
        ("type: m6id.large, has_nvme: true", []),
        ("type: n2-standard-4", ["unknown-to-karpenter"]),
        ("type: ct5p-hightpu-4t", ["invalid-value"]),
    ],
)
def test_an_entry_asks_only_for_what_ec2_has(project, entry, rules):
    assert fleet(project, entry).rules() == rules


def test_the_field_that_ties_a_pool_to_its_class_is_named(project):
    assert (
        fleet(project, "type: m7i.large, node_pool: {metadata: {name: a}}")
        .advice("invalid-value")
        .startswith("name ties")
    )


@pytest.mark.parametrize(
    ("entry", "keys", "rules"),
    [
        ("m7i.large, nodes: 1, location: {zone: us-east-2a}", "", []),
        ("m7i.large, nodes: 1, location: {zone: us-west-1a}", "", ["unknown-to-karpenter"]),
        ("m7i.large, nodes: 1, location: {zone: us-west-1a}", "exclude_regions: [us-east-2]", []),
        ("m7i.xlarge, nodes: 1, location: {zone: us-west-1a}", "", []),
    ],
)
def test_the_inventory_of_a_type_that_karpenter_launches_is_in_its_region(project, entry, keys, rules):
    project.replace(CLUSTERS, "  east:\n", f"  east:\n    inventory: [{{instance_type: {entry}}}]\n")
    assert fleet(project, "type: m7i.large", keys).rules() == rules


@pytest.mark.parametrize(
    ("zone", "says"),
    [("us-west-1a", "4 nodes of p5.48xlarge hold 32"), ("us-west-1b", "no p5.48xlarge in the places that it requires")],
)
def test_a_pool_has_only_the_inventorys_nodes_in_its_own_zones(project, zone, says):
    project.write(CLUSTERS, project.read(CLUSTERS).replace("us-east-2", "us-west-1"))
    [found] = project.append(POOLS, f"extra_labels: {{{ZONE}: {zone}}}", 8).findings()
    assert says in found.message


def test_an_entry_of_the_inventory_without_a_zone_may_be_in_any(project):
    project.write(CLUSTERS, project.read(CLUSTERS).replace("us-east-2", "us-west-1").replace("zone: us-west-1c, ", ""))
    assert project.append(POOLS, f"extra_labels: {{{ZONE}: us-west-1a}}", 8).findings() == []


@pytest.mark.parametrize(
    ("limits", "hint"),
    [
        ("memory: 1", "give the limit a unit: 1Gi"),
        ("memory: 0", "raise the limit to 30251Mi or more"),
        ("memory: 16Mi", "raise the limit to 30251Mi or more"),
        ("cpu: 7", "raise the limit to 8 or more"),
    ],
)
def test_a_limit_below_one_node_lacks_a_unit_or_is_too_low(project, limits, hint):
    # Karpenter counts a t4g.2xlarge as 32,768 - 64 MiB, less 7.5%.
    project.replace(POOLS, "node_disk_size: 100", f"node_pool: {{spec: {{limits: {{{limits}}}}}}}")
    assert project.finding("no-pool").hint == hint


@pytest.mark.parametrize(("cpu", "rules"), [(160, []), (159, ["oversubscribed"])])
def test_a_limit_counts_ec2s_figures_and_not_a_machine_defs(project, cpu, rules):
    project.write("defs/m.yaml", "machine: {name: t4g.2xlarge, vcpu: 10}")
    assert (
        project.replace(POOLS, "node_disk_size: 100", f"node_pool: {{spec: {{limits: {{cpu: {cpu}}}}}}}").rules()
        == rules
    )


def test_karpenter_has_none_of_a_resource_that_only_a_def_states(project):
    project.write("defs/m.yaml", "machine: {name: t4g.2xlarge, resources: {acme.dev/fpga: 1}}")
    project.append(ARM, "pod: {spec: {containers: [{name: $job, resources: {limits: {acme.dev/fpga: 1}}}]}}")
    assert "to have 0 acme.dev/fpga free" in project.finding("unknown-to-karpenter").message


def rendering(project, old, new):
    project.write(f"templates/{NODE_POOL}", (ROOT / "templates" / NODE_POOL).read_text())
    return project.replace(f"templates/{NODE_POOL}", old, new)


def test_a_template_that_renders_no_node_pool_is_not_blamed_on_the_runners(project):
    found = rendering(project, "apiVersion: karpenter.sh/v1", "apiVersion: acme.dev/v1").findings()
    assert {one.message for one in found if one.is_error} == {"it is no NodePool of Karpenter's"}


@pytest.mark.parametrize(
    "selector", ["node-fleet: p5", "karpenter.sh/nodepool: p5-48xlarge", "kubernetes.io/os: linux"]
)
def test_a_pool_with_a_fault_is_not_said_to_be_absent_for_other_pods(project, selector):
    listener = f"nodeSelector: {{{selector}}}, tolerations: [{{operator: Exists}}], containers: [{{name: listener}}]"
    project.append(ARM, f"values: {{listenerTemplate: {{spec: {{{listener}}}}}}}")
    assert project.append(POOLS, "node_disk_size: 19", 8).rules() == ["invalid-value"]


@pytest.mark.parametrize(("cpu", "rules"), [("1910m", []), ("1911m", ["does-not-fit"])])
def test_the_daemonsets_of_a_runners_module_count_where_they_are_larger(project, cpu, rules):
    project.replace(CLUSTERS, "  east:\n", f"  east:\n    cpu: {{daemonsets: {{cpu: {cpu}}}}}\n")
    assert project.rules() == rules


@pytest.mark.parametrize(("cpu", "rules"), [("0", []), ("1m", ["does-not-fit"])])
def test_a_reserve_of_nothing_replaces_karpenters_own(project, cpu, rules):
    kubelet = f"{{kubeReserved: {{cpu: '{cpu}'}}, systemReserved: {{cpu: 100m}}}}"
    project.replace(POOLS, "node_disk_size: 100", f"node_class: {{spec: {{kubelet: {kubelet}}}}}")
    assert project.replace(ARM, "vcpu: 6", "vcpu: 7400m").rules() == rules
