"""How a rule is declared, and how rules are run."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml_rs
from msgspec import Struct, convert
from msgspec.structs import replace

from fleetgen.model.finding import Finding, Origin, Related, Severity, Subject
from fleetgen.model.mappings import grouped

ERROR, WARNING, PEDANTIC = Severity.ERROR, Severity.WARNING, Severity.PEDANTIC
BASE = "(base)"


class Rule(Struct, frozen=True):
    id: str
    severity: Severity
    summary: str
    remedy: str
    needs_cluster: bool = False
    """Whether only `validate --context` raises it."""
    needs_workflows: bool = False
    """Whether what it raises depends on `--workflows`."""
    checks: set[str] = set()


S = TypeVar("S", bound=Subject)
Kept = TypeVar("Kept")
Check = Callable[[S], Iterable[Finding]]
CheckOfClusters = Callable[[Mapping[str, list[Kept]]], Iterable[Finding]]
Notes = list[list[Any]]
"""What each check across clusters has kept of one cluster."""


class Ties(Struct, frozen=True):
    """Tells from the defs alone which clusters a check may have to see together."""

    of: Callable[[Any], Iterable[Hashable]]
    """Takes a Cluster. Two that share none of these mean nothing to each other."""
    fields: Set[str] = frozenset()
    """The keys by which a pass-through block could change that."""


RULES: dict[str, Rule] = {}
TIES: list[Ties] = []
_CHECKS: dict[type[Subject], list[tuple[Rule, Check[Any]]]] = {}
_ACROSS_CLUSTERS: list[tuple[Rule, type[Subject], Callable[[Any], Iterable[Any]], CheckOfClusters[Any]]] = []


def declare(
    name: str, severity: Severity, text: str, *, needs_cluster: bool = False, needs_workflows: bool = False
) -> None:
    """`text` is a paragraph on what is wrong, then one on what to do."""
    summary, _, remedy = inspect.cleandoc(text).partition("\n\n")
    if name in RULES:
        raise TypeError(f"the rule {name} is declared twice; a further check of it takes no severity")
    if not (summary and remedy):
        raise TypeError(f"the rule {name} needs two paragraphs: what is wrong, and what to do")
    summary, remedy = " ".join(summary.split()), " ".join(remedy.split())
    RULES[name] = Rule(name, severity, summary, remedy, needs_cluster, needs_workflows)


def rule(name: str, severity: Severity | None = None, *, on: type[S]) -> Callable[[Check[S]], Check[S]]:
    """Registers a check of each `on`. With a severity it also declares the rule, which its docstring describes."""

    def register(check: Check[S]) -> Check[S]:
        registered = _rule_of(check, name, severity, on)
        _CHECKS.setdefault(on, []).append((registered, check))
        _checks_of.cache_clear()
        return check

    return register


def across_clusters(
    name: str, severity: Severity | None = None, *, on: type[S], keep: Callable[[S], Iterable[Kept]], ties: Ties
) -> Callable[[CheckOfClusters[Kept]], CheckOfClusters[Kept]]:
    """Registers a check of all clusters at once. Clusters are judged apart, so it sees only what `keep` returned."""

    def register(check: CheckOfClusters[Kept]) -> CheckOfClusters[Kept]:
        _ACROSS_CLUSTERS.append((_rule_of(check, name, severity, on), on, keep, check))
        TIES.append(ties)
        _ACROSS_CLUSTERS.sort(key=lambda entry: entry[-1].__name__)  # the cache keeps notes in this order
        return check

    return register


def _rule_of(check: Callable[..., object], name: str, severity: Severity | None, on: object) -> Rule:
    if not (isinstance(on, type) and issubclass(on, Subject)):
        raise TypeError(f"{name} is on {on!r}, which is no Subject, so nothing would ever be given to it")
    if check.__code__.co_argcount != 1:
        raise TypeError(f"the check {check.__name__} must take one argument")
    if severity:
        declare(name, severity, check.__doc__ or "")
    elif name not in RULES:
        raise TypeError(f"no rule is called {name}; give a severity to declare it")
    RULES[name].checks.add(_name_of(check))
    return RULES[name]


def _name_of(check: Callable[..., object]) -> str:
    """Users name a check by this, so its function must keep its name."""
    return check.__name__.replace("_", "-")


def with_checks(rules: Mapping[str, Rule]) -> dict[str, Rule]:
    """The rules by every name that a user may give: `rule`, and `rule/check`."""
    return {**rules, **{f"{name}/{check}": one for name, one in rules.items() for check in (name, *one.checks)}}


def finding(
    message: str,
    *,
    at: Origin,
    hint: str,
    hint_without_defs: str = "",
    related: Iterable[Related] = (),
    about: Iterable[Subject] = (),
    clusters: Sequence[str] = (),
    severity: Severity = ERROR,
) -> Finding:
    """Makes a finding for a check to yield. It gets the check's rule, and at most that rule's severity.

    `about` lists further subjects.
    """
    others = tuple(other for other in related if other.origin != at)
    owners = tuple(owner for subject in about for owner in subject.owners)
    return Finding(
        "",
        message,
        at,
        hint,
        severity,
        related=others,
        owners=owners,
        clusters=tuple(clusters),
        hint_without_defs=hint_without_defs,
    )


@cache
def _checks_of(kinds: tuple[type, ...]) -> list[tuple[Rule, Check[Any]]]:
    return [check for kind in reversed(kinds) for check in _CHECKS.get(kind, ())]


def judge(*subjects: Subject) -> Iterator[Finding]:
    return chain.from_iterable(judge_each(subjects))


def judge_each(subjects: Sequence[Subject]) -> list[list[Finding]]:
    """The findings of each. One check runs on all of them before the next, which is a quarter faster."""
    found: list[list[Finding]] = [[] for _ in subjects]
    by_kind = grouped((type(subject), (subject, own)) for subject, own in zip(subjects, found, strict=True))
    for kind, alike in by_kind.items():
        for declared, check in _checks_of(kind.__mro__):
            for subject, own in alike:
                for finding in check(subject):
                    own.append(
                        replace(_of_a_check(finding, declared, check), owners=(*subject.owners, *finding.owners))
                    )
    return found


def _of_a_check(found: Finding, declared: Rule, check: Callable[..., object]) -> Finding:
    name, severity = _name_of(check), declared.severity if found.is_error else found.severity
    return replace(found, name=name if name == declared.id else f"{declared.id}/{name}", severity=severity)


def take_notes(subjects: Sequence[Subject]) -> Notes:
    return [[kept for one in subjects if type(one) is on for kept in keep(one)] for _, on, keep, _ in _ACROSS_CLUSTERS]


def typed_notes(kept: Notes) -> Notes:
    """Gives notes that were stored as plain data the types that each `keep` returns."""
    kinds = (get_args(keep.__annotations__["return"])[0] for _, _, keep, _ in _ACROSS_CLUSTERS)
    return [[convert(note, kind) for note in notes] for kind, notes in zip(kinds, kept, strict=True)]


def judge_across(notes: Mapping[str, Notes]) -> Iterator[Finding]:
    """`notes` are keyed by cluster."""
    for index, (declared, _, _, check) in enumerate(_ACROSS_CLUSTERS):
        for found in check({cluster: kept[index] for cluster, kept in notes.items()}):
            yield _of_a_check(found, declared, check)


@cache
def examples() -> dict[str, dict[str, str]]:
    """The files of each example by rule id. The files of the valid project are under BASE."""
    found: dict[str, Any] = {}
    for path in sorted(Path(__file__).parents[1].rglob("examples.yaml")):  # engines and provisioners have their own
        examples: Any = yaml_rs.loads(path.read_text(encoding="utf-8"))
        found |= examples
    return found
