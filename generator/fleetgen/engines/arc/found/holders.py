"""Checks what holds a release's values: an Application, a HelmRelease, a helmfile entry or an AutoscalingRunnerSet."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.releases import LONGEST_RELEASE_NAME, HelmRelease
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.unknowns import Unknowns, is_unknown
from fleetgen.kubernetes.formats import DNS_LABEL, SUBDOMAIN
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.model.finding import Finding, Related, Severity
from fleetgen.model.text import quoted

_ONLY_IN_VALUES = {
    "scaleSetLabels": "write runnerScaleSetLabels",
    "keyVault": "write vaultConfig",
    "containerMode": "remove it, and write the whole pod as `helm template` renders it for that mode",
    **dict.fromkeys(("labels", "annotations"), "move it to metadata"),
    **dict.fromkeys(("controllerServiceAccount", "nameOverride", "namespaceOverride", "resourceMeta"), "remove it"),
}


def holder_findings(
    release: HelmRelease, files: ForeignFiles, unknowns: Unknowns, checker: ObjectChecker
) -> Iterator[Finding]:
    holder = release.holder
    if release.tool == "manifests":
        yield from _values_as_fields(holder["spec"])
    if release.tool in ("argocd", "helmfile"):
        yield from _release_name(release)
    if release.tool == "argocd":
        yield from _hidden_values(holder["spec"])
    if release.tool != "values" and isinstance(name := release.namespace.data, str) and name and not is_unknown(name):
        yield from (Finding("invalid-value", one.message, release.namespace.at(), one.hint) for one in DNS_LABEL(name))
    has_a_schema = checker.knows(f"{holder.get('apiVersion')} {holder.get('kind')}")
    if release.tool in ("argocd", "flux") and has_a_schema and not holder.get("metadata", "uid"):
        may_be_patched = holder.document.fallback.file in files.kustomized
        as_written = checker.newer_object_findings(holder)  # a stand-in may remove its key
        for fault in checker.newer_object_findings(unknowns.with_stand_ins(holder, checker.object_findings)):
            if fault.rule != "missing-key" or (fault in as_written and not may_be_patched):
                yield fault


def name_source(release: HelmRelease) -> Fragment:
    """Where the release gets its name."""
    holder, spec = release.holder, release.holder["spec"]
    stated = [*(one["helm"]["releaseName"] for one in (spec["source"], *spec["sources"])), spec["releaseName"]]
    return next((one for one in stated if one.data == release.name), holder["metadata"]["name"] or holder["name"])


def _release_name(release: HelmRelease) -> Iterator[Finding]:
    """Without a runnerScaleSetName, the scale set has the same name, and its stricter rules report it instead."""
    name = release.name
    is_valid = len(name) <= LONGEST_RELEASE_NAME and not any(SUBDOMAIN(name))
    is_the_scale_sets = not release.values.get("runnerScaleSetName") and "_" not in name
    if not (is_valid or is_the_scale_sets or is_unknown(name)):
        key = "helm.releaseName" if release.tool == "argocd" else "name"
        hint = f"give {key} up to {LONGEST_RELEASE_NAME} lower-case letters and digits, with - or . between them"
        yield Finding(
            "invalid-value", f"Helm refuses {quoted(name)} as a release's name", name_source(release).at(), hint
        )


def _hidden_values(spec: Fragment) -> Iterator[Finding]:
    for helm in (one["helm"] for one in [*spec["sources"]] or [spec["source"]]):
        if helm.get("values") and helm.get("valuesObject"):
            yield Finding(
                "chart-ignores",
                "Argo CD ignores values when valuesObject is set too",
                helm.key_at("values"),
                "move these values into valuesObject",
                Severity.WARNING,
                related=(Related(helm.key_at("valuesObject"), "this is used instead"),),
            )


def _values_as_fields(spec: Fragment) -> Iterator[Finding]:
    for key in spec.entries().keys() & _ONLY_IN_VALUES:
        message = f"{key} is a value of the chart, and not a field of an AutoscalingRunnerSet"
        yield Finding("unknown-key", message, spec.key_at(key), _ONLY_IN_VALUES[key])
