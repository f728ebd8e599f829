"""Existing NodePools of any provider and version. Their nodes are counted where possible, and they are not judged."""

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.existing import NODE_POOL_KINDS
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.kubernetes.values import hard_taints
from fleetgen.model.finding import Locator, not_checked
from fleetgen.model.labels import OS_LABEL, only
from fleetgen.model.supply import NodeSupply, UnmodelledPool
from fleetgen.nodes.karpenter.api import CLASS_KIND
from fleetgen.nodes.karpenter.node_class import NO_CLASS, NodeClass
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.project.cluster import Cluster

_BY_HAND = "add a dump of its Nodes to existing, or check its runners by hand"


def existing_pools(store: ObjectStore, cluster: Cluster) -> tuple[list[NodeSupply], list[UnmodelledPool]]:
    supplies: list[NodeSupply] = []
    unmodelled = []
    for stored in store.existing(*NODE_POOL_KINDS):
        found: list[NodeSupply] = []
        with store.reading(()):
            found = _supplies(store, stored, cluster)
        supplies += found
        if not found:
            unmodelled.append(_unmodelled(stored.root))
    return supplies, unmodelled


def _supplies(store: ObjectStore, stored: StoredObject, cluster: Cluster) -> list[NodeSupply]:
    root, reference = stored.root, stored.root["spec"]["template"]["spec"]["nodeClassRef"]

    def say(message: str, where: Locator, hint: str = _BY_HAND) -> list[NodeSupply]:
        store.report([not_checked(message, where.at(), hint)], ())
        return []

    start, version = f"the nodes of {stored.name} are not modelled", root.get("apiVersion")
    if (version, root.get("kind")) != ("karpenter.sh/v1", "NodePool"):
        return say(f"{start}: only a NodePool of karpenter.sh/v1 is", root["apiVersion"])
    if reference.get("kind") != "EC2NodeClass":
        return say(f"{start}: its class is no EC2NodeClass", reference["kind"])
    found = store.find(CLASS_KIND, reference.get("name"))
    source = found.root if found and found.root.get("apiVersion") == "karpenter.k8s.aws/v1" else None
    pool = NodePool(root, source, NodeClass.of(source["spec"]) if source else NO_CLASS, cluster, None)
    if not (supplies := list(pool.supplies())):
        return say(f"{start}: no known instance type meets its requirements in this region", root["metadata"]["name"])
    if (system := pool.choices(OS_LABEL)).value.single == "windows":
        message = f"what Windows holds back on the nodes of {stored.name} is not modelled, so Linux's figures are used"
        say(message, system.source)
    if source is None:
        message = f"the disk and kubelet settings of {stored.name} are not known without its v1 EC2NodeClass"
        say(message, reference["name"], f"add the class {reference.get('name')} to existing")
    return supplies


def _unmodelled(root: Fragment) -> UnmodelledPool:
    """The object has passed no schema. A Provisioner has in its spec what a NodePool has in its template."""
    template = root["spec"]["template"]
    labels = (template["metadata"] if template else root["spec"])["labels"].entries()
    taints = hard_taints((template or root)["spec"]["taints"])
    return UnmodelledPool({key: only(str(value.data)) for key, value in labels.items()}, taints)
