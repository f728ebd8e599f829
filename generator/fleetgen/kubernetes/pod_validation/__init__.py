"""What Kubernetes 1.34 refuses in a pod, beyond the schema. It would only say so when a job starts."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.field_rules import findings
from fleetgen.kubernetes.pod_validation.pod import POD
from fleetgen.kubernetes.pod_validation.scheduling import CONSTRAINTS
from fleetgen.model.finding import Finding


def pod_findings(pod: Fragment) -> Iterator[Finding]:
    """For a whole pod as it gets created, without nulls, that has passed the schema k8s.PodTemplateSpec."""
    return findings(POD, pod)


def has_valid_constraints(pod: Fragment) -> bool:
    """If not, there is no telling where it is meant to run."""
    return not any(CONSTRAINTS(pod.data["spec"]))
