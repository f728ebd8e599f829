"""Objects with a pod, as a site's own outputs may have them."""

import json

CONTAINER = {"name": "app", "image": "busybox"}
MOUNTING = CONTAINER | {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
WITH_A_DEVICE = CONTAINER | {"volumeDevices": [{"name": "data", "devicePath": "/dev/data"}]}
CLAIM = {
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


def holding(kind, container, namespace="default", pod_spec=(), pod_metadata=(), **more):
    metadata, pod = {"name": "own", "namespace": namespace}, {"spec": {"containers": [container], **dict(pod_spec)}}
    if kind == "Pod":
        return json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, **pod}, indent=1)
    labels = {"app": "own"}
    template = {"metadata": {"labels": labels, **dict(pod_metadata)}, **pod}
    spec = {"selector": {"matchLabels": labels}, "template": template, **more}
    return json.dumps({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}, indent=1)


KINDS = ("Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
VALID = [holding(kind, CONTAINER) for kind in KINDS] + [holding("StatefulSet", MOUNTING, volumeClaimTemplates=[CLAIM])]
VALID += [
    holding("StatefulSet", WITH_A_DEVICE, volumeClaimTemplates=[CLAIM]),
    holding("StatefulSet", CONTAINER, pod_spec={"hostname": "Replaced_"}),
    holding("Deployment", CONTAINER, pod_metadata={"name": "Replaced_"}),
    holding("Pod", CONTAINER, pod_spec={"restartPolicy": "Never", "activeDeadlineSeconds": 5}),
]
REFUSED = [holding(kind, CONTAINER | {"name": "App"}) for kind in KINDS if kind != "StatefulSet"]
REFUSED += [holding("Deployment", MOUNTING), holding("Deployment", CONTAINER | {"imagePulPolicy": "Always"})]
REFUSED += [
    holding("Deployment", CONTAINER, pod_spec={"restartPolicy": "Never"}),
    holding("DaemonSet", CONTAINER, pod_spec={"activeDeadlineSeconds": 5}),
    holding("StatefulSet", CONTAINER, pod_metadata={"labels": {"app": "other"}}),
]
