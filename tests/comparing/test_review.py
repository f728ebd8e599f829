"""What a reviewer reads first, and the steps and privileges below it."""

import json

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SMALL, Sandbox

SECRET = "pod: {spec: {containers: [{name: $job, envFrom: [{secretRef: {name: deploy}}]}]}}"


def gains(project, diff):
    return {(gain["runner"], gain["what"]) for gain in json.loads(diff(project, form="json"))["new_privileges"]}


def test_the_worst_change_leaves_ten_lines_unfolded(project, diff):
    project.replace(CLUSTERS, "0.14.2", "0.15.0").replace(POOLS, "size: 100", "size: 200").append(ARM, SECRET)
    project.replace(H100, "name: h100", "name: gpu").replace(H100, "west: 48", "west: unlimited")
    unfolded, _, folded = diff(project, form="markdown").partition("<details>")
    points = unfolded.split("\n- ")[1:]
    assert [" ".join(point.split()[:3]) for point in points] == [
        *("A month costs", "The nodes of", "A reinstall is", "It removes 2", "New privileges for", "The change brings")
    ]
    assert len(unfolded.splitlines()) <= 10
    assert "helm uninstall arc-arm" in folded


def test_a_harmless_change_says_so(project, diff):
    assert "- Nothing is replaced" in diff(project.append(ARM, "env: {A: b}"), form="markdown")


def test_an_error_that_the_change_did_not_cause_is_not_mentioned(project, diff):
    project.append(H100, "min_runners: 99").commit()
    assert "error" not in diff(project.append(ARM, "env: {A: b}"))


@pytest.mark.parametrize(("tool", "removing"), [("helmfile", "helm uninstall"), ("flux", "kubectl delete helmrelease")])
def test_an_upgrade_of_arc_has_all_its_steps_in_order(project, diff, tool, removing):
    project.replace(CLUSTERS, "0.14.2", f"0.13.1, delivery: {tool}").commit()
    text = diff(project.replace(CLUSTERS, "0.13.1", "0.14.2"), cluster="west")
    steps = [removing, "helm show crds", "--version 0.14.2 | kubectl apply --server-side", "helm upgrade arc "]
    if tool == "flux":
        steps = ["First pause", *steps, "let it sync again"]
    places = [text.index(step) for step in steps]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("file", "first", "second", "kind"),
    [
        (CLUSTERS, "0.14.1", "0.14.2", "caution"),
        (ARM, "vcpu: 6\n  container_mode: none", "vcpu: 6", "caution"),
        (POOLS, "node_disk_size: 100", "node_disk_size: 100, node_pool: {spec: {replicas: 1}}", "reinstall"),
    ],
)
def test_changes_that_a_plain_apply_does_not_carry_out(project, diff, file, first, second, kind):
    present = second if second in project.read(file) and first not in project.read(file) else first
    project.replace(file, present, first).commit().replace(file, first, second)
    assert {impact["kind"] for impact in json.loads(diff(project, form="json"))["impacts"]} == {kind}


def test_a_changed_ray_template_does_not_reach_running_pods(project, diff):
    project.append(ARM, "engine: ray\nimage: rayproject/ray:2.61.0").commit()
    assert "running pods keep their old template" in diff(project.replace(ARM, "vcpu: 6", "vcpu: 4"))


@pytest.mark.parametrize(
    ("line", "what"),
    [
        (SECRET, "the Secret deploy"),
        ("container_mode: dind", "a privileged container"),
        ("pod: {spec: {serviceAccountName: deployer}}", "the ServiceAccount deployer"),
        ("pod: {spec: {hostNetwork: true}}", "the node's network (hostNetwork)"),
    ],
)
def test_a_privilege_is_new_once_and_not_when_it_goes(project, diff, line, what):
    plain = project.read(H100)
    assert gains(project.append(H100, line), diff) == {("ci-h100", what)}
    assert gains(project.commit().replace(CLUSTERS, "prefix: ci-", "prefix: x-"), diff) == set()
    assert what not in dict(gains(project.write(H100, plain), diff)).values()


def test_a_new_runner_gains_only_what_sets_it_apart(project, diff):
    project.write("defs/cpu/new.yaml", project.read(ARM).replace("name: arm", "name: new"))
    assert gains(project, diff) == set()
    assert gains(project.append("defs/cpu/new.yaml", SECRET), diff) == {("ci-new", "the Secret deploy")}


def test_a_hint_in_a_monorepo_works_from_the_same_folder(tmp_path):
    repository = Sandbox(tmp_path / "repository")
    Sandbox(repository.root / "my fleet", SMALL)
    said = repository.run("generate", "--check", "-C", "my fleet", status=1).stdout
    assert "`fleetgen generate -C 'my fleet'`" in said
    repository.run("generate", "-C", "my fleet")
    repository.run("generate", "--check", "-C", "my fleet")
