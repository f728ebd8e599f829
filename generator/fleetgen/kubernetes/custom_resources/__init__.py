"""What a CRD demands beyond JSON Schema: its CEL rules, its lists without repeats, and its formats."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.field_rules import Problem, findings, repeats
from fleetgen.kubernetes.formats import OPENAPI_FORMATS
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import Memo, key_of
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
    return _joined(*[rule["rule"] for rule in schema["x-rules"]])


@cache
def _joined(*rules: str) -> str:
    from fleetgen.kubernetes.custom_resources.cel.syntax import joined

    return joined(rules)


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


def inner_values(value: Any, schema: Schema) -> list[tuple[Any, Any, Schema]]:
    """Returns each key or index with its value and schema. The schema is empty for a core type that is only named."""
    if isinstance(value, list):
        return [(index, item, schema.get("items", {})) for index, item in enumerate(value)]
    if isinstance(value, dict):
        declared, others = schema.get("properties", {}), schema.get("additionalProperties") or {}
        return [(key, inner, declared.get(key, others)) for key, inner in value.items()]
    return []


def with_defaults(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [with_defaults(item, inner) for _, item, inner in inner_values(value, schema)]
    if not isinstance(value, dict):
        return value
    whole = with_top_level_defaults(value, schema)
    return {key: with_defaults(given, inner) for key, given, inner in inner_values(whole, schema)}


def with_top_level_defaults(value: Any, schema: Schema) -> Any:
    """Fills in the defaults of a mapping's own fields, but not those further down."""
    if not isinstance(value, dict):
        return value
    declared = schema.get("properties", {})
    return {key: field["x-default"] for key, field in declared.items() if "x-default" in field} | value


def read_by(rule: str, value: Any) -> Any:
    """Leaves out the fields of a mapping that the rule does not read, or its values if it only goes over the keys."""
    if isinstance(value, dict) and _reads_only_keys(rule):
        return dict.fromkeys(value, "")
    if isinstance(value, dict) and (names := _fields_of_self(rule)) is not None:
        return {name: value[name] for name in names if name in value}
    return value


@cache
def _reads_only_keys(rule: str) -> bool:
    """With two variables, the second is the value."""
    return not re.search(r"\bself\b(?!\.(?:all|exists)\(\w+, *+(?!\w+ *,))", rule)


@cache
def _fields_of_self(rule: str) -> list[str] | None:
    """The fields of `self` that a rule reads. None if it uses `self` in another way, or escapes a field's name."""
    names = re.findall(r"\bself\b(?:\.(\w++)(?!\s*\())?", rule)
    return list(dict.fromkeys(names)) if all(names) and "__" not in rule else None


_RESERVED = (
    "as|break|const|continue|else|false|for|function|if|import|in|let|loop|namespace|null|package|return|true|var|void"
    "|while"
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}


@cache
def _escaped(name: str) -> str:
    """How a rule names a field whose name is not an identifier."""
    return f"__{name}__" if re.fullmatch(_RESERVED, name) else re.sub("__|[./-]", lambda sign: _ESCAPES[sign[0]], name)


def as_cel_sees(value: Any, schema: Schema) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, list):
        return [as_cel_sees(item, inner) for _, item, inner in inner_values(value, schema)]
    if isinstance(value, dict):
        whole = with_top_level_defaults(value, schema)
        seen = {key: as_cel_sees(given, inner) for key, given, inner in inner_values(whole, schema)}
        declared = schema.get("properties", ())
        return seen | {_escaped(key): inner for key, inner in seen.items() if key in declared}
    return float(value) if schema.get("type") == "number" else value
