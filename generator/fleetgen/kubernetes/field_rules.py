"""The parts from which tables of field rules are built.

A rule takes a value that has passed its schema, and gives what is wrong with it. One that compares several fields
belongs to the nearest mapping around them all. Paths are only put together for a problem, so valid data costs little.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.model.finding import Finding, Path, Severity
from fleetgen.model.mappings import Memo, key_of
from fleetgen.model.text import listed, quoted, suggestion

Data = dict[str, Any]

UNKNOWN_FIELD = "unknown-key/api-server"


class Problem(Struct, frozen=True):
    message: str
    hint: str
    path: Path = ()
    """The path starts at the value that the rule was given."""
    name: str = "invalid-value/api-server"
    severity: Severity = Severity.ERROR

    def under(self, *steps: str | int) -> "Problem":
        return replace(self, path=(*steps, *self.path))


Rule = Callable[[Any], Iterable[Problem]]


def findings(rule: Rule, fragment: Fragment) -> Iterator[Finding]:
    """Yields one finding for each place, since a second problem there usually follows from the first."""
    first: dict[Path, Problem] = {}
    for problem in rule(fragment.data):
        first.setdefault(problem.path, problem)
    for path, problem in first.items():
        origin = fragment.key_at(*path) if problem.name == UNKNOWN_FIELD else fragment.at(*path)
        yield Finding(problem.name, problem.message, origin, problem.hint, problem.severity)


# Structure


def fields(*of_the_whole: Rule, **of_a_field: Rule) -> Rule:
    """A rule for a mapping. A field's rule runs only if the field is set. To Kubernetes, an empty text is not set."""

    def check(data: Data) -> list[Problem]:
        found = []
        for key, value in data.items():
            if key in of_a_field and value != "":
                for problem in of_a_field[key](value):
                    found.append(problem.under(key))
        for rule in of_the_whole:
            found += rule(data)
        return found

    return check


def each(rule: Rule, *of_the_list: Rule) -> Rule:
    def check(items: list[Any]) -> list[Problem]:
        found = [problem.under(index) for index, item in enumerate(items) for problem in rule(item)]
        for whole in of_the_list:
            found += whole(items)
        return found

    return check


def remembering(rule: Rule) -> Rule:
    """For a large part that many objects have alike."""
    passed: Memo[bytes, None] = Memo()

    def check(value: Any) -> list[Problem]:
        if (key := key_of(value)) in passed:
            return []
        if not (problems := list(rule(value))):
            passed.keep(key, None)
        return problems

    return check


def entries(*, key: Rule | None = None, value: Rule | None = None) -> Rule:
    """A rule for a mapping whose keys the user chooses."""

    def check(data: Data) -> Iterator[Problem]:
        for name, given in data.items():
            for problem in (*(key(name) if key else ()), *(value(given) if value else ())):
                yield problem.under(name)

    return check


def all_of(*rules: Rule) -> Rule:
    return lambda value: [problem for rule in rules for problem in rule(value)]


def when(key: str, values: Collection[object], *rules: Rule) -> Rule:
    """Rules for a mapping whose `key` has one of these values. None stands for a key that is absent."""
    rule = all_of(*rules)
    return lambda data: rule(data) if data.get(key) in values else ()


def when_set(key: str, *rules: Rule) -> Rule:
    rule = all_of(*rules)
    return lambda data: rule(data) if key in data and is_set(data[key]) else ()


# Which keys a mapping has


def is_set(value: object) -> bool:
    """An empty mapping counts as set, because `emptyDir: {}` means something."""
    return value is not None and value != "" and value != []


def required(*keys: str) -> Rule:
    def check(data: Data) -> list[Problem]:
        found = []
        for key in keys:
            if not data.get(key) and not is_set(data.get(key)):
                message = f"{quoted(key)} is {'empty' if key in data else 'missing'}"
                found.append(Problem(message, f"set {key}", (key,), "missing-key"))
        return found

    return check


def needed(key: str, *, by: str) -> Rule:
    """A rule for a key that is required only because of another."""
    problem = Problem(f"{by} needs {key}", f"set {key}", (key,))
    return lambda data: () if is_set(data.get(key)) else [problem]


def not_empty(*keys: str) -> Rule:
    """A rule for the few optional fields in which Kubernetes refuses an empty text."""
    hint = "fill it in, or remove the key"
    return lambda data: [Problem(f"{key} is empty", hint, (key,)) for key in keys if data.get(key) == ""]


def forbidden(*keys: str, where: str, hint: str = "remove it") -> Rule:
    def check(data: Data) -> Iterator[Problem]:
        for key in keys:
            if is_set(data.get(key)):
                yield Problem(f"{key} cannot be set {where}", hint, (key,))

    return check


def gated(gate: str, what: str) -> Rule:
    """Warns of what Kubernetes 1.34 drops or refuses while a feature gate is off. A cluster may have it on."""
    message = f"{what} needs the feature gate {gate}, which is off by default in Kubernetes 1.34"
    problem = Problem(message, "remove it, unless your cluster has that gate on", (), "not-checked", Severity.WARNING)
    return lambda _: [problem]


def switched_off(*keys: str, where: str) -> Rule:
    hint = "remove one of the two"
    return lambda data: [Problem(f"{key} cannot be true {where}", hint, (key,)) for key in keys if data.get(key)]


def at_most_one(*keys: str) -> Rule:
    common = frozenset(keys).intersection

    def check(data: Data) -> Iterable[Problem]:
        if len(common(data)) < 2 or len(given := [key for key in data if key in keys and is_set(data[key])]) < 2:
            return ()
        return [Problem(f"{listed(given)} cannot be set together", "keep one of them", (given[-1],))]

    return check


def exactly_one(*keys: str) -> Rule:
    no_more = at_most_one(*keys)
    missing = Problem(f"one of {listed(keys, 'or')} is needed", "set one of them")
    return lambda data: no_more(data) if any(is_set(data.get(key)) for key in keys) else [missing]


# Lists


def repeats(what: str, named: Iterable[tuple[Path, object]], hint: str = "remove or change one") -> Iterator[Problem]:
    """Reports each name that was used before. Empty names are ignored."""
    seen = set()
    for path, name in named:
        if name in seen:
            yield Problem(f"the {what} {quoted(name)} is used twice", hint, path)
        elif name:
            seen.add(name)


def unique(key: str, what: str) -> Rule:
    def check(items: list[Data]) -> Iterable[Problem]:
        return repeats(what, (((n, key), item.get(key)) for n, item in enumerate(items))) if len(items) > 1 else ()

    return check


def at_most(count: int, what: str) -> Rule:
    def check(items: Collection[object]) -> Iterator[Problem]:
        if len(items) > count:
            yield Problem(f"there are {len(items)} {what}, and the limit is {count}", f"keep to {count}")

    return check


# Scalars


def holds(test: Callable[[Any], object], complaint: str, hint: str) -> Rule:
    """A rule that the value must pass `test`. The message is the value followed by the `complaint`."""

    def check(value: object) -> Iterable[Problem]:
        return (
            () if test(value) else [Problem(f"{quoted(value) if isinstance(value, str) else value} {complaint}", hint)]
        )

    return check


def matches(pattern: str, what: str, hint: str) -> Rule:
    """Compiles the pattern late and caches the results: most patterns are never used, and names repeat often."""
    return lru_cache(1024)(holds(lambda text: re.fullmatch(pattern, text, re.DOTALL), f"is not {what}", hint))


def choice(*choices: str, what: str = "one of the choices") -> Rule:
    def check(text: str) -> Iterator[Problem]:
        if text not in choices:
            yield Problem(f"{quoted(text)} is not {what}", suggestion(text, choices))

    return check


def between(least: int, most: int, what: str) -> Rule:
    hint = f"write a number from {least} to {most}"
    return lambda number: () if least <= number <= most else [Problem(f"{number} is not {what}", hint)]


def at_least(least: int) -> Rule:
    return lambda number: () if number >= least else [Problem(f"{number} is too small", f"write {least} or more")]


def containers_of(spec: Data) -> Iterator[tuple[Path, Data]]:
    for key in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(key, ())):
            yield (key, index), container


def every_container(*of_the_whole: Rule, **of_a_field: Rule) -> Rule:
    """Returns a rule for a pod's spec, which applies these rules to each of its containers."""
    rule = each(fields(*of_the_whole, **of_a_field))
    return fields(containers=rule, initContainers=rule)
