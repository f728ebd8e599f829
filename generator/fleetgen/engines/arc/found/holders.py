"""Checks what holds a release's values: an Application, a HelmRelease, a helmfile entry or an AutoscalingRunnerSet."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.unknowns import Unknowns
from fleetgen.kubernetes.objects import ObjectChecker
from fleetgen.model.finding import Finding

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
    has_a_schema = checker.knows(f"{holder.get('apiVersion')} {holder.get('kind')}")
    if release.tool in ("argocd", "flux") and has_a_schema and not holder.get("metadata", "uid"):
        may_be_patched = holder.document.fallback.file in files.kustomized
        as_written = checker.newer_object_findings(holder)  # a stand-in may remove its key
        for fault in checker.newer_object_findings(unknowns.with_stand_ins(holder, checker.object_findings)):
            if fault.rule != "missing-key" or (fault in as_written and not may_be_patched):
                yield fault


def _values_as_fields(spec: Fragment) -> Iterator[Finding]:
    for key in spec.entries().keys() & _ONLY_IN_VALUES:
        message = f"{key} is a value of the chart, and not a field of an AutoscalingRunnerSet"
        yield Finding("unknown-key", message, spec.key_at(key), _ONLY_IN_VALUES[key])
