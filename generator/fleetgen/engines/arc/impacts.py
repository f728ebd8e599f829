"""What a change does to live releases and scale sets, and how to remove one safely."""

import re
from collections.abc import Iterator

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.releases import HelmRelease, charts_of, helm_releases
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.impact import Impact, ImpactKind
from fleetgen.model.output import APPLIED, ARGO_CD, Deployed, Removal
from fleetgen.model.version import parse_version
from fleetgen.output.deployed import ClusterState, Files, Release, documents, identified, is_applied, objects_in
from fleetgen.output.impacts import NO_LONGER_RENDERED
from fleetgen.schemas.library import Library

WATCHED_KEYS = (
    *("githubConfigUrl", "runnerScaleSetName", "namespaceOverride", "scaleSetLabels", "containerMode"),
    *("serviceAccountName", "releaseName", "targetNamespace", "installed", "version", "targetRevision", "tag"),
)
_INSTALLING = re.compile("Application|HelmRelease|OCIRepository|githubConfigUrl")
_BY_HAND = "what installs it may install more, so take only the scale set out of that"
_KEEPING_THE_RELEASE = {"HelmRelease": '{"spec":{"suspend":true}}', "Application": '{"metadata":{"finalizers":null}}'}
"""Flux uninstalls nothing for a HelmRelease that is suspended, nor Argo CD for an Application without its finalizer."""


def rendered_releases(files: Files) -> Iterator[HelmRelease]:
    store = ObjectStore(ObjectChecker(Library()))
    for path, text in files.items():
        for document in documents(path, text) if not is_applied(path) or _INSTALLING.search(text) else ():
            store.add(path, document, is_object=False)
            if is_applied(path) and any(identified([document.root])):
                store.add_existing(document, is_valid=True)
    return (release for release in helm_releases(store) if not release.switched_off)


def as_deployed(release: HelmRelease) -> Release:
    holders = identified([release.holder] if release.tool in ("argocd", "flux") else [])
    namespace, version = (str(part.get(default="")) for part in (release.namespace, release.version))
    sources = charts_of(StoredObject("", release.holder)) if release.tool == "argocd" else ()
    is_shared = len(sources) > 1 or release.parent is not None
    return Release(release.name, namespace, version, release.values, next(iter(dict(holders)), None), False, is_shared)


def moved_applications(removed: Files, files: Files) -> list[Deployed]:
    """The objects that move from manifests/ to argocd/. A tool that syncs only manifests/ would see a removal."""
    central = [path for path in files if path.startswith(ARGO_CD)]
    left = objects_in(removed, (path for path in removed if central and path.startswith(APPLIED)))
    arrived = objects_in(files, central if left else ())
    return [one for one in left if one in arrived]


class _ScaleSet(Struct, frozen=True):
    release: Release
    name: str
    namespace: str
    url: str

    @classmethod
    def of(cls, release: Release) -> "_ScaleSet":
        values = release.values
        name, namespace = values.get("runnerScaleSetName"), values.get("namespaceOverride")
        url = str(values.get("githubConfigUrl", default="")).rstrip("/").lower()
        return cls(release, str(name or release.name), str(namespace or release.namespace), url)

    @property
    def place(self) -> tuple[str, str]:
        return self.namespace, self.name

    def impact(self, kind: ImpactKind, why: str, removal: Removal | None) -> Impact:
        if removal and self.release.is_shared:
            why += f"; {_BY_HAND}"
        removal = None if self.release.is_guessed or self.release.is_shared else removal
        if self.url:
            return Impact(kind, "scale set", self.name, why, removal)
        return Impact(kind, "release", self.release.name, why, removal)  # a site may add other charts


def impacts(before: ClusterState, after: ClusterState) -> Iterator[Impact]:
    was, now = (list(map(_ScaleSet.of, side.releases)) for side in (before, after))
    old_places, by_place = {one.place for one in was}, {one.place: one for one in now if one.url}
    moved = {(one.name, one.url): one for one in now if one.url and one.place not in old_places}
    staying = after.ids | {release.installer for release in after.releases}
    for old in was:
        release, installer = old.release, old.release.installer
        target = installer or release.id
        new = by_place.get(old.place) or moved.get((old.name, old.url))
        if why := old.url and new and next(_reasons_to_reinstall(old, new), None):
            yield old.impact(ImpactKind.REINSTALL, why, Removal(target, why, returns=target in staying, stage=0))
            continue
        if release.id not in staying:
            removal = None if target in staying else Removal(target, stage=0)
            yield old.impact(ImpactKind.REMOVAL, NO_LONGER_RENDERED, removal)
            continue
        if old.url and not new:
            yield old.impact(
                ImpactKind.REMOVAL, "another name is registered, so jobs that ask for the old one wait", None
            )
        if installer and installer not in staying and release.is_shared:
            yield Impact(ImpactKind.REMOVAL, installer.kind, installer.name, f"{NO_LONGER_RENDERED}; {_BY_HAND}")
        elif installer and installer not in staying:
            why = "the release stays, and deleting the object without this patch would uninstall it"
            removal = Removal(installer, why, _KEEPING_THE_RELEASE[installer.kind], stage=0)
            why = f"{NO_LONGER_RENDERED}, and pruning it would uninstall a release that stays"
            yield Impact(ImpactKind.REMOVAL, installer.kind, installer.name, why, removal)


def _reasons_to_reinstall(old: _ScaleSet, new: _ScaleSet) -> Iterator[str]:
    was, now = old.release.values, new.release.values
    if old.namespace != new.namespace:
        yield "the namespace changes, and uninstalling the old release later would delete the registration at GitHub"
    if old.release.id != new.release.id:
        yield "the release changes, and a new release cannot take over the objects of the old one"
    if old.url != new.url:
        yield "the GitHub URL changes, and a live scale set would keep its old id and not register there"
    if _labels(was) != _labels(now):
        yield "the labels change, and GitHub takes them only when a scale set is created"
    if _uses_the_charts_account(was) and (not _uses_the_charts_account(now) or (_has_hook(was) and not _has_hook(now))):
        yield "the chart's ServiceAccount goes, and an upgrade would leave it Terminating"
    versions = [parse_version(one.release.version) for one in (old, new)]
    if len({version[:2] for version in versions if version}) > 1:
        yield "the chart's major.minor changes; uninstall, then change the controller to that version, then apply"


def _labels(values: Fragment) -> set[str]:
    return {str(label.data) for label in values["scaleSetLabels"]}


def _uses_the_charts_account(values: Fragment) -> bool:
    return not values.get("template", "spec", "serviceAccountName")


def _has_hook(values: Fragment) -> bool:
    return values.get("containerMode", "type") in HOOK_MODES
