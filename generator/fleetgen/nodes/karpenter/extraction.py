"""Reads a cluster's NodePools, whoever rendered them, into the nodes that pods can get."""

from collections.abc import Iterator
from functools import cache, partial

from msgspec.structs import replace

from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.plain_credentials import plain_credentials
from fleetgen.kubernetes.matching import ClusterNodes
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Origin, RefusedError, Sourced
from fleetgen.model.labels import ABSENT, FLEET_LABEL, UNKNOWN, Choices
from fleetgen.model.supply import NodeSupply, Obstacle
from fleetgen.nodes import NodesFor
from fleetgen.nodes.karpenter.existing import existing_pools, judge_existing
from fleetgen.nodes.karpenter.labels import CLASS_KIND, POOL_KIND, POOL_LABEL, place_labels
from fleetgen.nodes.karpenter.node_class import NO_CLASS, NodeClass
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.pool_spec import PoolSpec
from fleetgen.nodes.karpenter.refusals import checked_part, node_class_findings, node_pool_findings
from fleetgen.nodes.karpenter.rendering import NAME, pool_file
from fleetgen.nodes.settings import daemonsets
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import judge_each


def extract(store: ObjectStore, cluster: Cluster) -> NodesFor:
    waiting = {pool_file(pool): pool for pool in cluster.pools if pool.provisioner == NAME and not pool.excluded}
    refused = {one.name for one in store.rendered(CLASS_KIND) if not _is_valid_class(store, one)}
    supplies: list[NodeSupply] = []
    read: dict[NodePool, str] = {}
    for stored in store.rendered(POOL_KIND):
        with store.reading(stored.owners):
            findings = store.checker.unless_passed(node_pool_findings, stored.root, stored.root.document.text)
            _require_no_errors(store, findings, stored.owners)
            read[_node_pool(store, stored, cluster, waiting.get(stored.path), refused)] = stored.path
    for (node_pool, path), findings in zip(read.items(), judge_each(list(read)), strict=True):
        with store.reading(owners := node_pool.source.document.owners):
            _require_no_errors(store, findings, owners)
            store.judged.append(node_pool)
            supplies += list(node_pool.supplies())
            waiting.pop(path, None)
    for path, pool in waiting.items() if not store.has_errors else ():
        for document in store.files.get(path, ())[:1]:
            hint = "keep the built-in template's apiVersion and kind"
            store.report(
                [Finding("invalid-value/lacks-a-pool", "it is no NodePool of Karpenter's", document.fallback, hint)],
                pool.owners,
            )
    existing = cache(partial(existing_pools, store, cluster))  # in a repository, that has to wait for all the pods
    if store.is_whole:
        existing()
    store.report(list(judge_existing(store, cluster)), ())
    lost = frozenset(pool.fleet for pool in waiting.values())
    fleets = Choices(lost, may_lack=True) if cluster.complete else UNKNOWN
    absent, modules = dict(_excluded(cluster)), cluster.source.child("modules")

    @cache
    def nodes(settings: YamlNode) -> ClusterNodes:
        others_pools, unmodelled = existing()
        pools = {FLEET_LABEL: fleets, POOL_LABEL: UNKNOWN if lost or unmodelled else ABSENT}
        seen = [*supplies, *others_pools]
        if settings is not cluster.source:
            seen = [_as_seen_from(settings, supply, cluster) for supply in seen]
        others = place_labels(cluster.region) | pools
        return ClusterNodes(seen, others, absent, modules.place if modules else None, unmodelled=tuple(unmodelled))

    def nodes_for(runner: Runner | None) -> ClusterNodes | None:
        return None if runner and runner.fleet in lost else nodes(runner.settings if runner else cluster.source)

    return nodes_for


def _is_valid_class(store: ObjectStore, stored: StoredObject) -> bool:
    findings = store.checker.unless_passed(node_class_findings, stored.root, checked_part(stored.root))
    store.report(findings, stored.owners)
    store.report(_credentials(stored.root.document), stored.owners)
    return not any(finding.is_error for finding in findings)


def _credentials(node_class: Document) -> list[Finding]:
    """A def's were refused when it was read. One in the user data is shown in the template of its part."""
    found = list(plain_credentials(node_class.root["spec"])) if node_class.is_a_sites else []
    return found and ([finding for part in node_class.embedded for finding in plain_credentials(part.root)] or found)


def _node_pool(
    store: ObjectStore, stored: StoredObject, cluster: Cluster, pool: Pool | None, refused: set[str]
) -> NodePool:
    reference = stored.root.get("spec", "template", "spec", "nodeClassRef", default={})
    if reference.get("name") in refused:
        raise RefusedError
    found = store.find(f"{reference.get('group')}/{reference.get('kind')}", reference.get("name"))
    node_class = NodeClass.of(found.root["spec"]) if found else NO_CLASS
    spec = PoolSpec.of(stored.root.document)
    return NodePool(stored.root, spec, found.root if found else None, node_class, cluster, pool)


def _require_no_errors(store: ObjectStore, findings: list[Finding], owners: tuple[Origin, ...]) -> None:
    """Abandons a pool with an error, which would otherwise be reported again for each of its runners."""
    store.report(findings, owners)
    if any(finding.is_error for finding in findings):
        raise RefusedError


def _excluded(cluster: Cluster) -> Iterator[tuple[str, Obstacle]]:
    for fleet, (first, *_) in cluster.fleets.items():
        if first.excluded:
            hint = f"remove {cluster.region} from exclude_regions in {first.owner.file}, or use another fleet"
            yield fleet, Obstacle(Sourced(f"{fleet} excludes the cluster's region", first.source), hint)


def _as_seen_from(settings: YamlNode, supply: NodeSupply, cluster: Cluster) -> NodeSupply:
    """The settings of a runner's module may state larger DaemonSets than those of its fleet's module."""
    stated = daemonsets(supply.machine, settings)
    if stated == daemonsets(supply.machine, cluster.source):
        return supply
    node = replace(supply.node, daemonsets=supply.node.daemonsets.at_least(stated))
    return replace(supply, node=node, daemonsets_source=settings.child("nodepools", "daemonsets"))
