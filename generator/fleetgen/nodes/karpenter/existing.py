"""NodePools and EC2NodeClasses that other tools deploy, of any provider and version."""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.documents.placeholders import has_placeholder
from fleetgen.documents.plain_credentials import plain_credentials
from fleetgen.kubernetes.existing import NODE_POOL_KINDS, has_unknown_nodes
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.kubernetes.values import hard_taints
from fleetgen.model.finding import Finding, Locator, Severity, not_checked
from fleetgen.model.labels import OS_LABEL, TYPE_LABEL, only
from fleetgen.model.supply import NodeSupply, UnmodelledPool
from fleetgen.nodes.karpenter.clouds import CLOUDS, EC2
from fleetgen.nodes.karpenter.labels import CLASS_KIND
from fleetgen.nodes.karpenter.launching import why_no_node
from fleetgen.nodes.karpenter.node_class import NO_CLASS, NodeClass
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.pool_spec import PoolSpec
from fleetgen.nodes.karpenter.refusals import node_class_findings, node_pool_findings
from fleetgen.nodes.karpenter.roomiest import Roomiest
from fleetgen.project.cluster import Cluster
from fleetgen.rules.registry import judge

_VERSIONS = ("karpenter.sh/v1", "karpenter.k8s.aws/v1")
_BY_HAND = "add a dump of its Nodes to existing, or check its runners by hand"


def existing_pools(store: ObjectStore, cluster: Cluster) -> tuple[list[NodeSupply], list[UnmodelledPool]]:
    supplies: list[NodeSupply] = []
    unmodelled = []
    roomiest = None if store.is_whole else Roomiest(store.shapes)  # a project also says which type is launched first
    for stored in store.existing(*NODE_POOL_KINDS):
        found: list[NodeSupply] = []
        with store.reading(()):
            found = _supplies(store, stored, cluster, roomiest)
        supplies += found
        if not found:
            unmodelled.append(UnmodelledPool({}, ()) if has_unknown_nodes(stored.root) else _unmodelled(stored.root))
    return supplies, unmodelled


def _supplies(
    store: ObjectStore, stored: StoredObject, cluster: Cluster, roomiest: Roomiest | None
) -> list[NodeSupply]:
    root, reference = stored.root, stored.root["spec"]["template"]["spec"]["nodeClassRef"]

    def say(message: str, where: Locator, hint: str = _BY_HAND) -> list[NodeSupply]:
        store.report([not_checked("unmodelled-pool", message, where.at(), hint)], ())
        return []

    start, version = f"the nodes of {stored.name} are not modelled", root.get("apiVersion")
    if has_unknown_nodes(root):
        return say(f"the nodes of {stored.name} depend on a placeholder", root["kind"])
    if (version, root.get("kind")) != ("karpenter.sh/v1", "NodePool"):
        return say(f"{start}: only a NodePool of karpenter.sh/v1 is", root["apiVersion"])
    if (pool := _node_pool(store, root, cluster)) is None:
        return say(f"{start}: its class is not one of EC2, EKS Auto Mode or AKS", reference["kind"])
    is_wide = pool.choices(TYPE_LABEL).value.values is None
    if not (supplies := list(pool.supplies(roomiest.of(pool) if roomiest and is_wide else None))):
        if _is_by_hand(root) and not has_placeholder(str(root.data)) and why_no_node(pool):
            return []
        return say(f"{start}: no known instance type meets its requirements in this region", root["metadata"]["name"])
    if (system := pool.choices(OS_LABEL)).value.single == "windows":
        message = f"what Windows holds back on the nodes of {stored.name} is not modelled, so Linux's figures are used"
        say(message, system.source)
    if pool.class_source is None and pool.cloud is EC2:
        message = f"the disk and kubelet settings of {stored.name} are not known without its v1 EC2NodeClass"
        say(message, reference["name"], f"add the class {reference.get('name')} to existing")
    return supplies


def _node_pool(store: ObjectStore, root: Fragment, cluster: Cluster) -> NodePool | None:
    reference = root["spec"]["template"]["spec"]["nodeClassRef"]
    if (cloud := CLOUDS.get(str(reference.get("kind")))) is None:
        return None
    found = store.find(CLASS_KIND, reference.get("name")) if cloud is EC2 else None
    source = found.root if found and found.root.get("apiVersion") == "karpenter.k8s.aws/v1" else None
    node_class = NodeClass.of(source["spec"]) if source else replace(NO_CLASS, platform=cloud.platform)
    return NodePool(root, PoolSpec.of(root.document), source, node_class, cluster, None, is_anothers=True)


def judge_existing(store: ObjectStore, cluster: Cluster) -> Iterator[Finding]:
    """Judges them as rendered ones are.

    In a project, what another tool deploys is no reason to hold up the output, and its placeholders stay unread.
    """
    for root in (stored.root for stored in store.existing("EC2NodeClass", *NODE_POOL_KINDS)):
        if root.get("apiVersion") not in _VERSIONS and not store.is_whole:
            yield from _without_values(root["spec"]["template"]["spec"] or root["spec"])
        if root.get("kind") == "EC2NodeClass" and not store.is_whole:
            yield from plain_credentials(root["spec"])
        if not _is_by_hand(root) or has_unknown_nodes(root):
            continue
        if not store.is_whole:
            yield from _unknown_keys(store, root) or _judge(store, root, cluster)
        elif not (has_placeholder(str(root.data)) or _unknown_keys(store, root)):  # which may explain other faults
            yield from (replace(found, severity=Severity.WARNING) for found in _judge(store, root, cluster))


def _without_values(spec: Fragment) -> Iterator[Finding]:
    """No schema is known for the older versions."""
    for wanted in spec["requirements"]:
        if wanted.get("operator") in ("In", "NotIn", "Gt", "Lt") and not wanted["values"]:
            other = next(iter(wanted.entries().keys() - {"key", "operator"}), None)
            message, hint = "this requirement has no values", f"write values for {other}" if other else "add them"
            yield Finding("missing-key", message, wanted.key_at(other) if other else wanted.at("key"), hint)


def _judge(store: ObjectStore, root: Fragment, cluster: Cluster) -> Iterator[Finding]:
    if root.get("kind") == "EC2NodeClass":
        yield from node_class_findings(root)
        return
    with store.reading(()):
        if pool := _node_pool(store, root, cluster):
            yield from list(node_pool_findings(root)) or judge(pool)


def _unknown_keys(store: ObjectStore, root: Fragment) -> list[Finding]:
    """Only EC2's CRDs are known. Those of the other clouds may have more keys."""
    kind = root.get("spec", "template", "spec", "nodeClassRef", "kind", default="EC2NodeClass")
    return store.checker.newer_object_findings(root) if kind == "EC2NodeClass" else []


def _is_by_hand(root: Fragment) -> bool:
    """An object with a uid was printed by a cluster, which has already accepted it."""
    return root.get("apiVersion") in _VERSIONS and not root.get("metadata", "uid")


def _unmodelled(root: Fragment) -> UnmodelledPool:
    """The object has passed no schema. A Provisioner has in its spec what a NodePool has in its template."""
    template = root["spec"]["template"]
    labels = (template["metadata"] if template else root["spec"])["labels"].entries()
    taints = hard_taints((template or root)["spec"]["taints"])
    return UnmodelledPool({key: only(str(value.data)) for key, value in labels.items()}, taints)
