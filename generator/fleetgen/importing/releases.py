"""Completes the releases that were found, where their files do not say what installs them."""

import os
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.releases import HelmRelease, charts_of, name_of
from fleetgen.kubernetes.store import StoredObject
from fleetgen.project.runner import slug


def with_distinct_names(releases: Sequence[HelmRelease]) -> list[HelmRelease]:
    """Values files with one name in several folders are different releases, so they get their scale sets' names."""
    uses = Counter(one.name for one in releases)
    return [
        replace(one, name=slug(name_of(one))) if one.tool == "values" and uses[one.name] > 1 else one
        for one in releases
    ]


def with_applications(releases: Sequence[HelmRelease], objects: Sequence[Fragment]) -> list[HelmRelease]:
    """Gives rendered scale sets the Application that deploys their folder.

    If an Application deploys several sets, each gets an unnamed copy, with the same project and destination.
    """
    by_folder: dict[str, Fragment] = {}
    for application in (one for one in objects if one.get("kind") == "Application"):
        for path in filter(None, (one.get("path") for one in charts_of(StoredObject("", application)))):
            by_folder[_last_steps(str(path))] = application

    def held(release: HelmRelease) -> HelmRelease:
        folder = _last_steps(os.path.dirname(os.path.abspath(release.holder.document.fallback.file)))
        application = by_folder.get(folder) or by_folder.get(os.path.basename(folder))
        return replace(release, tool="argocd", holder=application) if application else release

    found = [held(one) if one.tool == "manifests" else one for one in releases]
    uses = Counter(one.holder.at() for one in found if one.tool == "argocd")
    return [replace(one, holder=_nameless(one.holder)) if uses[one.holder.at()] > 1 else one for one in found]


def _last_steps(folder: str) -> str:
    """Only the last two steps are compared, because the files may be a copy of just a part of the repository."""
    return "/".join(folder.strip("./").split("/")[-2:])


def _nameless(application: Fragment) -> Fragment:
    spec = {key: one.data for key, one in application["spec"].entries().items() if key not in ("source", "sources")}
    return application.derived({"metadata": {"namespace": application.get("metadata", "namespace")}, "spec": spec})
