"""What Kubernetes 1.34 refuses in a pod, beyond the schema. A cluster would report it only when a job starts."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.field_rules import findings
from fleetgen.kubernetes.pod_validation.pod import POD
from fleetgen.kubernetes.pod_validation.scheduling import CONSTRAINTS
from fleetgen.model.finding import Finding


def pod_findings(pod: Fragment) -> Iterator[Finding]:
    """Checks a pod as it gets created. It must have no nulls, and must have passed the schema k8s.PodTemplateSpec."""
    return findings(POD, pod)


def has_valid_constraints(pod: Fragment) -> bool:
    """Whether its affinity, tolerations and spread are valid. If not, it is unknown where the pod should run."""
    return not any(CONSTRAINTS(pod.data["spec"]))
