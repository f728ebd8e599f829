"""`rules`: the list of rules, and one rule with its example."""

from textwrap import indent
from typing import Annotated, Any

import typer

from fleetgen.commands.common.options import DataFormat, Directory, Format
from fleetgen.commands.common.printing import wrapped
from fleetgen.commands.common.tables import Table
from fleetgen.commands.common.terminal import print_json
from fleetgen.errors import UsageError
from fleetgen.model.text import quoted, suggestion
from fleetgen.pipeline.clusters import known_rules
from fleetgen.project.folder import Folder
from fleetgen.project.load.project import read_project
from fleetgen.rules.registry import Rule, examples, with_checks


def chosen_rules(name: str | None, folder: Folder | None) -> list[Rule]:
    """The built-in rules and the project's own checks, or only the one called `name`."""
    checks = read_project(folder).settings.checks if folder else ()
    rules = known_rules() | {check.id: Rule(check.id, check.severity, check.message, check.hint) for check in checks}
    if name is None:
        return [rules[key] for key in sorted(rules)]
    if name not in (named := with_checks(rules)):
        raise UsageError(f"no rule is called {quoted(name)}", suggestion(name, named, "`fleetgen rules` lists them"))
    return [named[name]]


def rule_data(rule: Rule) -> dict[str, Any]:
    text = {"summary": rule.summary, "remedy": rule.remedy, "checks": sorted({rule.id, *rule.checks})}
    return {"id": rule.id, "severity": rule.severity, **text, "example": examples().get(rule.id, {})}


def print_rule(rule: Rule) -> None:
    print(f"{rule.id} ({rule.severity})")
    for paragraph in (rule.summary, f"Fix: {rule.remedy}"):
        print(f"\n{wrapped(paragraph, hanging=0)}")
    for file, text in examples().get(rule.id, {}).items():
        print(f"\nExample, {file}:\n{indent(text.rstrip(), '    ')}")


def command(
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="A rule's id.")] = None,
    directory: Directory = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """List the rules, or describe one."""

    rules = chosen_rules(name, Folder.around(directory))
    if form is DataFormat.JSON:
        print_json({"rules": [rule_data(rule) for rule in rules]})
    elif name is None:
        rows = ([rule.id, rule.severity, rule.summary.partition(". ")[0].rstrip(".")] for rule in rules)
        Table(["rule", "severity", "when"], list(rows), ends_in_prose=True).print()
    else:
        print_rule(rules[0])
