import pytest

from fleetgen.pipeline.clusters import known_rules
from fleetgen.rules.registry import BASE, examples
from scripts.references import run_example

OFFLINE = {name for name, rule in known_rules().items() if not rule.needs_cluster}


def test_every_rule_has_an_example_and_a_remedy():
    assert examples().keys() - {BASE} == OFFLINE
    assert [rule.id for rule in known_rules().values() if not (rule.summary and rule.remedy)] == []


def test_the_project_under_the_examples_is_clean():
    assert run_example(BASE)[0] == []


@pytest.mark.parametrize("rule", sorted(OFFLINE))
def test_an_example_raises_its_rule_and_no_other(rule):
    findings, _ = run_example(rule)
    assert [(finding.rule, finding.severity, bool(finding.hint)) for finding in findings] == [
        (rule, known_rules()[rule].severity, True)
    ]


def test_the_real_fleet_has_no_errors_and_two_warnings(real_fleet):
    assert [(finding.rule, finding.origin.file.rpartition("/")[2]) for finding in real_fleet.findings()] == [
        ("numa-fragmentation", "l-x86iamx-88-900-b200-4.yaml"),
        ("numa-fragmentation", "l-x86iavx512-44-500-a100-4.yaml"),
    ]
