"""Follows each name to what it names. Only what the files contradict is reported: the rest may be made by hand."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from fleetgen.documents.unknowns import is_unknown, is_vague
from fleetgen.kubernetes.rbac import bound_accounts
from fleetgen.kubernetes.references import Contents, ObjectName, Reference, named
from fleetgen.kubernetes.shown import NAMESPACE, SERVICE_ACCOUNT, Shown
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Related
from fleetgen.model.mappings import grouped
from fleetgen.model.regex import regex
from fleetgen.model.text import listed, nearest, quoted, suggestion
from fleetgen.project.deployment import Deployment
from fleetgen.rules.registry import WARNING, finding, rule

_OF_FLUX = ("HelmRelease", "HelmRepository", "OCIRepository")
_A_STAND_IN = regex("template|example|sample")
_USUAL_CLASSES = (
    *("openebs-hostpath", "local-path", "longhorn", "ceph-block", "ceph-filesystem", "rook-ceph-block", "nfs-client"),
    *("standard-rwo", "standard-rwx", "premium-rwo", "premium-rwx", "managed-csi", "managed-premium", "azurefile"),
)
_A_TYPO = 0.88
_MOST_COMPARED = 200


@rule("broken-reference", WARNING, on=Deployment)
def broken_reference(deployment: Deployment) -> Iterator[Finding]:
    """A name leads to nothing, by what the files show: the object has another name or namespace, lacks the key that is
    read from it, or is not deployed. An object that the files do not show at all is taken to be made by hand.

    Correct the name, or the object that was meant.
    """
    contents, store = deployment.contents, deployment.contents.store
    if not store or (store.is_whole and not store.shown()):
        return
    every = store.shown()
    references = [*contents.references(), *_of_tools_and_bindings(contents, every)]
    used = grouped(((reference.target.kind, reference.target.name), reference) for reference in references)
    by_kind, created = grouped((shown.kind, shown) for shown in every), set(contents.creates())
    by_name = grouped(((shown.kind, str(shown.name.data)), shown) for shown in every)
    reported: set[str] = set()
    for reference in references:
        kind, name = reference.target.kind, reference.target.name
        if kind == NAMESPACE or is_vague(name) or (kind, name) in store.missed:
            continue
        if called := by_name.get((kind, name)):
            found = None if store.is_left_out(reference.source) else _fault_of(reference, called)
        elif reference.target in created or any(_may_be_called(shown, name) for shown in by_kind.get(kind, ())):
            continue
        else:
            unused = [shown for shown in by_kind.get(kind, ()) if not _is_taken(shown, used, reference)]
            found = _under_another_name(reference, unused[:_MOST_COMPARED], store)
        if found and found.message not in reported:
            reported.add(found.message)
            yield replace(found, owners=reference.source.document.owners)


def _of_tools_and_bindings(contents: Contents, every: Sequence[Shown]) -> Iterator[Reference]:
    for chart in contents.charts:
        yield from chart.needed_by_its_tool()
    accounts = {pod.root.get("spec", "serviceAccountName") for pod in contents.pods}
    for binding, subject in bound_accounts(every):
        if str(subject.get("name")) in accounts:
            role, namespace = binding.root["roleRef"], binding.namespace or ""
            yield from named(str(role.get("kind")), role["name"], namespace)
            yield from named(SERVICE_ACCOUNT, subject["name"], str(subject.get("namespace", default=namespace)))


def _is_taken(shown: Shown, used: Mapping[tuple[str, str], Sequence[Reference]], reference: Reference) -> bool:
    """One that has just the keys that are needed may be mounted for another purpose as well."""
    users = used.get((shown.kind, str(shown.name.data)), ())
    return any(user.key_sets for user in users) if reference.key_sets and shown.keys else bool(users)


def _may_be_called(shown: Shown, name: str) -> bool:
    """A placeholder in its name may stand for anything."""
    own = str(shown.name.data)
    return is_unknown(own) and name.startswith(re.split("[$<{]", own)[0]) and name.endswith(re.split("[>}]", own)[-1])


def _namespace_of(target: ObjectName) -> str | None:
    """What has no namespace in the files is given `default`."""
    return None if target.namespace in (None, "", "default") or is_vague(target.namespace) else target.namespace


def _fault_of(reference: Reference, called: Sequence[Shown]) -> Finding | None:
    kind, name, namespace = reference.target.kind, reference.target.name, _namespace_of(reference.target)
    if not (there := [shown for shown in called if shown.may_be_in(namespace)]):
        return finding(
            f"the {kind} {name} is looked for in the namespace {namespace}, and is in {called[0].namespace}",
            at=reference.source.at(),
            related=[Related(called[0].name.at(), f"in {called[0].namespace}")],
            hint=f"deploy it in {namespace} too, or name its namespace here if this field has one",
        )
    if all(shown.obstacle for shown in there) and (obstacle := there[0].obstacle):
        message = f"there is no {kind} {name}, since {obstacle.reason}"
        related = [Related(obstacle.origin, "here")]
        return finding(message, at=reference.source.at(), related=related, hint=obstacle.hint)
    if any(_has_the_keys(shown, reference) for shown in there):
        return None
    keys, related = there[0].keys or (), [Related(there[0].name.at(), f"the {kind}")]
    if key := reference.key:
        message = f"the {kind} {name} has no key {quoted(str(key.data))}"
        return finding(message, at=key.at(), related=related, hint=suggestion(str(key.data), keys))
    wanted = ", or ".join(listed(some) for some in reference.key_sets)
    message = f"the {kind} {name} has {listed(sorted(keys), limit=4)}, and needs {wanted}"
    return finding(message, at=reference.source.at(), related=related, hint="give its keys those names")


def _has_the_keys(shown: Shown, reference: Reference) -> bool:
    if shown.keys is None:
        return True
    if reference.key:
        return reference.key.data in shown.keys or is_vague(str(reference.key.data))
    return not reference.key_sets or any(shown.keys.issuperset(some) for some in reference.key_sets)


def _under_another_name(reference: Reference, unused: Sequence[Shown], store: ObjectStore) -> Finding | None:
    """An object that nothing refers to was meant if its name is nearly the same, or if it lies beside and would do."""
    kind, name, namespace = reference.target.kind, reference.target.name, _namespace_of(reference.target)
    fitting = {
        str(shown.name.data): shown
        for shown in unused
        if shown.may_be_in(namespace) and _has_the_keys(shown, reference)
    }
    beside = [
        other
        for other, shown in fitting.items()
        if store.are_together(reference.source, shown.root) and _resembles(shown, reference)
    ]
    others = (other for other in fitting if not _is_a_variant(other, name))
    meant = beside[0] if beside else nearest(name, others, _A_TYPO)
    is_of_flux = kind in _OF_FLUX and name != "flux-system" and not store.is_left_out(reference.source)
    if meant is None and is_of_flux and store.shows_all_of_flux():
        hint = suggestion(name, fitting, "correct the name, or add that object")
        return finding(f"Flux syncs no {kind} called {name}", at=reference.source.at(), hint=hint)
    if kind == "StorageClass" and not meant and (usual := _usual_class(name)):
        message = f"no StorageClass in these files is called {name}, and {usual} is a usual one"
        return finding(message, at=reference.source.at(), hint=f"did you mean {usual}?")
    if meant is None or _A_STAND_IN.search(meant) or store.may_be_made_by_a_program(name):
        return None
    return finding(
        f"no {kind} in these files is called {name}, and there is one called {meant}",
        at=reference.source.at(),
        related=[Related(fitting[meant].name.at(), "probably meant")],
        hint=f"write {meant}, or rename that {kind}",
    )


def _usual_class(name: str) -> str | None:
    """Charts and clouds make these, so the files seldom show them. A longer name is a class of its own."""
    usual = nearest(name, (usual for usual in _USUAL_CLASSES if abs(len(usual) - len(name)) < 2), _A_TYPO)
    return None if name in _USUAL_CLASSES else usual


def _resembles(shown: Shown, reference: Reference) -> bool:
    if shown.keys is not None and (reference.key or reference.key_sets):
        return True
    ours, theirs = (set(re.split("[-_.]", str(name))) for name in (reference.target.name, shown.name.data))
    return 2 * len(ours & theirs) > len(ours | theirs)


def _is_a_variant(name: str, other: str) -> bool:
    """`cache-1` is no slip for `cache-2`."""
    return re.sub("[0-9]+", "", name) == re.sub("[0-9]+", "", other)
