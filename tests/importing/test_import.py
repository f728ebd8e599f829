"""What `import` writes, what it keeps, and what it refuses."""

import os

import pytest
import yaml

from tests.importing.teams import TOKEN, VALUES, fleet, imported, run_import, runner, write_objects
from tests.support.sandbox import SMALL, Sandbox


def test_each_value_goes_to_its_own_key(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    assert runner(repository, "build") == {
        "name": "build",
        "release_name": "build",
        "max_runners": 8,
        "vcpu": 2,
        "memory": "4Gi",
        "gpu": 1,
        "limits": {"vcpu": "none"},
        "image": "a.io/runner:1",
        "env": {"CACHE": "east"},
        "node_selector": {"pool": "ci"},
    }
    assert sorted(fleet(repository).files("east")) == ["helmfile.yaml", "values/build.yaml"]


def test_a_second_cluster_merges_into_the_same_def_and_keeps_its_comments(repository):
    run_import(repository.write("east/build.yaml", VALUES).write("east/docs.yaml", VALUES), "east")
    project = fleet(repository).replace("defs/runners/build.yaml", "max_runners: 8", "max_runners: 8  # the budget")
    before = project.files("east")
    west = VALUES.replace("maxRunners: 8", "maxRunners: 30\nrunnerGroup: west").replace("east", "west")
    run_import(repository.write("west/build.yaml", west), "west", cluster="west")
    assert runner(repository, "build")["max_runners"] == {"default": 8, "west": 30}
    assert "# the budget" in project.read("defs/runners/build.yaml")
    assert project.files("east") == before
    assert sorted(project.files("west")) == ["helmfile.yaml", "values/build.yaml"]
    assert sorted(project.snapshot("defs")) == ["runners/build.yaml", "runners/docs.yaml"]


def test_an_empty_selector_in_one_cluster_does_not_cost_another_its_own(repository):
    empty = VALUES.replace("{pool: ci}", "{}")
    run_import(repository.write("east/build.yaml", empty).write("east/docs.yaml", empty), "east")
    run_import(repository.write("west/gpu.yaml", VALUES), "west", cluster="west")
    assert fleet(repository).values("west", "gpu")["template"]["spec"]["nodeSelector"] == {"pool": "ci"}
    assert fleet(repository).values("east", "docs")["template"]["spec"]["nodeSelector"] == {}


def test_the_same_import_again_changes_nothing(repository):
    run_import(repository.write("build.yaml", VALUES), ".")
    fleet(repository).call("generate")
    before = fleet(repository).snapshot()
    run_import(repository, ".")
    assert fleet(repository).snapshot() == before


def test_a_set_that_the_cluster_has_is_compared_and_not_replaced(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    before = fleet(repository).snapshot()
    said = run_import(repository.replace("build.yaml", "maxRunners: 8", "maxRunners: 9"), "build.yaml", status=1)
    assert "maxRunners" in said.stdout + said.stderr
    assert fleet(repository).snapshot() == before


@pytest.mark.parametrize("cluster", ["east", "north"])
def test_a_project_that_was_written_by_hand_keeps_its_output(repository, cluster):
    project = Sandbox(repository.root / "fleet", SMALL)
    before = {name: project.files(name) for name in ("east", "west")}
    run_import(repository.write("build.yaml", VALUES), "build.yaml", "--namespace", "ci", cluster=cluster)
    assert project.files("west") == before["west"]
    assert all(project.files("east")[name] == text for name, text in before["east"].items() if name != "helmfile.yaml")
    values = project.values(cluster, "build")
    assert ("containerMode" in values, "runnerScaleSetName" in values) == (False, False)


def test_what_bears_on_room_becomes_existing(repository):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q", "namespace": "ci"}}
    write_objects(repository.write("in/build.yaml", VALUES), "in/quota.yaml", quota | {"spec": {"hard": {"pods": "4"}}})
    run_import(repository, "in", "--namespace", "ci", status=None)
    assert "oversubscribed" in fleet(repository).rules()
    repository.call("import", "in", "--cluster", "east", "--namespace", "ci", status=None)
    assert yaml.safe_load(repository.read("clusters.yaml"))["clusters"]["east"]["existing"] == ["in/quota.yaml"]


@pytest.mark.parametrize(
    ("old", "new", "secret"),
    [
        ("githubConfigSecret: app", f"githubConfigSecret: {{github_token: {TOKEN}}}", "build-github"),
        ("githubConfigSecret: app", 'githubConfigSecret: {github_token: "${token}"}', "build-github"),
        ("name: CACHE, value: east", f"name: CACHE, value: {TOKEN}", "build-env"),
        ("name: CACHE, value: east", "name: DB_PASSWORD, value: ghp_a1B2a1B2", "build-env"),
        ("name: CACHE, value: east", "name: APP_SECRET, value: ghp_a1B2a1B2", "build-env"),
    ],
)
def test_a_credential_is_neither_copied_nor_printed(repository, old, new, secret):
    said = run_import(repository.write("build.yaml", VALUES.replace(old, new)), "build.yaml", status=1)
    assert f"Secret {secret}" in " ".join(said.stderr.split())
    assert "ghp_a1B2" not in said.stdout + said.stderr + repr(fleet(repository).snapshot())
    assert secret in fleet(repository).files("east")["values/build.yaml"]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("value: east", 'value: "${bucket}"', 12),
        ("maxRunners: 8", "proxy: {https: {url: 'http://me:hunter2@proxy'}}", 4),
        ("maxRunners: 8", "maxRunners: [8", 4),
        ("run.sh]", "run.sh, --password, hunter2hunter2]", 11),
        ("maxRunners: 8", "github_token: hunter2", 4),
        ("run.sh]", "run.sh, --registry-password=hunter2hunter2]", 11),
    ],
)
def test_what_cannot_be_imported_is_refused_at_its_line_and_nothing_is_written(repository, old, new, line):
    repository.write("good.yaml", VALUES).write("build.yaml", VALUES.replace(old, new))
    said = run_import(repository, "good.yaml", "build.yaml", status=1)
    assert f"build.yaml:{line}:" in said.stdout
    assert "hunter2" not in said.stdout + said.stderr
    assert not (repository.root / "fleet").exists()


def test_a_variable_fills_in_a_placeholder(repository):
    repository.write("build.yaml", VALUES.replace("maxRunners: 8", "maxRunners: ${ cap }"))
    run_import(repository, "build.yaml", "--var", "cap=12")
    assert runner(repository, "build")["max_runners"] == 12


def test_a_cap_that_the_chart_ignores_is_reported_and_stays_without_effect(repository):
    said = run_import(repository.write("build.yaml", VALUES.replace(": 8", ': "8"')), "build.yaml")
    assert "build.yaml:4:" in said.stdout
    assert "maxRunners" not in fleet(repository).values("east", "build")
    assert 'maxRunners: "8"' in repository.read("fleet/defs/runners/build.yaml")


def test_a_key_that_the_chart_ignores_is_imported_and_reported(repository):
    said = run_import(repository.write("build.yaml", VALUES + "tolerations: [{key: ci}]\n"), "build.yaml", status=1)
    assert "build.yaml:14:" in said.stdout
    assert "unknown-key" in fleet(repository).rules()


def test_a_file_in_the_way_stops_the_whole_import(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    project = fleet(repository).write("defs/runners/docs.yaml", "# kept for later\n")
    before = project.snapshot()
    repository.write("west/build.yaml", VALUES.replace(": 8", ": 9")).write("west/docs.yaml", VALUES)
    assert "docs.yaml is there already" in run_import(repository, "west", cluster="west", status=2).stderr
    assert project.snapshot() == before


def test_new_files_are_taken_back_if_an_edit_cannot_be_saved(repository):
    run_import(repository.write("build.yaml", VALUES), "build.yaml")
    project = fleet(repository)
    os.chmod(project.root / "clusters.yaml", 0o444)
    before = sorted(project.root.rglob("*"))
    run_import(repository.write("docs.yaml", VALUES), "docs.yaml", cluster="west", status=3)
    assert sorted(project.root.rglob("*")) == before


@pytest.mark.parametrize(
    "arguments", [["--cluster", "a/b"], ["--cluster", "default"], ["--cluster", "a", "--namespace", "A"]]
)
def test_a_flag_that_no_project_can_hold_is_refused(repository, arguments):
    repository.write("build.yaml", VALUES).call("import", "build.yaml", *arguments, status=2)
    assert list(repository.snapshot()) == ["build.yaml"]


def test_a_new_set_does_not_get_what_the_project_gives_its_others(repository):
    given = "runner_fleet: control\n    scheduler_name: packing\n    env: {A: b}\n    node_selector: {team: ml}"
    project = Sandbox(repository.root / "fleet", SMALL).replace("clusters.yaml", "runner_fleet: control", given)
    before = project.files("west")
    run_import(repository.write("build.yaml", VALUES), "build.yaml", "--namespace", "ci")
    spec = project.values("east", "build")["template"]["spec"]
    assert (sorted(spec), spec["nodeSelector"]) == (["containers", "nodeSelector"], {"pool": "ci"})
    assert spec["containers"][0]["env"] == [{"name": "CACHE", "value": "east"}]
    assert project.files("west") == before


@pytest.mark.parametrize("secret", ["", 'githubConfigSecret: {github_token: ""}'])
def test_credentials_that_come_from_the_command_line_are_no_difference(repository, secret):
    repository.write("build.yaml", VALUES.replace("githubConfigSecret: app", secret))
    assert imported(repository).values("east", "build")["githubConfigSecret"] == "build-github"
    assert "Create the Secret build-github" in repository.read("fleet/defs/runners/build.yaml")


def test_a_secret_that_the_chart_made_is_to_be_kept(repository):
    repository.write("build.yaml", VALUES.replace(": app", ": build-gha-rs-github-secret"))
    assert "resource-policy=keep" in run_import(repository, ".").stderr


def test_a_repositorys_set_keeps_its_group(repository):
    repository.write("build.yaml", VALUES.replace("/acme", "/acme/app") + "runnerGroup: Default\n")
    assert imported(repository).values("east", "build")["runnerGroup"] == "Default"


@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        ("cpu: 2", "cpu: '0.5'", "0.5"),
        ("cpu: 2", "cpu: 1e3", "1000"),
        ("memory: 4Gi}", "memory: 1181116006400m}", "1181116006400m"),
    ],
)
def test_an_odd_amount_keeps_its_size(repository, old, new, written):
    project = imported(repository.write("build.yaml", VALUES.replace(old, new)))
    [container] = project.values("east", "build")["template"]["spec"]["containers"]
    assert container["resources"]["requests"][old.partition(":")[0]] == written


@pytest.mark.parametrize(
    "values",
    [
        VALUES.replace("4Gi", "512m"),
        VALUES.replace("4Gi", "16"),
        VALUES.replace("cpu: 2", "cpu: 0.5"),
        VALUES.partition("      - name")[0],
    ],
    ids=["thousandths", "no unit", "a fraction", "no containers"],
)
def test_lint_accepts_nothing_that_an_import_would_have_to_change(repository, values):
    assert "error[invalid-value" in repository.write("build.yaml", values).call("lint", ".", status=1).stdout


def test_the_documents_of_a_values_file_are_merged(repository):
    project = imported(repository.write("build.yaml", VALUES + "---\nmaxRunners: 2\n"))
    assert project.values("east", "build")["maxRunners"] == 2


def test_an_old_chart_keeps_the_settings_of_its_account(repository):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    mode = {"type": "kubernetes", "kubernetesModeWorkVolumeClaim": claim}
    mode["kubernetesModeServiceAccount"] = {"annotations": {"a.io/role": "ci"}}
    write_objects(repository, "build.yaml", yaml.safe_load(VALUES) | {"containerMode": mode})
    assert imported(repository, "--chart-version", "0.9.3").values("east", "build")["containerMode"] == mode
    assert "chart-ignores" in repository.call("lint", "build.yaml", "--chart-version", "0.11.0", status=1).stdout


def test_names_that_collide_or_grow_too_long_are_told_apart(repository):
    for team in ("a", "b"):
        values = VALUES.replace("/acme", f"/{team}") + f"runnerScaleSetName: {'x' * 40}\n"
        repository.write(f"{team}.yaml", values + f"namespaceOverride: {'n' * 30}{team}\n")
        repository.write(f"{team}/runners.yaml", VALUES + f"runnerScaleSetName: {team}_{team}\n")
    [helmfile] = imported(repository).documents("east", "helmfile.yaml")
    assert sorted(one["name"] for one in helmfile["releases"]) == ["a", "a-a", "b", "b-b"]


def test_a_size_goes_into_the_defs_own_keys(repository):
    repository.write("build.yaml", VALUES.replace(", limits: {memory: 4Gi, nvidia.com/gpu: 1}", ""))
    said = run_import(repository, "build.yaml").stderr
    keys = runner(repository, "build")
    assert (keys["vcpu"], keys["memory"], keys["limits"]) == (2, "4Gi", "none")
    assert "OCIRepository" not in said


def test_a_disk_goes_into_the_defs_own_key(repository):
    repository.write("build.yaml", VALUES.replace("memory: 4Gi", "memory: 4Gi, ephemeral-storage: 50Gi"))
    run_import(repository, "build.yaml")
    assert runner(repository, "build")["disk_size"] == "50Gi"
