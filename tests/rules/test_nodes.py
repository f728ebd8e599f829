"""What the findings about missing nodes say is missing."""

import pytest

from tests.support.managed import on_boxes
from tests.support.objects import TYPE, node, requiring
from tests.support.sandbox import ARM, CLUSTERS, POOLS

RELEASE = "\n    release: [{type: t4g.xlarge}]"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("t4g.2xlarge", "t4g.large", "the fleet t4g has no t4g.large under instances; it has t4g.2xlarge"),
        ("vcpu: 6", "vcpu: 1\n  runner_class: release", "has no t4g.2xlarge under release; it has t4g.xlarge"),
        ("instance_type: t4g.2xlarge", "node_fleet: p5\n  runner_class: release", "has no type under release"),
    ],
)
def test_a_fleet_that_lacks_the_type_lists_those_that_it_has(project, old, new, message):
    project.replace(POOLS, "name: t4g", f"name: t4g{RELEASE}")
    assert project.replace(ARM, old, new).finding("no-pool").message.endswith(message)


def test_a_fleet_of_a_module_that_is_not_deployed_wants_that_module(project):
    project.write("defs/more/f.yaml", "fleet: {name: other, instances: [{type: m7i.2xlarge}]}")
    advice = project.replace(CLUSTERS, "runner_fleet: control", "runner_fleet: other").advice("no-pool")
    assert "would have no nodes: the cluster does not deploy the fleet other; add the module" in advice


def test_a_fleet_that_excludes_the_region_is_not_said_to_be_absent(project):
    project.replace(POOLS, "name: control", "name: control\n    exclude_regions: [us-west-1]")
    assert "remove us-west-1 from exclude_regions" in project.advice("no-pool")


def test_a_pod_without_a_fleet_is_told_which_label_no_node_has(project):
    listener = "nodeSelector: {karpenter.sh/nodepool: gone}, containers: [{name: listener}]"
    found = project.append(ARM, f"values: {{listenerTemplate: {{spec: {{{listener}}}}}}}").finding("no-pool")
    assert (project.marked(found), found.message.endswith("no node has karpenter.sh/nodepool=gone")) == ("gone", True)


@pytest.mark.parametrize(
    ("expression", "hint"),
    [
        (("team", "In", ["ci"]), 'add extra_labels: {team: "ci"}'),
        (("team", "Exists", []), 'add extra_labels: {team: "VALUE"}'),
        (("node-flete", "In", ["t4g"]), "did you mean node-fleet?"),
        (("node-flag", "In", ["t4g"]), "add extra_labels"),
        (("arch", "In", ["arm64"]), "did you mean kubernetes.io/arch?"),
    ],
)
def test_an_undeclared_label_is_a_slip_or_wants_declaring(project, expression, hint):
    project.append(ARM, f"pod: {requiring(expression)['pod']}")
    assert project.finding("selector-needs-nodes").hint.startswith(hint)


def test_a_tainted_node_of_no_fleet_wants_only_a_toleration(tmp_path):
    tainted = node("a", 8, labels={"node-fleet": "ci"}, taints=[{"key": "ci", "effect": "NoSchedule"}])
    project = on_boxes(tmp_path, {"instance_type": None}, nodes=None, objects=[tainted])
    assert project.finding("selector-needs-nodes").hint == "add tolerations: [{key: ci, operator: Exists}]"


@pytest.mark.parametrize(("nodes", "rules"), [(None, ["selector-needs-nodes"]), (1, ["no-pool"])])
def test_real_nodes_speak_for_their_type_whether_or_not_it_is_inventoried(tmp_path, nodes, rules):
    tainted = node("a", 16, labels={TYPE: "box"}, taints=[{"key": "ci", "effect": "NoSchedule"}])
    assert on_boxes(tmp_path, {}, nodes=nodes, objects=[tainted]).rules() == rules
