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
    assert "; 1 ignored." in fleet(tmp_path, SIZE, f"{RISKY}  {IGNORE}").call("validate", "--strict").stderr


def test_lint_accepts_an_error_too(tmp_path):
    repository = Sandbox(tmp_path, {"a.yaml": VALUES + 'maxRunners: "8"  # fleetgen: ignore[invalid-value] on purpose'})
    assert "No errors or warnings; 1 ignored." in repository.call("lint").stderr
    repository.replace("a.yaml", "invalid-value", "uncapped").call("lint", status=1)


def test_a_sarif_fingerprint_survives_a_moved_line(tmp_path):
    def fingerprints(project):
        report = project.call("validate", "--format", "sarif").stdout
        return [one["partialFingerprints"] for one in json.loads(report)["runs"][0]["results"]]

    project = fleet(tmp_path, SIZE, RISKY)
    before = fingerprints(project)
    assert fingerprints(project.replace(DEF, "runner:", "# A note.\nrunner:")) == before != []
