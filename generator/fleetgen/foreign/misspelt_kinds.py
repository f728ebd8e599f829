"""Reports an object that is passed over only because its `kind` or its API group has a typing mistake."""

from collections.abc import Iterator, Mapping

from fleetgen.documents.document import Fragment
from fleetgen.model.finding import Finding, Severity
from fleetgen.model.text import nearest, quoted

_VERSIONS = {
    **dict.fromkeys(("Node", "ConfigMap", "LimitRange", "ResourceQuota"), "v1"),
    "DaemonSet": "apps/v1",
    "NodePool": "karpenter.sh/v1",
    "EC2NodeClass": "karpenter.k8s.aws/v1",
}
_CUTOFF = 0.85
"""No real kind of these groups is this similar to one above, and neither is another tool's group."""


def misspelt_kind(root: Fragment, others: Mapping[str, str]) -> Iterator[Finding]:
    """`others` has the `apiVersion` of each further kind that is read."""
    versions = {**_VERSIONS, **others}
    groups = {kind: version.rpartition("/")[0] for kind, version in versions.items()}
    group, _, version = root.get("apiVersion").rpartition("/")
    kind, kinds = root.get("kind").removesuffix("List"), [kind for kind in groups if groups[kind] == group]
    own_group = groups.get(kind)
    is_a_known_group = (group or version or "v1") in groups.values() or group.endswith(".toolkit.fluxcd.io")
    if own_group not in (None, group) and is_a_known_group:  # another kind's group, or one without its version
        yield _ignored(root, "apiVersion", versions[kind])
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
