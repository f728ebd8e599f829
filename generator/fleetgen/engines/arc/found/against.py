"""Compares a cluster's scale sets with those in files that fleetgen did not write."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fleetgen.engines import Counterparts
from fleetgen.engines.arc.found.gaps import assumptions, gaps
from fleetgen.engines.arc.found.installed import comparable, live, mounted_config_maps, paired
from fleetgen.engines.arc.found.search import found_releases
from fleetgen.engines.arc.impacts import as_deployed, rendered_releases
from fleetgen.engines.arc.releases import HelmRelease, name_of
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.originals import Originals
from fleetgen.kubernetes.applied import as_applied
from fleetgen.kubernetes.comparing import field_changes
from fleetgen.model.output import Deployed
from fleetgen.output.deployed import Files, Release, identified
from fleetgen.output.differences import ChangedField, whole
from fleetgen.schemas.library import Library

_OF_ANY_CHART = ("Application", "HelmRelease", "OCIRepository")
"""Such an object may install any chart, such as the controller's. So the output need not have it."""


def counterparts(cluster: str, rendered: Files, originals: Originals) -> Counterparts:
    files, overlays, namespace, chart_version = originals
    found = found_releases(files, namespace=namespace, chart_version=chart_version)
    theirs = [_tidied(one) for one in live(found)]
    ours = [_tidied(one) for one in rendered_releases(rendered) if one.values["githubConfigUrl"]]
    pairs = list(paired(theirs, ours))
    before, after = [_as_far_as_known(old, new) for old, new in pairs if old], list(map(as_deployed, ours))
    return Counterparts(
        before=before,
        after=after,
        fields=[one for old, new in pairs if new for one in _fields(cluster, old, new)],
        compared={one.installer for one in (*before, *after) if one.installer},
        unrelated=set(_unrelated(files, theirs)),
        gaps=list(gaps(files, overlays, found)),
        assumptions=list(assumptions([(old, new) for old, new in pairs if old and new])),
    )


def _tidied(release: HelmRelease) -> HelmRelease:
    is_an_object = release.tool in ("argocd", "flux")
    return replace(release, holder=as_applied(release.holder, Library())) if is_an_object else release


def _as_far_as_known(old: HelmRelease, new: HelmRelease | None) -> Release:
    """What their files do not state is taken to be as it is in the output."""
    theirs, ours = as_deployed(old), as_deployed(new or old)
    is_guessed = old.tool in ("values", "manifests")  # neither says which release it belongs to
    installer = theirs.installer
    if installer and ours.installer and not installer.namespace:
        installer = installer._replace(namespace=ours.installer.namespace)
    return theirs._replace(
        name=ours.name if is_guessed and _has_own_name(old, ours) else theirs.name,
        namespace=theirs.namespace or ours.namespace,
        installer=installer,
        is_guessed=is_guessed,
    )


def _has_own_name(old: HelmRelease, ours: Release) -> bool:
    """Without a runnerScaleSetName, a scale set is named after its release, so another release name would rename it."""
    return bool(old.values["runnerScaleSetName"]) or old.name == ours.name


def _fields(cluster: str, old: HelmRelease | None, new: HelmRelease) -> Iterator[ChangedField]:
    for change in field_changes(*comparable(old, new)) if old else [whole(is_new=True)]:
        yield ChangedField(cluster, "scale set", name_of(new), change, new.holder.document.fallback.file)


def _unrelated(files: ForeignFiles, releases: Sequence[HelmRelease]) -> Iterator[Deployed]:
    objects = [document.root for document in files.objects]
    mounted = dict(identified(mounted_config_maps(objects, releases)))
    for one, _ in identified(objects):
        if one.kind in _OF_ANY_CHART or (one.kind == "ConfigMap" and one not in mounted):
            yield one
