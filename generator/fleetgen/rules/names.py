"""Names that collide, or that something downstream cannot hold."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.model.finding import Origin, Related
from fleetgen.model.text import listed
from fleetgen.project.cluster import Cluster
from fleetgen.project.engines import ScaleSet
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner, slug
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule

_SCALE_SET_LIMIT = 45
_LABEL_LIMIT = 63


@rule("duplicate-name", ERROR)
def duplicate_name(cluster: Cluster) -> Iterator[Problem]:
    """Two defs of one cluster give one object or file. `.` and `_` count as `-`.

    Rename one. Modules that no cluster deploys together may share names.
    """
    runners: dict[str, Runner] = {}
    scale_sets: dict[str, Runner] = {}
    for runner in cluster.runners:
        if (first := runners.setdefault(slug(runner.name), runner)) is not runner:
            same = f"two runners are called {runner.name}"
            message = same if first.name == runner.name else f"{first.name} and {runner.name} give the same objects"
            yield Problem(message, runner.owner, "rename one", [Related(first.owner, "the other")], [runner])
        elif runner.scale_set and (first := scale_sets.setdefault(slug(runner.scale_set.name), runner)) is not runner:
            message = f"with their prefixes, {first.name} and {runner.name} are both {runner.scale_set.name}"
            yield Problem(message, runner.owner, "rename one", [Related(first.owner, "the other")], [runner])
    pools: dict[str, Pool] = {}
    for pool in (pool for pool in cluster.pools if not pool.excluded):
        if (twin := pools.setdefault(pool.name, pool)) is not pool:
            hint = "a fleet lists each instance type once; otherwise rename a fleet"
            other = [Related(twin.type_origin, "the other")]
            yield Problem(f"two NodePools are called {pool.name}", pool.type_origin, hint, other, [pool])


def _limits(runner: Runner) -> Iterator[tuple[str, str, int]]:
    """Each name that comes from the runner's, what it names, and the most characters that it may have."""
    if runner.scale_set:
        yield runner.scale_set.name, "the scale set", _SCALE_SET_LIMIT
    if scan := runner.link_scan:
        index = len(f"-{runner.hosts - 1}") if runner.hosts > 1 else 0
        if scan.workload == "jobset":
            yield scan.name, "the JobSet", _LABEL_LIMIT - len("-scan-0") - index - len("-xxxxx")
        elif scan.schedule:
            yield scan.name, "the CronJob", min(52, _LABEL_LIMIT - len("-12345678") - index)
        else:
            yield scan.name, "the Job", _LABEL_LIMIT - index
    yield runner.name, "the runner's label", _LABEL_LIMIT


@rule("name-too-long", ERROR)
def name_too_long(runner: Runner) -> Iterator[Problem]:
    """A name is over a limit of the chart (45), KubeRay (53), a Job, a JobSet or a label (63).

    Shorten the runner's name, the cluster's `runner_name_prefix` or, for Ray, the module's folder.
    """
    for name, what, limit in _limits(runner):
        if len(name) > limit:
            message = f"{what} {name} has {len(name)} characters, and at most {limit} are allowed"
            yield Problem(message, runner.owner, f"shorten the name by {len(name) - limit}")
            return
    if runner.ray and len(name := runner.ray.cluster) > 53:
        message = f"the RayCluster {name} has {len(name)} characters, and KubeRay allows 53"
        yield Problem(message, runner.at("engine"), "shorten the name of the module's folder")


@rule("name-too-long")
def pool_name_too_long(pool: Pool) -> Iterator[Problem]:
    if len(pool.name) > _LABEL_LIMIT:
        message = f"the NodePool {pool.name} has {len(pool.name)} characters, and its nodes' label holds 63"
        yield Problem(message, pool.owner, f"shorten the name by {len(pool.name) - _LABEL_LIMIT}")


@rule("invalid-value")
def ray_cluster_name(runner: Runner) -> Iterator[Problem]:
    if runner.ray and not runner.ray.cluster[0].isalpha():
        message = (
            f"the RayCluster is named {runner.ray.cluster}, after the module, and its Service needs a letter first"
        )
        yield Problem(message, runner.at("engine"), "rename the module's folder")


@rule("risky-name", WARNING)
def risky_name(runner: Runner) -> Iterator[Problem]:
    """The chart accepts the scale set's name, but users report trouble at this length.

    Keep it under 40 characters in the Kubernetes modes, and under 43 otherwise.
    """
    if not (scale_set := runner.scale_set):
        return
    longest, harm = (
        (39, "the names of parallel job pods collide")
        if scale_set.job_pod
        else (42, "its ServiceAccount's name is too long for Cilium")
    )
    if longest < len(scale_set.name) <= _SCALE_SET_LIMIT:
        message = f"the scale set {scale_set.name} has {len(scale_set.name)} characters; above {longest}, {harm}"
        yield Problem(message, runner.owner, f"shorten the name by {len(scale_set.name) - longest}")


class _Registration(NamedTuple):
    cluster: str
    scale_set: ScaleSet
    origin: Origin
    """Of its group."""


@rule("scale-set-collision", ERROR)
def scale_set_collision(clusters: list[Cluster]) -> Iterator[Problem]:
    """Two clusters register one name in one group at one URL, and the second listener crash-loops.

    Give each cluster its own `runner_group` or `runner_name_prefix`.
    """
    first: dict[tuple[str, str, str], _Registration] = {}
    clashes: dict[tuple[Origin, str], list[tuple[_Registration, _Registration]]] = {}
    for cluster in clusters:
        for runner in cluster.runners:
            if (scale_set := runner.scale_set) and runner.sound:
                origin = runner.source.entries()["runner_group"].origin or cluster.at()
                ours = _Registration(cluster.id, scale_set, origin)
                theirs = first.setdefault(
                    (scale_set.url.rstrip("/").lower(), scale_set.group.lower(), scale_set.name), ours
                )
                if theirs.cluster != cluster.id:
                    clashes.setdefault((origin, scale_set.group), []).append((theirs, ours))
    for (origin, group), pairs in clashes.items():
        ids = list(dict.fromkeys(one.cluster for pair in pairs for one in pair))
        names = listed(dict.fromkeys(ours.scale_set.name for _, ours in pairs), limit=3)
        theirs = pairs[0][0]
        keys = "runner_name_prefix" if theirs.scale_set.per_repository else "runner_group or runner_name_prefix"
        message = f"{listed(ids, limit=4)} each register {names} in the group {group}"
        related = [Related(theirs.origin, f"in {theirs.cluster}")]
        yield Problem(message, origin, f"give each cluster its own {keys}", related, clusters=ids)
