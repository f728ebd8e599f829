"""Names that collide, or that something downstream cannot hold."""

from collections.abc import Iterator

from fleetgen.model.finding import Finding, Related
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import DerivedName, Runner, slug
from fleetgen.rules.registry import ERROR, finding, rule

_LONGEST_LABEL = 63


@rule("duplicate-name", ERROR, on=Cluster)
def duplicate_name(cluster: Cluster) -> Iterator[Finding]:
    """Two defs of one cluster give one object or file. `.` and `_` count as `-`.

    Rename one. Modules that no cluster deploys together may share names.
    """
    named: dict[str, Runner] = {}
    for runner in cluster.runners:
        if (first := named.setdefault(slug(runner.name), runner)) is not runner:
            same = f"two runners are called {runner.name}"
            message = same if first.name == runner.name else f"{first.name} and {runner.name} give the same objects"
            other = [Related(first.owner, "the other")]
            yield finding(message, at=runner.owner, hint="rename one", related=other, about=[runner])
    pools: dict[str, Pool] = {}
    for pool in (pool for pool in cluster.pools if not pool.excluded):
        if (twin := pools.setdefault(pool.name, pool)) is not pool:
            yield finding(
                f"two NodePools are called {pool.name}",
                at=pool.type_origin,
                related=[Related(twin.type_origin, "the other")],
                hint="a fleet lists each instance type once; otherwise rename a fleet",
                about=[pool],
            )


@rule("name-too-long", ERROR, on=Runner)
def name_too_long(runner: Runner) -> Iterator[Finding]:
    """A name is over a limit of the chart (45), KubeRay (53), a Job, a JobSet or a label (63).

    Shorten the runner's name, the cluster's `runner_name_prefix` or, for Ray, the module's folder.
    """
    names = (*runner.values.names, DerivedName("the runner's label", runner.name, _LONGEST_LABEL))
    what, name, longest = max(names, key=lambda one: len(one.name) - one.longest)
    if len(name) > longest:
        message = f"{what} {name} has {len(name)} characters, and at most {longest} are allowed"
        yield finding(message, at=runner.owner, hint=f"shorten the name by {len(name) - longest}")


@rule("name-too-long", on=Pool)
def pool_name_too_long(pool: Pool) -> Iterator[Finding]:
    if (length := len(pool.name)) > _LONGEST_LABEL:
        message = f"the NodePool {pool.name} has {length} characters, and its nodes' label holds {_LONGEST_LABEL}"
        yield finding(message, at=pool.owner, hint=f"shorten the name by {length - _LONGEST_LABEL}")


@rule("invalid-value", on=Runner)
def shell_cannot_export(runner: Runner) -> Iterator[Finding]:
    for name in () if "pods" in runner.engine.offers else runner.env:
        if not name.isidentifier():
            message = f"this engine sets variables in a shell, which cannot set {name}"
            yield finding(message, at=runner.key_at("env", name), hint="use only letters, digits and _")
