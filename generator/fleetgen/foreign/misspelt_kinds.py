"""Reports an object that is passed over only because its `kind` or its API group has a typing mistake."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.model.finding import Finding, Severity
from fleetgen.model.text import nearest, quoted

_KINDS_BY_GROUP = {
    "": ("Node", "ConfigMap", "LimitRange", "ResourceQuota"),
    "apps": ("DaemonSet",),
    "actions.github.com": ("AutoscalingRunnerSet",),
    "argoproj.io": ("Application", "ApplicationSet"),
    "helm.toolkit.fluxcd.io": ("HelmRelease",),
    "karpenter.sh": ("NodePool",),
    "karpenter.k8s.aws": ("EC2NodeClass",),
}
_VERSIONS = {"actions.github.com": "v1alpha1", "argoproj.io": "v1alpha1", "helm.toolkit.fluxcd.io": "v2"}
"""The others are at v1."""
_CUTOFF = 0.85
"""No real kind of these groups is this similar to one above, and neither is another tool's group."""


def misspelt_kind(root: Fragment) -> Iterator[Finding]:
    group, _, version = root.get("apiVersion").rpartition("/")
    kind, kinds = root.get("kind").removesuffix("List"), _KINDS_BY_GROUP.get(group, ())
    own_group = next((one for one, its in _KINDS_BY_GROUP.items() if kind in its), None)
    is_a_known_group = (group or version or "v1") in _KINDS_BY_GROUP or group.endswith(".toolkit.fluxcd.io")
    if own_group not in (None, group) and is_a_known_group:  # another kind's group, or one without its version
        yield _ignored(root, "apiVersion", f"{own_group}/{_VERSIONS.get(str(own_group), 'v1')}".lstrip("/"))
        return
    if kind in kinds or not (group or version == "v1"):  # other tools have an apiVersion without a group
        return
    if meant := nearest(kind, kinds, _CUTOFF):
        yield _ignored(root, "kind", meant)
    elif own_group and nearest(group, [own_group], _CUTOFF):
        yield _ignored(root, "apiVersion", f"{own_group}/{version}")


def _ignored(root: Fragment, key: str, meant: str) -> Finding:
    message = f"this object is not read, because its {key} is {quoted(root.get(key))}"
    return Finding("ignored-file", message, root.at(key), f"did you mean {quoted(meant)}?", Severity.WARNING)
