"""Converts a variable's value to its declared type, which also fills in the defaults of optional attributes."""

from tree_sitter import Node

from fleetgen.delivery.terraform.expressions import Evaluator
from fleetgen.delivery.terraform.values import Value, as_a_set, given, is_known, text_of
from fleetgen.foreign.syntax import parts


def converted(value: Value, kind: Node, evaluator: Evaluator) -> Value:
    if value.value is None or not is_known(value):
        return value
    name, arguments = _called(kind, evaluator)
    if name == "string" and not isinstance(value.value, dict | list):
        return value.holding(text_of(value))
    if name in ("number", "bool") and isinstance(value.value, str):
        return given(value.value, value.at())
    if name in ("list", "set") and arguments and isinstance(value.value, list):
        items = value.holding([converted(item, arguments[0], evaluator) for item in value.items()])
        return value.holding(as_a_set(items)) if name == "set" else items
    if name == "map" and arguments and isinstance(value.value, dict):
        return value.holding({key: converted(inner, arguments[0], evaluator) for key, inner in value.value.items()})
    if name == "object" and arguments and isinstance(value.value, dict):
        return value.holding(_attributes(value, arguments[0], evaluator))
    return value


def _called(kind: Node, evaluator: Evaluator) -> tuple[str, list[Node]]:
    """The name of a type such as `list(string)`, and its arguments."""
    for call in parts(kind, "function_call"):
        arguments = [one for listed in parts(call, "function_arguments") for one in parts(listed, "expression")]
        return evaluator.source.text(parts(call)[0]), arguments
    return evaluator.source.text(kind), []


def _attributes(value: Value, declared: Node, evaluator: Evaluator) -> dict[str, Value]:
    found = dict(value.entries())
    objects = (one for collection in parts(declared, "collection_value") for one in parts(collection, "object"))
    for entry in (entry for one in objects for entry in parts(one, "object_elem")):
        key, kind = parts(entry)[0], parts(entry)[-1]
        name, (function, arguments) = evaluator.source.text(key).strip('"'), _called(kind, evaluator)
        if function == "optional" and arguments:
            kind, *default = arguments
            if value.get(name) is None:
                found[name] = evaluator.value(default[0]) if default else value.holding(None)
        if name in found:
            found[name] = converted(found[name], kind, evaluator)
    return found
