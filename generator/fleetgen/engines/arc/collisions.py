"""Releases whose scale sets cannot both exist: in one namespace, or in one runner group."""

import os
from collections.abc import Iterator, Sequence

from fleetgen.engines.arc.releases import HelmRelease, namespace_of, stated_name
from fleetgen.foreign.unknowns import is_unknown
from fleetgen.model.finding import Finding, Related, Severity


def collisions(releases: Sequence[HelmRelease], *, are_all_installed: bool) -> Iterator[Finding]:
    """In a repository, bare values and files in different folders may be alternatives, of which one is installed."""

    def folder_of(release: HelmRelease) -> str:
        return "" if are_all_installed else os.path.dirname(release.holder.document.fallback.file)

    taken: dict[tuple[str, ...], HelmRelease] = {}
    for release in releases:
        for claim, place in _claims(release, folder_of(release)):
            first = taken.setdefault(claim, release)
            is_its_rendering = (first.tool == "manifests") != (release.tool == "manifests")
            if first is not release and not is_its_rendering:
                is_sure = folder_of(first) == folder_of(release) and "values" not in (first.tool, release.tool)
                yield _collision(first, release, place, is_sure=is_sure)
                break


def _claims(release: HelmRelease, folder: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """What only one scale set can have, each with the words for it."""
    if (name := stated_name(release)) is None:
        return
    url, group = release.values.get("githubConfigUrl"), release.values.get("runnerGroup") or "default"
    if url and not (is_unknown(url) or is_unknown(group)):
        yield (name.value, str(url).rstrip("/").lower(), str(group).lower()), f"in the group {group} at {url}"
    if (namespace := namespace_of(release)) and release.tool != "values":
        cluster = repr(release.holder.get("spec", "destination") or release.holder.get("kubeContext"))
        yield (name.value.replace("_", "-"), namespace, folder, cluster), f"in the namespace {namespace}"


def _collision(first: HelmRelease, second: HelmRelease, place: str, *, is_sure: bool) -> Finding:
    other, name = stated_name(first), stated_name(second)
    assert other
    assert name
    return Finding(
        "duplicate-name",
        f"two scale sets are called {name.value} {place}, and only one of them can run",
        name.origin,
        "give one of them another runnerScaleSetName" + ("" if is_sure else ", if both are installed"),
        Severity.ERROR if is_sure else Severity.WARNING,
        related=(Related(other.origin, "the other"),) if other.origin != name.origin else (),
        owners=(*first.owners, *second.owners),
    )
