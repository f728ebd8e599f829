"""What a change does to live releases and scale sets, and how to remove one safely."""

import shlex
from collections.abc import Iterator

from fleetgen.delivery.release import Release
from fleetgen.engines.arc.chart import PUBLISHED_AT
from fleetgen.engines.arc.controller import skew
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.search import find_scale_sets
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.output import Impact, ImpactKind, Removal
from fleetgen.model.regex import regex
from fleetgen.output.deployed import ClusterState, Files, documents, identity, is_applied
from fleetgen.output.impacts import NO_LONGER_RENDERED
from fleetgen.schemas.library import Library

WATCHED_KEYS = (
    *("githubConfigUrl", "runnerScaleSetName", "namespaceOverride", "scaleSetLabels", "containerMode"),
    *("serviceAccountName", "releaseName", "targetNamespace", "installed", "version", "targetRevision", "tag"),
    *("runnerGroup", "storageNamespace"),
)
_INSTALLING = regex("Application|HelmRelease|OCIRepository|githubConfigUrl")
_PAUSE = "# First pause what syncs this folder, or it puts back what you remove."
_RESUME = "# Then merge, and let it sync again."
_BY_HAND = "what installs it may install more, so take only the scale set out of that"


def rendered_scale_sets(files: Files) -> Iterator[ScaleSet]:
    store = ObjectStore(ObjectChecker(Library()))
    for path, text in files.items():
        for document in documents(path, text) if not is_applied(path) or _INSTALLING.search(text) else ():
            store.add(path, document, is_object=bool(is_applied(path) and identity(document.root)), is_checked=False)
    for scale_set in find_scale_sets(store):
        if not (scale_set.release.switched_off or scale_set.release.is_a_template or scale_set.release.is_guessed):
            yield scale_set


def _impact(scale_set: ScaleSet, kind: ImpactKind, why: str, removal: Removal | None) -> Impact:
    release = scale_set.release
    if removal and release.is_shared:
        why += f"; {_BY_HAND}"
    removal = None if release.is_guessed or release.is_shared else removal
    if scale_set.url:
        return Impact(kind, "scale set", scale_set.name, why, removal)
    return Impact(kind, "release", release.name, why, removal)  # a site may add other charts


def impacts(before: ClusterState, after: ClusterState) -> Iterator[Impact]:
    was, now = ([ScaleSet(one) for one in side.releases if isinstance(one, Release)] for side in (before, after))
    old_places = {(old.namespace, old.name) for old in was}
    by_place = {(new.namespace, new.name): new for new in now if new.url}
    moved = {(new.name, new.url): new for place, new in by_place.items() if place not in old_places}
    staying = after.ids | {release.installer for release in after.releases}
    for old in was:
        release, installer = old.release, old.release.installer
        target = installer or release.id
        new = by_place.get((old.namespace, old.name)) or moved.get((old.name, old.url))
        if new and old.url and (why := next(_reasons_to_reinstall(old, new), None)):
            lead, resuming = ((_PAUSE,), (_RESUME,)) if installer else ((), ())
            sequel = (*_upgrade(new), *resuming) if _is_another_controllers(old, new) else resuming
            reinstall = Removal(target, why, returns=target in staying, stage=0, lead=lead, sequel=sequel)
            yield _impact(old, ImpactKind.REINSTALL, why, reinstall)
            continue
        if old.url and new:
            yield from (_impact(old, ImpactKind.CAUTION, why, None) for why in _cautions(old, new))
        if release.id not in staying:
            removal = None if target in staying else Removal(target, stage=0)
            yield _impact(old, ImpactKind.REMOVAL, NO_LONGER_RENDERED, removal)
            continue
        if old.url and not new:
            why = "another name is registered, so jobs that ask for the old one wait"
            yield _impact(old, ImpactKind.REMOVAL, why, None)
        if installer and installer not in staying and release.is_shared:
            yield Impact(ImpactKind.REMOVAL, installer.kind, installer.name, f"{NO_LONGER_RENDERED}; {_BY_HAND}")
        elif installer and installer not in staying:
            why = "the release stays, and deleting the object without this patch would uninstall it"
            removal = Removal(installer, why, release.keeping_patch, stage=0)
            why = f"{NO_LONGER_RENDERED}, and pruning it would uninstall a release that stays"
            yield Impact(ImpactKind.REMOVAL, installer.kind, installer.name, why, removal)


def _reasons_to_reinstall(old: ScaleSet, new: ScaleSet) -> Iterator[str]:
    if _is_another_controllers(old, new):
        yield "the chart's version changes, and the controller deletes scale sets of another version than its own"
    if old.namespace != new.namespace:
        yield "the namespace changes, and uninstalling the old release later would delete the registration at GitHub"
    if old.release.id != new.release.id:
        yield "the release changes, and a new release cannot take over the objects of the old one"
    if old.url != new.url:
        yield "the GitHub URL changes, and a live scale set would keep its old id and not register there"
    if set(old.labels) != set(new.labels):
        yield "the labels change, and GitHub takes them only when a scale set is created"
    loses_the_hook = old.mode.value in HOOK_MODES and new.mode.value not in HOOK_MODES
    if _uses_the_charts_account(old) and (loses_the_hook or not _uses_the_charts_account(new)):
        yield "the chart's ServiceAccount goes, and an upgrade would leave it Terminating"
    if old.group.lower() != "default" and not new.values.get("runnerGroup"):
        yield "runnerGroup goes, and the controller would leave the scale set in its old group"
    if len({one.release.storage_namespace for one in (old, new)} - {None}) > 1:
        yield "the storageNamespace changes, for which Flux would uninstall the release in the middle of its jobs"


def _is_another_controllers(old: ScaleSet, new: ScaleSet) -> bool:
    return bool(old.chart_version and new.chart_version and skew(str(old.chart_version), str(new.chart_version)))


def _upgrade(new: ScaleSet) -> Iterator[str]:
    account, version = new.values["controllerServiceAccount"], str(new.release.version.data)
    chart = f"{new.release.address or PUBLISHED_AT + '/' + new.release.chart.name}-controller"
    release = str(account.get("name", default="")).removesuffix("-gha-rs-controller") or "RELEASE"
    namespace = str(account.get("namespace", default="NAMESPACE"))
    yield "# Once no scale set is left, replace the CRDs, which Helm never upgrades:"
    source = shlex.join([chart, "--version", version])
    yield f"helm show crds {source} | kubectl apply --server-side --force-conflicts -f -"
    yield "# Upgrade the controller, here or in whatever installs it:"
    yield f"helm upgrade {shlex.quote(release)} {source} --namespace {shlex.quote(namespace)} --reset-then-reuse-values"


def _cautions(old: ScaleSet, new: ScaleSet) -> Iterator[str]:
    if old.chart_version and new.chart_version and old.chart_version != new.chart_version:
        yield "the chart's version changes, and Helm never upgrades the CRDs: apply those of the controller's chart"
    if _uses_the_charts_account(new) and new.mode.value in HOOK_MODES and old.mode.value not in HOOK_MODES:
        yield "it enters a Kubernetes mode. The upgrade succeeds, and leaves the old ServiceAccount Terminating"


def _uses_the_charts_account(scale_set: ScaleSet) -> bool:
    return not scale_set.values.get("template", "spec", "serviceAccountName")
