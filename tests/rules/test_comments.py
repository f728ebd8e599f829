"""A comment accepts the finding at its line."""

import json

import pytest

from tests.engines.defs import DEF, SIZE, fleet
from tests.support.sandbox import Sandbox

RISKY = f"scale_set_name: {'a' * 44}"
IGNORE = "# fleetgen: ignore[risky-name] there is no Cilium"
VALUES = "githubConfigUrl: https://github.com/acme\ngithubConfigSecret: app\n"


@pytest.mark.parametrize(
    ("lines", "rules"),
    [
        (f"{RISKY}  {IGNORE}", []),
        (f"{IGNORE}\n{RISKY}", []),
        (f"{RISKY}  #fleetgen:ignore[uncapped, risky-name]", []),
        (f"{IGNORE}\n\n{RISKY}", ["risky-name"]),
        (f"image: own  {IGNORE}\n{RISKY}", ["risky-name"]),
        (f"{RISKY}  # fleetgen: ignore[risky]", ["risky-name"]),
        ("gpu: -1  # fleetgen: ignore[invalid-value]", ["invalid-value"]),
    ],
)
def test_in_a_project_it_accepts_only_a_warning_of_its_rule(tmp_path, lines, rules):
    assert fleet(tmp_path, SIZE, lines).rules() == rules


def test_the_summary_counts_them(tmp_path):
    assert "; 1 ignored;" in fleet(tmp_path, SIZE, f"{RISKY}  {IGNORE}").call("validate", "--strict").stderr


def test_lint_accepts_an_error_too(tmp_path):
    repository = Sandbox(tmp_path, {"a.yaml": VALUES + 'maxRunners: "8"  # fleetgen: ignore[invalid-value] on purpose'})
    assert "No errors or warnings; 1 ignored;" in repository.call("lint").stderr
    repository.replace("a.yaml", "invalid-value", "uncapped").call("lint", status=1)


def test_a_sarif_fingerprint_survives_a_moved_line(tmp_path):
    def fingerprints(project):
        report = project.call("validate", "--format", "sarif").stdout
        return [one["partialFingerprints"] for one in json.loads(report)["runs"][0]["results"]]

    project = fleet(tmp_path, SIZE, RISKY)
    before = fingerprints(project)
    assert fingerprints(project.replace(DEF, "runner:", "# A note.\nrunner:")) == before != []


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("first-job-may-fail", []),
        ("first-job-may-fail/gpus-lack-shared-memory", []),
        ("first-job-may-fail/hook-has-no-role", ["first-job-may-fail"]),
    ],
)
def test_a_check_is_named_wherever_a_rule_is(tmp_path, name, rules):
    keys = SIZE, "instance_type: p5.48xlarge", "shm_size: none"
    assert fleet(tmp_path / "a", *keys, f"gpu: 2  # fleetgen: ignore[{name}]").rules() == rules
    unused = ["unused-allow"] * len(rules)
    assert fleet(tmp_path / "b", *keys, "gpu: 2", f"allow: {{{name}: Known.}}").rules() == rules + unused
    project = fleet(tmp_path / "c", *keys, "gpu: 2")
    assert project.json("validate")["findings"][0]["check"] == "gpus-lack-shared-memory"
    assert project.write("fleetgen.yaml", f"rules: {{{name}: 'off'}}").rules() == rules
    assert project.call("rules", name).stdout.startswith("first-job-may-fail ")


def test_lint_allows_one_check(tmp_path):
    repository = Sandbox(tmp_path, {"a.yaml": VALUES.replace("acme", "orgs/acme")})
    assert "error[invalid-value/url-has-the-wrong-form]" in repository.call("lint", status=1).stdout
    repository.call("lint", "--allow", "invalid-value/url-has-the-wrong-form")
    repository.call("lint", "--allow", "invalid-value/list-repeats-a-key", status=1)
