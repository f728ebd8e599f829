"""Holds pods to the Pod Security level of their namespace."""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetgen.kubernetes.pod_security import ENFORCE, enforced_levels, violations
from fleetgen.model.finding import Finding, Related
from fleetgen.model.text import listed
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import ERROR, finding, rule


@rule("pod-security", ERROR, on=Deployment)
def pod_security(deployment: Deployment) -> Iterator[Finding]:
    """The namespace enforces a Pod Security level that refuses the pod. The scale set installs, and no runner starts.

    Remove what the level forbids, or give the runners a namespace that enforces `privileged`.
    """
    contents = deployment.contents
    levels = enforced_levels(contents.store) if contents.store else {}
    for pod in contents.pods:
        if (level := levels.get(pod.namespace)) and (refused := list(violations(pod.root, str(level.data)))):
            what = listed(dict.fromkeys(violation.what for violation in refused), limit=3)
            found = finding(
                f"the namespace {pod.namespace} enforces {level.data}, which refuses {what} in {pod.role}",
                at=refused[0].where.at(),
                related=[Related(level.at(), "the level")],
                hint=f"change the pod, or label the namespace {ENFORCE}: privileged",
            )
            yield replace(found, owners=pod.root.document.owners)
