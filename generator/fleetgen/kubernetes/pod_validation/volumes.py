"""Each kind of volume, and how a pod's containers mount them."""

from collections.abc import Iterator

from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    Rule,
    at_most_one,
    between,
    choice,
    containers_of,
    each,
    entries,
    exactly_one,
    fields,
    gated,
    holds,
    matches,
    needed,
    not_empty,
    repeats,
    required,
    unique,
    when,
    when_set,
)
from fleetgen.kubernetes.formats import (
    ABSOLUTE_PATH,
    DNS_LABEL,
    FILE_PATH,
    PATH_WITHOUT_PARENT,
    RELATIVE_PATH,
    SUBDOMAIN,
    milli,
    quantity,
)
from fleetgen.kubernetes.metadata import ANNOTATIONS
from fleetgen.kubernetes.pod_validation.environment import RESOURCE_REFERENCE, field_reference
from fleetgen.kubernetes.pod_validation.scheduling import LABEL_SELECTOR
from fleetgen.model.text import quoted, suggestion

# Files that the kubelet writes

_KEYS = each(fields(required("key", "path"), path=FILE_PATH))
_POD_FACTS = each(
    fields(
        required("path"),
        exactly_one("fieldRef", "resourceFieldRef"),
        path=FILE_PATH,
        fieldRef=field_reference("metadata.labels", "metadata.annotations"),
        resourceFieldRef=fields(required("containerName"), RESOURCE_REFERENCE),
    )
)
_PROJECTION = fields(
    at_most_one("secret", "configMap", "downwardAPI", "serviceAccountToken", "clusterTrustBundle", "podCertificate"),
    secret=fields(required("name"), items=_KEYS),
    configMap=fields(required("name"), items=_KEYS),
    downwardAPI=fields(items=_POD_FACTS),
    serviceAccountToken=fields(
        required("path"), path=FILE_PATH, expirationSeconds=between(600, 2**32, "a token's lifetime in seconds")
    ),
)


def _distinct_files(sources: list[Data]) -> Iterator[Problem]:
    files = (
        ((index, kind, "items", number, "path"), item["path"])
        for index, source in enumerate(sources)
        for kind, projection in source.items()
        for number, item in enumerate(projection.get("items", ()))
    )
    return repeats("path", files)


# Claims


def _only_labels_and_annotations(metadata: Data) -> Iterator[Problem]:
    for key, value in metadata.items():
        if value and key not in ("labels", "annotations"):
            yield Problem(f"{key} cannot be set in a claim's template", "remove it", (key,))


def _one_pod_alone(modes: list[str]) -> Iterator[Problem]:
    if "ReadWriteOncePod" in modes and len(set(modes)) > 1:
        yield Problem("ReadWriteOncePod cannot be combined with another mode", "keep one mode")


def _has_a_size(claim: Data) -> Iterator[Problem]:
    size, path = claim.get("resources", {}).get("requests", {}).get("storage"), ("resources", "requests", "storage")
    if size is None:
        yield Problem("a claim needs a size", "set resources.requests.storage", path, "missing-key")
    elif not milli(size):
        yield Problem(f"{size} is no size for a volume", "write a size such as 10Gi", path)


def _one_data_source(claim: Data) -> Iterator[Problem]:
    if "dataSource" in claim and claim["dataSource"] != claim["dataSourceRef"]:
        yield Problem("dataSource and dataSourceRef differ", "keep only dataSourceRef", ("dataSource",))


_DATA_SOURCE = fields(
    required("name", "kind"),
    when("apiGroup", (None, ""), fields(kind=choice("PersistentVolumeClaim", what="a kind that needs no apiGroup"))),
    apiGroup=SUBDOMAIN,
    namespace=DNS_LABEL,
)
_CLAIM = fields(
    required("accessModes"),
    _has_a_size,
    when_set("dataSourceRef", _one_data_source),
    accessModes=_one_pod_alone,
    resources=entries(value=entries(value=quantity)),
    selector=LABEL_SELECTOR,
    storageClassName=SUBDOMAIN,
    volumeAttributesClassName=SUBDOMAIN,
    dataSource=_DATA_SOURCE,
    dataSourceRef=_DATA_SOURCE,
)
_CLAIM_TEMPLATE = fields(metadata=fields(_only_labels_and_annotations, annotations=ANNOTATIONS), spec=_CLAIM)

# Storage systems

_BYTE = between(0, 255, "a partition or unit number")
_SECRET = required("name")
_ISCSI_NAME = matches(
    r"iqn\.[0-9]{4}-[0-9]{2}\.[-.A-Za-z0-9]+:[^,;*&$|\s]+|eui.[A-Za-z0-9]{16}|naa.[A-Za-z0-9]{32}",
    "an iSCSI name",
    "write it as iqn.2001-04.com.example:storage",
)
_DRIVER_OPTION = matches(r"(?i)(?!(?:[^/]*\.)?(?:kubernetes|k8s)\.io(?:/|\Z)).*", "yours to set", "remove it")
# The API server takes any medium. It is the kubelet that cannot mount the volume.
_MEDIUM = matches("Memory|HugePages(?:-.+)?", "a medium that a node can mount", "write Memory, or remove the key")

SOURCES: dict[str, Rule] = {
    "emptyDir": fields(not_empty("sizeLimit"), medium=_MEDIUM, sizeLimit=quantity),
    "hostPath": fields(required("path"), path=PATH_WITHOUT_PARENT),
    "secret": fields(required("secretName"), items=_KEYS),
    "configMap": fields(required("name"), items=_KEYS),
    "downwardAPI": fields(items=_POD_FACTS),
    "projected": fields(sources=each(_PROJECTION, _distinct_files)),
    "persistentVolumeClaim": required("claimName"),
    "ephemeral": fields(required("volumeClaimTemplate"), volumeClaimTemplate=_CLAIM_TEMPLATE),
    "image": fields(required("reference"), gated("ImageVolume", "an image volume")),
    "csi": fields(
        required("driver"),
        driver=lambda name: SUBDOMAIN(name.lower()) or DNS_LABEL(name.lower().replace(".", "-")),
        nodePublishSecretRef=fields(_SECRET, name=SUBDOMAIN),
    ),
    "nfs": fields(required("server", "path"), path=ABSOLUTE_PATH),
    "iscsi": fields(
        required("targetPortal", "iqn"),
        when("chapAuthDiscovery", (True,), needed("secretRef", by="CHAP")),
        when("chapAuthSession", (True,), needed("secretRef", by="CHAP")),
        iqn=_ISCSI_NAME,
        initiatorName=_ISCSI_NAME,
        lun=_BYTE,
    ),
    "fc": fields(
        exactly_one("targetWWNs", "wwids"), when_set("targetWWNs", needed("lun", by="targetWWNs"), fields(lun=_BYTE))
    ),
    "awsElasticBlockStore": fields(required("volumeID"), partition=_BYTE),
    "azureDisk": required("diskName", "diskURI"),
    "azureFile": required("secretName", "shareName"),
    "cephfs": required("monitors"),
    "cinder": fields(required("volumeID"), secretRef=_SECRET),
    "flexVolume": fields(required("driver"), options=entries(key=_DRIVER_OPTION)),
    "flocker": exactly_one("datasetName", "datasetUUID"),
    "gcePersistentDisk": fields(required("pdName"), partition=_BYTE),
    "gitRepo": fields(required("repository"), directory=RELATIVE_PATH),
    "glusterfs": required("endpoints", "path"),
    "photonPersistentDisk": required("pdID"),
    "portworxVolume": required("volumeID"),
    "quobyte": required("registry", "volume"),
    "rbd": required("monitors", "image"),
    "scaleIO": required("gateway", "system", "volumeName"),
    "storageos": fields(required("volumeName"), volumeName=DNS_LABEL, volumeNamespace=DNS_LABEL, secretRef=_SECRET),
    "vsphereVolume": required("volumePath"),
}
# A volume without a source is an emptyDir.
VOLUMES = each(
    fields(required("name"), at_most_one(*SOURCES), name=DNS_LABEL, **SOURCES), unique("name", "volume name")
)

# Mounts


def _read_only(mount: Data) -> Iterator[Problem]:
    if not mount.get("readOnly"):
        yield Problem("recursiveReadOnly needs readOnly", "set readOnly: true", ("recursiveReadOnly",))


_NOT_PROPAGATED = holds(lambda mode: mode == "None", "cannot be combined with recursiveReadOnly", "remove one of them")
MOUNTS = each(
    fields(
        required("name", "mountPath"),
        not_empty("recursiveReadOnly"),
        at_most_one("subPath", "subPathExpr"),
        when("recursiveReadOnly", ("Enabled", "IfPossible"), _read_only, fields(mountPropagation=_NOT_PROPAGATED)),
        subPath=RELATIVE_PATH,
        subPathExpr=RELATIVE_PATH,
        recursiveReadOnly=choice("Disabled", "Enabled", "IfPossible"),
    ),
    unique("mountPath", "mount path"),
)
DEVICES = each(
    fields(required("name", "devicePath"), devicePath=PATH_WITHOUT_PARENT),
    unique("name", "volume"),
    unique("devicePath", "device path"),
)


def propagation_needs_privilege(container: Data) -> Iterator[Problem]:
    for index, mount in enumerate(container.get("volumeMounts", ())):
        is_bidirectional = mount.get("mountPropagation") == "Bidirectional"
        if is_bidirectional and not container.get("securityContext", {}).get("privileged"):
            message = "Bidirectional needs a privileged container"
            hint = "use HostToContainer, or set securityContext.privileged: true"
            yield Problem(message, hint, ("volumeMounts", index, "mountPropagation"))


def devices_apart_from_mounts(container: Data) -> Iterator[Problem]:
    for index, device in enumerate(container["volumeDevices"]):
        for mount in container.get("volumeMounts", ()):
            if device["name"] == mount["name"] or device["devicePath"] == mount["mountPath"]:
                message = "this device has the same volume or path as one of the container's volumeMounts"
                yield Problem(message, "remove one of the two", ("volumeDevices", index))


def mounted_volumes(spec: Data) -> Iterator[Problem]:
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    for path, container in containers_of(spec):
        for key in ("volumeMounts", "volumeDevices"):
            for index, use in enumerate(container.get(key, ())):
                if (name := use["name"]) not in volumes:
                    hint = suggestion(name, volumes, "add it under volumes")
                    yield Problem(f"the pod has no volume called {quoted(name)}", hint, (*path, key, index, "name"))
                elif key == "volumeDevices" and not volumes[name].keys() & {"persistentVolumeClaim", "ephemeral"}:
                    message = f"{name} is not a claim, so it cannot be a block device"
                    yield Problem(message, "move it to volumeMounts", (*path, key, index, "name"))
