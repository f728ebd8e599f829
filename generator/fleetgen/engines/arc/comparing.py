"""A scale set in one form, however it is delivered: two are equal if the chart renders the same from both."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.model.mappings import without_none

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


def paired(theirs: Sequence[ScaleSet], ours: Sequence[ScaleSet]) -> Iterator[tuple[ScaleSet | None, ScaleSet | None]]:
    """Pairs scale sets by name and namespace, then by name alone, then by release. None marks a missing partner."""
    left, right = list(theirs), list(ours)
    for key in _IDENTITIES:
        waiting: dict[object, list[ScaleSet]] = {}
        for new in right:
            waiting.setdefault(key(new), []).append(new)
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
