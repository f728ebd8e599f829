"""Checks the output against a live cluster: first that what it needs exists, and then with dry runs."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.references import ADMITTED_WITH, Contents, ObjectName, Reference
from fleetgen.kubernetes.shown import NAMESPACE, SECRET
from fleetgen.kubernetes.store import CreatedPod, StoredObject
from fleetgen.live.kubectl import Answer, Kubectl, Outcome, Verb
from fleetgen.live.refusals import may_be_about_a_stand_in, refusal
from fleetgen.model.finding import Finding, Severity, not_checked
from fleetgen.model.mappings import grouped
from fleetgen.model.regex import regex
from fleetgen.model.text import counted

_CALLS_AT_ONCE, _MOST_IN_A_CALL = 6, 40
_POD_NAME = "fleetgen-dry-run"
_POSSIBLE_NAME = regex(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Key = TypeVar("_Key", bound=Hashable)


class _Trial(NamedTuple):
    """One dry run."""

    what: str
    verb: Verb
    namespace: str
    data: dict[str, Any]
    roots: list[Fragment]
    """All the objects or pods that have this same content."""


class Inquiry:
    def __init__(self, kubectl: Kubectl, contents: Contents) -> None:
        self.findings: list[Finding] = []
        self.answered = 0
        """How many dry runs the server has given a verdict on."""
        self._kubectl, self._contents = kubectl, contents
        self._created = set(contents.creates())
        self._absent: set[ObjectName] = set()
        self._unchecked: dict[tuple[str, str], list[Fragment]] = {}

    def run(self) -> None:
        self._kubectl.kinds("v1")  # alone, so that a login happens once, and a failure is met once
        lacking = self._check_kinds()
        self._check_references()
        objects = (one for one in self._contents.objects if _kind_of(one) not in lacking)
        self._try([*map(_object_trial, objects), *self._pod_trials()])
        for (why, hint), roots in self._unchecked.items():
            message = f"{counted(len(roots), 'check')} against the cluster could not be made: {why}"
            self.findings.append(not_checked("live-cluster", message, roots[0].at(), hint))

    def _check_kinds(self) -> set[tuple[str, str]]:
        """Reports the kinds that the server does not have, and returns them."""
        wanted = {_kind_of(one): one.root["kind"] for one in reversed(self._contents.objects)}
        wanted |= {kind: source for chart in self._contents.charts for kind, source in chart.kinds.items()}
        versions = sorted({version for version, _ in wanted})
        served = dict(zip(versions, _in_parallel(self._kubectl.kinds, versions), strict=True))
        definitions = (one.root for one in self._contents.objects if one.root.get("kind") == "CustomResourceDefinition")
        defined = {(one.get("spec", "group"), one.get("spec", "names", "kind")) for one in definitions}
        lacking = {(version, kind) for version, kind in wanted if kind not in (served[version] or ())}
        for version, kind in sorted(lacking):
            source = wanted[version, kind]
            if served[version] is None:
                self._skip(source, f"the server does not say which kinds {version} has", "try again later")
            elif (version.partition("/")[0], kind) in defined:
                self._skip(source, f"the CRD of {kind} is not applied yet", "apply it, and check again")
            else:
                hint = "install the CRD and its controller, in a version that has this kind"
                self.findings.append(
                    Finding("missing-in-cluster", f"the cluster has no kind {kind} in {version}", source.at(), hint)
                )
        return lacking

    def _check_references(self) -> None:
        references = grouped((reference.target, reference) for reference in self._contents.references())
        # Admission needs these now, so it matters whether they are there even if the output creates them.
        wanted = [
            one for one in references if one not in self._created or one.kind in (NAMESPACE, *ADMITTED_WITH.values())
        ]
        possible = [one for one in wanted if _POSSIBLE_NAME.fullmatch(one.name)]
        answers = dict(_in_batches(possible, lambda one: (one.kind, one.namespace), self._look_up))
        for target in wanted:
            outcome, said = answers.get(target, Answer(Outcome.ABSENT))
            if outcome is Outcome.UNKNOWN:
                self._skip_unanswered(references[target][0].source, said)
            elif outcome is Outcome.ABSENT:
                self._absent.add(target)
                self.findings += _missing(references[target]) if target not in self._created else ()

    def _look_up(self, targets: Sequence[ObjectName]) -> list[Answer]:
        return self._kubectl.look_up(targets[0].kind, targets[0].namespace, [one.name for one in targets])

    def _pod_trials(self) -> Iterator[_Trial]:
        alike = grouped(((pod.namespace, json.dumps(pod.root.data)), pod) for pod in self._contents.pods)
        for number, pods in enumerate(alike.values()):
            first = pods[0]
            yield _Trial(first.role, "create", first.namespace, self._pod(first, number), [one.root for one in pods])

    def _pod(self, pod: CreatedPod, number: int) -> dict[str, Any]:
        """Leaves out references to absent objects. Those are reported or not created yet, and would hide other
        refusals.
        """
        spec = dict(pod.root.get("spec"))
        for field, kind in ADMITTED_WITH.items():
            if field in spec and ObjectName.of(kind, spec[field], pod.namespace) in self._absent:
                del spec[field]
        metadata = {key: pod.root.get("metadata", key, default={}) for key in ("labels", "annotations")}
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata | {"name": f"{_POD_NAME}-{number}"},
            "spec": spec,
        }

    def _try(self, trials: list[_Trial]) -> None:
        possible = []
        for trial in trials:
            if (namespace := ObjectName(NAMESPACE, trial.namespace)) in self._absent:
                self._skip(trial.roots[0], f"{namespace} does not exist yet", "create it, and check again")
            else:
                possible.append(trial)
        for trial, (outcome, said) in _in_batches(possible, lambda one: (one.verb, one.namespace), self._dry_run):
            self.answered += outcome is not Outcome.UNKNOWN
            if outcome is Outcome.UNKNOWN:
                self._skip_unanswered(trial.roots[0], said)
            elif may_be_about_a_stand_in(trial.roots[0], said):
                why = "a policy refuses the stand-in for an image that a workflow or a controller chooses"
                self._skip(trial.roots[0], why, "make sure that the policy allows the real images")
            elif outcome in (Outcome.REFUSED, Outcome.ABSENT):
                self.findings += (refusal(trial.what, root, said) for root in trial.roots)

    def _dry_run(self, trials: Sequence[_Trial]) -> list[Answer]:
        return self._kubectl.dry_run(trials[0].verb, trials[0].namespace, [one.data for one in trials])

    def _skip(self, source: Fragment, why: str, hint: str) -> None:
        self._unchecked.setdefault((why, hint), []).append(source)

    def _skip_unanswered(self, source: Fragment, said: str) -> None:
        """Drops the object's name from the reason, so that all objects of a kind share one finding."""
        why = re.sub(r'^[\w.]+ (?:"[^"]*" )?is forbidden: ', "", said)
        self._skip(source, why, "check again with an account that may do this, or when the server can answer")


def _kind_of(one: StoredObject) -> tuple[str, str]:
    return one.root.get("apiVersion"), one.root.get("kind")


def _object_trial(one: StoredObject) -> _Trial:
    """Applying a Secret would read it, and an existing Job cannot be changed, so these are tried with `create`."""
    kind = one.root.get("kind")
    verb: Verb = "create" if kind in (SECRET, "Job", "JobSet") else "apply"
    return _Trial(f"the {kind} {one.name}", verb, one.namespace, one.root.data, [one.root])


def _missing(references: list[Reference]) -> Iterator[Finding]:
    target = references[0].target
    message, hint = f"{target} does not exist", "create it, or correct the name"
    for one in references[:1] if target.kind == NAMESPACE else references:
        rule, severity = (
            ("missing-in-cluster", Severity.ERROR) if one.is_required else ("cluster-warns", Severity.WARNING)
        )
        yield Finding(rule, message, one.source.at(), hint, severity, owners=one.source.document.owners)


def _in_batches(
    items: Iterable[_Item], key: Callable[[_Item], Hashable], ask: Callable[[Sequence[_Item]], list[Answer]]
) -> Iterator[tuple[_Item, Answer]]:
    """Items with the same key can share a call."""
    groups = grouped((key(item), item) for item in items).values()
    batches = [group[at : at + _MOST_IN_A_CALL] for group in groups for at in range(0, len(group), _MOST_IN_A_CALL)]
    return zip(chain(*batches), chain(*_in_parallel(ask, batches)), strict=True)


def _in_parallel(call: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        return list(pool.map(call, items))
