from typing import Annotated

import typer

from fleetgen.cli.options import DataFormat, Directory, Format


def command(
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="A rule's id.")] = None,
    directory: Directory = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """List the rules, or describe one."""
    from fleetgen.report.rule_reference import chosen_rules, print_rule, print_rules, rule_data
    from fleetgen.report.terminal import print_json
    from fleetgen.source.folder import Folder

    rules = chosen_rules(name, Folder.around(directory))
    if form is DataFormat.JSON:
        print_json({"rules": [rule_data(rule) for rule in rules]})
    elif name is None:
        print_rules(rules)
    else:
        print_rule(rules[0])
