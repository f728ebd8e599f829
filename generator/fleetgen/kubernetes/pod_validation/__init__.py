"""What Kubernetes 1.34 refuses in a pod, beyond the schema. A cluster would report it only when a job starts.

This is the table for a whole pod. The other modules have the tables for its parts.
"""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.field_rules import (
    Data,
    between,
    choice,
    containers_of,
    each,
    exactly_one,
    fields,
    findings,
    forbidden,
    holds,
    matches,
    not_empty,
    remembering,
    required,
    unique,
    when,
    when_set,
)
from fleetgen.kubernetes.formats import DNS_LABEL, LABEL_KEY, SUBDOMAIN
from fleetgen.kubernetes.metadata import METADATA
from fleetgen.kubernetes.pod_shape import CONTAINER_LISTS
from fleetgen.kubernetes.pod_validation import containers, network, resources, scheduling, security, volumes
from fleetgen.kubernetes.pod_validation.annotations import well_known_annotations
from fleetgen.model.finding import Finding

_FROM_THE_CLASS = "cannot be set here, because it comes from the pod's PriorityClass"
_NAME_A_CLASS = "remove it, and set priorityClassName"

_RESOURCE_CLAIM = fields(
    required("name"),
    not_empty("resourceClaimName", "resourceClaimTemplateName"),
    exactly_one("resourceClaimName", "resourceClaimTemplateName"),
    name=DNS_LABEL,
    resourceClaimName=SUBDOMAIN,
    resourceClaimTemplateName=SUBDOMAIN,
)

# Admission fills these in from a class, and refuses a pod that brings other values.
_WITHOUT_CLASSES = (
    when(
        "priorityClassName",
        (None, ""),
        fields(
            priority=holds(lambda priority: priority == 0, _FROM_THE_CLASS, _NAME_A_CLASS),
            preemptionPolicy=holds(lambda policy: policy != "Never", _FROM_THE_CLASS, _NAME_A_CLASS),
        ),
    ),
    when(
        "runtimeClassName",
        (None,),
        forbidden("overhead", where="without a RuntimeClass", hint="remove it: it comes from runtimeClassName"),
    ),
)

SPEC = fields(
    required("containers"),
    not_empty("runtimeClassName"),
    forbidden("ephemeralContainers", where="when a pod is created", hint="move them to containers"),
    when_set("schedulingGates", forbidden("nodeName", where="in a pod with schedulingGates")),
    when("serviceAccountName", (None, ""), fields(serviceAccount=SUBDOMAIN)),
    *_WITHOUT_CLASSES,
    *containers.OF_THE_POD,
    *network.OF_THE_POD,
    *resources.OF_THE_POD,
    *security.OF_THE_POD,
    volumes.mounted_volumes,
    scheduling.CONSTRAINTS,
    containers=each(containers.CONTAINER),
    initContainers=each(containers.INIT_CONTAINER),
    volumes=volumes.VOLUMES,
    resources=resources.POD_RESOURCES,
    overhead=resources.amounts,
    resourceClaims=each(_RESOURCE_CLAIM, unique("name", "claim name")),
    securityContext=security.POD_CONTEXT,
    schedulingGates=each(fields(required("name"), name=LABEL_KEY), unique("name", "gate")),
    readinessGates=each(fields(required("conditionType"), conditionType=LABEL_KEY)),
    dnsConfig=network.DNS_CONFIG,
    hostAliases=each(network.HOST_ALIAS),
    hostname=DNS_LABEL,
    subdomain=DNS_LABEL,
    nodeName=SUBDOMAIN,
    serviceAccountName=SUBDOMAIN,
    priorityClassName=SUBDOMAIN,
    runtimeClassName=SUBDOMAIN,
    activeDeadlineSeconds=between(1, 2**31 - 1, "a deadline in seconds"),
    os=fields(required("name"), name=choice("linux", "windows")),
)

_FINALIZER = matches(r".*/.*|kubernetes|orphan|foregroundDeletion", "a pod's finalizer", 'start it with "domain/"')

POD = fields(
    required("spec"),
    when_set("spec", well_known_annotations, scheduling.label_keys_once),
    metadata=fields(METADATA, name=SUBDOMAIN, finalizers=each(_FINALIZER)),
    spec=remembering(SPEC),
)


def pod_findings(pod: Fragment) -> Iterator[Finding]:
    """Checks a pod as it gets created. It must have no nulls, and must have passed the schema k8s.PodTemplateSpec."""
    return findings(POD, pod)


def without_variables(pod: Fragment) -> Data:
    """Pods differ most in their variables, on which no other field's rule depends."""
    spec = pod.data["spec"]
    lists = {key: [{**container, "env": ()} for container in spec.get(key, ())] for key in CONTAINER_LISTS}
    return {**pod.data, "spec": spec | lists}


def has_valid_variables(pod: Fragment) -> bool:
    return not any(containers.VARIABLES(container.get("env", [])) for _, container in containers_of(pod.data["spec"]))


def has_valid_constraints(pod: Fragment) -> bool:
    """Whether its affinity, tolerations and spread are valid. If not, it is unknown where the pod should run."""
    return not any(scheduling.CONSTRAINTS(pod.data["spec"]))
