"""Scale sets and their pods, from the releases that install them."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain

from msgspec.structs import replace

from fleetgen.documents.document import Fragment, KeyOf
from fleetgen.documents.node import YamlNode
from fleetgen.engines.arc import workloads
from fleetgen.engines.arc.collisions import collisions
from fleetgen.engines.arc.delivery import HELMFILE, release_file
from fleetgen.engines.arc.references import ScaleSetChart
from fleetgen.engines.arc.registering import registered_set
from fleetgen.engines.arc.releases import HelmRelease, helm_releases, release_findings
from fleetgen.engines.arc.rules.versions import FIRST_CHART_WITH, LAST_CHART_WITH
from fleetgen.engines.arc.settings import ScaleSetSettings, release_name, values_file
from fleetgen.engines.arc.subjects import ScaleSet
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, FindingError, RefusedError, Sourced, Subject
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import judge

VALUES_SCHEMA = "chartValues"


def extract(store: ObjectStore, cluster: Cluster, runners: Sequence[Runner]) -> Iterator[Subject]:
    waiting: dict[str, list[Runner]] = {}
    for one in (one for one in runners if values_file(one) in store.files):
        waiting.setdefault(release_name(one), []).append(one)
    controller = cluster.source.child("arc", "controller_version") or cluster.source.child("arc", "chart_version")
    installed = []
    for release in list(helm_releases(store)):
        runner = _take(waiting.get(release.name, []), release)
        release = replace(release, runner=runner)
        if runner or (release.values["githubConfigUrl"] and not release.switched_off):  # a site may add other charts
            installed.append(release)
            store.report([*release_findings(release), *judge(release)], release.owners)
            if runner and release.unread and not release.values["githubConfigUrl"]:  # the def's values may be unread
                release = replace(release, values=store.files[values_file(runner)][0].root)
            with store.reading(release.owners):
                _require_the_controller(release)
                yield from scale_set_of(store, release, controller)
    store.findings += collisions(installed, are_all_installed=True)
    for runner in [] if store.has_errors else chain.from_iterable(waiting.values()):
        for document in store.files.get(HELMFILE) or store.files.get(release_file(cluster, runner), []):
            message, hint = f"it lacks the release {release_name(runner)}", "render each release, under its name"
            store.report([Finding("invalid-value", message, document.fallback, hint)], runner.owners)


def _require_the_controller(release: HelmRelease) -> None:
    """Helm can look up the controller only in a live cluster, and only a bare def may rely on that."""
    may_look_it_up = release.runner and ScaleSetSettings.of(release.runner).is_bare and release.tool != "argocd"
    if not (may_look_it_up or release.values["controllerServiceAccount"]):
        raise FindingError("missing-key", '"controllerServiceAccount" is missing', release.values.at(), "add it")


def _take(runners: list[Runner], release: HelmRelease) -> Runner | None:
    """Removes and returns the def in the release's namespace, or else any, since a template may have moved it."""
    runners.sort(key=lambda one: ScaleSetSettings.of(one).release_namespace != release.namespace.data)
    return runners.pop(0) if runners else None


def scale_set_of(store: ObjectStore, release: HelmRelease, controller: YamlNode | None) -> Iterator[Subject]:
    """Yields the release's scale set and its pods. `controller` is the controller's version."""
    values = release.values
    store.require_valid(values, VALUES_SCHEMA)
    features = {path: reduce(Fragment.__getitem__, path, values) for path in FIRST_CHART_WITH | LAST_CHART_WITH}
    scale_set = ScaleSet(
        name=Sourced(values.get("runnerScaleSetName") or release.name, values["runnerScaleSetName"]),
        namespace=values.get("namespaceOverride") or str(release.namespace.get(default="default")),
        url=values["githubConfigUrl"].sourced(),
        group=values["runnerGroup"].sourced("default"),
        mode=values["containerMode"]["type"].sourced(),
        chart_version=Sourced(str(release.version.data) if release.version.data else None, release.version),
        controller_version=Sourced(controller.value if controller else None, controller or release.version),
        features={path: KeyOf(part) for path, part in features.items() if part.data},
        unquoted=list(_unquoted(release)),
        runner=release.runner,
    )
    yield scale_set
    yield ScaleSetChart(release, scale_set.name.value, scale_set.namespace)
    try:
        yield from workloads.runners(store, values, scale_set)
    except (FindingError, RefusedError):
        yield registered_set(scale_set, values)  # a fault in its pod does not change which jobs it gets
        raise
    yield from workloads.listener(store, values, scale_set)


def _unquoted(release: HelmRelease) -> Iterator[Sourced[str]]:
    values = release.values
    parts = [release.namespace, *(values[key] for key in ("runnerScaleSetName", "runnerGroup", "githubConfigSecret"))]
    parts += (
        values[key]
        for key in ("controllerServiceAccount", "proxy", "githubServerTLS", "keyVault")
        if key in values.data
    )
    while parts:
        part = parts.pop()
        parts += part.entries().values()
        if isinstance(part.data, str):
            yield part.sourced()
    for key in ("labels", "annotations"):
        yield from (Sourced(name, KeyOf(entry)) for name, entry in values[key].entries().items())
