"""The pods of a site's own Deployments and the like. They go through admission, but are not placed."""

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.objects import POD_TEMPLATE
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import FindingError
from fleetgen.model.output import APPLIED

_CONTROLLERS = ("apps/Deployment", "apps/ReplicaSet", "apps/StatefulSet", "apps/DaemonSet")


def admit_site_pods(store: ObjectStore) -> None:
    """An object outside the folders that are applied, or one without a selector, may be a patch, and is left alone."""
    controllers = (one for kind in _CONTROLLERS for one in store.rendered(kind) if one.root.get("spec", "selector"))
    for stored in (one for one in (*store.rendered("Pod"), *controllers) if one.path.startswith(APPLIED)):
        with store.reading(stored.owners):
            template = _template(stored)
            store.require_valid(template, POD_TEMPLATE)
            pod = _with_claims(template, stored.root["spec"]["volumeClaimTemplates"])
            store.create_pod(pod, stored.namespace, role=f"the pod of {stored.name}", main="")


def _template(stored: StoredObject) -> Fragment:
    root = stored.root
    if stored.kind == "Pod":
        return Fragment(root.document, root.path, {key: root.get(key, default={}) for key in ("metadata", "spec")})
    if not (template := root["spec"]["template"]):
        raise FindingError("missing-key", f"{stored.name} has no spec.template", root.at("spec"), "add its pod there")
    return template


def _with_claims(template: Fragment, claims: Fragment) -> Fragment:
    """A StatefulSet gives its pods a volume for each claim, in place of any of that name."""
    names = [str(claim.get("metadata", "name")) for claim in claims]
    if not names:
        return template
    spec = template.get("spec", default={})
    volumes = [one for one in spec.get("volumes", ()) if one.get("name") not in names]
    volumes += ({"name": name, "emptyDir": {}} for name in names)
    return template.derived(template.data | {"spec": spec | {"volumes": volumes}})
