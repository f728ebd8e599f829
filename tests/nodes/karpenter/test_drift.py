"""The cases of Karpenter's source that are easy to get wrong. tests/comparing/test_properties.py has the rest."""

import pytest
import yaml

from fleetgen.documents.document import Document
from fleetgen.model.finding import Origin
from fleetgen.nodes.karpenter.drift import class_drift, pool_drift

TYPE = "{key: node.kubernetes.io/instance-type, operator: In, values: [m7i.large]}"
CPU = "karpenter.k8s.aws/instance-cpu"


def root(spec):
    return Document({"spec": yaml.safe_load(spec)}, Origin("")).root


def pool(requirements):
    return root(f"template: {{metadata: {{labels: {{team: ci}}}}, spec: {{requirements: [{requirements}]}}}}")


@pytest.mark.parametrize(
    ("old", "new", "drifts"),
    [
        (TYPE, f"{TYPE}, {{key: kubernetes.io/arch, operator: In, values: [amd64]}}", False),
        (TYPE, f"{TYPE}, {{key: kubernetes.io/os, operator: In, values: [linux]}}", False),
        (TYPE, f"{TYPE}, {{key: team, operator: Exists}}", False),
        (TYPE, f"{TYPE}, {{key: rack, operator: NotIn, values: [a]}}", False),
        (TYPE, f"{TYPE}, {{key: rack, operator: In, values: [a]}}", True),
        (TYPE, f"{TYPE}, {{key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}}", False),
        (TYPE, f"{TYPE}, {{key: topology.kubernetes.io/zone, operator: NotIn, values: [us-east-2a]}}", True),
        (TYPE, TYPE.replace("}", ", minValues: 1}"), False),
        (TYPE, "{key: karpenter.k8s.aws/instance-family, operator: In, values: [m7i]}", False),
        ("{key: karpenter.k8s.aws/instance-family, operator: In, values: [m7i]}", TYPE, True),
        (f"{{key: {CPU}, operator: Gt, values: ['8']}}", f"{{key: {CPU}, operator: Gt, values: ['4']}}", False),
        (f"{{key: {CPU}, operator: Gt, values: ['4']}}", f"{{key: {CPU}, operator: Gt, values: ['8']}}", True),
    ],
)
def test_requirements_replace_nodes_only_if_they_refuse_one_that_could_be_launched(old, new, drifts):
    node_class = root("amiSelectorTerms: [{alias: al2023@latest}]")
    assert pool_drift(pool(old), pool(new), node_class) == ["requirements"] * drifts


@pytest.mark.parametrize(
    ("old", "new", "drifts"),
    [
        ("{}", "detailedMonitoring: false", True),
        ("{}", "tags: {}", True),
        ("{}", "kubelet: {}", False),
        ("kubelet: {clusterDNS: [a, b]}", "kubelet: {clusterDNS: [b, a]}", True),
        ("kubelet: {kubeReserved: {memory: 1Gi}}", "kubelet: {kubeReserved: {memory: 1024Mi}}", True),
        ("blockDeviceMappings: [{deviceName: a}]", "blockDeviceMappings: [{deviceName: a, rootVolume: false}]", False),
        ("amiSelectorTerms: [{alias: al2@latest}]", "{amiSelectorTerms: [{alias: al2@latest}], amiFamily: AL2}", False),
        ("subnetSelectorTerms: [{tags: {a: b, c: d}}]", "subnetSelectorTerms: [{tags: {a: '*'}}]", False),
        ("subnetSelectorTerms: [{tags: {a: b}}]", "subnetSelectorTerms: [{tags: {a: b, c: d}}]", True),
    ],
)
def test_a_node_class_replaces_nodes_if_its_hash_changes_or_a_selector_loses_something(old, new, drifts):
    assert bool(class_drift(root(old), root(new), is_reserved=False)) == drifts
