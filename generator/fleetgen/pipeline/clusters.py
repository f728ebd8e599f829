"""Checks all clusters. Uses child processes if a site's code has to be limited, or if a second core saves time."""

import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from fleetgen.cache import values
from fleetgen.documents import credentials
from fleetgen.engines import engines
from fleetgen.model.finding import Origin
from fleetgen.nodes import provisioners
from fleetgen.output.impacts import ImpactFinder
from fleetgen.pipeline.checking import ClusterChecker, Verdict
from fleetgen.pipeline.keys import verdict_keys
from fleetgen.project.cluster import Cluster
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.project.settings import CLUSTERS_FILE
from fleetgen.render.processes import SiteCodeLimiter, check_total_size, in_children
from fleetgen.render.templates import site_templates, uses_clusters
from fleetgen.rules.registry import RULES, Rule, typed_notes

_DEFS_WORTH_A_PROCESS = 120
_DEFS_WORTH_A_SECOND_CHILD = 30


class PluginResolver:
    """Lets the engines and provisioners add their own values to each runner and pool that is resolved."""

    def __init__(self) -> None:
        self._engines, self._provisioners = engines(), provisioners()

    def runner(self, runner: Runner) -> Runner:
        own_first = sorted(self._engines, key=lambda engine: engine.name != runner.engine.name)
        for engine in own_first:
            if engine.serves(runner):
                runner = replace(runner, values=engine.resolve(runner))
        return runner

    def pool_defaults(self, pool: Pool, runners: Sequence[Runner]) -> Mapping[str, Any]:
        return self._provisioners[pool.provisioner].defaults(pool, runners)

    def pool(self, pool: Pool) -> Pool:
        return replace(pool, variables=self._provisioners[pool.provisioner].resolve(pool))


def known_rules() -> dict[str, Rule]:
    """All rules, including those that engines and provisioners register when they are loaded."""
    PluginResolver()
    return RULES


def impact_finder() -> ImpactFinder:
    return ImpactFinder([*engines(), *provisioners().values()])


def verdicts(
    inputs: Inputs, clusters: Sequence[Cluster], known: Sequence[Cluster], *, keep_deployments: bool
) -> Iterator[Verdict]:
    """Yields a verdict for each of `clusters`, in order. `known` has the clusters that a site's code may read.

    Raises FindingError if that code passes its limits.
    """

    keys = {} if keep_deployments else verdict_keys(inputs, known)
    kept = {cluster.id: values.load(keys[cluster.id], Verdict) for cluster in clusters if cluster.id in keys}
    fresh = _worked_out(inputs, [one for one in clusters if not kept.get(one.id)], known, keep_deployments)
    size = 0
    with closing(fresh):
        for cluster in clusters:
            if verdict := kept.get(cluster.id):
                verdict = replace(verdict, notes=typed_notes(verdict.notes))
            else:
                verdict = next(fresh)
                if cluster.id in keys and not any(finding.rule == credentials.RULE for finding in verdict.findings):
                    values.store(keys[cluster.id], verdict)
            size += sum(map(len, verdict.files.values()))
            check_total_size(size, Origin(CLUSTERS_FILE))
            yield verdict


def _worked_out(
    inputs: Inputs, clusters: Sequence[Cluster], known: Sequence[Cluster], keep_deployments: bool
) -> Generator[Verdict, None, None]:
    def start(limiter: SiteCodeLimiter) -> ClusterChecker:
        checker = ClusterChecker(inputs, limiter, keep_deployments=keep_deployments)
        if uses_clusters(inputs):
            checker.show_to_site_code(known)
        return checker

    settings = inputs.settings
    has_site_code = bool(settings.checks or settings.outputs or site_templates(inputs))
    defs = sum(len(cluster.runners) + len(cluster.pools) for cluster in clusters)
    useful = max(1 + defs // _DEFS_WORTH_A_PROCESS, 2 if has_site_code and defs >= _DEFS_WORTH_A_SECOND_CHILD else 1)
    processes = 1 if keep_deployments else min(_cores(), len(clusters), useful)
    if processes <= 1 and not has_site_code:
        yield from map(start(SiteCodeLimiter()), clusters)
    else:
        yield from in_children(start, clusters, processes, _work)


def _work(cluster: Cluster) -> int:
    """A runner takes about three times as long as a pool."""
    return 3 * len(cluster.runners) + sum(not pool.excluded for pool in cluster.pools)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
