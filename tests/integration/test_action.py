"""action.yml's scripts, run as GitHub runs them, and the examples that go with it."""

import json
import re
import sys

import pytest
import yaml

from tests.integration.programs import plant_modules, run
from tests.support import needs
from tests.support.foreign import VALUES
from tests.support.github import TOKEN, stand_in
from tests.support.sandbox import ARM, CLUSTERS, SMALL, Sandbox

pytestmark = pytest.mark.slow

ACTION = yaml.safe_load((needs.ROOT / "action.yml").read_text())
INSTALL, CHECK, REVIEW = ACTION["runs"]["steps"]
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


class PullRequest:
    """A branch of `fleet`, which a job checks out as actions/checkout does: one commit, and no credentials."""

    def __init__(self, repository, github, runner_temp):
        self.repository, self.github, self.runner_temp, self.pushes = repository, github, runner_temp, 0
        self.base = self._commit("HEAD")
        repository.git("checkout", "-qb", "change")

    def _commit(self, name):
        return self.repository.git("rev-parse", name).stdout.strip()

    def push(self):
        """The base branch moves on too, with a change of its own."""
        git, self.pushes = self.repository.git, self.pushes + 1
        self.repository.commit()
        git("checkout", "-q", "--detach", self.base)
        self.repository.replace(f"infra/my fleet/{CLUSTERS}", "group: west", "group: moved-on").commit()
        git("branch", "-f", "moved")
        git("merge", "-q", "--no-ff", "change")
        git("update-ref", "refs/pull/7/merge", "HEAD")
        git("checkout", "-q", "change")
        self.github.merge_base = self.base
        return self

    def review(self, status=0, ref="refs/pull/7/merge", **inputs):
        """Returns the job's summary and its log."""
        job = Sandbox(self.repository.root.parent / f"job-{len(list(self.repository.root.parent.iterdir()))}")
        checkout = Sandbox(job.root / "checkout")
        checkout.git("init", "-q")
        checkout.git("remote", "add", "origin", self.repository.root.as_uri())
        checkout.git("fetch", "-q", "--depth=1", "origin", ref)
        checkout.git("checkout", "-q", "FETCH_HEAD")
        marks = plant_modules(checkout)
        sides = {"head": {"sha": self._commit("change")}, "base": {"sha": self._commit("moved")}}
        job.write("event.json", json.dumps({"pull_request": {"number": 7, "labels": [], **sides}})).write("summary", "")
        variables = {"API_URL": self.github.url, "SERVER_URL": self.github.url, "REPOSITORY": "acme/infra"}
        variables |= {"EVENT_PATH": job.root / "event.json", "STEP_SUMMARY": job.root / "summary"}
        variables = {f"GITHUB_{name}": value for name, value in variables.items()}
        variables |= {"GITHUB_ACTION_PATH": needs.ROOT, "RUNNER_TEMP": self.runner_temp, "no_proxy": "127.0.0.1"}
        given = {"directory": "infra/my fleet", "token": TOKEN, **inputs}
        log = run_step(REVIEW, given, cwd=checkout.root, status=status, **variables).stdout
        assert list(marks.iterdir()) == []
        assert TOKEN not in log + job.read("summary") + checkout.read(".git/config")
        return job.read("summary"), log


@pytest.fixture
def pull_request(repository, fleet, runner_temp):
    with stand_in() as github:
        yield PullRequest(repository, github, runner_temp)


@pytest.mark.parametrize("ref", ["refs/pull/7/merge", "change"])
def test_a_shallow_clone_is_compared_with_what_the_pull_request_started_from(pull_request, fleet, ref):
    fleet.replace(ARM, "max_runners: 20", "max_runners: 10")
    summary, _ = pull_request.push().review(ref=ref)
    assert "20 → 10" in summary
    assert "moved-on" not in summary
    assert pull_request.github.comments == []


def test_a_reinstall_fails_until_a_label_accepts_it(pull_request, fleet):
    fleet.append(ARM, "namespace: other\nmin_runners: 9")
    summary, log = pull_request.push().review(status=1)
    assert "A reinstall is needed" in summary
    assert "accept-reinstall" in log

    pull_request.github.labels += [*(f"area-{number}" for number in range(120)), "Accept-Reinstall"]
    assert "Accepted by label: accept-reinstall" in pull_request.review()[0]
    assert "--max-monthly-increase" in pull_request.review(status=1, **{"max-monthly-increase": "10"})[1]
    assert "::error::" in pull_request.review(status=2, **{"fail-on": "reinstal"})[1]


def test_a_second_push_updates_the_same_comment(pull_request, fleet):
    github = pull_request.github
    for number in range(230):
        github.add_comment(f"Comment {number}", "User")
    fleet.replace(ARM, "max_runners: 20", "max_runners: 10")
    pull_request.push().review(comment="true")
    ours = github.comments[-1]
    github.comments.insert(0, ours | {"id": 999, "user": {"type": "User", "login": "copier"}})

    fleet.replace(ARM, "max_runners: 10", "max_runners: 5")
    github.failures += [("GET", 502, {}), ("PATCH", 403, {"Retry-After": "1"})]
    pull_request.push().review(comment="true")
    assert (len(github.comments), github.failures) == (232, [])
    assert "20 → 5" in ours["body"]
    assert "20 → 10" in github.comments[0]["body"]


def test_a_change_that_leaves_the_fleet_alone_gets_no_comment(pull_request, repository):
    repository.write("README.md", "Hello")
    assert "No changes" in pull_request.push().review(comment="true")[0]
    assert pull_request.github.comments == []


def test_a_forks_token_gives_the_summary_and_the_gates_without_a_comment(pull_request, fleet):
    pull_request.github.may_write = False
    fleet.replace(ARM, "max_runners: 20", "max_runners: 10")
    summary, log = pull_request.push().review(comment="true")
    assert "20 → 10" in summary
    assert log.startswith("::notice::")
    pull_request.review(status=1, comment="true", **{"fail-on": "removal, any"})


def test_a_base_that_cannot_be_had_is_no_pass(pull_request):
    pull_request.push().github.failures.append(("GET", 404, {}))
    assert "not reviewed" in pull_request.review(status=3, ref="change")[1]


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
