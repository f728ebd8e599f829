"""How a rule is declared, and how all of them are run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from textwrap import dedent
from typing import Any, NamedTuple, TypeVar

from fleetgen.model.finding import Finding, Origin, Related, Severity
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner

ERROR, WARNING = Severity.ERROR, Severity.WARNING


class Problem(NamedTuple):
    message: str
    at: Origin
    hint: str
    related: Sequence[Related] = ()
    about: Sequence[Runner | Pool] = ()
    """The defs concerned, beside the one that the check was given."""
    clusters: Sequence[str] = ()
    """For a check of all clusters: those concerned."""


class Rule(NamedTuple):
    id: str
    severity: Severity
    summary: str
    remedy: str


Check = TypeVar("Check", bound=Callable[..., Iterable[Problem]])
RULES: dict[str, Rule] = {}
_CHECKS: dict[Any, list[tuple[str, Callable[..., Iterable[Problem]]]]] = {}


def declare(name: str, severity: Severity, text: str) -> None:
    """`text` is a paragraph on what is wrong, then one on what to do."""
    first, _, rest = text.partition("\n")
    summary, _, remedy = f"{first}\n{dedent(rest)}".strip().partition("\n\n")
    RULES[name] = Rule(name, severity, " ".join(summary.split()), " ".join(remedy.split()))


def rule(name: str, severity: Severity | None = None) -> Callable[[Check], Check]:
    """Registers a check. With a severity it also declares the rule, described by the check's docstring.

    The first parameter's type says what the check is given: each Runner, each Pool, each Cluster, or the
    list of all clusters. A check of runners or pools may take the cluster as a second parameter.
    """

    def register(check: Check) -> Check:
        if severity:
            declare(name, severity, check.__doc__ or "")
        _CHECKS.setdefault(next(iter(check.__annotations__.values())), []).append((name, check))
        return check

    return register


def run_rules(clusters: list[Cluster]) -> Iterator[Finding]:
    for cluster in clusters:
        yield from _run(Cluster, [cluster], cluster)
        yield from _run(Pool, [pool for pool in cluster.pools if not pool.excluded], cluster)
        yield from _run(Runner, cluster.runners, cluster)
    yield from _run(list[Cluster], [clusters], None)


def _run(kind: Any, subjects: Sequence[Any], cluster: Cluster | None) -> Iterator[Finding]:
    for name, check in _CHECKS[kind]:
        further = (cluster,) if check.__code__.co_argcount == 2 else ()
        for subject in subjects:
            for problem in check(subject, *further):
                about = [subject, *problem.about] if kind in (Runner, Pool) else problem.about
                yield Finding(
                    name,
                    problem.message,
                    problem.at,
                    problem.hint,
                    RULES[name].severity,
                    clusters=(cluster.id,) if cluster else tuple(problem.clusters),
                    related=tuple(other for other in problem.related if other.origin != problem.at),
                    owners=tuple(one.owner for one in about),
                )
