"""Where each of a runner's values came from, and why it is capped at 0 or absent."""

from collections.abc import Iterator

from fleetgen.explaining.explanation import Explanation, Reason, Value, explain_absent, tolerations_for
from fleetgen.kubernetes.placement import Placement
from fleetgen.kubernetes.reach import Offer
from fleetgen.model.resources import noun
from fleetgen.model.text import counted, listed
from fleetgen.pipeline import Project
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.reports.data import distinct_jobs
from fleetgen.schemas.library import Library
from fleetgen.workflows.routing import Runners

_NODE_KEYS = ("provisioner", "vm_memory_overhead", "daemonsets", "accelerator_daemonsets")


def explain_runner(project: Project, name: str, cluster: Cluster) -> Explanation | None:
    """`name` may also be the `runs-on` label. Returns None if errors leave the answer unknown."""
    if (runner := cluster.runner(name)) is None:
        return explain_absent(project, "runner", name, cluster)
    placement = project.deployments[cluster.id].runners.get(runner.name)
    findings = [finding for finding in project.findings if runner.owner in finding.owners]
    reasons = list(_reasons(runner, cluster, placement))
    values = list(_values(runner, project.inputs.library))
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


def _reasons(runner: Runner, cluster: Cluster, placement: Placement | None) -> Iterator[Reason]:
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


def _values(runner: Runner, library: Library) -> Iterator[Value]:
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
