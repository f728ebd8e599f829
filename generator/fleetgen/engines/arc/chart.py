"""The pods that the chart and the controller make from a scale set's values."""

import posixpath
from functools import partial
from typing import Any, NamedTuple

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.store import STAND_IN_IMAGE

Data = dict[str, Any]

PUBLISHED_AT = "oci://ghcr.io/actions/actions-runner-controller-charts"
RUN = ["/home/runner/run.sh"]
DEFAULT_RUNNER: Data = {"name": "runner", "image": "ghcr.io/actions/actions-runner:latest", "command": RUN}
"""The chart's container for values that list none."""

OF_LISTENERS_AND_RUNNERS = (
    *("autoscalingListener", "listenerServiceAccount", "listenerRole", "listenerRoleBinding", "listenerConfigSecret"),
    *("ephemeralRunnerSet", "ephemeralRunner", "ephemeralRunnerConfigSecret"),
)
"""The keys of `resourceMeta` for the objects that the controller makes."""

_WORK_MOUNT = {"name": "work", "mountPath": "/home/runner/_work"}
_SOCKET_MOUNT = {"name": "dind-sock", "mountPath": "/var/run"}
_SOCKET = "unix:///var/run/docker.sock"
TLS_VOLUME = "github-server-tls-cert"
_DAEMON = {
    "name": "dind",
    "image": "docker:dind",
    "args": ["dockerd", f"--host={_SOCKET}", "--group=$(DOCKER_GROUP_GID)"],
    "env": [{"name": "DOCKER_GROUP_GID", "value": "123"}],
    "securityContext": {"privileged": True},
    "restartPolicy": "Always",
    "startupProbe": {
        "exec": {"command": ["docker", "info"]},
        "initialDelaySeconds": 0,
        "failureThreshold": 24,
        "periodSeconds": 5,
    },
    "volumeMounts": [_WORK_MOUNT, _SOCKET_MOUNT, {"name": "dind-externals", "mountPath": "/home/runner/externals"}],
}


class Additions(NamedTuple):
    """What the chart puts into the runner pod, for a container mode and a certificate."""

    env: list[Data]
    """These and `mounts` come after the runner container's own, unless it has one of the same name."""
    mounts: list[Data]
    init_containers: list[Data]
    """These and `volumes` come before the pod's own."""
    volumes: list[Data]


def additions(values: Data, image: str | None) -> Additions:
    """`image` is the runner container's."""
    mode, added = values.get("containerMode", {}), Additions([], [], [], [])
    if folder := values.get("githubServerTLS", {}).get("runnerMountPath"):
        certificate = values["githubServerTLS"]["certificateFrom"]["configMapKeyRef"]
        key = certificate["key"]
        path = posixpath.normpath(f"{folder}/{key}")
        added = Additions(
            env=_variables(NODE_EXTRA_CA_CERTS=path, RUNNER_UPDATE_CA_CERTS="1"),
            mounts=[{"name": TLS_VOLUME, "mountPath": path, "subPath": key}],
            init_containers=[],
            volumes=[
                {"name": TLS_VOLUME, "configMap": {"name": certificate["name"], "items": [{"key": key, "path": key}]}}
            ],
        )
    match mode.get("type"):
        case "dind":
            added.env[:0] = _variables(DOCKER_HOST=_SOCKET, RUNNER_WAIT_FOR_DOCKER_IN_SECONDS="120")
            added.mounts[:0] = _WORK_MOUNT, _SOCKET_MOUNT
            added.init_containers.extend([_externals_copier(image), _DAEMON])
            added.volumes.extend({"name": name, "emptyDir": {}} for name in ("dind-sock", "dind-externals", "work"))
        case "kubernetes":
            claim = {"spec": mode.get("kubernetesModeWorkVolumeClaim", {})}
            added.env[:0] = _hook_variables("k8s")
            added.mounts.insert(0, _WORK_MOUNT)
            added.volumes.append({"name": "work", "ephemeral": {"volumeClaimTemplate": claim}})
        case "kubernetes-novolume":
            added.env[:0] = _hook_variables("k8s-novolume") + _variables(ACTIONS_RUNNER_IMAGE=image or "")
    return added


def _variables(**values: str) -> list[Data]:
    return [{"name": name, "value": value} for name, value in values.items()]


def _hook_variables(folder: str) -> list[Data]:
    return [
        *_variables(ACTIONS_RUNNER_CONTAINER_HOOKS=f"/home/runner/{folder}/index.js"),
        {"name": "ACTIONS_RUNNER_POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        *_variables(ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER="true"),
    ]


def _externals_copier(image: str | None) -> Data:
    return {
        "name": "init-dind-externals",
        "image": image or STAND_IN_IMAGE,  # the runner container is reported for lacking one
        "command": ["cp"],
        "args": ["-r", "/home/runner/externals/.", "/home/runner/tmpDir/"],
        "volumeMounts": [{"name": "dind-externals", "mountPath": "/home/runner/tmpDir"}],
    }


def is_well_formed(values: Fragment) -> bool:
    """Whether `runner_spec` can work with these values. That is always true of values that passed their schema."""
    pod, tls = values["template"]["spec"], values["githubServerTLS"]
    mappings = [values, values["template"], pod, values["containerMode"], tls]
    lists = [pod[key] for key in ("containers", "initContainers", "volumes")]
    lists += (one[key] for one in pod["containers"] for key in ("env", "volumeMounts"))
    names = [item["name"] for items in lists for item in items]
    names += (tls["certificateFrom"]["configMapKeyRef"][key] for key in ("name", "key") if tls["runnerMountPath"])
    return (
        all(type(one.data) is dict for one in mappings if one)
        and all(type(one.data) is list for one in lists if one)
        and all(type(one.data) is str for one in names)
    )


def runner_spec(values: Data) -> Data:
    """The pod's spec as the chart renders it, except for the ServiceAccount that the chart makes."""
    spec: Data = {"restartPolicy": "Never", "containers": [DEFAULT_RUNNER]} | values.get("template", {}).get("spec", {})
    mode = values.get("containerMode", {}).get("type")
    runner: Data = next((one for one in spec["containers"] if one.get("name") == "runner"), {})
    added = additions(values, runner.get("image"))
    if not added.env:
        return spec
    completed = runner | {
        key: items
        for key, more in (("env", added.env), ("volumeMounts", added.mounts))
        if (items := _unless_named(runner.get(key, []), more))
    }
    containers = [completed if one is runner else one for one in spec["containers"]]
    if mode:  # in its own dind mode, the chart drops a container called dind
        containers = [one for one in containers if mode != "dind" or one.get("name") != "dind"]
        containers.sort(key=lambda one: one is not completed)
    volumes = spec.get("volumes", [])
    own_work = [one for one in volumes if one.get("name") == "work" and mode in ("dind", "kubernetes")]
    lists = {
        "containers": containers,
        "initContainers": added.init_containers + spec.get("initContainers", []),
        "volumes": [
            *(added.volumes[:-1] + own_work if own_work else added.volumes),
            *(one for one in volumes if one not in own_work),
        ],
    }
    return spec | {key: items for key, items in lists.items() if items}


def runner_pod(values: Fragment, name: str, namespace: str) -> Fragment:
    """`name` is the scale set's."""
    template = values["template"]
    labels = {
        **values.get("labels", default={}),
        "actions.github.com/scale-set-name": name,
        "actions.github.com/scale-set-namespace": namespace,
        "app.kubernetes.io/component": "runner",
        **template.get("metadata", "labels", default={}),
    }
    data = {"metadata": template.get("metadata", default={}) | {"labels": labels}, "spec": runner_spec(values.data)}
    return Document(data, values.document.fallback, partial(_sources, values), owners=values.document.owners).root


def _sources(values: Fragment) -> list[YamlNode]:
    claim = {"volumeClaimTemplate": {"spec": values["containerMode"]["kubernetesModeWorkVolumeClaim"].tree}}
    added = [source({"spec": {"initContainers": [_DAEMON]}}, values.at("containerMode", "type"))]
    work = source({"spec": {"volumes": [{"name": "work", "ephemeral": claim}]}})
    return [*(added if values.get("containerMode", "type") == "dind" else ()), work, values["template"].tree]


def _unless_named(items: list[Data], added: list[Any]) -> list[Data]:
    names = {item.get("name") for item in items}
    return items + [item for item in added if item["name"] not in names]


def listener_pod(template: Fragment) -> Fragment:
    """The controller gives the container called `listener` its image, and adds it if the template has none."""
    spec, listener = template.get("spec"), {"name": "listener", "image": STAND_IN_IMAGE}
    containers = _unless_named(spec["containers"], [listener])
    containers = [listener | one if one["name"] == "listener" else one for one in containers]
    volumes = _unless_named(spec.get("volumes", []), [{"name": "listener-config", "emptyDir": {}}])
    return template.derived(template.data | {"spec": spec | {"containers": containers, "volumes": volumes}})
