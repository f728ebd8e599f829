"""Objects with a pod, as a site's own outputs may have them."""

import json

CONTAINER = {"name": "app", "image": "busybox"}
MOUNTING = CONTAINER | {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
CLAIM = {
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


def holding(kind, container, namespace="default", **more):
    metadata, pod = {"name": "own", "namespace": namespace}, {"spec": {"containers": [container]}}
    if kind == "Pod":
        return json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, **pod}, indent=1)
    labels = {"app": "own"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, **pod}, **more}
    return json.dumps({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}, indent=1)


KINDS = ("Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
VALID = [holding(kind, CONTAINER) for kind in KINDS] + [holding("StatefulSet", MOUNTING, volumeClaimTemplates=[CLAIM])]
REFUSED = [holding(kind, CONTAINER | {"name": "App"}) for kind in KINDS if kind != "StatefulSet"]
REFUSED += [holding("Deployment", MOUNTING), holding("Deployment", CONTAINER | {"imagePulPolicy": "Always"})]
