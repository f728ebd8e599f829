"""The cluster's `arc` settings that keep its delivery tool."""

from collections.abc import Sequence

from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.found.installed import delivery_fields, in_a_registry
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.importing.blocks import commonest
from fleetgen.importing.drafts import DEFAULT_NAMESPACE, Draft
from fleetgen.importing.secrets import refuse_credentials
from fleetgen.model.mappings import without_none
from fleetgen.schemas.validator import built_in_validator

TOOLS = {"helmfile": "helmfile", "argocd": "Argo CD", "flux": "Flux"}


def arc_settings(drafts: Sequence[Draft]) -> Data:
    """The cluster's `arc` block, with the value that most releases have for each key."""
    releases = [draft.release for draft in drafts]
    tool = commonest(one.tool for one in releases if one.tool in TOOLS) or "helmfile"
    own = [one for one in releases if one.tool == tool]
    accounts = [draft.keys.get("controller_service_account") for draft in drafts]
    settings = {
        "chart_version": commonest(map(_version_of, releases)),
        "chart": commonest(map(in_a_registry, releases)),
        "controller_service_account": commonest(accounts) if all(accounts) else None,
        "delivery": tool,
        tool: {"argocd": _argocd, "flux": _flux}[tool](own) if tool != "helmfile" else None,
    }
    refuse_credentials(settings, releases[0].holder)
    return without_none(settings)


def _version_of(release: HelmRelease) -> str | None:
    """The chart's exact version. None for a range or a branch."""
    version = str(release.version.data)
    return version if built_in_validator("version").accepts(version) else None


def _argocd(releases: Sequence[HelmRelease]) -> Data:
    holders = [one.holder for one in releases]
    return without_none(
        {
            "namespace": commonest(one.get("metadata", "namespace") for one in holders),
            "project": commonest(one.get("spec", "project") for one in holders),
            "server": commonest(one.get("spec", "destination", "server") for one in holders),
            "automated": all(one.get("spec", "syncPolicy", "automated", "prune") is True for one in holders),
        }
    )


def _flux(releases: Sequence[HelmRelease]) -> Data:
    return without_none(
        {
            "namespace": commonest(one.holder.get("metadata", "namespace") or _target(one) for one in releases),
            "interval": commonest(one.holder.get("spec", "interval") for one in releases),
            "source": commonest(map(_flux_source, releases)) or {"kind": "HelmRepository"},
        }
    )


def _flux_source(release: HelmRelease) -> Data | None:
    """The release's source, if the settings can name it. They render an OCIRepository, so it must be in the files."""
    spec = release.holder.derived(delivery_fields(release))["spec"]
    source = spec["chartRef"] or spec["chart"]["spec"]["sourceRef"]
    if source.get("kind") == "HelmRepository" or (source.get("kind") == "OCIRepository" and in_a_registry(release)):
        return without_none({key: source.get(key) for key in ("kind", "name", "namespace")})
    return None


def _target(release: HelmRelease) -> str | None:
    """A HelmRelease installs into its own namespace unless it names another."""
    return None if release.holder["spec"]["targetNamespace"] else release.namespace.get(default=DEFAULT_NAMESPACE)
