"""action.yml's scripts, run as GitHub runs them, and the examples that go with it."""

import json
import re
import sys

import pytest
import yaml

from tests.integration.programs import plant_modules, run
from tests.support import needs
from tests.support.foreign import VALUES
from tests.support.sandbox import ARM, SMALL, Sandbox

pytestmark = pytest.mark.slow

ACTION = yaml.safe_load((needs.ROOT / "action.yml").read_text())
INSTALL, CHECK = ACTION["runs"]["steps"]
WORKFLOW = needs.ROOT / "docs/examples/github-workflow.yml"


def run_step(step, given, **options):
    inputs = {name: entry["default"] for name, entry in ACTION["inputs"].items()} | given
    env = {name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1]] for name, value in step["env"].items()}
    return run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], **env, **options)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A checkout with a pull request's own modules, and the folder of the marks that they leave."""
    checkout = Sandbox(tmp_path_factory.mktemp("hostile") / "checkout", SMALL)
    return checkout, plant_modules(checkout)


@pytest.fixture(scope="module")
def runner_temp(source, hostile, tmp_path_factory):
    temp, checkout = tmp_path_factory.mktemp("runner"), hostile[0].root
    variables = {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": source.root, "PYTHONPATH": checkout}
    run_step(INSTALL, {"python": sys.executable}, cwd=checkout, **variables)
    return temp


def test_no_step_runs_a_module_of_the_checkout(runner_temp, hostile):
    checkout, marks = hostile
    for inputs in ({"check": "false", "sarif-file": "a.sarif"}, {"lint": "."}):
        run_step(CHECK, inputs, cwd=checkout.root, RUNNER_TEMP=runner_temp, PYTHONPATH=checkout.root)
    assert list(marks.iterdir()) == []
    run(sys.executable, "-m", "venv", "unused", cwd=checkout.root)
    assert [mark.name for mark in marks.iterdir()] == ["venv.py"]


def test_the_action_checks_what_its_inputs_say_and_never_runs_them(runner_temp, repository, fleet):
    def action(status, **inputs):
        given = {"directory": "infra/my fleet", **inputs}
        result = run_step(CHECK, given, cwd=repository.root, status=status, RUNNER_TEMP=runner_temp)
        return re.findall(r"^::(\w+) file=infra/my fleet/.*title=(.+?)::", result.stdout, re.MULTILINE)

    assert action(0) == []

    fleet.replace(ARM, "24Gi", "27700Mi")
    assert action(0, check="false") == [("warning", "thin-headroom")]
    assert action(1, check="false", strict="true") == [("warning", "thin-headroom")]
    assert action(0, cluster="west") == []
    assert action(2, strict="yes") == []

    name = "reports/$(touch ran) `touch ran`.sarif"
    assert ("error", "stale-output") in action(1, **{"sarif-file": name})
    assert "stale-output" in {result["ruleId"] for result in json.loads(repository.read(name))["runs"][0]["results"]}
    assert not (repository.root / "ran").exists()


def test_the_action_lints_the_paths_on_its_lines(runner_temp, repository):
    repository.write("my ci/build.yaml", VALUES + "scaleSetLabels: [a]\n").write("other.yaml", "maxRunners: '1'")

    def action(status, lint):
        result = run_step(CHECK, {"lint": lint}, cwd=repository.root, status=status, RUNNER_TEMP=runner_temp)
        return re.findall(r"^::error file=(.+?),.*title=(.+?)::", result.stdout, re.MULTILINE)

    assert action(0, "my ci") == []
    assert action(1, "my ci\n\n--chart-version=0.13.0\n") == [("my ci/build.yaml", "chart-ignores")]
    assert action(2, "$(touch ran)") == []
    assert not (repository.root / "ran").exists()


def test_no_script_has_an_expression_in_its_text():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step["run"]] == []


def test_the_action_keeps_to_githubs_schema():
    schema = ["--builtin-schema", "vendor.github-actions"]
    run(sys.executable, "-m", "check_jsonschema", *schema, "action.yml", cwd=needs.ROOT)


def test_the_example_workflow_passes_actionlint_with_this_actions_inputs(repository):
    needs.programs("actionlint", "git")
    repository.write("action/action.yml", (needs.ROOT / "action.yml").read_bytes())
    repository.write(".github/workflows/copied.yml", WORKFLOW.read_bytes())
    repository.write(".github/workflows/local.yml", WORKFLOW.read_bytes())
    repository.replace(".github/workflows/local.yml", "your-org/fleetgen@main", "./action").commit()

    run("actionlint", cwd=repository.root)


def test_the_gitlab_snippet_keeps_to_gitlabs_schema(repository):
    snippet = re.search(r"## GitLab CI\n.*?```yaml\n(.*?)```", (needs.ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    repository.write("ci.yml", snippet)

    run(sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.gitlab-ci", "ci.yml", cwd=repository.root)
