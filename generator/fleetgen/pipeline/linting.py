"""Checks files that fleetgen did not write, as one cluster. They may describe only a part of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.credentials import masked
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.tracing import source
from fleetgen.engines.arc.found.installed import mounted_config_maps
from fleetgen.engines.arc.found.linting import extract_found
from fleetgen.engines.arc.found.search import found_releases, templated_releases, unrecognised_files
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.engines.arc.subjects import ScaleSet
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.plain_credentials import plain_credentials
from fleetgen.foreign.unknowns import Unknowns, unknown_parts
from fleetgen.kubernetes.cluster_nodes import ClusterNodes
from fleetgen.kubernetes.existing import NODE_POOL_KINDS, add_existing
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.placement import Placement, place
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import MOST_FINDINGS_IN_A_FILE, Finding, Origin, distinct, not_checked
from fleetgen.model.supply import UnmodelledPool
from fleetgen.model.text import nearest
from fleetgen.model.workload import Role, Workload
from fleetgen.nodes import provisioners
from fleetgen.nodes.described import described_nodes
from fleetgen.nodes.karpenter.existing import judge_existing, unknown_keys
from fleetgen.pipeline.clusters import PluginResolver
from fleetgen.pipeline.workflows import LintedWorkflows, lint_workflows
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.resolve.clusters import resolve
from fleetgen.rules.registry import judge
from fleetgen.schemas.library import Library
from fleetgen.workflows.routing import Runners

COUNTED_KINDS = (*NODE_POOL_KINDS, "EC2NodeClass", "Node", "DaemonSet", "LimitRange", "ResourceQuota")
_ON_EVERY_NODE = ("kubernetes.io/", "node.kubernetes.io/", "topology.kubernetes.io/", "beta.kubernetes.io/")


class Linted(Struct, frozen=True):
    releases: list[HelmRelease]
    scale_sets: list[ScaleSet]
    """The scale sets whose values could be read."""
    kinds: Counter[str]
    """The number of objects of each kind that affects capacity."""
    findings: list[Finding]
    unchecked: list[Finding]
    """What `validate` would report as `not-checked`."""
    unplaced: list[str]
    """The scale sets for which the files have no nodes."""
    workflows: LintedWorkflows
    unrecognised_files: list[str]
    """The files that seem to have a scale set, but in which none was found."""


def lint(
    files: ForeignFiles,
    *,
    namespace: str | None,
    chart_version: str | None,
    region: str | None,
    memory_overhead: float | None = None,
    external_runners: Sequence[str] = (),
    is_whole_fleet: bool = False,
) -> Linted:
    found = [*found_releases(files, namespace=namespace, chart_version=chart_version), *templated_releases(files)]
    releases = [one for one in found if not one.switched_off]
    if files.is_past_a_limit:
        return Linted([], [], Counter(), distinct(files.findings), [], [], LintedWorkflows([], [], []), [])
    cluster, unknowns = _cluster(region, memory_overhead), Unknowns(one.origin for one in files.placeholders)
    store = ObjectStore(ObjectChecker(Library()))
    unknown_pools = _add_objects(store, files, unknowns)
    store.findings += [*unknown_keys(store), *judge_existing(store, cluster)]
    scale_sets, workloads, registered = extract_found(store, files, releases, unknowns)
    placements = _placed(store, cluster, workloads, unknown_pools)
    judged = [*store.findings, *judge(*placements, Deployment(cluster, placements))]
    runners = Runners(
        registered, external_runners, external_setting="--external-runners", is_partial=not is_whole_fleet
    )
    workflows = lint_workflows(files, runners)
    every = [*files.findings, *unknowns.certain(judged), *_placeholder_findings(unknown_pools), *workflows.findings]
    findings = distinct(map(_in_plain_words, [*every, *_credentials(files, found)]))
    reported = {(one.origin, one.message) for one in findings if one.rule != "not-checked"}
    unplaced = (one.workload for one in placements if not one.work.nodes.supplies)
    return Linted(
        releases=releases,
        scale_sets=[
            replace(one, name=replace(one.name, value=unknowns.restored(one.name.value))) for one in scale_sets
        ],
        kinds=Counter(kind for one in files.objects if (kind := one.root.get("kind")) in COUNTED_KINDS),
        findings=_first_of_each_file(one for one in findings if one.rule != "not-checked"),
        unchecked=[one for one in findings if one.rule == "not-checked" and (one.origin, one.message) not in reported],
        unrecognised_files=unrecognised_files(files, found),
        unplaced=[unknowns.restored(one.name) for one in unplaced if one.role is Role.RUNNERS],
        workflows=workflows,
    )


def _credentials(files: ForeignFiles, releases: list[HelmRelease]) -> Iterator[Finding]:
    """Those of the runners and their nodes. The files may have others, in a Secret or a dump of DaemonSets."""
    objects = [document.root for document in files.objects]
    parts = [part for release in releases for part in (release.values, release.holder)]
    parts += mounted_config_maps(objects, releases)
    parts += (root["spec"] for root in objects if root.get("kind") == "EC2NodeClass")
    return iter({finding.origin[:2]: finding for part in parts for finding in plain_credentials(part)}.values())


def _cluster(region: str | None, memory_overhead: float | None) -> Cluster:
    """Returns a cluster with the default settings and no defs, for which all objects count as existing."""
    settings = source(
        {"region": region, "existing": ["*"], "nodepools": {"vm_memory_overhead": memory_overhead}}, Origin(".")
    )
    clusters, _ = resolve(Inputs(clusters={"lint": settings}, existing={"*": []}), PluginResolver())
    return clusters["lint"]


def _add_objects(store: ObjectStore, files: ForeignFiles, unknowns: Unknowns) -> list[Fragment]:
    """Returns the pools whose nodes depend on an unknown value. They stay out of the store."""
    documents: list[Document] = []
    unknown_pools = []
    for root in (one.root for one in files.objects):
        kind, spec = root.get("kind"), root["spec"]
        if kind in NODE_POOL_KINDS and any("nodeClassRef" not in one.path for one in unknown_parts(spec["template"])):
            unknown_pools.append(root)
        elif kind in ("ConfigMap", "Node", "NodeOverlay", "ComputeClass"):
            documents.append(root.document)
        elif kind in COUNTED_KINDS and (kind != "DaemonSet" or spec["selector"] or spec["template"]["metadata"]):
            documents.append(unknowns.with_stand_ins(root, store.checker.object_findings).document)
    add_existing(store, documents)
    return unknown_pools


def _placeholder_findings(pools: Iterable[Fragment]) -> Iterator[Finding]:
    for pool in pools:
        yield not_checked(f"the nodes of {pool.get('metadata', 'name')} depend on a placeholder", pool.at("kind"), "")


def _placed(
    store: ObjectStore, cluster: Cluster, workloads: list[Workload], unknown_pools: list[Fragment]
) -> list[Placement]:
    if not workloads:
        return []
    provided = {name: provisioner.extract(store, cluster) for name, provisioner in provisioners().items()}
    nodes = described_nodes(provided, store, cluster, workloads)(None)
    assert nodes
    in_the_region = {key: choices for key, choices in nodes.others.items() if choices.pattern}
    unmodelled = (*nodes.unmodelled, *(UnmodelledPool({}, ()) for _ in unknown_pools))
    nodes, none = replace(nodes, others=in_the_region, unmodelled=unmodelled), ClusterNodes([], in_the_region)
    declared = {key for supply in nodes.supplies for key in supply.labels if not key.startswith(_ON_EVERY_NODE)}
    sees_all = any(supply.is_observed for supply in nodes.supplies)

    def is_meant_for_them(workload: Workload) -> bool:
        """Pools are seldom all of a cluster's nodes, so a pod that they refuse may be meant for other nodes."""
        needs = workload.pod.needs
        names_one = any(nearest(one.key, declared, 0.9) for one in needs.every_requirement if one.needs_label)
        return sees_all or names_one or any(not one.unknown for one in nodes.admitting(needs))

    return place([(one, nodes if is_meant_for_them(one) else none) for one in workloads])


def _first_of_each_file(findings: Iterable[Finding]) -> list[Finding]:
    by_file = groupby(findings, lambda one: one.origin.file)
    return [one for _, some in by_file for one in islice(some, MOST_FINDINGS_IN_A_FILE)]


def _in_plain_words(finding: Finding) -> Finding:
    return replace(finding, message=masked(finding.message), hint=masked(finding.hint_without_defs or finding.hint))
