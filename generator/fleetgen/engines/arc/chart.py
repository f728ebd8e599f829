"""The pods that the chart and the controller make from a scale set's values."""

from functools import partial
from typing import Any

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.store import STAND_IN_IMAGE

_WORK_MOUNT = {"name": "work", "mountPath": "/home/runner/_work"}
_SOCKET_MOUNT = {"name": "dind-sock", "mountPath": "/var/run"}
_TLS_VOLUME = "github-server-tls-cert"


def runner_pod(values: Fragment, name: str, namespace: str) -> Fragment:
    """`name` is the scale set's."""
    template, mode = values["template"], values.get("containerMode", "type")
    spec = {"restartPolicy": "Never", **template.get("spec", default={})}
    mounts, volumes = [], []
    if mode == "kubernetes":
        claim = {"spec": values.get("containerMode", "kubernetesModeWorkVolumeClaim", default={})}
        mounts, volumes = [_WORK_MOUNT], [{"name": "work", "ephemeral": {"volumeClaimTemplate": claim}}]
    elif mode == "dind":
        mounts, volumes = [_WORK_MOUNT, _SOCKET_MOUNT], [{"name": "work", "emptyDir": {}}]
        spec |= _with_dind(spec)
    if folder := values.get("githubServerTLS", "runnerMountPath"):
        certificate = values.get("githubServerTLS", "certificateFrom", "configMapKeyRef")
        mounts.append({"name": _TLS_VOLUME, "mountPath": f"{folder.rstrip('/')}/{certificate['key']}"})
        spec["volumes"] = [{"name": _TLS_VOLUME, "configMap": {"name": certificate["name"]}}, *spec.get("volumes", ())]
    if mounts:
        spec["containers"] = [
            one | {"volumeMounts": _unless_named(one.get("volumeMounts", []), mounts)}
            if one["name"] == "runner"
            else one
            for one in spec["containers"]
        ]
        spec["volumes"] = _unless_named(spec.get("volumes", []), volumes)
    labels = {
        **values.get("labels", default={}),
        "actions.github.com/scale-set-name": name,
        "actions.github.com/scale-set-namespace": namespace,
        "app.kubernetes.io/component": "runner",
        **template.get("metadata", "labels", default={}),
    }
    data = {"metadata": template.get("metadata", default={}) | {"labels": labels}, "spec": spec}
    return Document(data, values.document.fallback, partial(_sources, values), owners=values.document.owners).root


def _sources(values: Fragment) -> list[YamlNode]:
    claim = {"volumeClaimTemplate": {"spec": values["containerMode"]["kubernetesModeWorkVolumeClaim"].tree}}
    return [source({"spec": {"volumes": [{"name": "work", "ephemeral": claim}]}}), values["template"].tree]


def _unless_named(own: list[dict[str, Any]], added: list[Any]) -> list[dict[str, Any]]:
    names = {item["name"] for item in own}
    return own + [item for item in added if item["name"] not in names]


def _with_dind(spec: dict[str, Any]) -> dict[str, Any]:
    """The chart's own dind mode. Its containers have no resources, and it drops one of the user's called `dind`."""
    image = next((one.get("image") for one in spec["containers"] if one["name"] == "runner"), None)
    copier = {"name": "init-dind-externals", "image": image}
    daemon = {
        "name": "dind",
        "image": "docker:dind",
        "restartPolicy": "Always",
        "securityContext": {"privileged": True},
    }
    return {
        "initContainers": [copier, daemon, *spec.get("initContainers", ())],
        "containers": [one for one in spec["containers"] if one["name"] != "dind"],
        "volumes": [*({"name": n, "emptyDir": {}} for n in ("dind-sock", "dind-externals")), *spec.get("volumes", ())],
    }


def listener_pod(template: Fragment) -> Fragment:
    """The controller gives the container called `listener` its image, and adds it if the template has none."""
    spec, listener = template.get("spec"), {"name": "listener", "image": STAND_IN_IMAGE}
    containers = _unless_named(spec["containers"], [listener])
    containers = [listener | one if one["name"] == "listener" else one for one in containers]
    volumes = _unless_named(spec.get("volumes", []), [{"name": "listener-config", "emptyDir": {}}])
    return template.derived(template.data | {"spec": spec | {"containers": containers, "volumes": volumes}})
