"""Compares a cluster's scale sets with those in files that fleetgen did not write."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fleetgen.delivery import live
from fleetgen.delivery.gaps import gaps
from fleetgen.delivery.release import Release
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines import Counterparts
from fleetgen.engines.arc.comparing import comparable, paired
from fleetgen.engines.arc.impacts import rendered_scale_sets
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.search import find_scale_sets
from fleetgen.foreign.repository import Repository
from fleetgen.kubernetes.applied import as_applied
from fleetgen.kubernetes.comparing import field_changes
from fleetgen.model.output import Deployed
from fleetgen.model.text import listed
from fleetgen.output.deployed import Files, identified
from fleetgen.output.differences import ChangedField, whole
from fleetgen.schemas.library import Library

_OF_ANY_CHART = ("Application", "HelmRelease", "OCIRepository")
"""Such an object may install any chart, such as the controller's. So the output need not have it."""


def counterparts(cluster: str, rendered: Files, repository: Repository) -> Counterparts:
    found = list(find_scale_sets(repository))
    theirs = list(map(_tidied, live(found)))
    ours = [_tidied(scale_set) for scale_set in rendered_scale_sets(rendered) if scale_set.url]
    pairs = list(paired(theirs, ours))
    before, after = [_as_far_as_known(old, new or old) for old, new in pairs if old], [new.release for new in ours]
    return Counterparts(
        before=before,
        after=after,
        fields=[field for old, new in pairs if new for field in _fields(cluster, old, new)],
        compared={release.installer for release in (*before, *after) if release.installer},
        unrelated=set(_unrelated(repository, theirs)),
        gaps=[*gaps(repository, [scale_set.release for scale_set in found]), *_taken_as_unset(theirs)],
        assumptions=list(_assumptions([(old, new) for old, new in pairs if old and new])),
    )


def _taken_as_unset(scale_sets: Sequence[ScaleSet]) -> Iterator[str]:
    """The chart would ignore a placeholder in these places, but not what is filled in for it."""
    for values in (scale_set.values for scale_set in scale_sets):
        mode = values["containerMode"]
        parts = (values, values["minRunners"], values["maxRunners"], mode, mode["type"])
        yield from (f"the value that a template fills in at {part.at()}" for part in parts if is_unknown(part.data))


def _tidied(scale_set: ScaleSet) -> ScaleSet:
    release = scale_set.release
    return ScaleSet(replace(release, holder=as_applied(release.holder, Library()))) if release.installer else scale_set


def _as_far_as_known(old: ScaleSet, new: ScaleSet) -> Release:
    """What their files do not state is taken to be as it is in the output.

    Without a runnerScaleSetName, a scale set is named after its release, so another release name would rename it.
    """
    theirs, ours, installer = old.release, new.release, old.release.installer
    if installer and ours.installer and not installer.namespace:
        installer = installer._replace(namespace=ours.installer.namespace)
    name = ours.name if theirs.is_guessed and old.values["runnerScaleSetName"] else theirs.name
    return replace(theirs, name=name, namespace=theirs.namespace or ours.namespace, installer=installer)


def _fields(cluster: str, old: ScaleSet | None, new: ScaleSet) -> Iterator[ChangedField]:
    for change in field_changes(*comparable(old, new)) if old else [whole(is_new=True)]:
        yield ChangedField(cluster, "scale set", new.name, change, new.release.file)


def _unrelated(repository: Repository, scale_sets: Sequence[ScaleSet]) -> Iterator[Deployed]:
    objects = [document.root for document in repository.source.objects]
    config_maps = [stored.root for stored in repository.written("ConfigMap")]
    mounted = dict(identified(root for scale_set in scale_sets for root in scale_set.mounted(config_maps)))
    for found, _ in identified(objects):
        if found.kind in _OF_ANY_CHART or (found.kind == "ConfigMap" and found not in mounted):
            yield found


def _assumptions(pairs: Sequence[tuple[ScaleSet, ScaleSet]]) -> Iterator[str]:
    """Clauses about what the files do not state. A pair has their scale set and the one in the output."""
    names: dict[str, list[str]] = {}
    for old, new in pairs:
        theirs, ours = old.release, new.release
        if theirs.is_guessed and ours.runs_helm:
            names.setdefault("`helm list -A` has a release of each of these names", []).append(ours.name)
        if theirs.is_last_resort:
            names.setdefault("no other -f, --set or Terraform adds to the values of these", []).append(old.name)
        if old.namespace is None and not any(theirs.gaps()):
            names.setdefault(f"these are in the namespace {new.namespace}", []).append(old.name)
        if not theirs.version and ours.version:
            names.setdefault(f"these have the chart's version {ours.version.data}", []).append(old.name)
    return (f"{clause}: {listed(some, limit=6)}" for clause, some in names.items())
