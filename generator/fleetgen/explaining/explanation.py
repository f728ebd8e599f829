"""Why a runner or a fleet has its values in one cluster: where each was set, and what follows from them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.errors import UsageError
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.resources import noun
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import counted, listed, quoted, suggestion
from fleetgen.pipeline import Project
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.reports.data import distinct_jobs
from fleetgen.schemas.library import Library
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners

Reason = tuple[str, Origin | None]
_NODE_KEYS = ("provisioner", "vm_memory_overhead", "daemonsets", "accelerator_daemonsets")


class Value(NamedTuple):
    path: tuple[str, ...]
    node: YamlNode
    block: tuple[str, ...]
    """The path of the pass-through block that holds the value; empty if there is none."""
    pool: str | None = None
    """The pool that has this value, if the fleet's pools differ in it."""
    is_duration: bool = False

    @classmethod
    def of(cls, path: tuple[str, ...], node: YamlNode, schema_name: str, library: Library) -> Self:
        schema = library[schema_name]
        for length, key in enumerate(path, 1):
            schema = library.expand(schema.get("properties", {}).get(key, {}))
            if "x-pass-through" in schema:
                return cls(path, node, path[:length])
        return cls(path, node, (), is_duration=schema.get("format") == "duration")


class Explanation(Struct, frozen=True):
    noun: str
    """`runner` or `fleet`."""
    name: str
    cluster: str
    deployed: bool
    reasons: list[Reason] = []
    values: list[Value] = []
    findings: list[Finding] = []
    daemonset_tolerations: list[dict[str, str]] = []
    jobs: list[Job] = []
    """The workflow jobs that ask for the runner."""


def explain_absent(project: Project, noun: str, name: str, cluster: Cluster) -> Explanation | None:
    """Says why the cluster lacks the def. Returns None if an error may be the only reason."""
    definitions = [found for found in project.inputs.definitions if found.kind != "machine" and found.name]
    homes = [found for found in definitions if (found.noun, found.name) == (noun, name)]
    here = [found for found in homes if found.module.name in cluster.modules]
    if any(found.is_deployed_in(cluster.id) for found in here) or (not homes and project.inputs.may_define(name)):
        return None
    if here:
        switch = (here[0].node.for_cluster(cluster.id) or here[0].node).at("deployed")
        return Explanation(noun, name, cluster.id, False, [("Its def sets deployed to false", switch)])
    if not homes:
        nouns = dict.fromkeys((noun, "fleet"))
        known = {str(found.name) for found in definitions if found.noun in nouns}
        raise UsageError(f"no {listed(nouns, 'or')} is called {quoted(name)}", suggestion(name, known))
    reasons: list[Reason] = [(f"It is defined in the module {one.module.name}", one.node.at("name")) for one in homes]
    reasons.append(
        (f"{cluster.id} does not deploy {listed((one.module.name for one in homes), 'or')}", cluster.at("modules"))
    )
    return Explanation(noun, name, cluster.id, False, reasons)


def tolerations_for(supplies: Iterable[NodeSupply]) -> list[dict[str, str]]:
    """The tolerations that a DaemonSet needs to reach all these nodes."""
    taints = {(taint.key, taint.value, taint.effect) for supply in supplies for taint in supply.taints}
    return [
        {"key": key, **({"value": value} if value else {"operator": "Exists"}), "effect": effect}
        for key, value, effect in sorted(taints)
        if effect != "PreferNoSchedule"
    ]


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
        reasons=list(
            dict.fromkeys(reason for pool in pools for reason in _reasons_of_a_pool(pool, supplies, deployment))
        ),
        values=list(_values_of_pools(pools, project.inputs.library)),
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


def _reasons_of_a_pool(pool: Pool, supplies: Sequence[NodeSupply], deployment: Deployment) -> Iterator[Reason]:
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


def _values_of_pools(pools: Sequence[Pool], library: Library) -> Iterator[Value]:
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


def explain_runner(project: Project, name: str, cluster: Cluster) -> Explanation | None:
    """`name` may also be the `runs-on` label. Returns None if errors leave the answer unknown."""
    if (runner := cluster.runner(name)) is None:
        return explain_absent(project, "runner", name, cluster)
    placement = project.deployments[cluster.id].runners.get(runner.name)
    findings = [finding for finding in project.findings if runner.owner in finding.owners]
    reasons = list(_reasons_of_a_runner(runner, cluster, placement))
    values = list(_values_of_a_runner(runner, project.inputs.library))
    reaches = placement.reaches if placement else []
    tolerations = tolerations_for(offer.supply for reach in reaches for offer in reach.usable or reach.offers)
    jobs = []
    if project.jobs and runner.values.label and cluster.id in project.registered:
        own = Runners(scale_set for scale_set in project.registered[cluster.id] if scale_set.origin == runner.owner)
        jobs = distinct_jobs(job for job in project.jobs if own.route(job).sets)
        if not jobs:
            reasons.append(("No job of the workflows asks for it, unless by a label that only a run can tell", None))
    found = Explanation("runner", runner.name, cluster.id, True, reasons, values, findings, tolerations, jobs)
    return found if runner.is_valid else None


def _reasons_of_a_runner(runner: Runner, cluster: Cluster, placement: Placement | None) -> Iterator[Reason]:
    caps = runner.caps
    if runner.values.summary:
        yield runner.values.summary, None
    if placement and placement.best_offer:
        first = placement.launched_first
        best = first if first and runner.machine is None else placement.best_offer
        where = f" of the fleet {runner.fleet}" if runner.fleet else ""
        if runner.machine is None:
            types = list(dict.fromkeys(offer.supply.machine.name for offer in placement.work.usable))
            yield f"It names no instance type, and fits {listed(types, limit=6) or 'no node that admits it'}", None
        limits = listed(map(noun, best.fit.limits))
        text = f"Each {best.supply.machine.name}{where} holds {best.fit.count}, limited by {limits}"
        yield text, best.supply.name_source.at() if best.supply.is_pool else None
        if first and first.supply.is_pool and len(placement.work.usable) > 1:
            yield _first_node(first, best), first.supply.name_source.at()
    elif placement and runner.machine is None:
        yield "It names no instance type, and the cluster describes no node that admits it", None
    if caps.stopped_by == "pause_runners":
        yield "Its cap is 0, because the cluster is paused", cluster.at("pause_runners")
    elif caps.stopped_by:
        pool = next(pool for pool in cluster.fleets[runner.fleet or ""] if pool.excluded)
        yield f"Its cap is 0, because the fleet {runner.fleet} excludes {cluster.region}", pool.at("exclude_regions")
    elif caps.asked == "auto" and placement and runner.is_inventoried:
        nodes = f"{counted(len(placement.places), 'node')}{' at its location' * placement.is_located}"
        under = f", {listed(placement.narrowing)}" if placement.narrowing else ""
        yield f"Its cap is {caps.cap}: auto counts what the inventory's {nodes} hold{under}", cluster.at("inventory")
    elif "jobs" in runner.engine.offers:
        yield "It has no cap" if caps.cap is None else f"Its cap is {caps.cap}, as set", runner.at("max_runners")


def _first_node(first: Offer, described: Offer) -> str:
    name, holding = first.supply.machine.name, f", which holds {first.fit.count}" if first is not described else ""
    return f"With no room on a running node, Karpenter starts {name} first{holding}, from the pool {first.supply.name}"


def _values_of_a_runner(runner: Runner, library: Library) -> Iterator[Value]:
    leaves = dict(runner.source.leaves())
    in_the_def = [path for path, _ in runner.written.leaves() if path in leaves]
    yield from (Value.of(path, leaves[path], "runner", library) for path in dict.fromkeys([*in_the_def, *leaves]))
    for block in (name for name in runner.engine.blocks if name not in runner.engine.honours):
        keys = library.expand(library["cluster"]["properties"][block])["properties"]
        for path, node in runner.settings.entries()[block].leaves((block,)):
            if path[:2] not in runner.engine.inherits and "x-unexplained" not in keys.get(path[1], ()):
                yield Value.of(path, node, "cluster", library)
    pool = next((pool for pool in runner.pools if runner.instance_type in pool.instance_types), None)
    for path, node in (pool.settings if pool else runner.settings).leaves() if runner.values.in_pod else ():
        if path[0] == "nodepools" and path[1] in _NODE_KEYS:
            yield Value.of(path, node, "cluster", library)
