"""The cluster's `arc` settings that keep its delivery tool, and what each release has beyond those."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from fleetgen.commands.importing.blocks import layered, overriding
from fleetgen.commands.importing.drafts import DEFAULT_NAMESPACE, Draft
from fleetgen.commands.importing.secrets import refuse_credentials
from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.found.installed import chart_source, in_a_registry, name_of, own_fields
from fleetgen.engines.arc.releases import HelmRelease, charts_of
from fleetgen.kubernetes.applied import applied_metadata
from fleetgen.kubernetes.store import StoredObject
from fleetgen.model.output import IN_CLUSTER
from fleetgen.model.text import listed
from fleetgen.project.runner import slug
from fleetgen.schemas.validator import built_in_validator

TOOLS = {"helmfile": "helmfile", "argocd": "Argo CD", "flux": "Flux"}
_CHART_LAYER = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "operation": "copy"}


def commonest(values: Iterable[Any]) -> Any:
    """The most common value other than None. In a tie, the first wins."""
    given = [value for value in values if value is not None]
    counts = Counter(map(repr, given))
    return max(given, key=lambda value: counts[repr(value)], default=None)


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


def version_of(release: HelmRelease) -> str | None:
    """The chart's exact version. None for a range or a branch."""
    version = str(release.version.data)
    return version if built_in_validator("version").accepts(version) else None


def unpinned(names: Sequence[str], version: str) -> str:
    some = listed(names, limit=4)
    return f"The files give no chart version for {some}, so it is {version}. Check arc.chart_version."


def arc_settings(drafts: Sequence[Draft]) -> Data:
    """The cluster's `arc` block, with the value that most releases have for each key."""
    releases = [draft.release for draft in drafts]
    tool = commonest(one.tool for one in releases if one.tool in TOOLS) or "helmfile"
    own = [one for one in releases if one.tool == tool]
    accounts = [draft.keys.get("controller_service_account") for draft in drafts]
    for one in releases:
        refuse_credentials({"chart": one.chart}, one.holder)
    settings = {
        "chart_version": commonest(map(version_of, releases)),
        "chart": commonest(map(in_a_registry, releases)),
        "controller_service_account": commonest(accounts) if all(accounts) else None,
        "delivery": tool,
        tool: {"argocd": _argocd, "flux": _flux}[tool](own) if tool != "helmfile" else None,
    }
    return _stated(settings)


def _stated(settings: Data) -> Data:
    return {key: value for key, value in settings.items() if value is not None}


def _argocd(releases: Sequence[HelmRelease]) -> Data:
    holders = [one.holder for one in releases]
    return _stated(
        {
            "namespace": commonest(one.get("metadata", "namespace") for one in holders),
            "project": commonest(one.get("spec", "project") for one in holders),
            "server": commonest(one.get("spec", "destination", "server") for one in holders),
            "automated": all(one.get("spec", "syncPolicy", "automated", "prune") is True for one in holders),
        }
    )


def _flux(releases: Sequence[HelmRelease]) -> Data:
    return _stated(
        {
            "namespace": commonest(one.holder.get("metadata", "namespace") or _target(one) for one in releases),
            "interval": commonest(one.holder.get("spec", "interval") for one in releases),
            "source": commonest(map(_flux_source, releases)) or {"kind": "HelmRepository"},
        }
    )


def _flux_source(release: HelmRelease) -> Data | None:
    """The release's source, if the settings can name it. They render an OCIRepository, so it must be in the files."""
    spec = release.holder.derived(own_fields(release))["spec"]
    source = spec["chartRef"] or spec["chart"]["spec"]["sourceRef"]
    if source.get("kind") == "HelmRepository" or (source.get("kind") == "OCIRepository" and in_a_registry(release)):
        return _stated({key: source.get(key) for key in ("kind", "name", "namespace")})
    return None


def _target(release: HelmRelease) -> str | None:
    """A HelmRelease installs into its own namespace unless it names another."""
    return None if release.holder["spec"]["targetNamespace"] else release.namespace.get(default=DEFAULT_NAMESPACE)


def source_fields(arc: Data, objects: Sequence[Fragment]) -> Data:
    """The settings that keep those fields of the original OCIRepository that have no key of their own."""
    flux = arc["flux"]
    identity = ("OCIRepository", flux["source"]["name"])
    namespaces = (None, flux["source"].get("namespace", flux["namespace"]))
    alike = (one for one in objects if (one.get("kind"), one.get("metadata", "name")) == identity)
    found = next((one for one in alike if one.get("metadata", "namespace") in namespaces), None)
    if found is None or (arc["delivery"], flux["source"]["kind"]) != ("flux", "OCIRepository"):
        return {}
    spec = {"interval": flux["interval"], "url": arc["chart"], "ref": {"tag": arc["chart_version"].replace("+", "_")}}
    metadata = {key: value for key, value in applied_metadata(found).items() if key in ("labels", "annotations")}
    written = {"metadata": metadata, "spec": found.get("spec", default={})}
    fields = overriding({"metadata": {}, "spec": spec | {"layerSelector": _CHART_LAYER}}, written)
    refuse_credentials(fields, found)
    return {"flux": {"source_fields": fields}} if fields else {}


def add_release_fields(draft: Draft, arc: Data, cluster: str) -> None:
    """Sets the draft's `release_fields`. `arc` has the cluster's settings, with their defaults."""
    release, tool = draft.release, arc["delivery"]
    if draft.keys.get("controller_service_account") == arc.get("controller_service_account"):
        draft.keys.pop("controller_service_account", None)
    version = release.version.data and str(release.version.data)
    rendered = _rendered(release.name, arc, cluster)
    wanted = _rendered(release.name, arc | ({"chart_version": version} if version else {}), cluster)
    if release.tool == tool:
        wanted = _as_written(release, wanted, arc["chart_version"])
    elif release.tool in TOOLS:
        draft.remarks.append(f"It moves from {TOOLS[release.tool]} to {TOOLS[tool]}: a cluster has one delivery tool.")
    if fields := overriding(rendered, wanted):
        refuse_credentials(fields, release.holder)
        draft.keys["release_fields"] = fields


def _rendered(name: str, arc: Data, cluster: str) -> Data:
    """The fields that the built-in templates give a bare def's release, without its values and namespace.

    The templates need a resolved project, which does not exist yet. If this ever disagrees with them, the comparison at
    the end of the import shows it.
    """
    version, (repository, _, chart) = arc["chart_version"], arc["chart"].removeprefix("oci://").rpartition("/")
    if arc["delivery"] == "helmfile":
        return {"chart": arc["chart"], "version": version}
    own = arc[arc["delivery"]]
    if arc["delivery"] == "flux":
        template = {"chart": {"spec": {"chart": chart, "version": version, "sourceRef": own["source"]}}}
        source = {"chartRef": own["source"]} if own["source"]["kind"] == "OCIRepository" else template
        return {
            "metadata": {"name": name, "namespace": own["namespace"]},
            "spec": {"interval": own["interval"], **source},
        }
    return {
        "metadata": {
            "name": name if own["server"] == IN_CLUSTER else f"{slug(cluster)}-{name}",
            "namespace": own["namespace"],
        },
        "spec": {
            "project": own["project"],
            "destination": {"server": own["server"]},
            **({"syncPolicy": {"automated": {"prune": True}}} if own["automated"] else {}),
            "source": {"repoURL": repository, "chart": chart, "targetRevision": version},
        },
    }


def _as_written(release: HelmRelease, rendered: Data, version: str) -> Data:
    """The fields of the original release. Those that it does not state come from `rendered`."""
    fields = own_fields(release)
    if release.tool == "helmfile":  # the files of secrets would be looked for beside the new helmfile
        return rendered | {"chart": release.chart} | {key: fields[key] for key in fields if key != "secrets"}
    spec, metadata = fields["spec"], rendered["metadata"] | fields["metadata"]
    if release.tool == "argocd":
        source = rendered["spec"]["source"]
        if own := chart_source(release.holder):
            source = _stated(source | {key: own.get(key) for key in ("repoURL", "chart", "path")})
        elif release.parent and release.chart:
            source = source | {"repoURL": release.chart.removeprefix("oci://").rpartition("/")[0]}
        return {"metadata": metadata, "spec": layered({"source": source}, spec)}
    if "chart" in spec:
        spec["chart"]["spec"] |= _stated({"version": release.version.data or version})
    if "valuesFrom" in spec:  # Flux could not set a key under githubConfigSecret, which now is a Secret's name
        kept = [one for one in spec["valuesFrom"] if not str(one.get("targetPath")).startswith("githubConfigSecret.")]
        spec = _stated(spec | {"valuesFrom": kept or None})
    return {"metadata": metadata, "spec": spec}
