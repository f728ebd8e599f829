"""The objects that a cluster must have for what is deployed in it, and where each is named."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.store import CreatedPod, StoredObject
from fleetgen.model.finding import Subject

NAMESPACE, SECRET, CONFIG_MAP, SERVICE_ACCOUNT = "Namespace", "Secret", "ConfigMap", "ServiceAccount"
_CLUSTER_WIDE = (NAMESPACE, "PriorityClass", "RuntimeClass", "StorageClass")
ADMITTED_WITH = {
    "serviceAccountName": SERVICE_ACCOUNT,
    "serviceAccount": SERVICE_ACCOUNT,
    "priorityClassName": "PriorityClass",
    "runtimeClassName": "RuntimeClass",
}
"""The fields of a pod that name an object without which admission refuses it."""
# Objects from which a controller makes a Secret of their own name, unless this path gives another.
_SECRET_MAKERS = {
    "ExternalSecret": ("spec", "target", "name"),
    "SealedSecret": ("spec", "template", "metadata", "name"),
    "Certificate": ("spec", "secretName"),
}


class ObjectName(Struct, frozen=True):
    kind: str
    name: str
    namespace: str = ""

    @classmethod
    def of(cls, kind: str, name: str, namespace: str = "") -> "ObjectName":
        return cls(kind, name, "" if kind in _CLUSTER_WIDE else namespace)

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}" + (f" in the namespace {self.namespace}" if self.namespace else "")


class Reference(NamedTuple):
    target: ObjectName
    source: Fragment
    is_required: bool = True
    """False for a pull secret, since the kubelet still tries to pull without it."""


class ChartObjects(Subject):
    """The objects of a release, which fleetgen does not render."""

    @property
    @abstractmethod
    def kinds(self) -> dict[tuple[str, str], Fragment]:
        """The `apiVersion` and `kind` of its custom resources, each with the value to report if its CRD is missing."""

    @abstractmethod
    def references(self) -> Iterator[Reference]: ...

    @abstractmethod
    def creates(self) -> Iterator[ObjectName]: ...


class Contents(Struct, frozen=True):
    """What a deploy puts in a cluster."""

    objects: Sequence[StoredObject] = ()
    pods: Sequence[CreatedPod] = ()
    charts: Sequence[ChartObjects] = ()

    def creates(self) -> Iterator[ObjectName]:
        for one in self.objects:
            kind = one.root.get("kind")
            yield ObjectName.of(kind, one.name, one.namespace)
            if kind in _SECRET_MAKERS:
                yield ObjectName(SECRET, one.root.get(*_SECRET_MAKERS[kind], default=one.name), one.namespace)
        for chart in self.charts:
            yield from chart.creates()

    def references(self) -> Iterator[Reference]:
        for chart in self.charts:
            yield from chart.references()
        for one in self.objects:
            yield from named(NAMESPACE, one.root["metadata"]["namespace"])
            if one.root.get("kind") == "PersistentVolumeClaim":
                yield from named("StorageClass", one.root["spec"]["storageClassName"])
            yield from _of_pod(one.root["spec"]["template"]["spec"], one.namespace)  # of a Deployment, or the like
        for pod in self.pods:
            yield from _of_pod(pod.root["spec"], pod.namespace)


def named(kind: str, name: Fragment, namespace: str = "") -> Iterator[Reference]:
    if name.data:
        yield Reference(ObjectName.of(kind, str(name.data), namespace), name)


def _of_pod(spec: Fragment, namespace: str) -> Iterator[Reference]:
    for field, kind in ADMITTED_WITH.items():
        yield from named(kind, spec[field], namespace)
    for secret in spec["imagePullSecrets"]:
        yield from (one._replace(is_required=False) for one in named(SECRET, secret["name"], namespace))
    for kind, holder, key in _holders(spec):
        if not holder.get("optional"):
            yield from named(kind, holder[key], namespace)


def _holders(spec: Fragment) -> Iterator[tuple[str, Fragment, str]]:
    """Yields each mapping that may name an object, as the object's kind, the mapping, and the key of the name."""
    for container in (*spec["initContainers"], *spec["containers"]):
        for variable in container["env"]:
            yield SECRET, variable["valueFrom"]["secretKeyRef"], "name"
            yield CONFIG_MAP, variable["valueFrom"]["configMapKeyRef"], "name"
        for source in container["envFrom"]:
            yield SECRET, source["secretRef"], "name"
            yield CONFIG_MAP, source["configMapRef"], "name"
    for volume in spec["volumes"]:
        yield SECRET, volume["secret"], "secretName"
        yield SECRET, volume["csi"]["nodePublishSecretRef"], "name"
        yield CONFIG_MAP, volume["configMap"], "name"
        yield "PersistentVolumeClaim", volume["persistentVolumeClaim"], "claimName"
        yield "StorageClass", volume["ephemeral"]["volumeClaimTemplate"]["spec"], "storageClassName"
        for source in volume["projected"]["sources"]:
            yield SECRET, source["secret"], "name"
            yield CONFIG_MAP, source["configMap"], "name"
