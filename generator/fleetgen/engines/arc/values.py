"""Holds a scale set's values against what the chart reads, and completes them with its defaults."""

import re
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.documents.redaction import is_redacted
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.scale_set import APP_KEYS, ScaleSet
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import MOST_FINDINGS_IN_A_FILE, Finding, FindingError, RefusedError, Severity, not_checked
from fleetgen.model.text import nearest, quoted, suggestion
from fleetgen.model.version import Version
from fleetgen.schemas.library import Library

VALUES_SCHEMA = "chartValues"
NEWEST_CHART = Version(0, 14, 2)
"""The newest version whose values fleetgen knows."""
WRITTEN_WITH_AN_EXPONENT = 1_000_000
_FIRST_THAT_QUOTES_LABELS = Version(0, 13, 0)
_NO_MODE = ("", "none", "default", "custom")
"""The chart treats any type that it does not know as no mode. People write these on purpose."""
_MODES = ("dind", *HOOK_MODES)
_ACCOUNT_SETTINGS = "kubernetesModeServiceAccount"
_NOT_IN_PODS = {"minRunners", "maxRunners", "runnerGroup", "scaleSetLabels", "listenerMetrics", "resourceMeta", "proxy"}
"""The pods can still be checked if one of these has a fault."""
_UNQUOTED = ("runnerScaleSetName", "runnerGroup", "githubConfigSecret", "namespaceOverride")
_OF_OTHER_CHARTS = ("fullnameOverride", "enabled", "createNamespace", "replicaCount", "rbac", "crds", "installCRDs")
"""People write these from habit, and lose nothing by them."""
_PLACES = {
    "k8s.PodSpec": "template.spec",
    "k8s.Container": "the runner container, under template.spec.containers",
    "chartContainerMode": "containerMode",
}


def meant_for_the_chart(scale_set: ScaleSet, store: ObjectStore) -> dict[str, Any]:
    """The values without those that have no effect on purpose, such as empty ones and those for a parent chart."""
    values, version = scale_set.values, scale_set.chart_version
    data = {
        key: value
        for key, value in (values.data if isinstance(values.data, dict) else {}).items()
        if (value not in ("", {}, []) or key.endswith("Runners"))
        and (key in known_keys(VALUES_SCHEMA) or not _is_for_others(values[key], scale_set, store))
    }
    if isinstance(mode := data.get("containerMode"), dict):
        data["containerMode"] = {key: value for key, value in mode.items() if key not in idle_settings(scale_set)}
    if isinstance(labels := data.get("labels"), dict) and not (version and version < _FIRST_THAT_QUOTES_LABELS):
        data["labels"] = {key: _as_quoted(value) for key, value in labels.items()}
    return data


def idle_settings(scale_set: ScaleSet) -> list[str]:
    """The keys of `containerMode` that do nothing, and no harm."""
    mode = scale_set.values["containerMode"]
    is_idle = {
        "type": mode.get("type") in _NO_MODE,
        "kubernetesModeWorkVolumeClaim": mode.get("type") != "kubernetes",
        _ACCOUNT_SETTINGS: not (mode.get(_ACCOUNT_SETTINGS) and scale_set.chart_version),
    }
    return [key for key in is_idle if is_idle[key] and mode[key]]


def _as_quoted(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int) and value < WRITTEN_WITH_AN_EXPONENT else value


def _is_for_others(entry: Fragment, scale_set: ScaleSet, store: ObjectStore) -> bool:
    """Helm's own keys, those that a parent chart may read, and those that only hold an anchor."""
    key, release = str(entry.path[-1]), scale_set.release
    is_of_a_subchart = release.parent or (release.is_last_resort and len(entry.path) == 2)
    is_the_parents = is_of_a_subchart and not (_place_of(key) or nearest(key, known_keys(VALUES_SCHEMA)))
    return is_the_parents or key == "global" or key.startswith(("x-", ".", "_")) or ": &" in store.line(entry.key_at())


def completed_values(store: ObjectStore, scale_set: ScaleSet) -> Fragment:
    """Returns values that match the schema. Raises RefusedError or FindingError if the pods cannot be known."""
    written, check = scale_set.values, partial(store.checker.schema_findings, schema=VALUES_SCHEMA)
    if not isinstance(written.data, dict):
        raise FindingError(
            "invalid-value/chart-values", "the values are not a mapping", written.at(), "write key: value"
        )
    if len(written.data) > MOST_FINDINGS_IN_A_FILE:
        message = f"the values have more than {MOST_FINDINGS_IN_A_FILE} keys, and the chart reads about twenty"
        raise FindingError("input-limit", message, written.at(), "remove the others")
    values = replace(written, data=_with_defaults(meant_for_the_chart(scale_set, store)))
    if scale_set.runner is None:  # nothing fills in what a def has written
        values = store.unknowns.with_stand_ins(values, check)
    if faults := check(values):
        ignored = {values.key_at(key): key for key in values.data.keys() - known_keys(VALUES_SCHEMA)}
        certain = (fault for fault in faults if not _may_be_elsewhere(fault, scale_set))
        store.report((_in_the_charts_words(fault, values, ignored, scale_set) for fault in certain), scale_set.owners)
        dropped = {*ignored.values(), *(key for key in _NOT_IN_PODS for fault in faults if key in fault.origin.steps)}
        values = replace(values, data={key: value for key, value in values.data.items() if key not in dropped})
        if check(values):
            raise RefusedError
    mode = values["containerMode"]
    if mode.get("type") == "kubernetes" and not mode.get("kubernetesModeWorkVolumeClaim"):
        _require_a_work_volume(values, scale_set)
    return values


def _with_defaults(data: dict[str, Any]) -> dict[str, Any]:
    """Adds the chart's defaults, and a made-up name for what the chart looks up or creates itself."""
    if isinstance(secret := data.get("githubConfigSecret", {}), dict) or is_redacted(secret):
        data["githubConfigSecret"] = "the-charts-own"
    data.setdefault("githubConfigUrl", "https://github.com/unknown")
    if isinstance(account := data.get("controllerServiceAccount", {}), dict):
        data["controllerServiceAccount"] = {"name": "controller", "namespace": "controller"} | account
    template = data.get("template", {})
    if isinstance(template, dict) and isinstance(spec := template.get("spec", {}), dict) and "containers" not in spec:
        data["template"] = template | {"spec": {"containers": [chart.DEFAULT_RUNNER]} | spec}
    return data


def _may_be_elsewhere(fault: Finding, scale_set: ScaleSet) -> bool:
    return scale_set.may_be_incomplete and fault.rule == "missing-key" and "containers" not in fault.origin.steps


def _require_a_work_volume(values: Fragment, scale_set: ScaleSet) -> None:
    if "work" in PodTemplate(values["template"]).volumes:
        return
    if scale_set.may_be_incomplete:
        raise RefusedError
    raise FindingError(
        "missing-key/work-volume",
        "kubernetes mode needs a claim for its work volume, or no runner pod can be created",
        values.at("containerMode", "type"),
        "add kubernetesModeWorkVolumeClaim beside it, with accessModes and resources.requests.storage",
    )


def _in_the_charts_words(fault: Finding, values: Fragment, ignored: dict[Any, str], scale_set: ScaleSet) -> Finding:
    """`ignored` has the keys that the chart lacks, by their places."""
    if (key := ignored.get(fault.origin)) is None:
        return _explained(fault, values)
    if scale_set.chart_version and scale_set.chart_version > NEWEST_CHART:
        message = f"{key} is not a value of chart {NEWEST_CHART}, the newest one known"
        return not_checked("newer-value", message, fault.origin, "check its spelling, and accept this with allow")
    place = _place_of(key)
    hint = f"move it to {place}" if place else suggestion(key, known_keys(VALUES_SCHEMA), "remove it")
    if key in _OF_OTHER_CHARTS:
        hint, severity = "remove it", Severity.PEDANTIC
    else:
        is_meant = place or nearest(key, known_keys(VALUES_SCHEMA)) or scale_set.runner
        severity = Severity.ERROR if is_meant else Severity.WARNING
    return replace(fault, message=f"the chart has no value {quoted(key)}, and ignores it", hint=hint, severity=severity)


def _explained(fault: Finding, values: Fragment) -> Finding:
    """Adds to a schema's finding what the chart does with the value, or what it wants instead."""
    parts = (part for part in values.entries().values() if part.at() == fault.origin and fault.rule == "invalid-value")
    key, value = next(((part.path[-1], part.data) for part in parts), (None, None))
    if key in ("maxRunners", "minRunners") and type(value) not in (int, float):
        bound = "cap" if key == "maxRunners" else "floor"
        return replace(fault, message=f"{fault.message}: the chart ignores it, and sets no {bound}")
    if key in _UNQUOTED and isinstance(value, int | float):
        return replace(fault, hint="choose one that is not a number or a boolean, as the chart drops any quotes")
    if key == "containerMode" and isinstance(value, str):
        return replace(fault, hint=f"write containerMode: {{type: {nearest(value, _MODES) or 'dind'}}}")
    listener = values["listenerTemplate"]["spec"]
    if fault.rule == "missing-key" and listener and not listener["containers"] and fault.origin == listener.at():
        return replace(fault, hint="add containers: [{name: listener}]")
    name = fault.origin.path.rpartition(".")[2]
    is_of_a_container = re.search(r"ontainers\[[0-9]+\]\.securityContext\.\w+$", fault.origin.path)
    if fault.rule == "unknown-key" and is_of_a_container and name in known_keys("k8s.PodSecurityContext"):
        return replace(fault, hint="move it to template.spec.securityContext, which is the pod's")
    for part in (values["template"], values["template"]["spec"]) if fault.rule == "unknown-key" else ():
        if (place := _place_of(name)) and part[name] and part.key_at(name) == fault.origin:
            return replace(fault, hint=f"move it to {place}")
    return fault


def _place_of(key: str) -> str | None:
    if key in ("github_token", *APP_KEYS):
        return "githubConfigSecret"
    return next((place for schema, place in _PLACES.items() if key in known_keys(schema)), None)


@cache
def known_keys(schema: str) -> frozenset[str]:
    return frozenset(Library()[schema]["properties"])
