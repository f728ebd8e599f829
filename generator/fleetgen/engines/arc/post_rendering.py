"""What a post-renderer makes of a scale set.

Its patches are aimed at the AutoscalingRunnerSet. So that is rendered, patched, and read back as values.
"""

from functools import partial, reduce

from msgspec.structs import replace

from fleetgen.delivery.release import Release
from fleetgen.documents.changed import changed
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.documents.unknowns import unknown_parts
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.manifests import FIELDS_OF_VALUES, HOOK_ROLE, RunnerSet, unrendered
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.foreign.built import Built, LostPath
from fleetgen.foreign.kustomize.transforming import Overlay
from fleetgen.model.finding import Finding
from fleetgen.model.version import Version

_FIRST_WITH_A_SIDECAR = Version(0, 12, 0)
_OF_THE_POD = ("template", "containerMode", "githubServerTLS")
"""The values that make the runner pod together."""
_MAY_BE_EMPTY = ("env", "volumeMounts", "volumes")
"""Whether the chart writes these without any item depends on its version and the mode."""


def post_rendered(release: Release) -> tuple[Release, list[Finding]]:
    """The release with the values for which the chart alone gives the patched object, and the patches that fail."""
    scale_set = ScaleSet(release)
    is_known = _can_be_rendered(scale_set)
    rendered = _runner_set(scale_set, is_known=is_known)
    built = Built(rendered, rendered, is_opaque=not is_known)
    for fields in release.post_renderers:
        if not (kept := Overlay(None, fields).apply([built])) or not _is_still_itself(kept[0].root, rendered):
            kept = [built.changed_by("a post-renderer", fields, is_a_patch=True)]
        built = kept[0]
    values = release.values if built.root is rendered else _values(release, rendered, built.root)
    refusals = _refusals(release, built.lost_path) if built.lost_path else []
    return replace(release, values=values, unknown=[*release.unknown, *built.unknown]), refusals


def _can_be_rendered(scale_set: ScaleSet) -> bool:
    """Older charts have Docker's daemon at another place in the pod."""
    version, values = scale_set.chart_version, scale_set.values
    is_modelled = scale_set.mode.value != "dind" or (version is not None and version >= _FIRST_WITH_A_SIDECAR)
    mappings = (values["labels"], values["template"]["metadata"], values["template"]["metadata"]["labels"])
    is_well_formed = chart.is_well_formed(values) and all(isinstance(part.data, dict) for part in mappings if part)
    return is_modelled and is_well_formed and scale_set.stated_name is not None


def _runner_set(scale_set: ScaleSet, *, is_known: bool) -> Fragment:
    values, name = scale_set.values, scale_set.name.replace("_", "-")
    labels = {
        **{key: str(part.data) for key, part in values["labels"].entries().items()},
        **{f"app.kubernetes.io/{key}": scale_set.name for key in ("name", "instance")},
        "app.kubernetes.io/component": "autoscaling-runner-set",
        "app.kubernetes.io/managed-by": "Helm",
        "app.kubernetes.io/part-of": "gha-rs",
        "app.kubernetes.io/version": str(scale_set.chart_version),
        "helm.sh/chart": f"gha-rs-{scale_set.chart_version}",
        "actions.github.com/scale-set-name": scale_set.name,
        "actions.github.com/scale-set-namespace": scale_set.pod_namespace,
    }
    annotations = {key: str(part.data) for key, part in values["annotations"].entries().items()}
    spec = {field: part.data for field, part in _copied(values).items()}
    if is_known:
        has_a_hook = scale_set.mode.value in HOOK_MODES
        account = f"{name}-gha-rs-{'kube-mode' if has_a_hook else 'no-permission'}"
        pod = {"serviceAccountName": account} | chart.runner_spec(values.data)
        if scale_set.mode.value == "kubernetes-novolume":
            pod.setdefault("volumes", [])
        spec["template"] = values.get("template", default={}) | {"spec": pod}
        annotations |= {HOOK_ROLE: account} if has_a_hook and pod["serviceAccountName"] == account else {}
    metadata = {"name": name, "namespace": scale_set.pod_namespace, "labels": labels, "annotations": annotations}
    data = {"apiVersion": RunnerSet.kinds[RunnerSet.noun], "kind": RunnerSet.noun, "metadata": metadata, "spec": spec}
    return Document(data, values.at(), partial(_sources, scale_set)).root


def _copied(values: Fragment) -> dict[str, Fragment]:
    parts = {field: reduce(Fragment.__getitem__, path, values) for field, path in FIELDS_OF_VALUES.items()}
    return {field: part for field, part in parts.items() if part}


def _sources(scale_set: ScaleSet) -> list[YamlNode]:
    values = scale_set.values
    spec = {field: part.tree for field, part in _copied(values).items()}
    pod = chart.runner_pod(values, scale_set.name, scale_set.pod_namespace)
    return [values.tree, source({"metadata": values.tree, "spec": spec | {"template": pod.tree}})]


def _is_still_itself(patched: Fragment, rendered: Fragment) -> bool:
    """Whether it has its name, and nothing that would be taken for a value of the chart."""
    has_its_name = all(patched.get("metadata", key) == rendered.get("metadata", key) for key in ("name", "namespace"))
    return has_its_name and isinstance(patched.get("spec"), dict) and not patched["spec"]["containerMode"]


def _values(release: Release, rendered: Fragment, patched: Fragment) -> Fragment:
    """A value that no patch touches stays as it is written, since the chart may misread or drop it."""
    written = release.values
    before, after = (unrendered(release.chart, root, ()).values for root in (rendered, patched))
    touched = {key for key in before.data.keys() | after.data.keys() if before.get(key) != after.get(key)}
    if not touched.isdisjoint(_OF_THE_POD):
        touched.update(_OF_THE_POD)
    data = {key: value for key, value in written.data.items() if key not in touched}
    data |= {key: value for key, value in after.data.items() if key in touched}
    mode = written["containerMode"]
    if "containerMode" in touched and mode.get("type", default="none") == after.get("containerMode", "type"):
        data["containerMode"] = mode.data | data["containerMode"]  # it also has the rules of the hook's Role
    return changed(written, data, after.as_sources)


def _refusals(release: Release, lost: LostPath) -> list[Finding]:
    """A path is sure to be missing only if all the values that could make it are known."""
    top, *below = lost.steps
    if top != "spec" or not below or below[-1] in _MAY_BE_EMPTY or release.may_be_changed or release.may_get(below[0]):
        return []
    if any(any(unknown_parts(release.values[key])) for key in (*_OF_THE_POD, below[0])):
        return []
    message = f"what the chart renders has no /{'/'.join(lost.steps)}, so Flux installs nothing"
    hint = "take the path from what `helm template` prints; to start a list or a mapping, add the whole of it"
    return [Finding("invalid-value/post-renderer", message, lost.origin, hint)]
