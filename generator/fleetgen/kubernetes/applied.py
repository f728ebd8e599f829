"""An object as it was applied: without what the API server, controllers and deploy tools add by themselves."""

from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.custom_resources import with_defaults
from fleetgen.model.regex import regex
from fleetgen.schemas.library import Library

_ADDED = regex(
    r"(?:kubectl\.kubernetes\.io/last-applied-configuration|deployment\.kubernetes\.io/revision"
    r"|argocd\.argoproj\.io/(?:tracking-id|instance)|(?:helm|kustomize)\.toolkit\.fluxcd\.io/name(?:space)?"
    r"|(?:meta\.)?helm\.sh/(?:release-name|release-namespace|chart)|app\.kubernetes\.io/managed-by"
    r"|(?:karpenter\.[a-z0-9.]+|actions\.github\.com)/[a-z0-9-]+-hash(?:-version)?)"
)
"""The labels and annotations that tools add by themselves."""
_FLUX_BETA = regex(r"(?<=\.toolkit\.fluxcd\.io/v[12])beta[0-9]$")
"""The server has one object for a version and its betas."""


def applied_metadata(root: Fragment) -> dict[str, Any]:
    metadata: dict[str, Any] = {key: root.get("metadata", key) for key in ("name", "namespace")}
    for key in ("labels", "annotations"):
        entries = root["metadata"][key].entries().items()
        metadata[key] = {name: one.data for name, one in entries if not _ADDED.fullmatch(name)}
    metadata["finalizers"] = [one.data for one in root["metadata"]["finalizers"] if one.data != "finalizers.fluxcd.io"]
    return {key: value for key, value in metadata.items() if value}


def as_applied(root: Fragment, library: Library) -> Fragment:
    """Also fills in the CRD's defaults, so that an object that omits them equals one that states them."""
    data = {key: value for key, value in root.data.items() if key != "status"} | {"metadata": applied_metadata(root)}
    data["apiVersion"] = _FLUX_BETA.sub("", str(root.get("apiVersion")))
    schema = f"{data['apiVersion']} {root.get('kind')}"
    if schema in library:
        data = with_defaults(data, library[schema])
    return Fragment(root.document, root.path, data)


def may_be_filled_in(root: Fragment, path: tuple[str, ...]) -> bool:
    """Whether the server or a controller may have set this field. No schema has the defaults of built-in kinds."""
    is_built_in = "." not in str(root.get("apiVersion")).rpartition("/")[0] and root.get("kind") != "LimitRange"
    is_from_the_server = bool(root["metadata"]["uid"])
    return is_from_the_server and (path == ("metadata", "finalizers") or (is_built_in and path[:1] == ("spec",)))
