"""The pods of a site's own Deployments and the like. They go through admission, but are not placed."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.documents.placeholders import placeholders
from fleetgen.kubernetes.field_rules import fields, findings, forbidden, holds
from fleetgen.kubernetes.objects import POD_TEMPLATE
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, FindingError
from fleetgen.model.output import APPLIED

_KINDS = ("Pod", "apps/Deployment", "apps/ReplicaSet", "apps/StatefulSet", "apps/DaemonSet")
_KEPT_METADATA = ("labels", "annotations", "finalizers")
_KEPT_RUNNING = fields(
    spec=fields(
        forbidden("activeDeadlineSeconds", where="in a pod that its controller keeps running"),
        restartPolicy=holds(lambda policy: policy == "Always", "must be Always here", "remove it, or use a Job"),
    )
)
_STAND_IN_CLAIM = {
    "volumeClaimTemplate": {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}
}
"""It can be mounted or be a block device, and names no claim that the cluster must have already."""


def admit_site_pods(store: ObjectStore) -> None:
    for stored in filter(_is_applied_as_it_is, (one for kind in _KINDS for one in store.rendered(kind))):
        with store.reading(stored.owners):
            template = _template(stored)
            store.require_valid(template, POD_TEMPLATE)
            store.report(() if stored.kind == "Pod" else _controller_findings(stored.root), stored.owners)
            pod = _as_created(stored, template)
            store.create_pod(pod, stored.namespace, role=f"the pod of {stored.name}", main="")


def _is_applied_as_it_is(stored: StoredObject) -> bool:
    """A controller without a selector may be a patch. Flux or envsubst may still fill in a placeholder."""
    is_whole = stored.kind == "Pod" or stored.root.get("spec", "selector")
    return bool(is_whole) and stored.path.startswith(APPLIED) and not any(placeholders(stored.root))


def _template(stored: StoredObject) -> Fragment:
    root = stored.root
    if stored.kind == "Pod":
        return Fragment(root.document, root.path, {key: root.get(key, default={}) for key in ("metadata", "spec")})
    if not (template := root["spec"]["template"]):
        raise FindingError(
            "missing-key/pod-controller", f"{stored.name} has no spec.template", root.at("spec"), "add its pod there"
        )
    return template


def _controller_findings(root: Fragment) -> Iterator[Finding]:
    """What the API server refuses in a controller's template, though a Pod may have it."""
    template = root["spec"]["template"]
    yield from findings(_KEPT_RUNNING, template)
    labels, selector = template.get("metadata", "labels", default={}), root["spec"]["selector"]
    for key, wanted in selector["matchLabels"].entries().items():
        if labels.get(key) != wanted.data:
            message = f"the selector asks for the label {key}={wanted.data}, which the pod does not have"
            yield Finding(
                "invalid-value/pod-controller",
                message,
                wanted.at(),
                "give it the same value in spec.template.metadata.labels",
            )


def _as_created(stored: StoredObject, template: Fragment) -> Fragment:
    """A controller names its pods. A StatefulSet also sets their host names, and adds a volume for each claim."""
    metadata = {key: value for key, value in template.get("metadata", default={}).items() if key in _KEPT_METADATA}
    spec = template.get("spec", default={})
    if stored.kind == "apps/StatefulSet":
        names = [str(claim.get("metadata", "name")) for claim in stored.root["spec"]["volumeClaimTemplates"]]
        volumes = [one for one in spec.get("volumes", ()) if one.get("name") not in names]
        volumes += ({"name": name, "ephemeral": _STAND_IN_CLAIM} for name in names)
        spec = {key: value for key, value in spec.items() if key not in ("hostname", "subdomain")}
        spec["volumes"] = volumes
    return Fragment(template.document, template.path, {"metadata": metadata, "spec": spec})
