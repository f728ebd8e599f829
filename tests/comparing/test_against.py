"""The output against files that another tool deploys."""

import json

import pytest
import yaml

from fleetgen.comparing.against import compare_with_paths
from fleetgen.comparing.sections import Outline
from fleetgen.errors import UsageError
from fleetgen.project.folder import Folder
from tests.engines.defs import SIZE, fleet
from tests.support.sandbox import ARM, CLUSTERS, Sandbox

POOL = "manifests/pools/pool-t4g-2xlarge.yaml"
VALUES = "values/arm.yaml"
JOB_POD = "manifests/cpu/job-pod-arm.yaml"


@pytest.fixture
def theirs(project, tmp_path):
    """At first, what the project renders."""
    return deployed(project, tmp_path)


def deployed(project, tmp_path):
    return Sandbox(tmp_path / "theirs", {path: text.encode() for path, text in project.files("east").items()})


def against(project, theirs, variables=None, **unstated):
    return compare_with_paths(
        Folder(project.root),
        "east",
        [theirs.root],
        variables or {},
        unstated.get("namespace"),
        unstated.get("chart_version"),
    )


def fields(comparison):
    return [(one.kind, one.field, one.old, one.new) for one in comparison.rendered]


def impacts(comparison):
    return [(one.kind, one.name) for one in comparison.impacts["east"]]


def is_same(comparison):
    return comparison.objection(["any"]) is None and not comparison.notes


@pytest.mark.parametrize(
    "line", ["", "engine: ray\nimage: rayproject/ray:2.61.0\nray: {version: 2.61.0}", "container_mode: dind"]
)
@pytest.mark.parametrize("tool", ["helmfile", "argocd", "flux"])
def test_the_output_is_the_same_as_itself(project, tmp_path, tool, line):
    project.replace(CLUSTERS, "0.14.2}", f"0.14.2, delivery: {tool}}}").append(ARM, line)
    assert is_same(against(project, deployed(project, tmp_path)))


def test_a_changed_field_of_a_scale_set_of_a_job_pod_and_of_a_pool_are_each_shown(project, theirs):
    theirs.replace(VALUES, "maxRunners: 20", "maxRunners: 5").replace(POOL, "100Gi", "50Gi")
    theirs.replace(JOB_POD, "fleetgen/runner: arm", "fleetgen/runner: old # a comment")
    comparison = against(project, theirs)
    assert sorted(fields(comparison)) == [
        ("ConfigMap", "data.job-pod.yaml.metadata.labels.fleetgen/runner", "old", "arm"),
        ("EC2NodeClass", "spec.blockDeviceMappings[/dev/xvda].ebs.volumeSize", "50Gi", "100Gi"),
        ("scale set", "maxRunners", 5, 20),
    ]
    assert impacts(comparison) == [("replaces-nodes", "t4g-2xlarge")]


def test_what_the_server_and_the_deploy_tools_add_is_no_difference(project, theirs):
    pool, node_class = yaml.safe_load_all(theirs.read(POOL))
    for one, hashed in ((pool, "karpenter.sh/nodepool-hash"), (node_class, "karpenter.k8s.aws/ec2nodeclass-hash")):
        added = {hashed: "1", f"{hashed}-version": "v3", "kubectl.kubernetes.io/last-applied-configuration": "{}"}
        one["metadata"] |= {"uid": "1", "generation": 2, "managedFields": [{}], "annotations": added}
        one["metadata"]["labels"] |= {"app.kubernetes.io/managed-by": "Helm", "kustomize.toolkit.fluxcd.io/name": "a"}
        one["status"] = {"conditions": []}
    pool["spec"]["template"]["spec"]["expireAfter"] = "720h"
    pool["spec"]["template"]["spec"]["requirements"].reverse()
    node_class["metadata"]["finalizers"] = ["karpenter.k8s.aws/termination"]
    node_class["spec"]["metadataOptions"] = {"httpTokens": "required", "httpPutResponseHopLimit": 1}
    (theirs.root / POOL).unlink()
    theirs.write("dump.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": [pool, node_class]}))
    assert is_same(against(project, theirs))


@pytest.mark.parametrize(
    "text",
    [
        "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs, namespace: arc-runners}}",
        "{apiVersion: v1, kind: LimitRange, metadata: {name: other, namespace: kube-system}}",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: runner, namespace: arc-runners}}",
        "{apiVersion: v1, kind: Secret, metadata: {name: github-app, namespace: arc-runners}}",
    ],
)
def test_an_object_that_has_nothing_to_do_with_the_output_is_not_removed(project, theirs, text):
    assert is_same(against(project, theirs.write("more.yaml", text)))


def test_a_pool_that_the_output_lacks_is_removed_unless_it_is_existing(project, theirs):
    other = theirs.read(POOL).replace("t4g-2xlarge", "other")
    assert impacts(against(project, theirs.write("other.yaml", other))) == [("removal", "other")] * 2
    project.write("other.yaml", other).replace(CLUSTERS, "us-east-2", "us-east-2\n    existing: [other.yaml]")
    assert is_same(against(project, theirs))


def test_a_config_map_that_both_sides_mount_is_not_removed(project, tmp_path):
    project.append(ARM, "pod: {spec: {volumes: [{name: ca, configMap: {name: ca}}]}}\njob_pod: false")
    text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: ca, namespace: arc-runners}}"
    assert is_same(against(project, deployed(project, tmp_path).write("ca.yaml", text)))


def test_another_release_name_needs_a_reinstall_with_its_command(project, theirs):
    comparison = against(project, theirs.replace("helmfile.yaml", "name: arc-arm", "name: old"))
    assert impacts(comparison) == [("reinstall", "ci-arm")]
    assert [one.command for one in comparison.removals["east"]] == ["helm uninstall old --namespace arc-runners --wait"]


def test_of_bare_values_only_what_the_flags_state_is_compared_and_no_command_is_guessed(project, theirs):
    (theirs.root / "helmfile.yaml").unlink()
    assert is_same(against(project, theirs))
    moved = against(project, theirs, namespace="old")
    assert (impacts(moved), moved.removals) == ([("reinstall", "ci-arm"), ("reinstall", "ci-h100")], {})
    assert fields(against(project, theirs, chart_version="0.14.1")) == [
        ("scale set", "chartVersion", "0.14.1", "0.14.2")
    ]


def test_a_scale_set_that_one_side_lacks_is_new_or_removed(project, theirs):
    theirs.replace(VALUES, "ci-arm", "ci-old").replace("helmfile.yaml", "name: arc-arm", "name: old")
    comparison = against(project, theirs)
    assert impacts(comparison) == [("removal", "ci-old")]
    assert Outline(comparison, full=False).sections()[-1].items[0].text == "scale set ci-arm: new"


def test_a_placeholder_is_named_until_a_variable_fills_it(project, theirs):
    theirs.replace(VALUES, "runnerGroup: east", "runnerGroup: ${group}")
    assert "placeholders for group" in against(project, theirs).notes[0]
    assert is_same(against(project, theirs, {"group": "east"}))


def test_a_file_that_cannot_be_read_fails_the_comparison(project, theirs):
    comparison = against(project, theirs.append(POOL, "oops: [", indent=0))
    assert not comparison.readable
    assert comparison.notes[0].startswith("The files have 1 error")


def test_a_file_that_cannot_be_read_has_its_cause_named_and_makes_nothing_look_new(project, theirs):
    comparison = against(project, theirs.replace(POOL, "kind: NodePool", "kind: NodePool\nstatus:\n\tnodes: 1"))
    assert "tab" in comparison.notes[0].rpartition(POOL)[2]
    assert fields(comparison) == []
    assert comparison.objection(["any"])


def test_an_object_with_a_misspelt_kind_is_not_passed_over_in_silence(project, theirs, tmp_path):
    [note] = against(project, theirs.replace(POOL, "kind: NodePool", "kind: Nodepool")).notes
    assert note.endswith('its kind is "Nodepool"; did you mean "NodePool"?')
    alone = Sandbox(tmp_path / "alone", {"app.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: application}"})
    with pytest.raises(UsageError) as refusal:
        compare_with_paths(Folder(project.root), "east", [alone.root / "app.yaml"], {}, None, None)
    assert 'did you mean "Application"?' in refusal.value.hint


def test_a_wrongly_typed_field_is_the_only_change_of_its_object(project, theirs):
    theirs.replace(POOL, "\nspec:\n  disruption:", "\nspec:\n  weight: heavy\n  disruption:")
    assert fields(against(project, theirs)) == [("NodePool", "spec.weight", "heavy", None)]


@pytest.mark.parametrize("metadata", ["{}", "{name: 7}", "{generateName: a-}"])
def test_an_object_without_a_name_is_not_passed_over_in_silence(project, theirs, metadata):
    theirs.write("more.yaml", f"apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {metadata}\n")
    [gap] = against(project, theirs).gaps
    assert "more.yaml:2, for lack of a metadata.name" in gap


def test_files_with_nothing_in_them_are_not_taken_for_the_same(project, tmp_path):
    with pytest.raises(UsageError, match="nothing to compare with"):
        against(project, Sandbox(tmp_path / "theirs", {"sets.csv": "a,b"}))


def test_many_fields_that_go_together_share_a_line(project, theirs):
    gauges = {f"gauge_{number}": {"labels": ["name"]} for number in range(30)}
    theirs.append(VALUES, f"listenerMetrics: {json.dumps({'gauges': gauges})}", indent=0)
    [[item]] = (section.items for section in Outline(against(project, theirs), full=False).sections())
    assert item.text.startswith("scale set ci-arm: listenerMetrics.gauges loses gauge_0.labels, gauge_1.labels")


def test_the_command_takes_several_paths_and_leaves_out_the_projects_own_output(project, theirs):
    project.run("generate")
    call = ("diff", "--cluster", "east", "--fail-on", "any", "--against", ".", theirs.root)
    assert project.run(*call).stdout.startswith("No changes against . and ")
    theirs.replace(VALUES, "maxRunners: 20", "maxRunners: 5")
    assert project.json(*call, status=1)["rendered"][0]["lines"] == ["-maxRunners: 5", "+maxRunners: 20"]


@pytest.mark.parametrize("arguments", ["--against .", "--namespace a", "HEAD HEAD"])
def test_flags_that_do_not_go_together_are_a_wrong_call(project, arguments):
    assert "hint" in project.run("diff", *arguments.split(), status=2).stderr


def test_a_project_of_one_cluster_need_not_name_it(tmp_path):
    project = fleet(tmp_path / "project", SIZE)
    theirs = Sandbox(tmp_path / "theirs", {path: text.encode() for path, text in project.files("main").items()})
    assert "No changes" in project.call("diff", "--against", theirs.root, "--fail-on", "any").stdout
