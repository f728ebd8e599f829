"""What a CRD demands beyond JSON Schema: its CEL rules, its lists without repeats, and its formats."""

from collections.abc import Iterator
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.custom_resources.values import as_cel_sees, inner_values, with_defaults
from fleetgen.kubernetes.field_rules import Problem, findings, repeats
from fleetgen.kubernetes.formats import OPENAPI_FORMATS
from fleetgen.model.finding import Finding
from fleetgen.model.text import listed
from fleetgen.schemas.library import Schema

_MOST_SUSPECTS = 100


def custom_resource_findings(document: Fragment, schema: Schema) -> Iterator[Finding]:
    """For an object without nulls that has passed this schema."""
    return findings(lambda data: _problems(with_defaults(data, schema), schema), document)


def _problems(value: Any, schema: Schema) -> list[Problem]:
    found = [
        problem.under(step)
        for step, inner, inner_schema in inner_values(value, schema)
        for problem in _problems(inner, inner_schema)
    ]
    found += _own_problems(value, schema)
    # A rule about a whole would mostly repeat what is wrong with a part.
    return found or (list(_broken_rules(value, schema)) if "x-rules" in schema else [])


def _own_problems(value: Any, schema: Schema) -> Iterator[Problem]:
    if form := OPENAPI_FORMATS.get(schema.get("x-format", "")):
        yield from form(value)
    if (keys := schema.get("x-unique-by")) is not None:
        names = (", ".join(str(item.get(key)) for key in keys) if keys else str(item) for item in value)
        yield from repeats(listed(keys) or "item", (((index,), name or "''") for index, name in enumerate(names)))


def _broken_rules(value: Any, schema: Schema) -> Iterator[Problem]:
    from fleetgen.kubernetes.custom_resources.cel import verdict  # importing it takes longer than a small run

    seen = as_cel_sees(value, schema)
    for rule in schema["x-rules"]:
        expression = rule["rule"]
        if verdict(expression, seen) is False:
            message = rule.get("message") or "this breaks a rule of its CRD"
            hint = rule.get("hint") or f"change it so that this is true: {' '.join(expression.split())}"
            passes = (step for step, rest in _without_each(value, schema) if verdict(expression, rest))
            fails = (step for step, one in _each_alone(value, schema) if verdict(expression, one) is False)
            # The part to blame is one without which the rule holds, or else one that breaks it all by itself.
            culprit = next(passes, None)
            if culprit is None and isinstance(value, list | dict) and verdict(expression, type(value)()):
                culprit = next(fails, None)
            yield Problem(message, hint, () if culprit is None else (culprit,))


def _without_each(value: Any, schema: Schema) -> Iterator[tuple[str | int, Any]]:
    """The last part first, since what a user adds comes after what a template has."""
    if isinstance(value, dict):
        for key in list(reversed(value))[:_MOST_SUSPECTS]:
            rest = {name: inner for name, inner in value.items() if name != key}
            yield key, as_cel_sees(with_defaults(rest, schema), schema)
    elif isinstance(value, list):
        for index in list(reversed(range(len(value))))[:_MOST_SUSPECTS]:
            yield index, as_cel_sees(value[:index] + value[index + 1 :], schema)


def _each_alone(value: Any, schema: Schema) -> Iterator[tuple[str | int, Any]]:
    if "properties" not in schema:
        for step, inner, _ in inner_values(value, schema):
            yield step, as_cel_sees([inner] if isinstance(value, list) else {step: inner}, schema)
