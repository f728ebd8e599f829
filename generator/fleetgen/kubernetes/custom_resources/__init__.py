"""What a CRD demands beyond JSON Schema: its CEL rules, its lists without repeats, and its formats."""

from collections.abc import Callable, Iterator
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.custom_resources.values import (
    as_cel_sees,
    inner_values,
    read_by,
    with_defaults,
    with_top_level_defaults,
)
from fleetgen.kubernetes.field_rules import Problem, findings, repeats
from fleetgen.kubernetes.formats import OPENAPI_FORMATS
from fleetgen.model.finding import Finding
from fleetgen.model.memo import Memo, key_of
from fleetgen.model.text import listed
from fleetgen.schemas.library import Schema

Check = Callable[[Any, Schema], list[Problem]]
_MOST_SUSPECTS = 100
_ASKS_FOR_MORE = frozenset({"properties", "additionalProperties", "items", "x-rules", "x-format", "x-unique-by"})


class CrdRules:
    """Remembers what has passed, part by part, since objects of one kind differ in little but their names."""

    def __init__(self) -> None:
        self._passed: Memo[tuple[Check, int, bytes], Schema] = Memo()
        """Holding the schema keeps its id from being reused."""

    def findings(self, document: Fragment, schema: Schema) -> Iterator[Finding]:
        """The object must have no nulls, and must have passed this schema."""
        return findings(lambda data: self._problems(data, schema), document)

    def _problems(self, value: Any, schema: Schema) -> list[Problem]:
        value = with_top_level_defaults(value, schema)
        found: list[Problem] = []
        for step, inner, inner_schema in inner_values(value, schema):
            if not _ASKS_FOR_MORE.isdisjoint(inner_schema):
                for problem in self._unless_passed(self._problems, inner, inner_schema):
                    found.append(problem.under(step))
        found += _top_level_problems(value, schema)
        if found or not schema.get("x-rules"):  # a rule on the whole value would mostly repeat these problems
            return found
        return self._unless_passed(_broken_rules, read_by(_all_rules(schema), value), schema)

    def _unless_passed(self, check: Check, value: Any, schema: Schema) -> list[Problem]:
        if (key := (check, id(schema), key_of(value))) in self._passed:
            return []
        if not (problems := check(value, schema)):
            self._passed.keep(key, schema)
        return problems


def _top_level_problems(value: Any, schema: Schema) -> Iterator[Problem]:
    if form := OPENAPI_FORMATS.get(schema.get("x-format", "")):
        yield from form(value)
    if (keys := schema.get("x-unique-by")) is not None:
        items = with_defaults(value, schema)
        names = (", ".join(str(item.get(key)) for key in keys) if keys else str(item) for item in items)
        yield from repeats(listed(keys) or "item", (((index,), name or "''") for index, name in enumerate(names)))


def _verdict(expression: str, value: Any) -> bool | None:
    from fleetgen.kubernetes.custom_resources.cel import verdict  # importing it takes longer than a small run

    return verdict(expression, value)


def _all_rules(schema: Schema) -> str:
    return " && ".join([f"({rule['rule']}\n)" for rule in schema["x-rules"]])  # a rule may end in a comment


def _broken_rules(value: Any, schema: Schema) -> list[Problem]:
    """Tries all rules in one call first, because a call of the CEL library costs more than a rule does."""
    seen = as_cel_sees(value, schema)
    suspects = () if _verdict(_all_rules(schema), seen) else schema["x-rules"]
    return [_broken(rule, value, schema) for rule in suspects if _verdict(rule["rule"], seen) is False]


def _broken(rule: Schema, value: Any, schema: Schema) -> Problem:
    expression = rule["rule"]
    message = rule.get("message") or "this breaks a rule of its CRD"
    hint = rule.get("hint") or f"change it so that this is true: {' '.join(expression.split())}"
    culprit = next(_culprits(expression, value, schema), None)
    return Problem(message, hint, () if culprit is None else (culprit,))


def _culprits(expression: str, value: Any, schema: Schema) -> Iterator[str | int]:
    """The parts to blame: those without which the rule holds, and then those that break it all by themselves."""
    parts = {step: inner for step, inner, _ in inner_values(value, schema)}

    def verdict_on(kept: dict[Any, Any]) -> bool | None:
        return _verdict(expression, as_cel_sees(list(kept.values()) if isinstance(value, list) else kept, schema))

    for step in list(reversed(parts))[:_MOST_SUSPECTS]:  # a user's additions follow a template's
        if verdict_on({other: inner for other, inner in parts.items() if other != step}):
            yield step
    if parts and "properties" not in schema and _verdict(expression, type(value)()):
        yield from (step for step, inner in parts.items() if verdict_on({step: inner}) is False)
