"""ARC's controller, as far as the files show how it is installed."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetgen.delivery import releases_of, versions_needed
from fleetgen.delivery.release import Release
from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Sourced, nearness
from fleetgen.model.version import Version, minor_of, parse_version
from fleetgen.project.cluster import Cluster

_NAME = "gha-rs-controller"
_FIRST_THAT_TAKES_ANY_PATCH = Version(0, 12, 0)


class Controller(NamedTuple):
    version: Sourced[str] | None
    installed: Release | None = None
    file: str = ""

    @property
    def release(self) -> Release | None:
        """None unless all of its values are known."""
        return None if self.installed is None or self.installed.unknown else self.installed

    @property
    def namespace(self) -> str | None:
        release = self.release
        return _known(release and (release.values.get("namespaceOverride") or release.namespace.data))

    @property
    def account(self) -> Sourced[str] | None:
        """The name of its ServiceAccount, as its chart works that out."""
        if not (release := self.release):
            return None
        values = release.values
        if (stated := values["serviceAccount"]["name"]).data or (stated := values["fullnameOverride"]).data:
            name, source = str(stated.data), stated
            name = name if stated.path[-1] == "name" else name[:63].removesuffix("-")
        elif release.named_at and not release.parent:
            part, source = str(values.get("nameOverride") or _NAME), release.named_at
            name = (release.name if part in release.name else f"{release.name}-{part}")[:63].removesuffix("-")
        else:
            return None
        return None if is_unknown(name) or is_unknown(release.name) else Sourced(name, source)

    def setting(self, *path: str) -> Fragment | None:
        """None if it is not set, or not known."""
        values = self.release.values if self.release else None
        return values.follow(path) if values and _known(values.get(*path)) else None


def _known(value: object) -> str | None:
    return str(value) if value and not is_unknown(value) else None


def find_controllers(store: ObjectStore, runners: Chart, cluster: Cluster) -> list[Controller]:
    """In a project, the settings give the version of one that another tool installs."""
    chart = runners._replace(name=f"{runners.name}-controller", kinds={})
    found = [
        Controller(_version(release.version), release, release.file)
        for release in (*releases_of(store, chart), *releases_of(store.of_other_tools(), chart))
        if not release.switched_off
    ]
    found += (Controller(_version(one), None, one.document.fallback.file) for one in versions_needed(store, chart))
    stated = cluster.source.child("arc", "controller_version") or cluster.source.child("arc", "chart_version")
    return found or ([Controller(Sourced(stated.value, stated))] if stated else [])


def _version(written: Fragment) -> Sourced[str] | None:
    return Sourced(str(written.data), written) if written else None


def nearest_to(release: Release, controllers: Sequence[Controller]) -> list[Controller]:
    """Those of the release's own cluster. The first is one whose version suits the chart, if any does."""
    own = [one for one in controllers if not one.installed or one.installed.cluster in (None, release.cluster)]
    ranks = [nearness(release.file, one.file) if one.file else 0 for one in own]
    nearest = [controller for controller, rank in zip(own, ranks, strict=True) if rank == max(ranks)]
    wanted = minor_of(str(release.version.data))
    return sorted(
        nearest, key=lambda one: (not one.version, bool(one.version and minor_of(one.version.value) != wanted))
    )


def skew(chart: str, controller: str) -> str | None:
    """What has to be the same in the two versions, and is not."""
    ours, theirs = parse_version(chart), parse_version(controller)
    if ours and theirs and theirs < _FIRST_THAT_TAKES_ANY_PATCH:
        return "version" if ours != theirs else None
    minors = {minor_of(chart), minor_of(controller)}
    return "major.minor version" if None not in minors and len(minors) > 1 else None
