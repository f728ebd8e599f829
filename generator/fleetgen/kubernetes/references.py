"""The objects that a cluster must have for what is deployed in it, and where each is named."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.shown import CONFIG_MAP, MAKES_A_SECRET, NAMESPACE, SECRET, SERVICE_ACCOUNT, shown_by
from fleetgen.kubernetes.store import CreatedPod, ObjectStore, StoredObject
from fleetgen.model.finding import Subject

_CLUSTER_WIDE = (NAMESPACE, "PriorityClass", "RuntimeClass", "StorageClass")
ADMITTED_WITH = {
    "serviceAccountName": SERVICE_ACCOUNT,
    "serviceAccount": SERVICE_ACCOUNT,
    "priorityClassName": "PriorityClass",
    "runtimeClassName": "RuntimeClass",
}
"""The fields of a pod that name an object without which admission refuses it."""
_OF_A_KEY = {"secretKeyRef": SECRET, "configMapKeyRef": CONFIG_MAP}
_Holder = tuple[str, Fragment, str, Sequence[Fragment | None]]
"""A mapping that may name an object: the object's kind, the mapping, the name's field, and the keys that it reads."""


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
    key: Fragment | None = None
    """The one that is read from it, where that is written."""
    key_sets: Sequence[Sequence[str]] = ()
    """It must have all the keys of one of these."""


class ChartObjects(Subject):
    """The objects of a release, which fleetgen does not render."""

    @property
    @abstractmethod
    def kinds(self) -> dict[tuple[str, str], Fragment]:
        """The `apiVersion` and `kind` of its custom resources, each with the value to report if its CRD is missing."""

    @abstractmethod
    def references(self) -> Iterator[Reference]: ...

    def needed_by_its_tool(self) -> Iterator[Reference]:
        """What the controller that installs it looks up. That may be in another cluster."""
        return iter(())

    @abstractmethod
    def creates(self) -> Iterator[ObjectName]: ...


class Contents(Struct, frozen=True):
    """What a deploy puts in a cluster."""

    store: ObjectStore | None = None
    charts: Sequence[ChartObjects] = ()

    @property
    def objects(self) -> Sequence[StoredObject]:
        return self.store.applied if self.store else ()

    @property
    def pods(self) -> Sequence[CreatedPod]:
        return self.store.pods if self.store else ()

    def creates(self) -> Iterator[ObjectName]:
        for one in self.objects:
            kind, namespace = one.root.get("kind"), one.namespace
            yield ObjectName.of(kind, one.name, namespace)
            if kind == SERVICE_ACCOUNT or MAKES_A_SECRET.fullmatch(str(kind)):
                yield from (ObjectName.of(made.kind, made.name.data, namespace) for made in shown_by(one.root))
        for chart in self.charts:
            yield from chart.creates()

    def references(self) -> Iterator[Reference]:
        for chart in self.charts:
            yield from chart.references()
        for one in self.objects:
            yield from named(NAMESPACE, one.root["metadata"]["namespace"])
            if one.root.get("kind") == "PersistentVolumeClaim":
                yield from named("StorageClass", one.root["spec"]["storageClassName"])
            if one.root.get("spec", "template", "spec", "containers"):  # a Deployment, or the like
                yield from _of_pod(one.root["spec"]["template"]["spec"], one.namespace)
        for pod in self.pods:
            yield from _of_pod(pod.root["spec"], pod.namespace)


def named(kind: str, name: Fragment, namespace: str = "", key: Fragment | None = None) -> Iterator[Reference]:
    if name.data:
        yield Reference(ObjectName.of(kind, str(name.data), namespace), name, key=key or None)


def _of_pod(spec: Fragment, namespace: str) -> Iterator[Reference]:
    for field, name in spec.fields(ADMITTED_WITH):
        yield from named(ADMITTED_WITH[field], name, namespace)
    for secret in spec["imagePullSecrets"]:
        yield from (one._replace(is_required=False) for one in named(SECRET, secret["name"], namespace))
    for kind, holder, field, keys in _holders(spec):
        for key in () if holder.get("optional") else keys or [None]:
            yield from named(kind, holder[field], namespace, key)


def _holders(spec: Fragment) -> Iterator[_Holder]:
    containers = [*spec["initContainers"], *spec["containers"]]
    for container in containers:
        for source in (variable["valueFrom"] for variable in container["env"].having("valueFrom")):
            for field, holder in source.fields(_OF_A_KEY):
                yield _OF_A_KEY[field], holder, "name", [holder["key"]]
        for source in container["envFrom"]:
            yield SECRET, source["secretRef"], "name", ()
            yield CONFIG_MAP, source["configMapRef"], "name", ()
    of_files = [mount for container in containers for mount in container["volumeMounts"].having("subPath")]
    for volume in spec["volumes"]:
        name = volume.get("name")
        files = [mount["subPath"] for mount in of_files if mount.get("name") == name and mount.get("subPath")]
        for field, source in volume.entries().items():
            yield from _of_a_volume(field, source, files)


def _of_a_volume(field: str, source: Fragment, files: Sequence[Fragment]) -> Iterator[_Holder]:
    """`files` are those of it that are mounted one by one."""
    match field:
        case "secret":
            yield SECRET, source, "secretName", _items(source) or files
        case "configMap":
            yield CONFIG_MAP, source, "name", _items(source) or files
        case "csi":
            yield SECRET, source["nodePublishSecretRef"], "name", ()
        case "persistentVolumeClaim":
            yield "PersistentVolumeClaim", source, "claimName", ()
        case "ephemeral":
            yield "StorageClass", source["volumeClaimTemplate"]["spec"], "storageClassName", ()
        case "projected":
            for part in source["sources"]:
                yield SECRET, part["secret"], "name", _items(part["secret"])
                yield CONFIG_MAP, part["configMap"], "name", _items(part["configMap"])


def _items(source: Fragment) -> list[Fragment]:
    return [item["key"] for item in source["items"]]
