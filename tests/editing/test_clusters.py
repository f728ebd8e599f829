"""`pause`, `resume` and `rename-cluster`."""

import pytest

from fleetgen.editing.file import RefusedError
from fleetgen.errors import UsageError
from fleetgen.generation import generate
from fleetgen.project.folder import Folder
from tests.support.processes import obey_file_modes
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS

EAST = "  east:\n    region: us-east-2\n    arc-runners: {runner_group: east}\n"


def caps(project):
    return [project.values(cluster, "h100")["maxRunners"] for cluster in ("east", "west")]


@pytest.mark.parametrize(
    "east",
    [
        EAST,
        EAST + "    pause_runners: false\n",
        EAST + "    pause_runners: 'No'   # see the runbook\n",
        EAST + "    pause_runners:\n",
        EAST + "    <<: {pause_runners: false}\n",
        "  east: {region: us-east-2}\n",
        "  east: {pause_runners: off, region: us-east-2}\n",
        "  east: {}\n",
        "  east:  # nothing of its own\n",
    ],
)
def test_pause_caps_one_cluster_and_resume_restores_the_bytes(project, edit, east):
    before = project.replace(CLUSTERS, EAST, east).snapshot()
    edit.pause("east")
    assert caps(project) == [0, 48]
    assert edit.pause("east").is_empty
    edit.resume("east")
    assert project.snapshot() == before
    assert edit.resume("east").is_empty


@pytest.mark.parametrize("own", ["", "    pause_runners: yes\n"])
@pytest.mark.parametrize("file", [CLUSTERS, SETTINGS])
def test_resume_overrides_an_inherited_pause_for_that_cluster_only(project, edit, file, own):
    project.write(SETTINGS, "defaults:\n").replace(file, "defaults:\n", "defaults:\n  pause_runners: true\n")
    project.replace(CLUSTERS, EAST, EAST + own)
    edit.resume("east")
    assert caps(project) == [8, 0]
    resumed = project.snapshot()
    edit.pause("east")
    assert caps(project) == [0, 0]
    edit.resume("east")
    assert project.snapshot() == resumed


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        (ARM, "<<<<<<< HEAD"),
        (POOLS, "fleet: ["),
        (SETTINGS, "defs: ["),
        (CLUSTERS, "    region: twice"),
        (ARM, "  min_runners: 99\n  pod: {spec: {containers: [{name: Not Valid}]}}"),
    ],
)
def test_pause_works_whatever_is_broken_elsewhere(project, edit, file, damage):
    project.write(SETTINGS, "").append(file, damage.replace("\n  ", "\n").strip(), len(damage) - len(damage.lstrip()))
    assert project.build().has_errors
    assert edit.pause("east").refusal is None
    assert EAST + "    pause_runners: true\n" in project.read(CLUSTERS)


def test_a_drain_works_though_a_def_of_another_cluster_cannot_be_opened(project):
    (project.root / ARM).chmod(0)
    project.run("pause", "west", preexec_fn=obey_file_modes)
    project.run("generate", "--cluster", "west", preexec_fn=obey_file_modes)
    assert "maxRunners: 0" in project.read("out/west/values/h100.yaml")


def test_rename_is_refused_while_a_def_cannot_be_searched(project, edit):
    (project.root / "defs/more").symlink_to("nowhere")
    with pytest.raises(RefusedError, match="cannot be read"):
        edit.rename("west", "pacific")


def test_pause_names_the_command_that_drains_during_an_incident(project):
    project.append(ARM, "oops: [")
    assert "`fleetgen generate --cluster west`" in project.run("pause", "west").stderr
    project.run("generate", "--cluster", "west")
    assert "maxRunners: 0" in project.read("out/west/values/h100.yaml")


def test_resume_is_refused_if_the_caps_could_not_run(project, edit):
    edit.pause("west")
    project.replace(H100, "west: 48", "west: 49")
    assert [finding.rule for finding in edit.resume("west").refusal.findings] == ["over-capacity"]


def test_pause_does_not_reach_another_cluster_through_an_anchor(project, edit):
    project.replace(CLUSTERS, EAST, "  east: &base {region: us-east-2}\n  north: {<<: *base}\n")
    with pytest.raises(RefusedError, match="&base"):
        edit.pause("east")


def test_pause_points_at_a_syntax_error_in_clusters_yaml(project):
    project.append(CLUSTERS, "=======\n>>>>>>> theirs", 0)
    assert (
        "clusters.yaml:24: the file has an unresolved merge conflict" in project.run("pause", "east", status=1).stderr
    )


def test_rename_changes_per_cluster_keys_and_no_look_alikes(project, edit):
    project.append(H100, "env: {west: a, B: {default: b, 'west': c}}  # west\nmin_runners: {default: 0, west: ~}")
    project.append(H100, "node_selector: {west: d}\npod: {metadata: {labels: {default: e, west: f}}}")
    project.append(POOLS, "weight: {default: 1, west: 2}", indent=8)
    before, rendered = project.snapshot(), project.files("west")
    edit.rename("west", "pacific")
    assert project.read(H100) == (
        before[H100]
        .decode()
        .replace("west: 48", "pacific: 48")
        .replace("'west': c", "'pacific': c")
        .replace("west: ~", "pacific: ~")
    )
    assert "{default: 1, pacific: 2}" in project.read(POOLS)
    assert (
        project.read(CLUSTERS)
        == before[CLUSTERS].decode().replace("  west:", "  pacific:") + "    cluster_name: west\n"
    )
    assert project.files("pacific") == rendered


def test_rename_finds_its_keys_below_a_unicode_line_separator(project, edit):
    project.write(H100, f"# pasted\u2028\n{project.read(H100)}".encode())
    edit.rename("west", "pacific")
    assert "pacific: 48" in project.read(H100)


def test_rename_follows_an_anchored_value_to_all_its_users(project, edit):
    project.append(H100, "env: {A: &both {default: a, west: b}, B: *both}")
    edit.rename("west", "pacific")
    assert project.build().runner("h100", "pacific").env == {"A": "b", "B": "b"}


def test_rename_is_refused_where_one_key_is_a_cluster_and_a_look_alike(project, edit):
    project.append(H100, "env: {A: &both {default: a, west: b}}\nnode_selector: *both")
    with pytest.raises(RefusedError, match="would change a value"):
        edit.rename("west", "pacific")


def test_rename_gets_past_the_limit_of_findings_in_a_file(project, edit):
    project.append(H100, "env:\n" + "".join(f"  V{number}: {{default: a, west: b}}\n" for number in range(120)))
    edit.rename("west", "pacific")
    assert project.read(H100).count("pacific") == 121


def test_after_a_rename_generate_has_nothing_to_remove(project):
    generate(Folder(project.root))
    said = project.run("rename-cluster", "west", "pacific").stderr
    assert "The cloud names stay: cluster_name is west" in said
    assert "out/west moves to out/pacific" in said
    assert "Argo CD, Flux" in said
    assert generate(Folder(project.root), check=True).project.findings == []


def test_rename_warns_of_objects_and_checks_that_use_the_id(project, edit):
    central = "{chart_version: 0.14.2, delivery: argocd, argocd: {server: 'https://k8s.example'}}"
    project.replace(CLUSTERS, "{chart_version: 0.14.2}", central)
    project.write(SETTINGS, """checks: [{id: small, assert: 'cluster.id != "west" or runner.gpu', message: No.}]""")
    notes = " ".join(edit.rename("west", "pacific").proposal.notes)
    assert "will be replaced: Application west-arc-h100" in notes
    assert "west is still written in fleetgen.yaml" in notes


def test_an_old_error_in_the_cluster_does_not_block_its_rename(project, edit):
    project.replace(H100, "west: 48", "west: 49")
    assert edit.rename("west", "pacific").refusal is None
    assert project.finding("over-capacity").clusters == ("pacific",)


@pytest.mark.parametrize(
    ("old", "new"), [("west", "east"), ("wets", "x"), ("west", "default"), ("west", "../x"), ("west", "mine")]
)
def test_rename_refuses_ids_that_are_unknown_taken_or_invalid(project, edit, old, new):
    before = project.write("out/mine/notes.txt", "kept").snapshot()
    with pytest.raises(UsageError):
        edit.rename(old, new)
    assert project.snapshot() == before
