"""A container, its probes and its hooks."""

from collections.abc import Iterator

from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    all_of,
    at_least,
    choice,
    containers_of,
    each,
    every_container,
    exactly_one,
    fields,
    forbidden,
    gated,
    holds,
    matches,
    remembering,
    repeats,
    required,
    unique,
    when,
    when_set,
)
from fleetgen.kubernetes.formats import DNS_LABEL
from fleetgen.kubernetes.pod_validation import environment, network, resources, security, volumes

_DEFAULT_GRACE_SECONDS = 30

# The API server takes any text. It is the kubelet that cannot pull the image.
_PATH_PART = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REGISTRY = r"(?:[A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?"
_IMAGE = matches(
    rf"(?a)(?:{_REGISTRY}/)?{_PATH_PART}(?:/{_PATH_PART})*(?::\w[-\w.]{{0,127}})?(?:@[a-z0-9]+:[0-9a-f]{{32,}})?",
    "an image that a node can pull",
    "write it as registry/name:tag or registry/name@sha256:digest, with the name in lower case and no https://",
)

_HEADER = fields(required("name"), name=matches("[-A-Za-z0-9]+", "an HTTP header's name", "use letters, digits and -"))
_ACTIONS = fields(
    exec=required("command"),
    httpGet=fields(required("port"), port=network.port_or_name, httpHeaders=each(_HEADER)),
    tcpSocket=fields(required("port"), port=network.port_or_name),
    grpc=fields(port=network.PORT_NUMBER),
    sleep=fields(seconds=at_least(0)),
)
_HOOK = all_of(exactly_one("exec", "httpGet", "tcpSocket", "sleep"), _ACTIONS)
_PROBE = fields(
    exactly_one("exec", "httpGet", "tcpSocket", "grpc"),
    _ACTIONS,
    initialDelaySeconds=at_least(0),
    timeoutSeconds=at_least(0),
    periodSeconds=at_least(0),
    successThreshold=at_least(0),
    failureThreshold=at_least(0),
    terminationGracePeriodSeconds=at_least(1),
)
_RESTARTING_PROBE = fields(
    _PROBE,
    successThreshold=holds(lambda count: count <= 1, "is more than 1, which only a readinessProbe may have", "write 1"),
)
_RESIZE_POLICY = fields(
    required("resourceName", "restartPolicy"),
    resourceName=choice("cpu", "memory"),
    restartPolicy=choice("NotRequired", "RestartContainer"),
)

VARIABLES = remembering(each(environment.VARIABLE))
_ANY_CONTAINER = fields(
    required("name", "image"),
    when_set("volumeDevices", volumes.devices_apart_from_mounts),
    volumes.propagation_needs_privilege,
    name=DNS_LABEL,
    image=_IMAGE,
    ports=network.PORTS,
    env=VARIABLES,
    envFrom=each(environment.VARIABLES_FROM),
    resources=resources.CONTAINER_RESOURCES,
    resizePolicy=each(_RESIZE_POLICY, unique("resourceName", "resource")),
    volumeMounts=volumes.MOUNTS,
    volumeDevices=volumes.DEVICES,
    securityContext=security.CONTAINER_CONTEXT,
    livenessProbe=_RESTARTING_PROBE,
    startupProbe=_RESTARTING_PROBE,
    readinessProbe=all_of(_PROBE, forbidden("terminationGracePeriodSeconds", where="in a readinessProbe")),
    lifecycle=fields(postStart=_HOOK, preStop=_HOOK),
    restartPolicy=choice("Always", "Never", "OnFailure"),
)
_OWN_RESTART_POLICY = fields(restartPolicy=gated("ContainerRestartRules", "this restartPolicy on a container"))
CONTAINER = all_of(_ANY_CONTAINER, when_set("restartPolicy", _OWN_RESTART_POLICY))
INIT_CONTAINER = all_of(
    when(
        "restartPolicy",
        (None, "Never", "OnFailure"),
        forbidden(
            *("lifecycle", "livenessProbe", "readinessProbe", "startupProbe"),
            where="in an init container that runs to its end",
            hint="remove it, or make the container a sidecar with restartPolicy: Always",
        ),
    ),
    _ANY_CONTAINER,
    when("restartPolicy", ("Never", "OnFailure"), _OWN_RESTART_POLICY),
)


def _distinct_names(spec: Data) -> Iterator[Problem]:
    return repeats("container name", (((*path, "name"), container["name"]) for path, container in containers_of(spec)))


def _sleeps_within_grace(spec: Data) -> Iterator[Problem]:
    grace = spec.get("terminationGracePeriodSeconds", _DEFAULT_GRACE_SECONDS)
    grace = 1 if grace < 0 else grace
    for path, container in containers_of(spec):
        for name in ("postStart", "preStop") if "lifecycle" in container else ():
            if (seconds := container["lifecycle"].get(name, {}).get("sleep", {}).get("seconds", 0)) > grace:
                message = f"a sleep of {seconds} s is longer than the pod's grace period of {grace} s"
                hint = f"shorten it, or set the pod's terminationGracePeriodSeconds to {seconds} or more"
                yield Problem(message, hint, (*path, "lifecycle", name, "sleep", "seconds"))


_NO_RESTART = holds(lambda policy: policy == "NotRequired", "needs a pod that may restart", "write NotRequired")
OF_THE_POD = (
    _distinct_names,
    _sleeps_within_grace,
    when("restartPolicy", ("Never",), every_container(resizePolicy=each(fields(restartPolicy=_NO_RESTART)))),
)
