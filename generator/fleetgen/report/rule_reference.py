"""`rules`: the list of rules, and one rule with its example."""

from textwrap import fill, indent
from typing import Any

from fleetgen.errors import UsageError
from fleetgen.model.text import quoted, suggestion
from fleetgen.report.tables import Table
from fleetgen.rules.examples import examples
from fleetgen.rules.registry import RULES, Rule


def chosen_rules(name: str | None) -> list[Rule]:
    if name is not None and name not in RULES:
        raise UsageError(f"no rule is called {quoted(name)}", suggestion(name, RULES, "`fleetgen rules` lists them"))
    return [rule for key, rule in sorted(RULES.items()) if name in (None, key)]


def rule_data(rule: Rule) -> dict[str, Any]:
    text = {"summary": rule.summary, "remedy": rule.remedy}
    return {"id": rule.id, "severity": rule.severity, **text, "example": examples()[rule.id]}


def print_rules(rules: list[Rule]) -> None:
    Table(
        ["rule", "severity", "when"], [[r.id, r.severity, r.summary.partition(". ")[0].rstrip(".")] for r in rules]
    ).print()


def print_rule(rule: Rule) -> None:
    print(f"{rule.id} ({rule.severity})", fill(rule.summary, 100), fill(f"Fix: {rule.remedy}", 100), sep="\n\n")
    for file, text in examples()[rule.id].items():
        print(f"\nExample, {file}:\n{indent(text.rstrip(), '    ')}")
