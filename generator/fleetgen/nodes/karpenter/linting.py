"""NodePools and EC2NodeClasses that a team wrote by hand, judged as rendered ones are."""

import re
from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.hardware import catalogue
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Severity
from fleetgen.model.labels import TYPE_LABEL
from fleetgen.model.text import suggestion
from fleetgen.nodes.karpenter.api import CLASS_KIND, POOL_KIND
from fleetgen.nodes.karpenter.labels import may_be_ec2_type
from fleetgen.nodes.karpenter.node_class import NodeClass
from fleetgen.nodes.karpenter.node_pool import NodePool
from fleetgen.nodes.karpenter.refusals import node_class_findings, node_pool_findings
from fleetgen.project.cluster import Cluster
from fleetgen.rules.registry import judge


def judge_existing(store: ObjectStore, cluster: Cluster) -> Iterator[Finding]:
    for stored in store.of_kind(CLASS_KIND):
        if _is_by_hand(stored.root):
            yield from store.checker.newer_object_findings(stored.root) or node_class_findings(stored.root)
    for stored in store.of_kind(POOL_KIND):
        reference = stored.root["spec"]["template"]["spec"]["nodeClassRef"]
        if not (_is_by_hand(stored.root) and reference.get("kind") == "EC2NodeClass"):
            continue
        if findings := store.checker.newer_object_findings(stored.root) or list(node_pool_findings(stored.root)):
            yield from findings
            continue
        yield from _made_up_types(stored.root["spec"]["template"]["spec"]["requirements"])
        with store.reading(()):
            found = store.find(CLASS_KIND, reference.get("name"))
            if found and found.root.get("apiVersion").endswith("/v1"):
                yield from judge(NodePool(stored.root, found.root, NodeClass.of(found.root["spec"]), cluster, None))


def _is_by_hand(root: Fragment) -> bool:
    """An object with a uid was printed by a cluster, which has already accepted it."""
    return root.get("apiVersion").endswith("/v1") and not root.get("metadata", "uid")


def _made_up_types(requirements: Fragment) -> Iterator[Finding]:
    """The CRD accepts any text as a type. A type that the catalogue lacks may be new, if it has one of EC2's sizes."""
    known = catalogue.names("ec2")
    sizes = {one.partition(".")[2] for one in known}
    allowed = (one["values"] for one in requirements if (one.get("key"), one.get("operator")) == (TYPE_LABEL, "In"))
    for written in (one for values in allowed for one in values):
        size = (name := str(written.data)).partition(".")[2]
        is_a_size = size in sizes or re.fullmatch(r"[0-9]+xlarge|metal-[0-9]+xl", size)
        if not (may_be_ec2_type(name) and is_a_size):
            message = f"{name} is no EC2 instance type, so Karpenter launches no node of it"
            hint = suggestion(name, known, "name an EC2 type")
            yield Finding("unknown-to-karpenter", message, written.at(), hint, Severity.WARNING)
