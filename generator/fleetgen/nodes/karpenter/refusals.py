"""The rules that Karpenter's CRDs state in CEL, which no schema check runs."""

from collections.abc import Iterator
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.pod_validation import Violation
from fleetgen.model.finding import Finding, Path
from fleetgen.model.text import listed

Spec = dict[str, Any]
_FAMILIES = {"al2": "AL2", "al2023": "AL2023", "bottlerocket": "Bottlerocket"} | {
    f"windows{year}": f"Windows{year}" for year in (2019, 2022, 2025)
}
_SELECTS_BY = {
    "amiSelectorTerms": ("alias", "id", "name", "ssmParameter", "tags"),
    "subnetSelectorTerms": ("id", "tags"),
    "securityGroupSelectorTerms": ("id", "name", "tags"),
    "capacityReservationSelectorTerms": ("id", "instanceMatchCriteria", "tags"),
}
_SIGNALS = {"memory.available", "pid.available"} | {
    f"{disk}.{what}" for disk in ("nodefs", "imagefs") for what in ("available", "inodesFree")
}
_KUBELET_KEYS = {
    **dict.fromkeys(("kubeReserved", "systemReserved"), frozenset({"cpu", "memory", "ephemeral-storage", "pid"})),
    **dict.fromkeys(("evictionHard", "evictionSoft", "evictionSoftGracePeriod"), _SIGNALS),
}
_OWN_TAGS = (
    "eks:eks-cluster-name",
    "karpenter.sh/nodepool",
    "karpenter.sh/nodeclaim",
    "karpenter.k8s.aws/ec2nodeclass",
)


def node_pool_findings(pool: Fragment) -> Iterator[Finding]:
    return _findings(pool, node_pool_violations(pool.get("spec")))


def node_class_findings(node_class: Fragment) -> Iterator[Finding]:
    return _findings(node_class, node_class_violations(node_class.get("spec") or {"amiSelectorTerms": []}))


def _findings(where: Fragment, violations: Iterator[Violation]) -> Iterator[Finding]:
    for path, message, hint, rule in violations:
        yield Finding(rule, message, where.key_at(*path) if rule == "unknown-key" else where.at(*path), hint)


def _label(key: str, path: Path) -> Iterator[Violation]:
    domain, _, name = key.partition("/")
    aws = domain.endswith("karpenter.k8s.aws") and not name.startswith(("instance-", "capacity-reservation-"))
    if aws or key == "kubernetes.io/hostname" or (domain.endswith("karpenter.sh") and name != "capacity-type"):
        yield Violation(path, f"the label {key} is Karpenter's to set", "choose another label")


def node_pool_violations(spec: Spec) -> Iterator[Violation]:
    for key in spec["template"].get("metadata", {}).get("labels", ()):
        yield from _label(key, ("spec", "template", "metadata", "labels", key))
    for index, wanted in enumerate(spec["template"]["spec"]["requirements"]):
        path, values = ("spec", "template", "spec", "requirements", index), wanted.get("values", [])
        yield from _label(wanted["key"], path)
        if wanted["operator"] == "In" and len(values) < wanted.get("minValues", 1):
            yield Violation(path, "In has too few values", "add values")
        if wanted["operator"] in ("Gt", "Lt", "Gte", "Lte") and not (len(values) == 1 and values[0].isdigit()):
            yield Violation(path, f"{wanted['operator']} takes one whole number", "write one value")
    for index, budget in enumerate(spec.get("disruption", {}).get("budgets", ())):
        if ("schedule" in budget) != ("duration" in budget):
            yield Violation(("spec", "disruption", "budgets", index), "schedule and duration go together", "set both")
    if "replicas" in spec and ("weight" in spec or spec.get("limits", {}).keys() - {"nodes"}):
        yield Violation(("spec", "replicas"), "a static pool has no weight, and no limit but nodes", "remove those")


def node_class_violations(spec: Spec) -> Iterator[Violation]:
    if bool(spec.get("role")) == bool(spec.get("instanceProfile")):
        yield Violation(("spec", "role"), "nodes have either a role or an instanceProfile", "set exactly one")
    yield from _selector_terms(spec)
    yield from list(_image(spec)) or _user_data(spec)
    yield from _kubelet(spec.get("kubelet", {}))
    volumes = spec.get("blockDeviceMappings", ())
    if sum(bool(volume.get("rootVolume")) for volume in volumes) > 1:
        yield Violation(("spec", "blockDeviceMappings"), "there is more than one rootVolume", "keep one")
    for index, volume in enumerate(volumes):
        if "ebs" in volume and not volume["ebs"].keys() & {"volumeSize", "snapshotID"}:
            yield Violation(("spec", "blockDeviceMappings", index, "ebs"), "the volume has no size", "set volumeSize")
    for key in spec.get("tags", ()):
        if not key or key in _OWN_TAGS or key.startswith("kubernetes.io/cluster"):
            yield Violation(("spec", "tags", key), f"the tag {key} is Karpenter's to set", "remove it")


def _selector_terms(spec: Spec) -> Iterator[Violation]:
    for key, ways in _SELECTS_BY.items():
        if spec.get(key) == [] and not key.startswith("capacity"):
            yield Violation(("spec", key), f"{key} selects nothing", "add a term")
        for index, term in enumerate(spec.get(key, ())):
            alone = term.keys() & {"id", "alias"} or ("name" in term and key.startswith("security"))
            if not term.keys() & set(ways) or (alone and len(term) > 1):
                yield Violation(("spec", key, index), f"a term selects by one of {listed(ways, 'or')}", "keep one")
            elif not all(name and value for name, value in term.get("tags", {}).items()):
                yield Violation(("spec", key, index, "tags"), "a tag's key or value is empty", "fill it in")


def _image(spec: Spec) -> Iterator[Violation]:
    terms, path = spec["amiSelectorTerms"], ("spec", "amiSelectorTerms")
    aliases = [term["alias"] for term in terms if "alias" in term]
    if not aliases:
        if "amiFamily" not in spec:
            yield Violation(path, "without an alias, amiFamily is required", "add amiFamily: AL2023", "missing-key")
        return
    family, _, version = aliases[0].partition("@")
    if len(terms) > 1 or family not in _FAMILIES or not version:
        yield Violation(path, "an alias stands alone, and has the form family@version", "write al2023@latest")
    elif spec.get("amiFamily", "Custom") not in ("Custom", _FAMILIES[family]):
        yield Violation(("spec", "amiFamily"), f"amiFamily contradicts the alias {family}", "remove amiFamily")


def _user_data(spec: Spec) -> Iterator[Violation]:
    aliases = (term.get("alias", "").partition("@")[0] for term in spec["amiSelectorTerms"])
    families = {spec.get("amiFamily"), *map(_FAMILIES.get, aliases)}
    if (other := families - {None, "AL2023", "Custom"}) and "application/node.eks.aws" in spec.get("userData", ""):
        message = f"{other.pop()} does not read the NodeConfig that sets the CPU and topology managers"
        path = ("spec", "amiFamily" if "amiFamily" in spec else "amiSelectorTerms")
        yield Violation(path, message, "use an AL2023 image, or replace the template karpenter/user-data.txt.j2")


def _kubelet(kubelet: Spec) -> Iterator[Violation]:
    for key, known in _KUBELET_KEYS.items():
        for name in sorted(kubelet.get(key, {}).keys() - known):
            hint = f"choose from {listed(sorted(known), 'or')}"
            yield Violation(("spec", "kubelet", key, name), f"unknown key {name}", hint, "unknown-key")
    if kubelet.get("evictionSoft", {}).keys() != kubelet.get("evictionSoftGracePeriod", {}).keys():
        yield Violation(("spec", "kubelet"), "each evictionSoft needs its evictionSoftGracePeriod", "set both")
    if kubelet.get("imageGCHighThresholdPercent", 101) <= kubelet.get("imageGCLowThresholdPercent", -1):
        yield Violation(("spec", "kubelet"), "imageGC's high threshold is not above the low one", "raise it")
