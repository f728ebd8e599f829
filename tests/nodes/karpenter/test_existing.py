"""NodePools that others wrote: which are counted, and what is said of the rest."""

import pytest

from tests.support.managed import managed
from tests.support.objects import TYPE, ec2_node_class, kubernetes_object, node, node_pool

SIZE = {"vcpu": 1, "memory": "1Gi"}
C5, CLASS = node_pool("p", ["c5"]), ec2_node_class()
TAINT = {"key": "ci", "effect": "NoSchedule"}
OLD_CLASS = CLASS | {"apiVersion": "karpenter.k8s.aws/v1beta1"}
WINDOWS = [{"key": "kubernetes.io/os", "operator": "In", "values": ["windows"]}]


def of_types(*names):
    return node_pool("p", [], requirements=[{"key": TYPE, "operator": "In", "values": list(names)}])


@pytest.mark.parametrize(
    ("objects", "says"),
    [
        ([C5, CLASS], []),
        ([C5], ["without its v1 EC2NodeClass"]),
        ([C5, OLD_CLASS], ["without its v1 EC2NodeClass"]),
        ([node_pool("p", ["c5"], version="karpenter.sh/v1beta1"), CLASS], ["only a NodePool of karpenter.sh/v1 is"]),
        ([node_pool("p", ["c5"], node_class="OCINodeClass")], ["is not one of EC2, EKS Auto Mode or AKS"]),
        ([node_pool("p", ["z9"]), CLASS], ["meets its requirements in this region"]),
        ([of_types("${type}"), CLASS], ["depend on a placeholder"]),
        ([node_pool("p", ["c5"], requirements=WINDOWS)], ["Linux's figures are used", "without its v1 EC2NodeClass"]),
    ],
)
def test_what_is_not_known_of_a_pool_is_said(tmp_path, objects, says):
    found = managed(tmp_path, SIZE, objects=objects).findings()
    assert [one.rule for one in found] == ["not-checked"] * len(says)
    assert all(any(one.message.endswith(words) for one in found) for words in says)


def old_pool(labels, taints):
    pool = node_pool("p", ["c5"], version="karpenter.sh/v1beta1", taints=taints)
    pool["spec"]["template"]["metadata"] = {"labels": labels}
    return pool


def provisioner(labels, taints):
    return kubernetes_object(
        "Provisioner", "p", version="karpenter.sh/v1alpha5", spec={"labels": labels, "taints": taints}
    )


@pytest.mark.parametrize("unmodelled", [old_pool, provisioner])
@pytest.mark.parametrize(
    ("team", "taints", "may_admit"), [("ci", [], True), ("web", [], False), ("ci", [TAINT], False)]
)
def test_a_pool_that_is_not_modelled_still_has_its_labels_and_taints(tmp_path, unmodelled, team, taints, may_admit):
    objects = [unmodelled({"team": team}, taints), node("a", 8)]
    rules = managed(tmp_path, SIZE | {"node_selector": {"team": "ci"}}, objects=objects).rules()
    assert rules == ["not-checked"] + ["selector-needs-nodes"] * (not may_admit)


def test_a_pool_that_is_modelled_excuses_no_selector(tmp_path):
    keys = SIZE | {"node_selector": {"karpenter.k8s.aws/instance-family": "m5"}}
    assert managed(tmp_path, keys, objects=[C5, CLASS]).rules() == ["selector-needs-nodes"]


@pytest.mark.parametrize(
    ("pool", "types"),
    [
        (of_types("c5.large", "m5.large", "n2-standard-4", "c5.nothing"), {"c5.large", "m5.large"}),
        (node_pool("p", ["p4d"]), {"p4d.24xlarge"}),
    ],
)
def test_a_pool_offers_the_ec2_types_that_it_allows(tmp_path, pool, types):
    offers = managed(tmp_path, SIZE, objects=[pool, CLASS]).build().placement("r", "main").work.offers
    assert {one.supply.machine.name for one in offers} == types


def test_a_named_type_that_cannot_launch_says_why(tmp_path):
    pool = of_types("c5.large")
    pool["spec"]["limits"] = {"cpu": 1}
    advice = managed(tmp_path, SIZE, objects=[pool, CLASS]).advice("selector-needs-nodes")
    assert "can launch no c5.large, as its limit on CPU is 1, and one c5.large counts as 2" in advice


@pytest.mark.parametrize(
    ("alias", "kubelet", "pods"),
    [
        ("al2023", {}, 29),
        ("al2023", {"maxPods": 10}, 29),
        ("bottlerocket", {"maxPods": 10}, 10),
        ("bottlerocket", {"podsPerCore": 2}, 29),
    ],
)
def test_only_some_images_reserve_memory_for_the_pods_that_are_allowed(tmp_path, alias, kubelet, pods):
    # A c5.large has addresses for 29 pods, and Karpenter takes 308 of its 4,096 MiB to be the kernel's.
    own = ec2_node_class(amiSelectorTerms=[{"alias": f"{alias}@latest"}], kubelet=kubelet)
    best = managed(tmp_path, SIZE, objects=[of_types("c5.large"), own]).build().placement("r", "main").best_offer
    assert best.supply.node.allocatable["memory"] == (4096 - 308 - (11 * pods + 255) - 100) * 2**20


@pytest.mark.parametrize(
    ("spec", "weight", "seconds"),
    [
        ({}, 0, 0),
        ({"weight": 7, "disruption": {"consolidateAfter": "1m30s"}}, 7, 90),
        ({"disruption": {"consolidateAfter": "Never"}}, 0, float("inf")),
    ],
)
def test_a_pool_has_karpenters_defaults_for_its_weight_and_for_empty_nodes(tmp_path, spec, weight, seconds):
    pool = of_types("c5.large")
    pool["spec"] |= spec
    supply = managed(tmp_path, SIZE, objects=[pool, CLASS]).build().placement("r", "main").best_offer.supply
    assert (supply.weight, supply.keep_empty) == (weight, seconds)


@pytest.mark.parametrize(
    ("key", "has"), [("kubernetes.io/arch", "p has amd64 or arm64"), ("team", "p has no such label")]
)
def test_a_selector_that_no_type_of_a_pool_meets_is_shown_the_values_of_them_all(tmp_path, key, has):
    objects = [of_types("c7i.2xlarge", "c7g.2xlarge"), CLASS]
    project = managed(tmp_path, SIZE | {"node_selector": {key: "aarch64"}}, objects=objects)
    assert project.finding("selector-needs-nodes").message.endswith(has)
