"""The Helm releases that documents ask for, each with the values that Helm would end up with."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from fleetgen.documents.document import Fragment, without_nulls
from fleetgen.documents.embedded import embedded_yaml
from fleetgen.engines.arc.delivery import HELMFILE
from fleetgen.engines.arc.helm_values import Layers, Surroundings
from fleetgen.foreign.unknowns import is_unknown
from fleetgen.kubernetes.objects import tolerating_unknown_keys
from fleetgen.kubernetes.store import ObjectStore, StoredObject
from fleetgen.model.finding import Finding, Origin, RefusedError, Sourced, Subject, not_checked
from fleetgen.project.runner import Runner

APPLICATION = "argoproj.io/Application"
FLUX_RELEASE = "helm.toolkit.fluxcd.io/HelmRelease"
LONGEST_RELEASE_NAME = 53
_DEFAULTS_OF_A_RELEASE = (
    *("kubeContext", "createNamespace", "wait", "waitForJobs", "timeout", "atomic", "cleanupOnFail", "force"),
    *("historyMax", "verify", "keyring", "devel", "postRenderer", "postRendererArgs"),
)
"""The keys of a helmfile's `helmDefaults` that a release can have as well."""


class HelmRelease(Subject, Struct, frozen=True):
    name: str
    namespace: Fragment
    version: Fragment
    values: Fragment
    unread: list[Sourced[str]]
    """The sources of further values that fleetgen cannot read."""
    tool: Literal["values", "helmfile", "argocd", "flux", "manifests"]
    holder: Fragment
    """The Application, the HelmRelease, the helmfile's entry, the AutoscalingRunnerSet, or the values themselves."""
    chart: str | None = None
    """Its address, as far as that is stated: `oci://REGISTRY/PATH/CHART`, a folder, or only its name."""
    switched_off: Fragment | None = None
    """A helmfile's `installed: false`, or the condition of a dependency."""
    parent: Fragment | None = None
    """The Chart.yaml of the team's own chart, if this one is installed as a dependency of that."""
    runner: Runner | None = None
    """The def that it is rendered for."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.runner.owners if self.runner else ()


def name_of(release: HelmRelease) -> str:
    """The name of the scale set, which by default is that of its release."""
    return str(release.values.get("runnerScaleSetName") or release.name)


def stated_name(release: HelmRelease) -> Sourced[str] | None:
    """That name and where it is written. None if it has a placeholder, or is only guessed from a file's name."""
    written = release.values["runnerScaleSetName"]
    if is_unknown(name_of(release)) or (release.tool == "values" and not written.data):
        return None
    return Sourced(name_of(release), written if written.data else name_source(release))


def name_source(release: HelmRelease) -> Fragment:
    """Where the release gets its name."""
    holder, spec = release.holder, release.holder["spec"]
    stated = [*(one["helm"]["releaseName"] for one in (spec["source"], *spec["sources"])), spec["releaseName"]]
    return next((one for one in stated if one.data == release.name), holder["metadata"]["name"] or holder["name"])


def namespace_of(release: HelmRelease) -> str | None:
    namespace = release.values.get("namespaceOverride") or release.namespace.data
    return None if namespace is None else str(namespace)


def release_findings(release: HelmRelease) -> Iterator[Finding]:
    for part in release.unread:
        hint = "set them with a def's keys or its values block, or accept this with allow"
        yield not_checked(f"{part.value} are not checked", part.origin, hint)
    if release.switched_off and release.runner and release.runner.caps.cap != 0:
        hint = "set max_runners: 0 first, so that its jobs can finish, or remove installed"
        yield Finding("invalid-value", f"{release.name} is not installed", release.switched_off.at(), hint)


class _Rendered(Struct, frozen=True):
    store: ObjectStore

    def values_file(self, path: Fragment) -> Fragment | None:
        """Matches by the end of the path, since the path to the cluster's folder depends on the site's repository."""
        steps = str(path.data).split("/")
        ends = ("/".join(steps[start:]) for start in range(len(steps)))
        return next((documents[0].root for documents in map(self.store.files.get, ends) if documents), None)

    def find(self, kind: str, name: str, namespace: str) -> StoredObject | None:
        return self.store.find(kind, name, namespace)


def helm_releases(store: ObjectStore) -> Iterator[HelmRelease]:
    """Yields the releases in a cluster's rendered files."""
    rendered = _Rendered(store)
    for document in store.files.get(HELMFILE, ()):
        for release in document.root["releases"]:
            with store.reading(()):
                _check_fields(store, release)
                yield from_helmfile(rendered, release)
    for application in store.of_kind(APPLICATION):
        for chart in charts_of(application):
            with store.reading(application.owners):
                yield from_argo(rendered, application, chart)
    for stored in store.of_kind(FLUX_RELEASE):
        with store.reading(stored.owners):
            yield from_flux(rendered, stored)


def _check_fields(store: ObjectStore, release: Fragment) -> None:
    """A newer helmfile may know a field that this one does not."""
    stated = Fragment(release.document, release.path, without_nulls(release.data))
    findings = tolerating_unknown_keys(store.checker.schema_findings(stated, "helmfileRelease"))
    if any(one.is_error for one in findings):
        raise RefusedError(findings)
    store.report(findings, ())


def from_helmfile(surroundings: Surroundings, release: Fragment) -> HelmRelease:
    layers = Layers(surroundings)
    for item in (item for part in _inherited(release, "values") for item in part):
        if isinstance(item.data, dict):
            layers.add(item)
        else:
            layers.add_file(item)
    for key in ("set", "setString"):
        layers.add_assignments((item for part in _inherited(release, key) for item in part), as_text=key != "set")
    namespace, installed = (_nearest(release, key) for key in ("namespace", "installed"))
    chart, version = helmfile_chart(release)
    return HelmRelease(
        name=str(release.get("name")),
        namespace=release.document.root["namespace"] or namespace,
        version=version,
        values=layers.merged(release),
        unread=layers.unread,
        tool="helmfile",
        holder=release,
        chart=chart,
        switched_off=installed if installed.data is False else None,
    )


def helmfile_fields(release: Fragment) -> dict[str, Fragment]:
    """The release's fields, including those from the helmfile's defaults and templates."""
    helmfile = release.document.root
    defaults = {key: helmfile["helmDefaults"][key] or helmfile[key] for key in _DEFAULTS_OF_A_RELEASE}
    keys = dict.fromkeys(key for one in (release, *helmfile["templates"].entries().values()) for key in one.entries())
    stated = {key: part for key in keys if (part := _nearest(release, key))}
    return {key: part for key, part in defaults.items() if part} | stated


def _nearest(release: Fragment, key: str) -> Fragment:
    return [release[key], *_inherited(release, key)][-1]


def _inherited(release: Fragment, key: str) -> list[Fragment]:
    """The values of `key` that a release inherits from the helmfile's templates, followed by its own."""
    if not release.get("inherit"):
        return [stated] if (stated := release[key]) else []
    templates, found = release.document.root["templates"], []
    waiting, seen = [release], set()
    while waiting:
        one = waiting.pop()
        found.append(one[key])
        for link in one["inherit"]:
            if (name := str(link.get("template"))) not in seen and all(other.data != key for other in link["except"]):
                seen.add(name)
                waiting.append(templates[name])
    return [part for part in reversed(found) if part]


def helmfile_chart(release: Fragment) -> tuple[str, Fragment]:
    """Returns the chart's address and version. `NAME/CHART` is a chart in one of the helmfile's repositories."""
    chart = str(_nearest(release, "chart").get(default=""))
    alias, _, name = chart.partition("/")
    known = (one for one in release.document.root["repositories"] if one.get("name") == alias)
    return next((address_of(one.get("url"), name) for one in known), chart), _nearest(release, "version")


def address_of(repository: object, chart: object) -> str:
    """Argo CD and helmfile write a registry without its scheme."""
    return f"{'' if '://' in str(repository) else 'oci://'}{str(repository).rstrip('/')}/{chart}"


def charts_of(application: StoredObject) -> list[Fragment]:
    """The sources that may be charts. A source with only a `ref` provides files for the others."""
    spec = application.root["spec"]
    return [one for one in [*spec["sources"]] or [spec["source"]] if one and (one["helm"] or not one["ref"])]


def argo_chart(source: Fragment) -> tuple[str, Fragment]:
    """Returns the chart's address and version. For a folder in git, the version is known only from ARC's own tags."""
    repository, version = str(source.get("repoURL")), source["targetRevision"]
    if source["chart"]:
        return address_of(repository, source.get("chart")), version
    if repository.startswith("oci://"):
        return repository, version
    tagged = str(version.data).partition("gha-runner-scale-set-")[2] or None
    return str(source.get("path", default="")), Fragment(version.document, version.path, tagged)


def from_argo(surroundings: Surroundings, application: StoredObject, chart: Fragment, *below: Fragment) -> HelmRelease:
    """`below` has the chart's default values, if the chart is the team's own."""
    helm, layers = chart["helm"], Layers(surroundings)
    layers.read += below
    for path in helm["valueFiles"]:
        layers.add_file(path)
    layers.add(helm["valuesObject"] or (helm["values"] and embedded_yaml(helm["values"])))  # the first hides the second
    layers.add_assignments(helm["parameters"])
    address, version = argo_chart(chart)
    return HelmRelease(
        name=str(helm.get("releaseName", default=application.name)),
        namespace=application.root["spec"]["destination"]["namespace"],
        version=version,
        values=layers.merged(chart),
        unread=layers.unread,
        tool="argocd",
        holder=application.root,
        chart=address,
    )


def flux_chart(surroundings: Surroundings, stored: StoredObject) -> tuple[str, Fragment]:
    """Returns the chart's address and version."""
    spec = stored.root["spec"]
    reference = spec["chartRef"] or spec["chart"]["spec"]["sourceRef"]
    kind, name = f"source.toolkit.fluxcd.io/{reference.get('kind')}", str(reference.get("name"))
    source = surroundings.find(kind, name, str(reference.get("namespace", default=stored.namespace)))
    if source and kind.endswith("/OCIRepository"):
        return str(source.root.get("spec", "url")), source.root["spec"]["ref"]["tag"]
    chart = source.root["spec"] if source and kind.endswith("/HelmChart") else spec["chart"]["spec"]
    address = str(chart.get("chart", default=name))
    if source and kind.endswith("/HelmRepository"):
        address = address_of(source.root.get("spec", "url"), address)
    return address, chart["version"]


def from_flux(surroundings: Surroundings, stored: StoredObject) -> HelmRelease:
    spec, layers = stored.root["spec"], Layers(surroundings)
    for reference in spec["valuesFrom"]:
        layers.add_config_map(reference, stored.namespace)
    layers.add(spec["values"])
    chart, version = flux_chart(surroundings, stored)
    parts = filter(None, (spec.get("targetNamespace"), stored.name))
    return HelmRelease(
        name=str(spec.get("releaseName") or _shortened("-".join(map(str, parts)))),
        namespace=spec["targetNamespace"] or stored.root["metadata"]["namespace"],
        version=version,
        values=layers.merged(spec),
        unread=layers.unread,
        tool="flux",
        holder=stored.root,
        chart=chart,
    )


def _shortened(name: str) -> str:
    """Shortens a release name that is too long for Helm, as Flux does."""
    return name if len(name) <= LONGEST_RELEASE_NAME else f"{name[:40]}-{sha256(name.encode()).hexdigest()[:12]}"


def from_kustomization(surroundings: Surroundings, entry: Fragment) -> HelmRelease:
    """Reads one of a kustomization's `helmCharts`. It counts as bare values, since no tool keeps it as a release."""
    layers = Layers(surroundings)
    for path in filter(None, [entry["valuesFile"]]):
        layers.add_file(path)
    layers.add(entry["valuesInline"])
    for path in entry["additionalValuesFiles"]:
        layers.add_file(path)
    values = layers.merged(entry)
    return HelmRelease(
        name=str(entry.get("releaseName") or entry.get("name")),
        namespace=entry["namespace"] or entry.document.root["namespace"],
        version=entry["version"],
        values=values,
        unread=layers.unread,
        tool="values",
        holder=values,
    )
