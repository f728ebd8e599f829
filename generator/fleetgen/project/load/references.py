"""Names that must refer to something: instance types, fleets and modules."""

from functools import cache

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.hardware import catalogue
from fleetgen.model.text import quoted, suggestion
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.schemas.scope import Scope

_HINTS = {
    "instance-type": catalogue.HOW_TO_NAME_A_TYPE,
    "fleet": None,
    "module": "make a folder of defs for it, or list it under external_modules in fleetgen.yaml",
}


def fleet_names(inputs: Inputs) -> set[str]:
    """Every fleet of the project, whichever cluster deploys it."""
    names = {found.name for found in inputs.definitions if found.kind == "fleet" and found.name}
    for found in inputs.definitions:
        if found.kind == "nodepool" and (node := found.node.child("instance_type")):
            types: list[YamlNode] = node.inner() or [node]
            names |= {one.value.partition(".")[0] for one in types if isinstance(one.value, str)}
    return names


def check_references(inputs: Inputs, scope: Scope) -> None:
    """Reports each name that refers to nothing, and marks it as a fault."""
    known = {
        "instance-type": set(inputs.machines),
        "fleet": fleet_names(inputs),
        "module": {DEFAULT_MODULE, *inputs.settings.external_modules, *(m.name for m in inputs.modules)},
    }
    empty = inputs.empty_modules - {DEFAULT_MODULE, *inputs.settings.external_modules}

    @cache
    def hint(kind: str, name: str) -> str:
        return suggestion(name, known[kind].union(catalogue.names() if kind == "instance-type" else ()), _HINTS[kind])

    for kind, node, clusters in scope.log.references:
        name = node.value
        if kind == "module" and name in empty:
            message = f"the folder of the module {quoted(name)} has no defs"
            advice = "restore them, or take it off this list; to keep it empty, give it a .yaml file with a comment"
            scope._replace(clusters=clusters).report("unknown-module", message, node.at(), advice)
        elif name is FAULT or name in known[kind] or (kind == "instance-type" and catalogue.find(name)):
            continue
        elif (kind == "module" or not inputs.may_define(name)) and not scope.log.is_full(node.at().file):
            message = f"no {kind.replace('-', ' ')} is called {quoted(name)}"
            scope._replace(clusters=clusters).report(f"unknown-{kind}", message, node.at(), hint(kind, name))
        node.value = FAULT
