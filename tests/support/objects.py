"""Objects that a cluster might have already."""

TYPE = "node.kubernetes.io/instance-type"


def kubernetes_object(kind, name, namespace=None, version="v1", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def node(name, cpu, memory="64Gi", labels=None, taints=(), **more):
    has = {"cpu": str(cpu), "memory": memory, "pods": "110", "ephemeral-storage": "100Gi", **more}
    found = kubernetes_object("Node", name, spec={"taints": list(taints)}, status={"allocatable": has, "capacity": has})
    found["metadata"]["labels"] = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **(labels or {})}
    return found


def daemonset(name, requests=None, image="agent", **spec):
    container = {"name": "c", "image": image, "resources": {"requests": requests or {}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **spec}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return kubernetes_object("DaemonSet", name, "kube-system", "apps/v1", spec=spec)


def node_pool(name, families, version="karpenter.sh/v1", node_class="EC2NodeClass", **spec):
    wanted = [{"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": families}]
    reference = {"group": "karpenter.k8s.aws", "kind": node_class, "name": "default"}
    template = {"spec": {"requirements": wanted, "nodeClassRef": reference, **spec}}
    return kubernetes_object("NodePool", name, version=version, spec={"template": template})


def ec2_node_class(**spec):
    terms = {key: [{"tags": {"a": "b"}}] for key in ("subnetSelectorTerms", "securityGroupSelectorTerms")}
    spec = {"role": "node", "amiSelectorTerms": [{"alias": "al2023@latest"}], **terms, **spec}
    return kubernetes_object("EC2NodeClass", "default", version="karpenter.k8s.aws/v1", spec=spec)


def requiring(*expressions):
    """The `pod` key of a def with this node affinity. Each expression is a key, an operator and values."""
    terms = [{"matchExpressions": [{"key": key, "operator": op, "values": names} for key, op, names in expressions]}]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    return {"pod": {"spec": {"affinity": affinity}}}
