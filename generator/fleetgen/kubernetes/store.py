"""One cluster's documents, held as its API server would hold them: checked, and found by kind and name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.unknowns import Unknowns
from fleetgen.kubernetes.namespace_limits import above_a_default, charges, limit_findings, quota_findings, with_defaults
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.pod_shape import pod_shape
from fleetgen.kubernetes.pod_validation import (
    has_valid_constraints,
    has_valid_variables,
    pod_findings,
    without_variables,
)
from fleetgen.kubernetes.provenance import Provenance
from fleetgen.kubernetes.shown import Shown, shown_by
from fleetgen.model.finding import Finding, FindingError, Origin, RefusedError, Subject
from fleetgen.model.mappings import grouped, key_of
from fleetgen.model.output import APPLIED
from fleetgen.model.pod import PodShape

RBAC = "rbac.authorization.k8s.io"
STAND_IN_IMAGE = "stand-in"
"""The image of a container whose real image a workflow or a controller chooses."""


class StoredObject(Struct, frozen=True):
    path: str
    """The path of its file."""
    root: Fragment
    is_existing: bool = False
    """Whether it is in the cluster already, and not rendered."""

    @property
    def kind(self) -> str:
        """The kind after its API group, if it has one, such as `batch/Job`."""
        return f"{self.root.get('apiVersion').rpartition('/')[0]}/{self.root.get('kind')}".lstrip("/")

    @property
    def name(self) -> str:
        name: str = self.root.get("metadata", "name")
        return name

    @property
    def namespace(self) -> str:
        return str(self.root.get("metadata", "namespace") or "default")

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.root.document.owners


class CreatedPod(Struct, frozen=True):
    """A pod as it gets created, with the defaults of the namespace's LimitRanges."""

    namespace: str
    role: str
    root: Fragment


class ObjectStore(Provenance):
    """It is filled with what a project renders. `foreign.repository` fills one with the files of other tools."""

    is_whole = True
    """Whether it has all that is deployed, each object in its namespace, and nothing else."""

    name: str | None = None
    """Set if a repository has several clusters: the folders from which this one is deployed."""

    def __init__(self, checker: ObjectChecker) -> None:
        self.checker = checker
        self.unknowns = Unknowns()
        self.given: dict[str, str | None] = {}
        """The `namespace` and the `version` of the releases that state none."""
        self.found_values: list[Fragment] = []
        """The values of each release that was found."""
        self.findings: list[Finding] = []
        self.files: dict[str, list[Document]] = {}
        self.applied: list[StoredObject] = []
        """The rendered objects that go to the cluster itself."""
        self.beside: list[Fragment] = []
        """All the objects that other tools deploy."""
        self.pods: list[CreatedPod] = []
        self.shapes: list[PodShape] = []
        """Those of all pods that were created or read."""
        self.judged: list[Subject] = []
        """The subjects that were judged during extraction. Only the rules across clusters still need them."""
        self.missed: set[tuple[str, str]] = set()
        """The kinds and names of the objects whose absence is already an error."""
        self._objects: dict[str, dict[tuple[str, str], StoredObject]] = {}
        self._shown: list[Shown] | None = None
        self._others: list[tuple[str, Fragment]] = []
        self._refused: set[tuple[str, str]] = set()
        self._limits: dict[str, list[Fragment]] = {}

    def add(self, path: str, document: Document, *, is_object: bool, is_checked: bool = True) -> None:
        self.files.setdefault(path, []).append(document)
        if not is_object:
            self._others.append((path, document.root))
            return
        stored = StoredObject(path, document.root)
        if path.startswith(APPLIED):
            self.applied.append(stored)
        if is_checked and (findings := self.checker.object_findings(stored.root)):
            self.report(findings, document.owners)
            self._refused.add((str(stored.root.get("kind")), str(stored.name)))
            return
        self._keep(stored)

    def has_one_like(self, root: Fragment) -> bool:
        """Whether an object of the same kind, namespace and name is stored."""
        stored = StoredObject("", root)
        return (stored.namespace, stored.name) in self._objects.get(stored.kind, {})

    def add_existing(self, document: Document, *, is_valid: bool) -> None:
        stored = StoredObject(document.fallback.file, document.root, is_existing=True)
        if is_valid:
            self._keep(stored)
        else:
            self._refused.add((stored.root.get("kind"), stored.name))

    def _keep(self, stored: StoredObject) -> None:
        self._objects.setdefault(kind := stored.kind, {})[stored.namespace, stored.name] = stored
        if kind == "LimitRange":
            self._limits.setdefault(stored.namespace, []).extend(stored.root["spec"]["limits"])

    @property
    def has_errors(self) -> bool:
        """If there are errors, an object that seems to be missing may only have been refused."""
        return any(finding.is_error for finding in self.findings)

    def of_kind(self, kind: str) -> list[StoredObject]:
        return list(self._objects.get(kind, {}).values())

    def rendered(self, kind: str) -> list[StoredObject]:
        return [one for one in self.of_kind(kind) if not one.is_existing]

    def existing(self, *kinds: str) -> list[StoredObject]:
        """The existing objects of these kinds, in any API group."""
        groups = (objects for kind, objects in self._objects.items() if kind.rpartition("/")[2] in kinds)
        return [one for objects in groups for one in objects.values() if one.is_existing]

    def find(self, kind: str, name: str, namespace: str = "default") -> StoredObject | None:
        """Raises RefusedError if such an object was refused for its faults."""
        if (kind.rpartition("/")[2], name) in self._refused:
            raise RefusedError
        return self._objects.get(kind, {}).get((namespace, name))

    def written(self, kind: str) -> list[StoredObject]:
        """The objects of a kind that the user deploys, as opposed to those that a cluster has anyway."""
        return self.rendered(kind)

    def deployed(self, kind: str) -> list[StoredObject]:
        """Those that are written, but for mere examples and for what may be patched in any way."""
        return self.written(kind)

    def of_other_tools(self) -> "ObjectStore":
        """A store in which the objects that are `beside` count as written."""
        other = ObjectStore(self.checker)
        for root in self.beside:
            other._keep(StoredObject(root.document.fallback.file, root))
        return other

    def shown(self) -> list[Shown]:
        """What may be referred to. Built-in templates get their names right, and nothing names a pool."""
        if self._shown is None:
            self._shown = list(self._all_shown())
        return self._shown

    def _all_shown(self) -> Iterator[Shown]:
        own = (stored.root for stored in self.applied if stored.root.document.template)
        nameable = (root for root in own if not str(root.get("apiVersion")).startswith("karpenter."))
        return (shown for root in (*nameable, *self.beside) for shown in shown_by(root))

    def documents(self) -> Iterator[tuple[str, Fragment]]:
        """The documents that are not objects, such as a helmfile, each with its file."""
        return iter(self._others)

    def unclaimed(self) -> Iterator[tuple[str, list[Fragment], bool]]:
        """The files of such documents that no release has asked for yet, and whether the user named each."""
        own = (pair for pair in self._others if pair[1].document.template and not pair[0].startswith("values/"))
        asked_for = {values.document for values in self.found_values}
        return ((path, roots, False) for path, roots in grouped(own).items() if roots[0].document not in asked_for)

    def find_near(self, asker: Fragment, kind: str, name: str, namespace: str | None) -> StoredObject | None:
        """The object that `asker` refers to."""
        return self.find(kind, name, namespace or "default")

    def values_file(self, asker: Fragment, path: str, *, from_the_top: bool = False) -> list[Fragment]:
        """The documents of a file that `asker` names, from its own folder or from the top of the repository.

        Here the end of the path decides, since the way to the cluster's folder depends on the site's repository.
        """
        steps = path.split("/")
        ends = ("/".join(steps[start:]) for start in range(len(steps)))
        return [document.root for document in next(filter(None, map(self.files.get, ends)), ())]

    def report_unread(self, finding: Finding, owners: tuple[Origin, ...] = ()) -> None:
        """Reports why a release, or a part of it, is not read."""
        self.report([finding], owners)

    def report(self, findings: Iterable[Finding], owners: tuple[Origin, ...]) -> None:
        self.findings += (replace(finding, owners=owners) for finding in findings)

    @contextmanager
    def reading(self, owners: tuple[Origin, ...]) -> Iterator[None]:
        """Reports an error that is raised in the block, so that the other documents are still read."""
        try:
            yield
        except FindingError as error:
            self.report([error.finding], owners)
        except RefusedError as error:
            self.report(error.findings, owners)

    def require_valid(self, part: Fragment, schema: str) -> None:
        if findings := self.checker.schema_findings(part, schema):
            raise RefusedError(findings)

    def read_pod(self, template: Fragment, namespace: str, *, role: str) -> PodShape:
        """Reads a pod that only takes room, and does not check it."""
        pod = self._with_defaults(template, namespace, role)
        shape = pod_shape(pod, role=role, main="", namespace=namespace, has_limit_range=namespace in self._limits)
        self.shapes.append(shape)
        return shape

    def create_pod(self, template: Fragment, namespace: str, *, role: str, main: str) -> PodShape:
        """Takes a pod through admission. What the API server would refuse in it is reported."""
        pod = self._with_defaults(template, namespace, role)
        if refusals := list(above_a_default(template, self._limits.get(namespace, []))):
            raise RefusedError(refusals)
        self.pods.append(CreatedPod(namespace, role, pod))
        self.shapes.append(shape := self._shape(pod, namespace, role, main))
        quotas = (one.root for one in self.of_kind("ResourceQuota") if one.is_existing and one.namespace == namespace)
        if found := tuple(charge for quota in quotas for charge in charges(pod, shape, quota)):
            shape = replace(shape, charges=found)
            self.report(quota_findings(pod, shape), template.document.owners)
        return shape

    def _with_defaults(self, template: Fragment, namespace: str, role: str) -> Fragment:
        if not template.get("spec", "containers"):
            raise FindingError(
                "missing-key/containers", f"{role} has no containers", template.at("spec"), "add a container"
            )
        return with_defaults(template, self._limits.get(namespace, []))

    def _shape(self, pod: Fragment, namespace: str, role: str, main: str) -> PodShape:
        limits = self._limits.get(namespace, [])
        key = (role, main, namespace, key_of([without_variables(pod), *(item.data for item in limits)]))
        if (known := self.checker.valid_pods.get(key)) and has_valid_variables(pod):
            return replace(known, source=pod)
        findings = list(pod_findings(pod))
        is_refused = any(finding.is_error for finding in findings)
        if is_refused and not has_valid_constraints(pod):
            raise RefusedError(findings)
        try:
            shape = pod_shape(pod, role=role, main=main, namespace=namespace, has_limit_range=bool(limits))
        except FindingError as error:
            raise RefusedError(findings if is_refused else [error.finding]) from None
        findings += () if is_refused else limit_findings(pod, shape, limits)
        if findings:
            self.report(findings, pod.document.owners)
        else:
            self.checker.valid_pods.keep(key, shape)
        return shape
