"""Every finding comes from a check that `fleetgen rules` and docs/rules.md know."""

import ast
import re

from fleetgen.pipeline.clusters import known_rules
from fleetgen.rules.registry import with_checks
from fleetgen.rules.stages import CHECKS
from tests.support.needs import ROOT

PREFIXES = {"Finding": "", "FindingError": "", "_refuse": "", "not_checked": "not-checked/"}


def names_in_the_source():
    a_check = re.compile(f"({'|'.join(known_rules())})/[a-z-]+")
    for path in (ROOT / "generator/fleetgen").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and a_check.fullmatch(str(node.value)):
                yield node.value
            elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
                called = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
                if called in PREFIXES and node.args[0].value:
                    yield PREFIXES[called] + node.args[0].value


def test_the_stages_raise_the_checks_that_are_registered_for_them_and_no_others():
    raised = set(names_in_the_source())
    assert raised - with_checks(known_rules()).keys() == set()
    assert {f"{rule}/{check}" for rule, checks in CHECKS.items() for check in checks.split()} - raised == set()
