"""Resolves each cluster: its settings, then its pools, then its runners."""

from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from fleetgen.documents import tracing
from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.location import MAX_HOSTS
from fleetgen.project.cluster import Cluster
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.resolve.context import ClusterContext, Completion, Shared, SkippedError
from fleetgen.project.resolve.inventory import resolve_inventory, resolve_latency
from fleetgen.project.resolve.layers import layered, only
from fleetgen.project.resolve.pools import complete_pools, resolve_pools
from fleetgen.project.resolve.runners import resolve_runner
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.schemas.library import Library
from fleetgen.schemas.values import defaults

T = TypeVar("T")
MAX_MEMBERS = 120_000
"""The limit on runners and pools, each counted once for every cluster that has it. Each takes about 5 kB."""


def resolve(inputs: Inputs, completion: Completion) -> tuple[dict[str, Cluster], list[Finding]]:
    """The clusters whose own settings are valid, by id."""
    shared = Shared(inputs, completion)
    base = layered(shared.defaults("cluster"), *inputs.defaults)
    clusters = {}
    findings: list[Finding] = []
    lacking: dict[str, Origin] = {}  # a setting that several clusters lack is one problem, shown at the first
    hosts_left, members = MAX_HOSTS, 0
    for name, layer in inputs.clusters.items():
        of_cluster: list[Finding] = []
        if not (source := layered(base, layer)).has_fault():
            try:
                clusters[name] = cluster = _cluster(shared, name, source, hosts_left, of_cluster)
                hosts_left -= sum(len(group.places) for group in cluster.inventory)
                members += len(cluster.runners) + len(cluster.pools)
            except FindingError as error:
                of_cluster.append(error.finding)
        if members > MAX_MEMBERS:
            message = f"the clusters have more than {MAX_MEMBERS:,} runners and pools together"
            hint = "list under each cluster's modules only what it deploys, or split the project"
            return {}, [Finding("input-limit", message, layer.at(), hint)]
        for finding in of_cluster:
            origin = lacking.setdefault(finding.message, finding.origin) if finding.origin == layer.place else None
            findings.append(replace(finding, origin=origin or finding.origin, clusters=(name,)))
    return clusters, findings


def undescribed_cluster(region: str | None, memory_overhead: float | None) -> Cluster:
    """A cluster that no project describes. It has no defs, and the default settings but for these."""
    library = Library()
    given = tracing.source({"region": region, "nodepools": {"vm_memory_overhead": memory_overhead}}, Origin("."))
    settings = layered(defaults(library, library["cluster"]), given)
    labels, oversubscribe = settings.get("location_labels"), settings.get("oversubscribe")
    return Cluster(id="", name="", region=region, source=settings, location_labels=labels, oversubscribe=oversubscribe)


def _cluster(shared: Shared, name: str, source: YamlNode, hosts_left: int, findings: list[Finding]) -> Cluster:
    listed = source.get("modules")
    modules = [m for m in shared.by_module if listed is None or m in listed or m == DEFAULT_MODULE]
    library = shared.inputs.library
    built_in = library["cluster"]["properties"]
    block_names = {module for module in shared.by_module if module not in built_in}
    common = source.holding({key: node for key, node in source.value.items() if key not in block_names})
    module_sources = {
        module: common.holding(layered(common, only(source.child(module), *library.module_blocks)).value)
        if module in block_names and source.child(module)
        else common
        for module in modules
    }
    context = ClusterContext(shared, name, common, module_sources, resolve_inventory(source, hosts_left))
    definitions = [one for module in modules for one in shared.by_module[module] if one.is_deployed_in(name)]
    skipped: list[Definition] = []

    def each(kinds: tuple[str, ...], build: Callable[[ClusterContext, Definition], T]) -> list[T]:
        built = []
        for definition in (definition for definition in definitions if definition.kind in kinds):
            try:
                built.append(build(context, definition))
            except (FindingError, SkippedError) as error:
                findings.extend([error.finding] if isinstance(error, FindingError) else [])
                skipped.append(definition)
        return built

    pools = [pool for built in each(("fleet", "nodepool"), resolve_pools) for pool in built]
    context.unresolved_fleets = {lost.name if lost.kind == "fleet" else None for lost in skipped}
    for pool in pools:
        context.pools.setdefault(pool.fleet, []).append(pool)
    runners = each(("runner",), lambda context, one: shared.completion.runner(resolve_runner(context, one)))
    globs = source.get("existing", default=())
    knows_existing = all(glob in shared.inputs.existing for glob in globs)
    return Cluster(
        id=name,
        name=source.get("cluster_name", default=name),
        region=context.region,
        modules=tuple(modules),
        inventory=context.inventory,
        oversubscribe=source.get("oversubscribe"),
        location_labels=source.get("location_labels"),
        label_domain=shared.inputs.settings.label_domain,
        machines=shared.inputs.machines,
        latency=resolve_latency(source),
        pools=tuple(complete_pools(shared, pools, runners)),
        runners=tuple(runners),
        source=common,
        module_sources=module_sources,
        limited_namespaces=frozenset(name for glob in globs for name in shared.limited_namespaces.get(glob, ())),
        complete=not skipped and shared.inputs.damaged_modules.isdisjoint(modules) and knows_existing,
    )
