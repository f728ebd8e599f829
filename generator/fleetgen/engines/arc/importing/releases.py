"""The settings and the `release_fields` that keep how the originals are delivered."""

from collections.abc import Sequence

from fleetgen.delivery import writable
from fleetgen.delivery.writable import Writable
from fleetgen.documents.plain_credentials import literals_in, refuse_credentials
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.importing.drafts import DEFAULT_NAMESPACE, Draft
from fleetgen.model.mappings import without_none
from fleetgen.project.blocks import commonest, overriding
from fleetgen.schemas.validator import built_in_validator


def arc_settings(drafts: Sequence[Draft], default_tool: str) -> Data:
    """The cluster's `arc` block, with the value that most releases have for each key."""
    releases = [draft.release for draft in drafts]
    way = writable(commonest(release.tool for release in releases if isinstance(release, Writable)) or default_tool)
    accounts = [draft.keys.get("controller_service_account") for draft in drafts]
    versions = (str(release.version.data) for release in releases)
    settings = {
        "chart_version": commonest(filter(built_in_validator("version").accepts, versions)),  # not a range or a branch
        "chart": commonest(release.registry_address for release in releases),
        "controller_service_account": commonest(accounts) if all(accounts) else None,
        "delivery": way.tool,
        **way.imported_settings([release for release in releases if isinstance(release, way)], DEFAULT_NAMESPACE),
    }
    refuse_credentials(settings, releases[0].holder)
    return without_none(settings)


def add_release_fields(draft: Draft, arc: Data, cluster: str) -> None:
    """Sets the draft's `release_fields`. `arc` has the cluster's settings, with their defaults."""
    release, way = draft.release, writable(arc["delivery"])
    if draft.keys.get("controller_service_account") == arc.get("controller_service_account"):
        draft.keys.pop("controller_service_account", None)
    version = release.version.data and str(release.version.data)
    rendered = way.rendered_fields(release.name, arc, cluster)
    wanted = way.rendered_fields(release.name, arc | ({"chart_version": version} if version else {}), cluster)
    if isinstance(release, way):
        wanted = release.imported_fields(wanted, arc["chart_version"])
    elif isinstance(release, Writable):
        draft.remarks.append(f"It moves from {release.title} to {way.title}: a cluster has one delivery tool.")
    if fields := overriding(rendered, wanted):
        refuse_credentials(fields, release.holder)
        draft.keys["release_fields"] = fields
        draft.literals += literals_in(fields)
