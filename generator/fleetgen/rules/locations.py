"""Locations against the places that a cluster has."""

import re
from collections.abc import Iterator

from fleetgen.model.finding import Origin
from fleetgen.model.text import listed, quoted, suggestion
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule


def _inventoried(runner: Runner, cluster: Cluster, level: str) -> set[str]:
    groups = (g for g in cluster.inventory if g.instance_type == runner.machine.name and (g.named or level != "host"))
    return {name for group in groups for place in group.places if (name := place.name(level))}


def _matching(runner: Runner, cluster: Cluster, level: str) -> set[str]:
    """Those of the runner's names at a level that the cluster has, or may have."""
    names = set(runner.location.names[level])
    if runner.caps.room is not None:
        return names & _inventoried(runner, cluster, level)
    return {name for name in names if _may_be_in(cluster.region, level, name)}


def _may_be_in(region: str | None, level: str, name: str) -> bool:
    if region is None or level not in ("region", "zone"):
        return True
    return bool(re.fullmatch(re.escape(region) + ("" if level == "region" else r"\D.*"), name))


@rule("unknown-location", ERROR)
def unknown_location(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    """Nothing matches a location in some cluster, or a listed name matches in none.

    Correct the name, or give the key a value per cluster. Without an inventory of the runner's type, only
    region and zone are checked, against the cluster's region.
    """
    if runner.excluded or not runner.location.names:
        return
    for level, names in runner.location.names.items():
        if not _matching(runner, cluster, level):
            wanted = f"{level} {listed(names, 'or')}"
            if runner.caps.room is None or level == "region":
                message = f"the {wanted} is outside the cluster's region, {cluster.region or 'which is not set'}"
                hint = f"correct it, or give {level} a value per cluster"
            else:
                message = f"the inventory has no {runner.machine.name} in the {wanted}"
                known = _inventoried(runner, cluster, level)
                hint = suggestion(names[0], known, None if known else f"give the inventory's entries their {level}")
            yield Problem(message, runner.at("location", level), hint)
            return
    if runner.caps.room is not None and not runner.places:
        message = f"no {runner.machine.name} of the inventory is in all of these places at once"
        yield Problem(message, runner.at("location"), "widen or remove one of the levels")


@rule("unknown-location")
def name_matches_nowhere(clusters: list[Cluster]) -> Iterator[Problem]:
    listed_in: dict[tuple[Origin, str, str], list[str]] = {}
    excused = set()
    for cluster in clusters:
        for runner in cluster.runners:
            for level, names in runner.location.names.items():
                matching = _matching(runner, cluster, level)
                for index, name in enumerate(names):
                    key = (runner.at("location", level, index), level, name)
                    listed_in.setdefault(key, []).append(cluster.id)
                    if name in matching or not matching or runner.excluded:
                        excused.add(key)
    for key, ids in listed_in.items():
        if key not in excused and all(cluster.complete for cluster in clusters):
            origin, level, name = key
            yield Problem(f"no cluster has the {level} {quoted(name)}", origin, "correct or remove it", clusters=ids)


@rule("unknown-location")
def pool_is_elsewhere(pool: Pool, cluster: Cluster) -> Iterator[Problem]:
    zones = pool.marks.labels.get("topology.kubernetes.io/zone", ())
    if zones and not any(_may_be_in(cluster.region, "zone", zone) for zone in zones):
        origin = pool.node_pool[-1].at() if pool.node_pool else pool.at("extra_labels")
        message = f"the zone {listed(zones, 'or')} is outside the cluster's region, {cluster.region}"
        yield Problem(message, origin, "name the zones of every cluster that deploys it, or set it in each cluster")


@rule("location-needs-nodes", WARNING)
def location_needs_nodes(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    """A `dc`, `rack` or `host` on a Karpenter pool that does not declare the label: only running nodes match.

    Declare the label with `extra_labels`, or accept this where the nodes are always up.
    """
    for key, level in runner.location.uses.items() if runner.pool and not runner.is_nowhere else ():
        label = cluster.location_labels[level]
        launches = level in ("region", "zone") or (level == "host" and key != "host")
        if not launches and all(label not in pool.marks.labels for pool in runner.pools):
            message = f"Karpenter launches no node for {label}, so only nodes that already run can match"
            declare = "" if level == "host" else "declare it in the fleet's extra_labels, or "
            yield Problem(message, runner.at("location", key), f"{declare}accept this with allow")
