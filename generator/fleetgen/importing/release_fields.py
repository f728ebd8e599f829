"""What the original releases and their Flux source have beyond what the built-in templates render."""

from collections.abc import Sequence

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.found.installed import chart_source, delivery_fields
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.importing.blocks import layered, overriding
from fleetgen.importing.delivery import TOOLS
from fleetgen.importing.drafts import Draft
from fleetgen.importing.secrets import literals_in, refuse_credentials
from fleetgen.kubernetes.applied import applied_metadata
from fleetgen.model.mappings import without_none
from fleetgen.model.output import IN_CLUSTER
from fleetgen.project.runner import slug

_CHART_LAYER = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "operation": "copy"}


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
        draft.literals += literals_in(fields)


def _rendered(name: str, arc: Data, cluster: str) -> Data:
    """The fields that the built-in templates give a bare def's release, without its values and namespace.

    The templates need a resolved project, which does not exist yet. A test holds this against them.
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
    fields = delivery_fields(release)
    if release.tool == "helmfile":  # the files of secrets would be looked for beside the new helmfile
        return rendered | {"chart": release.chart} | {key: fields[key] for key in fields if key != "secrets"}
    spec, metadata = fields["spec"], rendered["metadata"] | fields["metadata"]
    if release.tool == "argocd":
        source = rendered["spec"]["source"]
        if own := chart_source(release.holder):
            source = without_none(source | {key: own.get(key) for key in ("repoURL", "chart", "path")})
        elif release.parent and release.chart:
            source = source | {"repoURL": release.chart.removeprefix("oci://").rpartition("/")[0]}
        return {"metadata": metadata, "spec": layered({"source": source}, spec)}
    if "chart" in spec:
        spec["chart"]["spec"] |= without_none({"version": release.version.data or version})
    if "valuesFrom" in spec:  # Flux could not set a key under githubConfigSecret, which now is a Secret's name
        kept = [one for one in spec["valuesFrom"] if not str(one.get("targetPath")).startswith("githubConfigSecret.")]
        spec = without_none(spec | {"valuesFrom": kept or None})
    return {"metadata": metadata, "spec": spec}
