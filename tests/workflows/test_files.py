import subprocess
import sys

import pytest

from tests.support.sandbox import SETTINGS, SMALL, Sandbox, environment
from tests.support.workflows import CI, with_workflow, workflow

WRONG = workflow("runs-on: nowhere")


@pytest.fixture
def nested(tmp_path):
    """A project in a folder of its repository."""
    Sandbox(tmp_path, {CI: WRONG, ".git/HEAD": ""})
    return Sandbox(tmp_path / "fleet", SMALL)


def test_no_workflow_is_read_by_default(project):
    assert project.write(CI, WRONG).rules() == []


def test_only_the_files_that_github_reads_count(project):
    with_workflow(project, "runs-on: ubuntu-latest")
    for name in ("old/a.yml", "b.yml.disabled", "._ci.yml", "README.md"):
        project.write(f".github/workflows/{name}", WRONG)
    assert project.rules() == []


@pytest.mark.parametrize("path", ["../other", "../other/.github/workflows", f"../other/{CI}"])
def test_the_flag_adds_another_repository_whose_lines_are_shown(project, path):
    project.write(f"../other/{CI}", WRONG)
    shown = project.run("generate", "--workflows", path, "--workflows", "../other").stdout
    assert shown.count(f"--> ../other/{CI}:4:14") == shown.count("runs-on: nowhere") == 1


@pytest.mark.parametrize(("path", "says"), [("missing", "does not exist"), ("defs", "has no workflows")])
def test_a_flag_that_names_no_workflows_is_a_wrong_call(project, path, says):
    assert says in project.run("validate", "--workflows", path, status=2).stderr


def test_the_key_may_name_a_folder_above_the_project_and_annotations_start_at_the_repository(nested):
    nested.write(SETTINGS, "workflows: [../.github/workflows]")
    assert f"::warning file={CI},line=4," in nested.run("validate", "--format", "github").stdout


@pytest.mark.parametrize(("name", "says"), [("missing", "does not exist"), ("../..", "outside"), ('"a\\0"', "")])
def test_the_key_names_only_what_the_repository_has(nested, name, says):
    assert says in nested.write(SETTINGS, f"workflows: [{name}]").finding("invalid-value").message


def test_a_link_out_of_the_repository_is_not_followed(project):
    with_workflow(project, "runs-on: ubuntu-latest").write("../secret.yml", WRONG)
    (project.root / ".github/workflows/link.yml").symlink_to(project.root.parent / "secret.yml")
    assert "leads outside" in project.finding("not-checked").message


def test_init_names_the_workflows_of_an_adopted_fleet(nested):
    assert "workflows: ../.github/workflows" in nested.run("init").stdout
    assert nested.rules() == ["unknown-runs-on"]


def test_init_names_the_workflows_of_a_new_project(tmp_path):
    project = Sandbox(tmp_path, {CI: WRONG})
    project.run("init")
    assert project.rules() == ["unknown-runs-on"]


@pytest.mark.parametrize(("runs_on", "is_loaded"), [("ubuntu-latest", False), ("${{ vars.RUNNER }}", True)])
def test_the_parser_is_loaded_only_for_an_expression(project, runs_on, is_loaded):
    command = [sys.executable, "-X", "importtime", "-m", "fleetgen", "validate"]
    root = with_workflow(project, f"runs-on: {runs_on}").root
    done = subprocess.run(command, cwd=root, env=environment(), capture_output=True, text=True, check=True)
    assert ("tree_sitter" in done.stderr) == is_loaded
