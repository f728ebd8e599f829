"""NodePools and EC2NodeClasses that a team wrote by hand, judged as rendered ones are."""

from collections.abc import Iterator
from dataclasses import replace

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Severity
from fleetgen.nodes.karpenter.node_class import NodeClass
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.refusals import node_class_findings, node_pool_findings
from fleetgen.project.cluster import Cluster
from fleetgen.rules.registry import judge

_CLASS = "karpenter.k8s.aws/EC2NodeClass"


def judge_existing(store: ObjectStore, cluster: Cluster) -> Iterator[Finding]:
    for stored in store.of_kind(_CLASS):
        if _is_by_hand(stored.root):
            yield from _refusals(store, stored.root) or node_class_findings(stored.root)
    for stored in store.of_kind("karpenter.sh/NodePool"):
        reference = stored.root["spec"]["template"]["spec"]["nodeClassRef"]
        if not (_is_by_hand(stored.root) and reference.get("kind") == "EC2NodeClass"):
            continue
        if findings := _refusals(store, stored.root) or list(node_pool_findings(stored.root)):
            yield from findings
            continue
        with store.reading(()):
            found = store.find(_CLASS, reference.get("name"))
            if found and found.root.get("apiVersion").endswith("/v1"):
                yield from judge(NodePool(stored.root, found.root, NodeClass.of(found.root["spec"]), cluster, None))


def _is_by_hand(root: Fragment) -> bool:
    """What a cluster printed, it has accepted."""
    return root.get("apiVersion").endswith("/v1") and not root.get("metadata", "uid")


def _refusals(store: ObjectStore, root: Fragment) -> list[Finding]:
    """Karpenter may be newer than the schema, so an unknown key is only a warning."""
    found = store.checker.object_findings(root)
    return [replace(one, severity=Severity.WARNING) if one.rule == "unknown-key" else one for one in found]
