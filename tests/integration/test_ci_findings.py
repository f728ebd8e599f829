"""Findings as GitHub's annotations and as SARIF."""

import json
import shutil

import jsonschema

from tests.support import needs
from tests.support.sandbox import ARM, CLUSTERS, SETTINGS


def sarif_of(project, status):
    document = json.loads(project.run("validate", "--format", "sarif", status=status).stdout)
    jsonschema.validate(document, json.loads(needs.shared("data/sarif-2.1.0.json").read_text()))
    return document["runs"][0]


def test_on_github_actions_findings_are_annotations_unless_a_format_is_named(fleet):
    fleet.replace(ARM, "max_runners", "max_runner")
    on_github = {"status": 1, "env": {"GITHUB_ACTIONS": "true"}}

    assert fleet.run("validate", **on_github).stdout == (
        "::error file=infra/my fleet/defs/cpu/arm.yaml,line=6,col=3,title=unknown-key::"
        'unknown key "max_runner"%0Ahint: did you mean "max_runners"?%0Aat infra/my fleet/defs/cpu/arm.yaml:6\n'
    )
    assert fleet.run("validate", "--format", "text", **on_github).stdout.startswith("error[unknown-key]")
    assert fleet.run("validate", status=1).stdout.startswith("error[unknown-key]")


def test_without_git_paths_start_at_githubs_workspace(repository, fleet):
    shutil.rmtree(repository.root / ".git")
    fleet.replace(ARM, "max_runners", "max_runner")

    result = fleet.run("validate", "--format", "github", status=1, env={"GITHUB_WORKSPACE": str(repository.root)})

    assert result.stdout.startswith("::error file=infra/my fleet/defs/cpu/arm.yaml,")


def test_text_from_files_stays_inside_its_annotation(project):
    project.append(ARM, '"50%\\n::notice::hello\\e[2J": 1')
    (project.root / ARM).rename(project.root / "defs/cpu/a,b:c%\n\x1b.yaml")

    [line] = project.run("validate", "--format", "github", status=1).stdout.splitlines()

    assert line.startswith("::error file=defs/cpu/a%2Cb%3Ac%25%0A\\x1b.yaml,line=7,")
    assert '"50%25\\n::notice::hello\\x1b[2J"' in line


def test_sarif_paths_start_at_the_repository_and_every_result_has_its_rule(fleet):
    fleet.replace(ARM, "24Gi", "64Gi")
    fleet.write(SETTINGS, "checks: [{id: no-gpus, assert: runner.gpu == 0, message: 'No [GPUs] {0}'}]")

    run = sarif_of(fleet, status=1)

    results = {result["ruleId"]: result for result in run["results"]}
    assert set(results) == {"does-not-fit", "no-gpus"} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert results["does-not-fit"]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "infra/my%20fleet/defs/cpu/arm.yaml"},
        "region": {"startLine": 5, "startColumn": 11, "endColumn": 15},
    }
    [related] = results["does-not-fit"]["relatedLocations"]
    assert related["physicalLocation"]["artifactLocation"]["uri"] == f"infra/my%20fleet/{CLUSTERS}"
    assert "No \\[GPUs\\] {{0}}" in results["no-gpus"]["message"]["text"]


def test_the_real_fleets_sarif_has_what_code_scanning_needs(real_fleet):
    run = sarif_of(real_fleet, status=0)

    assert {result["level"] for result in run["results"]} == {"warning"}
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help")), rule["id"]
