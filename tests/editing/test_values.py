import pytest

from fleetgen.errors import UsageError
from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS


def test_set_for_one_cluster_leaves_the_others_what_they_inherit(project, edit):
    edit.set("h100", "runner_group", "gpus", "west")
    assert [project.values(cluster, "h100")["runnerGroup"] for cluster in ("east", "west")] == ["east", "gpus"]


def test_set_says_what_it_did_and_what_is_next(project):
    result = project.run("set", "h100", "max_runners", "6")
    assert "still holds in west" in result.stderr
    assert f"Changed {H100}. Next, run `fleetgen generate`." in result.stderr
    assert [project.values(cluster, "h100")["maxRunners"] for cluster in ("east", "west")] == [6, 48]


def test_a_dry_run_prints_a_diff_and_writes_nothing(project):
    before = project.snapshot()
    lines = project.run("unset", "h100", "max_runners", "--cluster", "west", "--dry-run").stdout.splitlines()
    assert lines[:2] == [f"--- a/{H100}", f"+++ b/{H100}"]
    assert lines[-4:] == ["-  max_runners:", "-    default: 8", "-    west: 48", "+  max_runners: 8"]
    assert project.snapshot() == before


def test_an_edit_that_brings_an_error_is_refused_with_only_that_finding(project):
    before = project.append(ARM, "min_runners: 99").snapshot()
    result = project.run("set", "h100", "max_runners", "49", "--cluster", "west", status=1)
    assert "error[over-capacity]" in result.stdout
    assert "west: 49" in result.stdout
    assert "min-above-max" not in result.stdout
    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("key", "value", "rule"),
    [("max_runner", "4", "unknown-key"), ("memory", "24", "invalid-value"), ("memory", "64Gi", "does-not-fit")],
)
def test_keys_and_values_are_checked_like_the_files(edit, key, value, rule):
    assert [finding.rule for finding in edit.set("arm", key, value).refusal.findings] == [rule]


def test_a_required_key_cannot_be_unset(edit):
    assert [finding.rule for finding in edit.unset("arm", "memory").refusal.findings] == ["missing-key"]


def test_an_old_error_does_not_block_though_its_line_moves(project, edit):
    project.append(ARM, "min_runners: 99")
    done = edit.set("arm", "vcpu", "4", "east")
    assert (done.refusal, done.old_errors) == (None, 1)
    assert "east: 4" in project.read(ARM)


def test_unset_clears_the_key_of_a_cluster_that_is_gone(project, edit):
    project.append(H100, "retired: 1", indent=4)
    edit.unset("h100", "max_runners", "retired")
    assert project.rules() == []


def test_a_value_that_is_there_already_leaves_the_file_alone(project, edit):
    inode = (project.root / ARM).stat().st_ino
    assert edit.set("arm", "vcpu", "6").is_empty
    assert edit.unset("h100", "max_runners", "east").is_empty
    assert (project.root / ARM).stat().st_ino == inode


def test_the_right_document_of_a_file_is_edited(project, edit):
    first = project.read(ARM)
    second = first.replace("name: arm", "name: other")
    project.write(ARM, f"---\n---\n{first}---\n{second}")
    edit.set("other", "vcpu", "4")
    assert project.read(ARM) == f"---\n---\n{first}---\n{second.replace('vcpu: 6', 'vcpu: 4')}"


def test_a_sites_own_key_can_be_set_per_cluster(project, edit):
    project.write(SETTINGS, "extra_keys: {runner: {warm.size: {type: integer}}}")
    edit.set("h100", "warm.size", "2", "west")
    assert project.build().runner("h100", "west").source.get("warm", "size") == 2
    assert edit.set("h100", "warm.size", "many").refusal


def test_one_name_in_two_modules_needs_a_cluster_or_a_module(project, edit):
    twin = "defs/spare/h100.yaml"
    project.write(twin, project.read(H100))
    project.replace(CLUSTERS, "region: us-east-2", "region: us-east-2\n    modules: [pools, spare]")
    with pytest.raises(UsageError, match=f"{H100}:1 and {twin}:1") as raised:
        edit.set("h100", "vcpu", "20")
    assert "--module gpu or spare" in raised.value.hint
    assert [change.name for change in edit.set("h100", "vcpu", "20", "east").changes] == [twin]
    assert [change.name for change in edit.set("h100", "vcpu", "20", module="gpu").changes] == [H100]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("h10", "gpu", "1"), 'did you mean "h100"'),
        (("h100", "gpu", "1", "wets"), 'did you mean "west"'),
        (("arm", "vcpu", "1", "west"), "west does not deploy arm"),
        (("h100", "engine", "ray", "west"), "no per-cluster form"),
        (("h100", "pod.spec.hostname", "x", "west"), "no per-cluster form"),
        (("h100", "env", "{A: b}", "west"), "env.NAME"),
        (("h100", "env..A", "b"), "is not a key"),
        (("h100", "gpu", "1", None, "cpu"), "it is in gpu"),
    ],
)
def test_a_wrong_call_says_what_to_do(edit, arguments, words):
    with pytest.raises(UsageError) as raised:
        edit.set(*arguments)
    assert words in f"{raised.value.message} {raised.value.hint}"


def test_unset_of_a_misspelt_key_is_no_silent_success(edit):
    with pytest.raises(UsageError, match="does not set max_runner") as raised:
        edit.unset("arm", "max_runner")
    assert "max_runners" in raised.value.hint
