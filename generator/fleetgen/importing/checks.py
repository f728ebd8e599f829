"""What stops an import before anything is written, and what the user should know of one that goes ahead."""

from collections.abc import Iterator, Sequence

from fleetgen.documents.document import Fragment
from fleetgen.documents.placeholders import placeholders
from fleetgen.engines.arc.found.installed import in_a_registry
from fleetgen.engines.arc.found.search import templated_releases
from fleetgen.engines.arc.releases import HelmRelease, name_of, namespace_of
from fleetgen.foreign.files import ForeignFiles
from fleetgen.model.finding import Finding, Related
from fleetgen.model.text import listed, quoted

_CHARTS_OBJECTS = ("manager", "no-permission", "kube-mode", "github-secret")
_BESIDE = ("ServiceAccount", "Role", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret")


def obstacles(files: ForeignFiles, releases: Sequence[HelmRelease], counted: Sequence[Fragment]) -> Iterator[Finding]:
    """Faults that would leave the project without something that the files deploy."""
    yield from (one for one in files.findings if one.is_error)
    unknown = {one.origin for one in files.placeholders}
    parts = [*counted, *(part for one in releases for part in _parts(one))]
    for found in (one for part in parts for one in placeholders(part)):
        if found.origin in unknown and "githubConfigSecret" not in found.origin.steps[:-1]:  # those are not copied
            message = f"${{{found.name}}} is a placeholder, and its value is not known"
            hint = f"give it with --var {found.name}=VALUE, or keep it with --var '{found.name}=${{{found.name}}}'"
            yield Finding("invalid-value", message, found.origin, hint)
    first: dict[tuple[str, str | None], HelmRelease] = {}
    for release in releases:
        for part in release.unread:
            hint = "name their file too, or remove this if there is none"
            yield Finding("invalid-value", f"{part.value} were not found", part.origin, hint)
        if (other := first.setdefault((name_of(release), namespace_of(release)), release)) is not release:
            yield Finding(
                "duplicate-name",
                f"two scale sets are called {quoted(name_of(release))}, and one cluster can have only one of them",
                release.holder.at(),
                "name the files of one cluster at a time",
                related=(Related(other.holder.at(), "the other"),),
            )


def _parts(release: HelmRelease) -> list[Fragment]:
    return [release.values, release.holder, release.namespace, release.version]


def notes(files: ForeignFiles, releases: Sequence[HelmRelease], tool: str) -> Iterator[str]:
    rendered = [one for one in releases if one.tool == "manifests"]
    if rendered and tool != "argocd":
        yield "Where Helm did not install a scale set's objects, its first run needs --take-ownership."
    if left := list(_left_behind(files, rendered)):
        yield f"The chart does not render these objects beside the scale sets. Keep those in use: {_some(left)}."
    if needing := [one.name for one in releases if one.tool == "helmfile" and one.holder["needs"]]:
        yield f"The new helmfile has only the scale sets, so first install what {_some(needing)} listed under needs."
    if unreachable := [one.name for one in releases if one.tool == "helmfile" and not in_a_registry(one)]:
        yield f"The new helmfile has no repositories, and has moved. Check the chart of {_some(unreachable)}."
    if any(one.tool == tool == "flux" for one in releases):
        yield "The output has one OCIRepository at most. Keep deploying the other sources that the HelmReleases name."
    if wrapped := [name_of(one) for one in releases if one.parent]:
        yield f"A chart of your own installs {_some(wrapped)}. Its templates are not imported: deploy them first."


def left_out(files: ForeignFiles, found: Sequence[HelmRelease]) -> Iterator[str]:
    if off := [name_of(one) for one in found if one.switched_off]:
        yield f"Not imported, as they are switched off: {_some(off)}."
    if templated := [one.holder.document.fallback.file for one in templated_releases(files)]:
        yield f"ApplicationSets are not imported: {_some(templated)}. Import the Applications that they make."
    for what in dict.fromkeys(files.skipped.values()):
        yield f"Not imported. {what}: {_some([name for name, one in files.skipped.items() if one == what])}."


def _left_behind(files: ForeignFiles, rendered: Sequence[HelmRelease]) -> Iterator[str]:
    """Objects beside rendered scale sets that the chart does not make. It makes fewer if the pod names an account."""
    held = {one.holder.document.fallback.file for one in rendered}
    made = {
        f"{name_of(one).replace('_', '-')}-gha-rs-{suffix}"
        for one in rendered
        for suffix in _CHARTS_OBJECTS[: 1 if one.values["template"]["spec"]["serviceAccountName"] else None]
    }
    for root in (one.root for one in files.objects if one.fallback.file in held):
        if root.get("kind") in _BESIDE and str(root.get("metadata", "name")).replace("_", "-") not in made:
            yield f"{root.get('kind')} {root.get('metadata', 'name')}"


def _some(names: Sequence[str]) -> str:
    return listed(dict.fromkeys(names), limit=4)
