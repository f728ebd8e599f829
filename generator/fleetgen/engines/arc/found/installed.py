"""A scale set in one form, however it is delivered: two are equal if the chart renders the same from both."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.found.search import CHART, is_chart
from fleetgen.engines.arc.releases import HelmRelease, argo_chart, charts_of, helmfile_fields, name_of, namespace_of
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.applied import applied_metadata
from fleetgen.kubernetes.store import StoredObject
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
_STATED_ELSEWHERE = {
    "helmfile": ("name", "namespace", "version", "values", "set", "setString", "inherit", "needs"),
    "helm": ("releaseName", "values", "valuesObject", "valueFiles", "parameters", "ignoreMissingValueFiles"),
    "flux": ("releaseName", "targetNamespace", "values", "valuesFrom"),
}
"""The fields that say what is installed. `needs` names releases that the output does not have."""


def mounted_config_maps(objects: Iterable[Fragment], releases: Iterable[HelmRelease]) -> list[Fragment]:
    """A ConfigMap belongs to the runners only if their pods mount it. It may then be the template of the job pods."""
    volumes = (volume for release in releases for volume in release.values["template"]["spec"]["volumes"])
    names = [name for volume in volumes if (name := volume.get("configMap", "name"))]
    return [root for root in objects if root.get("kind") == "ConfigMap" and root.get("metadata", "name") in names]


def in_a_registry(release: HelmRelease) -> str | None:
    """The chart's address, if it is in an OCI registry. Any other address stays among the `delivery_fields`."""
    return release.chart if release.chart and release.chart.startswith("oci://") else None


def live(releases: Sequence[HelmRelease]) -> list[HelmRelease]:
    """Leaves out releases that are switched off, and AutoscalingRunnerSets that another of the releases renders."""
    declared = {(name_of(one), namespace_of(one)) for one in releases if one.tool != "manifests"}
    return [
        one
        for one in releases
        if not (one.switched_off or (one.tool == "manifests" and (name_of(one), namespace_of(one)) in declared))
    ]


def paired(
    theirs: Sequence[HelmRelease], ours: Sequence[HelmRelease]
) -> Iterator[tuple[HelmRelease | None, HelmRelease | None]]:
    """Pairs scale sets by name and namespace, then by name alone, then by release. None marks a missing partner."""
    left, right = list(theirs), list(ours)
    for key in (lambda one: (name_of(one), namespace_of(one)), name_of, lambda one: one.name):
        waiting: dict[object, list[HelmRelease]] = {}
        for one in right:
            waiting.setdefault(key(one), []).append(one)
        pairs = [(one, found.pop(0) if (found := waiting.get(key(one))) else None) for one in left]
        yield from (pair for pair in pairs if pair[1])
        left = [one for one, other in pairs if other is None]
        right = [one for some in waiting.values() for one in some]
    yield from ((one, None) for one in left)
    yield from ((None, one) for one in right)


def comparable(theirs: HelmRelease, ours: HelmRelease) -> tuple[Data, Data]:
    """Both in the form of `installed`. What their files do not state, such as a namespace, is left out of ours too."""
    before, after = installed(theirs), installed(ours)
    if theirs.tool == ours.tool == "flux" and not in_a_registry(ours):  # their Flux source stays, and sets these
        after = {key: before[key] for key in ("chart", "chartVersion") if key in before} | after
    return before, _as_far_as_stated(before, after, _MAY_BE_UNSTATED)


def _as_far_as_stated(theirs: Data, ours: Data, optional: Data) -> Data:
    return {
        key: _as_far_as_stated(theirs[key], value, optional[key]) if optional.get(key) else value
        for key, value in ours.items()
        if key not in optional or theirs.get(key) is not None
    }


def installed(release: HelmRelease) -> Data:
    """The normalised values, with the pod as the chart completes it. The key `release` says what installs them."""
    values, group = release.values, release.values.get("runnerGroup")
    url, secret = values.get("githubConfigUrl"), values.get("githubConfigSecret")
    data = {
        "runnerScaleSetName": name_of(release),
        "namespace": namespace_of(release),
        "chart": in_a_registry(release),
        "chartVersion": release.version.data and str(release.version.data),
        "githubConfigUrl": url.removesuffix("/") if isinstance(url, str) else url,
        "runnerGroup": None if group in ("", "default") else group,
        "minRunners": count(values["minRunners"]) or None,
        "maxRunners": count(values["maxRunners"]),
        **{key: values.get(key) or None for key in _PASSED_ON},
        "githubConfigSecret": INLINE_SECRET if has_credentials(secret) else secret if isinstance(secret, str) else None,
        "githubServerTLS": values.get("githubServerTLS", "certificateFrom"),
        "containerMode": _role(values),
        "template": _template(values),
        "release": _release(release),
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


def _release(release: HelmRelease) -> Data | None:
    if release.tool not in ("helmfile", "argocd", "flux"):
        return None
    return {"tool": release.tool, "name": release.name, "namespace": release.namespace.data, **delivery_fields(release)}


def delivery_fields(release: HelmRelease) -> Data:
    """The fields of its Application, HelmRelease or helmfile entry that do not say what is installed, or where."""
    holder = release.holder
    if release.tool == "helmfile":
        elsewhere = (*_STATED_ELSEWHERE["helmfile"], *["chart"] * bool(in_a_registry(release)))
        fields = {key: one.data for key, one in helmfile_fields(holder).items() if key not in elsewhere}
        return {key: value for key, value in fields.items() if (key, value) != ("createNamespace", True)}  # the default
    spec = _argo_spec(release) if release.tool == "argocd" else _flux_spec(holder)
    return {"metadata": applied_metadata(holder), "spec": _without_empty(spec)}


def chart_source(application: Fragment) -> Fragment | None:
    """The one of its sources that is the scale-set chart."""
    return next((one for one in charts_of(StoredObject("", application)) if is_chart(argo_chart(one)[0], CHART)), None)


def _argo_spec(release: HelmRelease) -> Data:
    spec, sources = release.holder["spec"], charts_of(StoredObject("", release.holder))
    arc_source = chart_source(release.holder)
    address = ("repoURL", "chart", "path", "targetRevision") if in_a_registry(release) else ()
    source = arc_source and _without(arc_source, address) | {
        "helm": _without(arc_source["helm"], _STATED_ELSEWHERE["helm"])
    }
    return _without(spec, ()) | {
        "destination": _without(spec["destination"], ("namespace",)),
        "source": source and _without_empty(source),
        "sources": [one.data for one in sources if arc_source and not is_chart(argo_chart(one)[0], CHART)],
    }


def _flux_spec(release: Fragment) -> Data:
    spec, namespace = release["spec"], release.get("metadata", "namespace")
    template = spec["chart"]["spec"]
    reference = spec["chartRef"] or template["sourceRef"]
    source = {key: value for key, value in _without(reference, ()).items() if (key, value) != ("namespace", namespace)}
    chart_spec = _without(template, ("version",)) | {"sourceRef": source}
    storage = spec.get("storageNamespace", default=namespace)
    return _without(spec, _STATED_ELSEWHERE["flux"]) | {
        "storageNamespace": None if storage == spec.get("targetNamespace", default=namespace) else storage,
        "valuesFrom": [one.data for one in spec["valuesFrom"] if one.get("kind") == "Secret"],
        **({"chartRef": source} if spec["chartRef"] else {"chart": _without(spec["chart"], ()) | {"spec": chart_spec}}),
    }


def _without(mapping: Fragment, keys: Sequence[str]) -> Data:
    return {key: one.data for key, one in mapping.entries().items() if key not in keys}


def _without_empty(mapping: Data) -> Data:
    return {key: value for key, value in mapping.items() if value not in (None, {}, [])}
