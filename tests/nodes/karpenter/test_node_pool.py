"""Which nodes a NodePool launches. The ARM runner takes a whole t4g.2xlarge, and its cap is 20."""

import pytest

from tests.support.sandbox import ARM, POOLS

INSTANCE = "karpenter.k8s.aws/instance-"


def node_pool(project, spec):
    return project.replace(POOLS, "node_disk_size: 100}", f"node_disk_size: 100, node_pool: {{spec: {spec}}}}}")


@pytest.mark.parametrize(
    ("requirement", "launches"),
    [
        (f"key: {INSTANCE}memory, operator: Gt, values: ['32767']", True),
        (f"key: {INSTANCE}memory, operator: Gt, values: ['32768']", False),
        (f"key: {INSTANCE}gpu-name, operator: NotIn, values: [t4]", True),
        (f"key: {INSTANCE}gpu-name, operator: Exists", False),
        (f"key: {INSTANCE}family, operator: Exists, minValues: 1", True),
        (f"key: {INSTANCE}family, operator: Exists, minValues: 2", False),
        ("key: kubernetes.io/arch, operator: In, values: [arm64, amd64], minValues: 2", False),
        ("key: topology.kubernetes.io/zone, operator: Exists, minValues: 2", True),
        ("key: kubernetes.io/os, operator: In, values: [windows]", False),
    ],
)
def test_a_type_has_to_meet_the_pools_requirements(project, requirement, launches):
    found = node_pool(project, f"{{template: {{spec: {{requirements: [{{{requirement}}}]}}}}}}").findings()
    assert [(one.rule, one.origin.file) for one in found] == ([] if launches else [("no-pool", POOLS)])


@pytest.mark.parametrize(
    ("spec", "rules"),
    [
        ("limits: {cpu: 160}", []),
        ("limits: {cpu: 159}", ["oversubscribed"]),
        ("limits: {cpu: 7}", ["no-pool"]),
        ("limits: {nodes: 19}", ["oversubscribed"]),
        ("limits: {nvidia.com/gpu: 0}", []),
        ("replicas: 20", []),
        ("replicas: 19", ["oversubscribed"]),
        ("replicas: 0", ["no-pool"]),
        ("replicas: 20, limits: {nodes: 19}", ["oversubscribed"]),
        ("replicas: 19, limits: {nodes: 20}", ["oversubscribed"]),
        ("limits: {cpu: 800, nodes: 19}", ["oversubscribed"]),
    ],
)
def test_limits_and_replicas_bound_the_nodes(project, spec, rules):
    assert node_pool(project, f"{{{spec}}}").rules() == rules


def test_a_pool_may_be_closed_once_its_runners_are(project):
    assert node_pool(project, "{limits: {cpu: 0}}").replace(ARM, "max_runners: 20", "max_runners: 0").rules() == []


def test_the_hint_for_a_limit_without_a_unit_works(project):
    assert node_pool(project, "{limits: {memory: 900}}").finding("no-pool").hint.endswith("900Gi")
    assert project.replace(POOLS, "900", "900Gi").rules() == []


@pytest.mark.parametrize(
    ("selector", "rules"),
    [
        (f"{INSTANCE}category: t", []),
        (f"{INSTANCE}category: c", ["no-pool"]),
        ("karpenter.sh/nodepool: t4g-2xlarge", []),
        ("karpenter.sh/initialized: 'true'", ["selector-needs-nodes"]),
        ("karpenter.sh/capacity-type: spot", ["no-pool"]),
        ("node.kubernetes.io/purpose: ci", ["selector-needs-nodes"]),
    ],
)
def test_karpenter_knows_a_fixed_list_of_labels(project, selector, rules):
    assert project.append(ARM, f"node_selector: {{{selector}}}").rules() == rules


def test_a_declared_label_needs_no_running_node(project):
    project.append(ARM, "node_selector: {purpose: ci}")
    assert project.replace(POOLS, "100}", "100, extra_labels: {purpose: ci}}").rules() == []


def test_a_pool_of_many_types_offers_each_that_meets_its_requirements(project):
    wider = "{key: node.kubernetes.io/instance-type, operator: In, values: [t4g.2xlarge, m7g.4xlarge, m7i.4xlarge]}"
    node_pool(project, f"{{template: {{spec: {{requirements: [{wider}]}}}}}}")
    offers = project.build().placement("arm", "east").work.offers
    assert {offer.supply.machine.name: offer.fit.count for offer in offers} == {"t4g.2xlarge": 1, "m7g.4xlarge": 2}


def test_a_pool_whose_template_drops_the_fleets_label_is_not_said_to_be_absent(project):
    found = project.extend("karpenter/node-pool.yaml.j2", node_labels="        team: ci").findings()
    assert {(one.rule, one.message.rpartition(", and ")[2]) for one in found} == {
        ("no-pool", "the nodes have no such label")
    }
