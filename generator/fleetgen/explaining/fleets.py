"""A fleet's pools, the runners on them, and where each of their values came from."""

import math
from collections.abc import Iterator, Sequence

from fleetgen.explaining.explanation import Explanation, Reason, Value, explain_absent, tolerations_for
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import listed
from fleetgen.pipeline import Project
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.pool import Pool
from fleetgen.schemas.library import Library


def pools_called(name: str, cluster: Cluster) -> list[Pool]:
    """The pools of the fleet with this name, or else the one pool that has it."""
    return cluster.fleets.get(name) or [pool for pool in cluster.pools if pool.name == name]


def explain_fleet(project: Project, name: str, cluster: Cluster) -> Explanation | None:
    if not (pools := pools_called(name, cluster)):
        return _without_pools(project, name, cluster) or explain_absent(project, "fleet", name, cluster)
    deployment, owners = project.deployments[cluster.id], {pool.owner for pool in pools}
    names = {pool.name for pool in pools}
    supplies = [supply for supply in deployment.supplies if supply.owner in owners and supply.name in names]
    return Explanation(
        "fleet",
        name,
        cluster.id,
        deployed=not all(pool.excluded for pool in pools),
        reasons=list(dict.fromkeys(reason for pool in pools for reason in _reasons(pool, supplies, deployment))),
        values=list(_values(pools, project.inputs.library)),
        findings=[finding for finding in project.findings if not owners.isdisjoint(finding.owners)],
        daemonset_tolerations=tolerations_for(supplies),
    )


def _without_pools(project: Project, name: str, cluster: Cluster) -> Explanation | None:
    """Explains a fleet that has no pools although its module is deployed and it has no error."""
    for found in project.inputs.definitions:
        if (found.noun, found.name) == ("fleet", name) and (settings := cluster.module_sources.get(found.module.name)):
            provisioner = settings.get("nodepools", "provisioner")
            if not project.inputs.library.provisioners[provisioner].has_pools:
                reason = (
                    f"The provisioner is {provisioner}, which renders no pools",
                    settings.at("nodepools", "provisioner"),
                )
                return Explanation("fleet", name, cluster.id, False, [reason])
            if cluster.complete:
                return Explanation("fleet", name, cluster.id, False, [("It lists no instances", found.node.at("name"))])
    return None


def _reasons(pool: Pool, supplies: Sequence[NodeSupply], deployment: Deployment) -> Iterator[Reason]:
    if pool.excluded:
        yield f"It excludes {deployment.cluster.region}, so its runners are capped at 0", pool.at("exclude_regions")
        return
    own = [supply for supply in supplies if supply.name == pool.name]
    users = dict.fromkeys(
        placement.name
        for placement in deployment.placements
        if any(offer.supply.name == pool.name for reach in placement.reaches for offer in reach.usable)
    )
    types = listed(dict.fromkeys(supply.machine.name for supply in own) or pool.instance_types, limit=4)
    use = f"for {listed(users, limit=6)}" if users else "and no runner's pod can use them"
    yield f"The pool {pool.name} has {types} nodes{',' * (not users)} {use}", pool.type_origin


def _values(pools: Sequence[Pool], library: Library) -> Iterator[Value]:
    """Values that all pools get from the same line come first, and only once."""
    each = [list(_values_of(pool, library)) for pool in pools]
    common = set.intersection(*({_identity(value) for value in values} for values in each))
    yield from (value for value in each[0] if _identity(value) in common)
    for pool, values in zip(pools, each, strict=True):
        yield from (value._replace(pool=pool.name) for value in values if _identity(value) not in common)


def _identity(value: Value) -> tuple[object, ...]:
    return value.path, value.node.place, repr(value.node.data())


def _values_of(pool: Pool, library: Library) -> Iterator[Value]:
    leaves = sorted(pool.source.leaves(), key=lambda leaf: leaf[1].place.line if leaf[1].place else math.inf)
    yield from (Value.of(path, node, "poolKeys", library) for path, node in leaves)
    for path, node in pool.settings.entries()["nodepools"].leaves(("nodepools",)):
        yield Value.of(path, node, "cluster", library)
