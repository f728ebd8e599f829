"""Completes values that fleetgen did not write with the chart's defaults, and finds the faults that no def can have."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.documents.reader import is_null
from fleetgen.documents.redaction import is_redacted
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.extraction import VALUES_SCHEMA
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.unknowns import Unknowns
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.kubernetes.pod_template import PodTemplate
from fleetgen.model.finding import (
    MOST_FINDINGS_IN_A_FILE,
    Finding,
    FindingError,
    Origin,
    RefusedError,
    Severity,
    not_checked,
)
from fleetgen.model.text import listed, nearest, quoted, suggestion
from fleetgen.model.version import Version, parse_version
from fleetgen.rules.registry import judge
from fleetgen.schemas.library import Library

NEWEST_CHART = Version(0, 14, 2)
"""The newest version whose values fleetgen knows."""
_FIRST_THAT_QUOTES_LABELS = Version(0, 13, 0)
_NO_MODE = ("", "none", "default", "custom")
"""The chart treats any type that it does not know as no mode. People write these on purpose."""
_MODES = ("dind", *HOOK_MODES)
_ACCOUNT_SETTINGS = "kubernetesModeServiceAccount"
_APP_KEYS = ("github_app_id", "github_app_installation_id", "github_app_private_key")
_WRITTEN_WITH_AN_EXPONENT = 1_000_000
_NOT_IN_PODS = {"minRunners", "maxRunners", "runnerGroup", "scaleSetLabels", "listenerMetrics", "resourceMeta", "proxy"}
"""The pods can still be checked if one of these has a fault."""
_UNQUOTED = ("runnerScaleSetName", "runnerGroup", "githubConfigSecret", "namespaceOverride")
_PLACES = {
    "k8s.PodSpec": "template.spec",
    "k8s.Container": "the runner container, under template.spec.containers",
    "chartContainerMode": "containerMode",
}


def meant_for_the_chart(release: HelmRelease, files: ForeignFiles) -> dict[str, Any]:
    """The values without those that have no effect on purpose, such as empty ones and those for a parent chart."""
    data = {
        key: entry.data
        for key, entry in release.values.entries().items()
        if (entry.data not in ("", {}, []) or key.endswith("Runners"))
        and (key in _known_keys(VALUES_SCHEMA) or not _is_for_others(entry, release, files))
    }
    if isinstance(mode := data.get("containerMode"), dict):
        is_idle = {
            "type": mode.get("type", "") in _NO_MODE,
            "kubernetesModeWorkVolumeClaim": mode.get("type") != "kubernetes",
            _ACCOUNT_SETTINGS: not (mode.get(_ACCOUNT_SETTINGS) and parse_version(str(release.version.data))),
        }
        data["containerMode"] = {key: value for key, value in mode.items() if not is_idle.get(key)}
    version = parse_version(str(release.version.data))
    if isinstance(labels := data.get("labels"), dict) and not (version and version < _FIRST_THAT_QUOTES_LABELS):
        data["labels"] = {key: _as_quoted(value) for key, value in labels.items()}
    return data


def _as_quoted(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int) and value < _WRITTEN_WITH_AN_EXPONENT else value


def _is_for_others(entry: Fragment, release: HelmRelease, files: ForeignFiles) -> bool:
    """Helm's own keys, those that a parent chart may read, and those that only hold an anchor."""
    key, line = str(entry.path[-1]), files.line(entry.key_at()) or ""
    is_of_a_subchart = release.parent or (release.tool == "values" and len(entry.path) == 2)
    is_the_parents = is_of_a_subchart and not (_place_of(key) or nearest(key, _known_keys(VALUES_SCHEMA)))
    return is_the_parents or key == "global" or key.startswith(("x-", ".", "_")) or ": &" in line


class FoundValues:
    def __init__(self, release: HelmRelease, files: ForeignFiles, unknowns: Unknowns, checker: ObjectChecker) -> None:
        self._release, self._files, self._unknowns, self._checker = release, files, unknowns, checker
        self._version = parse_version(str(release.version.data))
        self.findings: list[Finding] = []

    @property
    def may_get_more(self) -> bool:
        """Whether more values may come from `helm --set`, a Secret, an overlay, or a file that was not read."""
        release = self._release
        is_layered = release.holder["spec"]["valuesFrom"] or release.holder["secrets"]
        is_kustomized = release.holder.document.fallback.file in self._files.kustomized
        return bool(release.tool == "values" or release.unread or is_layered or is_kustomized)

    def completed(self) -> Fragment:
        """Returns values that match the schema. Raises RefusedError or FindingError if the pods cannot be known."""
        values = self._release.values
        if not isinstance(values.data, dict):
            raise FindingError("invalid-value", "the values are not a mapping", values.at(), "write key: value")
        if len(values.data) > MOST_FINDINGS_IN_A_FILE:
            message = f"the values have more than {MOST_FINDINGS_IN_A_FILE} keys, and the chart reads about twenty"
            raise FindingError("input-limit", message, values.at(), "remove the others")
        self.findings += (*self._lacking(values), *_emptied(values), *judge(self._release))
        if self._release.tool == "values" and not self._files.is_in_utf8(file := values.document.fallback.file):
            message = "Helm 4 reads a values file only in UTF-8, and this one is not"
            self.findings.append(Finding("yaml-syntax", message, Origin(file), "save it as UTF-8", Severity.WARNING))
        self.findings += self._credentials(values["githubConfigSecret"])
        values = self._unknowns.with_stand_ins(_holding(values, self._with_defaults(values)), self._faults)
        unknown_keys = {values.key_at(key): key for key in values.data.keys() - _known_keys(VALUES_SCHEMA)}
        faults = self._faults(values)
        for fault in faults:
            if fault.rule == "unknown-key" and fault.origin in unknown_keys:
                self.findings.append(self._ignored(unknown_keys[fault.origin], fault))
            else:
                self.findings.append(_explained(fault, values))
        dropped = {*unknown_keys.values(), *(key for key in _NOT_IN_PODS for one in faults if key in one.origin.steps)}
        values = _holding(values, {key: value for key, value in values.data.items() if key not in dropped})
        if faults and self._faults(values):
            raise RefusedError
        _require_a_work_volume(values)
        return values

    def _faults(self, values: Fragment) -> list[Finding]:
        return self._checker.schema_findings(values, VALUES_SCHEMA)

    def _with_defaults(self, values: Fragment) -> dict[str, Any]:
        """Adds the chart's defaults, and a made-up name for what the chart looks up or creates itself."""
        data = meant_for_the_chart(self._release, self._files)
        if isinstance(secret := data.get("githubConfigSecret", {}), dict) or is_redacted(secret):
            data["githubConfigSecret"] = "the-charts-own"
        data.setdefault("githubConfigUrl", f"https://github.com/{self._unknowns.stand_in_for('ORG')}")
        if isinstance(account := data.get("controllerServiceAccount", {}), dict):
            data["controllerServiceAccount"] = {"name": "controller", "namespace": "controller"} | account
        template = data.get("template", {})
        if isinstance(template, dict) and isinstance(spec := template.get("spec", {}), dict):
            data["template"] = template | {"spec": {"containers": [chart.DEFAULT_RUNNER]} | spec}
        return data

    def _lacking(self, values: Fragment) -> Iterator[Finding]:
        release = self._release
        for key in ("githubConfigUrl", "githubConfigSecret"):
            if not (values.get(key) or self.may_get_more):
                yield Finding("missing-key", f"the chart needs {key}", values.at(key), f"set {key}")
        account = values["controllerServiceAccount"]
        if release.tool == "argocd" and not (self.may_get_more or (account.get("name") and account.get("namespace"))):
            yield Finding(
                "missing-key",
                "Argo CD does not let the chart look up the controller, so it fails without controllerServiceAccount",
                account.at(),
                "set controllerServiceAccount: {name: RELEASE-gha-rs-controller, namespace: NAMESPACE}, "
                "with the controller's release and namespace",
            )

    def _credentials(self, secret: Fragment) -> Iterator[Finding]:
        """No message here may quote a value."""
        for part in secret.entries().values() if isinstance(secret.data, dict) else [secret]:
            if type(part.data) is int and part.data >= _WRITTEN_WITH_AN_EXPONENT and _is_in_yaml(part):
                message = f"Helm writes this {part.path[-1]} with an exponent, as in 1.2e+06, and GitHub refuses that"
                yield Finding("chart-ignores", message, part.at(), "put it in quotes")
        if secret.entries() and not self.may_get_more:
            missing = [key for key in _APP_KEYS if not secret.get(key)]
            if missing and (secret.get(_APP_KEYS[0]) or not secret.get("github_token")):
                hint = "add that, or give githubConfigSecret the name of a Secret"
                yield Finding("missing-key", f"githubConfigSecret lacks {listed(missing)}", secret.at(), hint)

    def _ignored(self, key: str, fault: Finding) -> Finding:
        if self._version and self._version > NEWEST_CHART:
            return not_checked(f"{key} is not a value of chart {NEWEST_CHART}, the newest one known", fault.origin, "")
        place = _place_of(key)
        hint = f"move it to {place}" if place else suggestion(key, _known_keys(VALUES_SCHEMA), "remove it")
        return replace(fault, message=f"the chart has no value {quoted(key)}, and ignores it", hint=hint)


def _require_a_work_volume(values: Fragment) -> None:
    mode = values["containerMode"]
    has_its_own = "work" in PodTemplate(values["template"]).volumes
    if mode.get("type") == "kubernetes" and not (mode.get("kubernetesModeWorkVolumeClaim") or has_its_own):
        raise FindingError(
            "missing-key",
            "kubernetes mode needs a claim for its work volume, or no runner pod can be created",
            mode.at("type"),
            "add kubernetesModeWorkVolumeClaim beside it, with accessModes and resources.requests.storage",
        )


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
    for part in (values["template"], values["template"]["spec"]) if fault.rule == "unknown-key" else ():
        if (place := _place_of(name)) and part[name] and part.key_at(name) == fault.origin:
            return replace(fault, hint=f"move it to {place}")
    return fault


def _place_of(key: str) -> str | None:
    return next((place for schema, place in _PLACES.items() if key in _known_keys(schema)), None)


@cache
def _known_keys(schema: str) -> frozenset[str]:
    return frozenset(Library()[schema]["properties"])


def _holding(values: Fragment, data: Any) -> Fragment:
    return Fragment(values.document, values.path, data)


def _is_in_yaml(part: Fragment) -> bool:
    """Helm reads a number in YAML as a float, but one from `--set` as an integer."""
    return part.at().steps[-1:] == part.path[-1:]


def _emptied(values: Fragment) -> Iterator[Finding]:
    """Finds keys that are null, as happens when all that is under a key is commented out."""
    for path in (("template",), ("template", "spec"), ("template", "spec", "containers")):
        if (node := values.tree.child(*path)) and is_null(node):
            message = f"an empty {path[-1]} removes the chart's default, and Helm then fails to install it"
            yield Finding("invalid-value", message, values.key_at(*path), "remove the key, or fill it in")
