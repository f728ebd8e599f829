"""Reads what scheduling depends on from a pod that admission has completed."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.values import amounts, path_in, quantity, requirement
from fleetgen.model.labels import HARD_AFFINITY, HOST_LABEL, OLDER_LABELS, OS_LABEL, Requirement, Toleration
from fleetgen.model.pod import (
    SHARED_MEMORY_PATH,
    ContainerShape,
    HostPort,
    NodeNeeds,
    PodShape,
    PodTerm,
    SharedMemory,
    Spread,
)
from fleetgen.model.resources import CPU, MEMORY, Resources, combined

CONTAINER_LISTS = ("initContainers", "containers")


def pod_shape(pod: Fragment, *, role: str, main: str, namespace: str, has_limit_range: bool) -> PodShape:
    """`main` names the container that does the work."""
    spec, labels = pod["spec"], pod.get("metadata", "labels", default={})
    every = all_containers(pod)
    running = [one for one in every if one.path[-2] == "containers" or _is_sidecar(one)]
    read_term = partial(_term, pod=pod, namespace=namespace)
    affinity = tuple(map(read_term, spec["affinity"]["podAffinity"][HARD_AFFINITY]))
    hard = (one for one in spec["topologySpreadConstraints"] if one.get("whenUnsatisfiable") == "DoNotSchedule")
    spread = tuple(_spread(one, read_term(one)) for one in hard)
    return PodShape(
        role=role,
        source=pod,
        containers=tuple(sorted((_container(one, pod) for one in running), key=lambda one: one.name != main)),
        requests=(requests := total_of(pod, "requests") + amounts(spec["overhead"])),
        needs=_needs(pod, [*affinity, *(one.term for one in spread)], requests),
        namespace=namespace,
        labels=labels,
        annotations=pod.get("metadata", "annotations", default={}),
        is_guaranteed=_is_guaranteed(every, has_limit_range),
        affinity=affinity,
        anti_affinity=tuple(map(read_term, spec["affinity"]["podAntiAffinity"][HARD_AFFINITY])),
        spread=spread,
        host_ports=tuple(_host_ports(running, on_host_network=spec.get("hostNetwork", default=False))),
        scheduler=spec.get("schedulerName"),
        gates=tuple(gate.get("name") for gate in spec["schedulingGates"]),
    )


def all_containers(pod: Fragment) -> list[Fragment]:
    return [container for key in CONTAINER_LISTS for container in pod["spec"][key]]


def total_of(pod: Fragment, side: Literal["requests", "limits"]) -> Resources:
    """The pod-level figure, or else the most that its containers have at any one time. Overhead is left out."""
    spec = pod["spec"]
    of_containers = combined(
        ((amounts(one["resources"][side]), _is_sidecar(one)) for one in spec["initContainers"]),
        (amounts(one["resources"][side]) for one in spec["containers"]),
    )
    # A pod-level limit is used as the request only if no container has a request.
    return Resources(amounts(spec["resources"]["limits"]) | of_containers | amounts(spec["resources"][side]))


def _is_sidecar(container: Fragment) -> bool:
    return bool(container.get("restartPolicy") == "Always")


def _container(container: Fragment, pod: Fragment) -> ContainerShape:
    requests = container["resources"]["requests"]
    written = {name: str(text) for name, text in requests.get(default={}).items()}
    return ContainerShape(
        container.get("name"), amounts(requests), written, path_in(container, pod), _shared_memory(container, pod)
    )


def _shared_memory(container: Fragment, pod: Fragment) -> SharedMemory:
    spec = pod["spec"]
    mounted = {one.get("mountPath", default="").rstrip("/"): one.get("name") for one in container["volumeMounts"]}
    if (name := mounted.get(SHARED_MEMORY_PATH)) is None:
        is_windows = "windows" in (spec.get("os", "name"), spec.get("nodeSelector", OS_LABEL))
        return SharedMemory(None) if spec.get("hostIPC") or "/dev" in mounted or is_windows else SharedMemory()
    for volume in (one["emptyDir"] for one in spec["volumes"] if one.get("name") == name and one["emptyDir"]):
        size = quantity(volume["sizeLimit"]).whole if volume["sizeLimit"] else None
        return SharedMemory(size or None, not volume.get("medium"), path_in(volume, pod))
    return SharedMemory(None)


def _is_guaranteed(containers: list[Fragment], has_limit_range: bool) -> bool | None:
    sized = [one["resources"] for one in containers if one.get("resources", "requests")]
    pairs = ((amounts(one["requests"]), amounts(one["limits"])) for one in sized)
    if not all(requests[name] == limits[name] > 0 for requests, limits in pairs for name in (CPU, MEMORY)):
        return False
    return True if len(sized) == len(containers) else False if has_limit_range else None


def _needs(pod: Fragment, terms: list[PodTerm], requests: Resources) -> NodeNeeds:
    spec = pod["spec"]
    required = [
        Requirement(OLDER_LABELS.get(key, key), "In", (value,), ("spec", "nodeSelector", key))
        for key, value in spec.get("nodeSelector", default={}).items()
    ]
    if node := spec.get("nodeName"):
        required.append(Requirement(HOST_LABEL, "In", (node,), ("spec", "nodeName")))
    # The scheduler puts no pod with such a term on a node that lacks the label of its topology key.
    required += (
        Requirement(one.key, "Exists", (), (*one.path, "topologyKey")) for one in terms if one.key != HOST_LABEL
    )
    written = spec["affinity"]["nodeAffinity"][HARD_AFFINITY]["nodeSelectorTerms"]
    alternatives = tuple(_alternative(term, pod) for term in written)
    tolerations = tuple(
        Toleration(
            one.get("key", default=""),
            None if one.get("operator") == "Exists" else one.get("value", default=""),
            one.get("effect", default=""),
        )
        for one in spec["tolerations"]
    )
    return NodeNeeds(tuple(required), alternatives or ((),), tolerations, frozenset(requests))


def _alternative(term: Fragment, pod: Fragment) -> tuple[Requirement, ...]:
    by_name = (replace(requirement(one, pod), key=HOST_LABEL) for one in term["matchFields"])
    found = (*(requirement(one, pod) for one in term["matchExpressions"]), *by_name)
    return found or (Requirement(HOST_LABEL, "In", (), path_in(term, pod)),)  # an empty term matches no node


def _term(term: Fragment, pod: Fragment, namespace: str) -> PodTerm:
    key, selector = term.get("topologyKey"), _selector(term["labelSelector"])
    if selector is not None:
        labels = pod.get("metadata", "labels", default={})
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
            names = (name for name in term.get(field, default=()) if name in labels)
            selector += tuple(Requirement(name, operator, (labels[name],)) for name in names)
    return PodTerm(OLDER_LABELS.get(key, key), selector, _namespaces(term, namespace), path_in(term, pod))


def _namespaces(term: Fragment, own: str) -> frozenset[str] | None:
    """Only one label of a namespace is known: the one that holds its name."""
    named, selector = frozenset(term.get("namespaces", default=())), _selector(term["namespaceSelector"])
    if selector is None:
        return named or frozenset([own])
    if not selector:
        return None
    return named | {own} if all(wanted.holds({"kubernetes.io/metadata.name": own}) for wanted in selector) else named


def _selector(selector: Fragment) -> tuple[Requirement, ...] | None:
    if not selector:
        return None
    equal = [Requirement(key, "In", (value,)) for key, value in selector.get("matchLabels", default={}).items()]
    return (*equal, *(requirement(expression, expression) for expression in selector["matchExpressions"]))


def _spread(constraint: Fragment, term: PodTerm) -> Spread:
    return Spread(
        term,
        max_skew=max(1, constraint.get("maxSkew")),
        min_domains=constraint.get("minDomains", default=1),
        heeds_taints=constraint.get("nodeTaintsPolicy") == "Honor",
        heeds_selectors=constraint.get("nodeAffinityPolicy") != "Ignore",
    )


def _host_ports(containers: list[Fragment], *, on_host_network: bool) -> Iterator[HostPort]:
    for port in (port for container in containers for port in container["ports"]):
        if number := port.get("hostPort") or (on_host_network and port.get("containerPort")):
            yield HostPort(number, port.get("protocol") or "TCP", port.get("hostIP") or "0.0.0.0")
