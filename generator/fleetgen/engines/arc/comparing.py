"""Compares a cluster's scale sets with those in other tools' files. Two are equal if the chart renders the same."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from fleetgen.delivery import live
from fleetgen.delivery.release import Release, config_maps_among
from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines import Counterparts
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.impacts import rendered_scale_sets
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.search import find_scale_sets
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.engines.gaps import gaps
from fleetgen.foreign.repository import Repository
from fleetgen.kubernetes.applied import as_applied
from fleetgen.kubernetes.comparing import field_changes
from fleetgen.model.mappings import grouped, without_none
from fleetgen.model.output import Deployed
from fleetgen.model.text import listed
from fleetgen.output.deployed import Files, identified
from fleetgen.output.differences import ChangedField, whole
from fleetgen.schemas.library import Library

INLINE_SECRET = "(credentials among the values)"
_PASSED_ON = (
    *("scaleSetLabels", "controllerServiceAccount", "labels", "annotations", "proxy", "keyVault"),
    *("listenerTemplate", "listenerMetrics", "resourceMeta"),
)
_MAY_BE_UNSTATED: Data = {
    **{key: {} for key in ("namespace", "chart", "chartVersion")},
    **{key: {} for key in ("githubConfigUrl", "githubConfigSecret", "controllerServiceAccount")},
    "release": {"namespace": {}, "metadata": {"namespace": {}}},
}
_IDENTITIES: list[Callable[[ScaleSet], object]] = [
    lambda scale_set: (scale_set.name, scale_set.namespace),
    lambda scale_set: scale_set.name,
    lambda scale_set: scale_set.release.name,
]
_OF_ANY_CHART = ("Application", "HelmRelease", "OCIRepository")
"""Such an object may install any chart, such as the controller's. So the output need not have it."""


def paired(theirs: Sequence[ScaleSet], ours: Sequence[ScaleSet]) -> Iterator[tuple[ScaleSet | None, ScaleSet | None]]:
    """Pairs scale sets by name and namespace, then by name alone, then by release. None marks a missing partner."""
    left, right = list(theirs), list(ours)
    for key in _IDENTITIES:
        waiting = grouped((key(new), new) for new in right)
        pairs = [(old, found.pop(0) if (found := waiting.get(key(old))) else None) for old in left]
        yield from (pair for pair in pairs if pair[1])
        left = [old for old, new in pairs if new is None]
        right = [new for some in waiting.values() for new in some]
    yield from ((old, None) for old in left)
    yield from ((None, new) for new in right)


def comparable(theirs: ScaleSet, ours: ScaleSet) -> tuple[Data, Data]:
    """Both in the form of `installed`. What their files do not state, such as a namespace, is left out of ours too."""
    before, after, release = installed(theirs), installed(ours), ours.release
    if release.has_a_source and theirs.release.tool == release.tool and not release.registry_address:  # theirs stays
        after = {key: before[key] for key in ("chart", "chartVersion") if key in before} | after
    return before, _as_far_as_stated(before, after, _MAY_BE_UNSTATED)


def _as_far_as_stated(theirs: Data, ours: Data, optional: Data) -> Data:
    return {
        key: _as_far_as_stated(theirs[key], value, optional[key]) if optional.get(key) else value
        for key, value in ours.items()
        if key not in optional or theirs.get(key) is not None
    }


def installed(scale_set: ScaleSet) -> Data:
    """The normalised values, with the pod as the chart completes it. The key `release` says what installs them."""
    release, values, fields = scale_set.release, scale_set.values, scale_set.release.fields()
    delivered = {"tool": release.tool, "name": release.name, "namespace": release.namespace.data}
    url, secret = values.get("githubConfigUrl"), values.get("githubConfigSecret")
    data = {
        "runnerScaleSetName": scale_set.name,
        "namespace": scale_set.namespace,
        "chart": release.registry_address,
        "chartVersion": release.version.data and str(release.version.data),
        "githubConfigUrl": url.removesuffix("/") if isinstance(url, str) else url,
        "runnerGroup": None if scale_set.group == "default" else values.get("runnerGroup"),
        "minRunners": count(values["minRunners"]) or None,
        "maxRunners": count(values["maxRunners"]),
        **{key: values.get(key) or None for key in _PASSED_ON},
        "githubConfigSecret": INLINE_SECRET if has_credentials(secret) else secret if isinstance(secret, str) else None,
        "githubServerTLS": values.get("githubServerTLS", "certificateFrom"),
        "containerMode": _role(values),
        "template": _template(values),
        "release": None if fields is None else delivered | fields,
    }
    return without_none(data)


def has_credentials(secret: object) -> bool:
    """The chart's own values have an empty token, for `helm --set` to fill in."""
    return isinstance(secret, dict) and any(secret.values())


def count(value: Fragment) -> int | None:
    """The chart ignores a floor or a cap that is not a number."""
    return int(value.data) if type(value.data) in (int, float) else None


def _role(values: Fragment) -> Data | None:
    """The settings of a mode that shape the hook's Role. All its other effects show in the pod."""
    mode = values["containerMode"]
    if mode.get("type") not in HOOK_MODES or values.get("template", "spec", "serviceAccountName"):
        return None
    keys = ("type", "kubernetesModeAdditionalRoleRules", "kubernetesModeServiceAccount")
    return {key: mode.get(key) for key in keys if mode.get(key)}


def _template(values: Fragment) -> Any:
    template = values["template"]
    if not chart.is_well_formed(values):
        return template.data
    metadata = {key: template.get("metadata", key) for key in ("labels", "annotations") if template["metadata"][key]}
    return {"metadata": metadata, "spec": chart.runner_spec(values.data)}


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
    config_maps = config_maps_among(objects)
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
        if theirs.assumption:
            names.setdefault(theirs.assumption, []).append(old.name)
        if old.namespace is None and not any(theirs.gaps()):
            names.setdefault(f"these are in the namespace {new.namespace}", []).append(old.name)
        if not theirs.version and ours.version:
            names.setdefault(f"these have the chart's version {ours.version.data}", []).append(old.name)
    return (f"{clause}: {listed(some, limit=6)}" for clause, some in names.items())
