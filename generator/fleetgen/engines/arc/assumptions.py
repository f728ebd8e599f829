"""Guesses how the jobs of an adopted fleet run. Its old generator knew that, but its files do not say."""

from collections.abc import Iterator, Sequence

from fleetgen.engines import Assumption, is_unset
from fleetgen.model.regex import regex
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner

_ARC_RUNNERS = ("defaults", "arc-runners")
_FOR_RUNNER_PODS = regex(r"(^|[-._])(runners?|control)($|[-._])")


def assume(clusters: Sequence[Cluster], runners: Sequence[Runner]) -> Iterator[Assumption]:
    blocks = (cluster.source.entries()["arc"] for cluster in clusters)
    fork = next((block for block in blocks if "-" in block.get("chart_version", default="")), None)
    if fork and is_unset(runners, "arc", "chart"):
        version = fork.get("chart_version")
        reason = f"GitHub's chart, though the version {version} suggests a fork. If so, give its address."
        yield Assumption(("defaults", "arc", "chart"), fork.get("chart"), reason)
    if is_unset([r for r in runners if not r.sets("container_mode")], "arc-runners", "container_mode"):
        yield from _container_mode(clusters, runners)
    if is_unset(runners, "arc-runners", "job_overhead"):
        reason = "nothing is injected into the pod that does the work. Count any sidecars here."
        yield Assumption((*_ARC_RUNNERS, "job_overhead"), {"cpu": 0, "memory": 0}, reason)


def _container_mode(clusters: Sequence[Cluster], runners: Sequence[Runner]) -> Iterator[Assumption]:
    """Only in `kubernetes-novolume` mode can the runner pods have nodes of their own."""
    fleets = _fleets_for_runner_pods(clusters)
    names_a_fleet = not is_unset(runners, "arc-runners", "runner_fleet")
    if (len(fleets) != 1 and not names_a_fleet) or any(runner.sets("image") for runner in runners):
        reason = "nothing points to another mode. Compare it with containerMode in your chart values."
        yield Assumption((*_ARC_RUNNERS, "container_mode"), "none", reason)
        return
    reason = "runner pods seem to have a fleet of their own. Compare it with containerMode in your chart values."
    yield Assumption((*_ARC_RUNNERS, "container_mode"), "kubernetes-novolume", reason)
    if not names_a_fleet:
        reason = "its name says so, every cluster with ARC runners deploys it, and no runner's jobs use it."
        yield Assumption((*_ARC_RUNNERS, "runner_fleet"), fleets[0], reason)


def _fleets_for_runner_pods(clusters: Sequence[Cluster]) -> list[str]:
    used = {runner.fleet for cluster in clusters for runner in cluster.runners}
    spare = {pool.fleet for cluster in clusters for pool in cluster.pools if pool.fleet not in used}
    return [
        fleet
        for fleet in sorted(spare)
        if _FOR_RUNNER_PODS.search(fleet)
        and all(any(not (p.release or p.excluded) for p in cluster.fleets.get(fleet, ())) for cluster in clusters)
    ]
