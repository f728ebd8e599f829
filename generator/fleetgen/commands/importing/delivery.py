"""The cluster's `arc` settings that keep its delivery tool, and what each release has beyond those."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from fleetgen.commands.importing.blocks import layered, overriding
from fleetgen.commands.importing.drafts import Draft
from fleetgen.commands.importing.secrets import refuse_credentials
from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.installed import chart_source, own_fields
from fleetgen.engines.arc.releases import HelmRelease, charts_of
from fleetgen.kubernetes.applied import applied_metadata
from fleetgen.kubernetes.store import StoredObject
from fleetgen.model.output import IN_CLUSTER
from fleetgen.model.text import listed
from fleetgen.project.runner import slug
from fleetgen.schemas.library import Library
from fleetgen.schemas.validator import Validator

TOOLS = {"helmfile": "helmfile", "argocd": "Argo CD", "flux": "Flux"}
_CHART_LAYER = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "operation": "copy"}


def commonest(values: Iterable[Any]) -> Any:
    """The first, of several that are as common. None does not count."""
    given = [value for value in values if value is not None]
    counts = Counter(map(repr, given))
    return max(given, key=lambda value: counts[repr(value)], default=None)


def with_applications(releases: Sequence[HelmRelease], objects: Sequence[Fragment]) -> list[HelmRelease]:
    """An Application that deploys one set's manifests from a folder becomes that set's own."""
    rendered = [one for one in releases if one.tool == "manifests"]
    held: dict[int, HelmRelease] = {}
    for application in (one for one in objects if one.get("kind") == "Application"):
        folders = [f"/{str(one.get('path')).strip('./')}" for one in charts_of(StoredObject("", application))]
        inside = [one for one in rendered if any(_is_in(one.holder.document.fallback.file, f) for f in folders)]
        for one in inside:
            holder = application if len(inside) == 1 else application.derived({"spec": _placing(application)})
            held[id(one)] = one._replace(tool="argocd", holder=holder)
    return [held.get(id(one), one) for one in releases]


def _is_in(file: str, folder: str) -> bool:
    """The files may be a copy of only a part of the repository, so the folder's last two steps have to do."""
    return os.path.dirname(os.path.abspath(file)).endswith("/" + "/".join(folder.strip("/").split("/")[-2:]))


def _placing(application: Fragment) -> Data:
    return {key: one.data for key, one in application["spec"].entries().items() if key not in ("source", "sources")}


def version_of(release: HelmRelease) -> str | None:
    """None for a range, or a branch."""
    version = str(release.version.data)
    return version if Validator(Library().bundle("version")).accepts(version) else None


def unpinned(names: Sequence[str], version: str) -> str:
    some = listed(names, limit=4)
    return f"The files give no chart version for {some}, so it is {version}. Check arc.chart_version."


def arc_settings(drafts: Sequence[Draft]) -> Data:
    """What most of the releases have."""
    releases = [draft.release for draft in drafts]
    tool = commonest(one.tool for one in releases if one.tool in TOOLS) or "helmfile"
    own = [one for one in releases if one.tool == tool]
    accounts = [draft.keys.get("controller_service_account") for draft in drafts]
    charts = (one.chart for one in own if one.chart and (tool == "helmfile" or one.chart.startswith("oci://")))
    settings = {
        "chart_version": commonest(map(version_of, releases)),
        "chart": commonest(charts),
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
    specs = [one.holder.derived(own_fields(one))["spec"] for one in releases]
    sources = (one["chartRef"] or one["chart"]["spec"]["sourceRef"] for one in specs)
    known = (one for one in sources if one.get("kind") in ("OCIRepository", "HelmRepository"))
    return _stated(
        {
            "namespace": commonest(one.holder.get("metadata", "namespace") or _target(one) for one in releases),
            "interval": commonest(one.get("interval") for one in specs),
            "source": commonest(_stated({key: one.get(key) for key in ("kind", "name", "namespace")}) for one in known),
        }
    )


def _target(release: HelmRelease) -> str | None:
    """A HelmRelease installs into its own namespace unless it names another."""
    return None if release.holder["spec"]["targetNamespace"] else release.namespace.data


def source_fields(arc: Data, objects: Sequence[Fragment]) -> Data:
    """What the OCIRepository that the settings name has beyond them, as more of those settings."""
    flux = arc["flux"]
    identity = ("OCIRepository", flux["source"]["name"])
    found = next((one for one in objects if (one.get("kind"), one.get("metadata", "name")) == identity), None)
    if found is None or (arc["delivery"], flux["source"]["kind"]) != ("flux", "OCIRepository"):
        return {}
    spec = {"interval": flux["interval"], "url": arc["chart"], "ref": {"tag": arc["chart_version"].replace("+", "_")}}
    metadata = {key: value for key, value in applied_metadata(found).items() if key in ("labels", "annotations")}
    written = {"metadata": metadata, "spec": found.get("spec", default={})}
    fields = overriding({"metadata": {}, "spec": spec | {"layerSelector": _CHART_LAYER}}, written)
    refuse_credentials(fields, found)
    return {"flux": {"source_fields": fields}} if fields else {}


def add_release_fields(draft: Draft, arc: Data, cluster: str) -> None:
    """`arc` has the cluster's settings, with their defaults."""
    release, tool = draft.release, arc["delivery"]
    if draft.keys.get("controller_service_account") == arc.get("controller_service_account"):
        draft.keys.pop("controller_service_account", None)
    version = release.version.data and str(release.version.data)
    rendered = _rendered(release.name, arc, cluster)
    wanted = _rendered(release.name, arc | ({"chart_version": version} if version else {}), cluster)
    if release.tool == tool:
        wanted = _as_written(release, wanted)
    elif release.tool in TOOLS:
        draft.remarks.append(f"It moves from {TOOLS[release.tool]} to {TOOLS[tool]}: a cluster has one delivery tool.")
    if fields := overriding(rendered, wanted):
        refuse_credentials(fields, release.holder)
        draft.keys["release_fields"] = fields


def _rendered(name: str, arc: Data, cluster: str) -> Data:
    """The fields that the settings give a bare def's release."""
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


def _as_written(release: HelmRelease, rendered: Data) -> Data:
    """Its own fields. `rendered` gives those that it does not state."""
    fields = own_fields(release)
    if release.tool == "helmfile":  # the files of secrets would be looked for beside the new helmfile
        return rendered | {"chart": release.chart} | {key: fields[key] for key in fields if key != "secrets"}
    spec, metadata = fields["spec"], rendered["metadata"] | fields["metadata"]
    if release.tool == "argocd":
        source = rendered["spec"]["source"]
        if own := chart_source(release.holder):
            source = _stated(source | {key: own.get(key) for key in ("repoURL", "chart", "path")})
        return {"metadata": metadata, "spec": layered({"source": source}, spec)}
    if "chart" in spec:
        template = release.holder["spec"]["chart"]["spec"]
        version = template.get("version") or rendered["spec"].get("chart", {}).get("spec", {}).get("version")
        spec["chart"]["spec"] |= _stated({"chart": template.get("chart"), "version": version})
    return {"metadata": metadata, "spec": spec}
