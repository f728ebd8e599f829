"""What the API server refuses in any object's metadata, beyond its schema."""

from collections.abc import Iterator
from functools import cache

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    Rule,
    all_of,
    each,
    fields,
    findings,
    holds,
    matches,
    not_empty,
    required,
)
from fleetgen.kubernetes.formats import DNS_LABEL, LABEL_KEY, SUBDOMAIN, TIME
from fleetgen.model.finding import Finding

_MOST_ANNOTATION_BYTES = 256 * 1024


def _annotations_size(annotations: dict[str, str]) -> Iterator[Problem]:
    size = len("".join([*annotations, *annotations.values()]).encode(errors="replace"))
    if size > _MOST_ANNOTATION_BYTES:
        message = f"the annotations have {size:,} bytes, and the limit is {_MOST_ANNOTATION_BYTES:,}"
        yield Problem(message, "move the large one into a ConfigMap")


def _one_controller(owners: list[Data]) -> Iterator[Problem]:
    controllers = [owner for owner in owners if owner.get("controller")]
    for index, owner in enumerate(owners):
        if owner.get("controller") and owner != controllers[0]:
            yield Problem("only one owner can be the controller", "remove controller here", (index, "controller"))


def _no_longer_than(length: int, reason: str) -> Rule:
    complaint = f"has more than {length} characters, and {reason}"
    return all_of(SUBDOMAIN, holds(lambda name: len(name) <= length, complaint, f"shorten it to {length}"))


def _long_keys(labels: Data) -> Iterator[Problem]:
    """The schema has a key's form, but not the length of its domain."""
    return (problem.under(key) for key in labels if len(key) > 253 for problem in LABEL_KEY(key.lower()))


ANNOTATIONS = all_of(_annotations_size, _long_keys)
METADATA = fields(
    not_empty("creationTimestamp", "deletionTimestamp"),
    namespace=DNS_LABEL,
    generateName=lambda prefix: SUBDOMAIN(f"{prefix[:-1]}x" if prefix.endswith("-") else prefix),
    creationTimestamp=TIME,
    deletionTimestamp=TIME,
    labels=_long_keys,
    annotations=ANNOTATIONS,
    finalizers=each(LABEL_KEY),
    ownerReferences=each(
        fields(
            required("apiVersion", "kind", "name", "uid"),
            apiVersion=matches("(?:[^/]*/)?[^/]+", "an API version", "write it as v1 or group/v1"),
        ),
        _one_controller,
    ),
)

_ANY_NAME = matches(r"(?!\.\.?\Z)[^/%]+", "a valid name", "write it without / and %")
_NAMES = {
    ("v1", "Namespace"): DNS_LABEL,
    ("v1", "Service"): all_of(DNS_LABEL, matches("[a-z].*", "a valid name for a Service", "start it with a letter")),
    ("apps/v1", "StatefulSet"): DNS_LABEL,
    ("batch/v1", "Job"): _no_longer_than(63, "a Job's name becomes a label"),
    ("batch/v1", "CronJob"): _no_longer_than(52, "a CronJob adds 11 to name its Jobs"),
    ("policy/v1", "PodDisruptionBudget"): _ANY_NAME,
    ("networking.k8s.io/v1", "IPAddress"): _ANY_NAME,
    ("storage.k8s.io/v1", "CSIDriver"): _ANY_NAME,
}
_GROUPS_WITH_ANY_NAME = ("rbac.authorization.k8s.io/", "certificates.k8s.io/", "apiregistration.k8s.io/")


def metadata_findings(document: Fragment) -> Iterator[Finding]:
    """The object must have an apiVersion and a kind, and metadata that has passed the schema k8s.ObjectMeta."""
    return findings(_rule(document.data["apiVersion"], document.data["kind"]), document["metadata"])


@cache
def _rule(version: str, kind: str) -> Rule:
    name = _ANY_NAME if version.startswith(_GROUPS_WITH_ANY_NAME) else _NAMES.get((version, kind), SUBDOMAIN)
    return fields(required("name"), METADATA, name=name)
