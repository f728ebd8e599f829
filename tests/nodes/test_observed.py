"""Which Nodes of a dump count as one kind, and what that kind offers."""

from types import SimpleNamespace

import pytest

from fleetgen.model.labels import ARCH_LABEL, Requirement
from fleetgen.model.pod import NodeNeeds, PodShape
from fleetgen.model.resources import Resources
from fleetgen.nodes.observed import node_kinds
from tests.support.objects import TYPE, kubernetes_object, node
from tests.support.stores import store_of


def kinds(*nodes, wanted=()):
    pod = PodShape("the pod", None, (), Resources(), needs=NodeNeeds(tuple(wanted)))
    return node_kinds(store_of(*nodes), SimpleNamespace(inventory=()), [pod])


def tainted(key, effect="NoSchedule"):
    return {"taints": [{"key": key, "effect": effect}]}


def test_nodes_that_differ_by_a_few_pages_offer_what_the_smallest_does():
    [kind] = kinds(*(node(name, 4, f"{2**20 + more}Ki") for name, more in (("a", 8), ("b", 4), ("c", 12))))
    assert kind.allocatable["memory"] == 2**30 + 4096


@pytest.mark.parametrize(
    ("other", "count"),
    [
        ({"cpu": "3999m"}, 2),
        ({"memory": "65537Mi"}, 2),
        ({"ephemeral-storage": "100.5Gi"}, 1),
        ({"ephemeral-storage": "101Gi"}, 2),
        ({"labels": {"team": "a"}}, 1),
        ({"labels": {TYPE: "m7i.xlarge"}}, 2),
        ({"labels": {"beta.kubernetes.io/arch": "arm64"}}, 2),
        ({"labels": {"kubernetes.io/os": "windows"}}, 2),
        (tainted("ci"), 2),
        (tainted("ci", "PreferNoSchedule"), 1),
        (tainted("node.kubernetes.io/not-ready", "NoExecute"), 1),
        (tainted("node.cloudprovider.kubernetes.io/uninitialized"), 1),
        (tainted("karpenter.sh/disrupted"), 1),
        (tainted("ToBeDeletedByClusterAutoscaler"), 1),
    ],
)
def test_size_type_and_lasting_taints_tell_nodes_apart(other, count):
    assert len(kinds(node("a", 4), node("b", **{"cpu": 4} | other))) == count


@pytest.mark.parametrize(
    ("operator", "values", "groups"),
    [("In", ("2",), ["13", "2"]), ("Exists", (), ["123"]), ("Gt", ("2",), list("123")), ("Lt", ("2",), list("123"))],
)
def test_a_labels_values_tell_nodes_apart_as_far_as_a_pod_asks(operator, values, groups):
    nodes = (node(f"n{value}", 4, labels={"generation": value}) for value in "123")
    found = kinds(*nodes, wanted=[Requirement("generation", operator, values)])
    assert ["".join(sorted(kind.labels["generation"].values)) for kind in found] == groups


@pytest.mark.parametrize(
    ("status", "cpu"), [({"capacity": {"cpu": 4}}, 4000), ({"capacity": {"cpu": 4}, "allocatable": {"cpu": 3}}, 3000)]
)
def test_a_node_that_is_written_by_hand_gets_the_kubelets_defaults(status, cpu):
    wanted = [Requirement("kubernetes.io/hostname", "Exists")]
    [kind] = kinds(kubernetes_object("Node", "a", status=status), wanted=wanted)
    assert kind.allocatable == {"cpu": cpu, "memory": 0, "pods": 110}
    labels = {key: choices.single for key, choices in kind.labels.items()}
    assert labels == {"kubernetes.io/hostname": "a", "kubernetes.io/os": "linux", TYPE: None, ARCH_LABEL: None}
