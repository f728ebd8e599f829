"""Flux: a HelmRelease for each release, and a source for the chart."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import ClassVar, Self

from fleetgen.delivery.release import LONGEST_RELEASE_NAME, Data, Declared, address_of
from fleetgen.delivery.values import Layers
from fleetgen.delivery.writable import Order, Orders, Writable, split_address, tag_of, without, without_empty
from fleetgen.documents.document import Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import embedded_yaml
from fleetgen.documents.plain_credentials import refuse_credentials
from fleetgen.documents.tracing import source
from fleetgen.documents.unknowns import is_unknown
from fleetgen.kubernetes.applied import applied_metadata
from fleetgen.kubernetes.references import Reference, named
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, Origin, RefusedError, Unknown
from fleetgen.model.mappings import without_none
from fleetgen.model.text import suggestion
from fleetgen.output.deployed import identity
from fleetgen.project.blocks import commonest, overriding
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.render.output import Overlay

_OCI = "OCIRepository"
_CHART_LAYER = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "operation": "copy"}


class FluxRelease(Writable, frozen=True):
    tool, noun, title = "flux", "Flux HelmRelease", "Flux"
    kinds: ClassVar = {"HelmRelease": "helm.toolkit.fluxcd.io/v2"}
    keeping_patch = '{"spec":{"suspend":true}}'
    has_a_source = True

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for root in (stored.root for stored in store.written("helm.toolkit.fluxcd.io/HelmRelease")):
            with suppress(RefusedError):  # its source has a fault
                address, version = _chart(store, root)
                yield Declared(address, version, partial(_read, store, chart, root, address, version))

    @property
    def cluster(self) -> str | None:
        """A remote cluster goes by the name of the object that has its kubeconfig."""
        references = self.holder["spec"]["kubeConfig"].entries().values()
        return next((str(name) for reference in references if (name := reference.get("name"))), None)

    @property
    def storage_namespace(self) -> str | None:
        namespace = self.holder.get("spec", "storageNamespace") or self.holder.get("metadata", "namespace")
        return str(namespace) if namespace else None

    @property
    def takes_a_tag(self) -> bool:
        return self.version.path[-1:] == ("tag",)

    @property
    def post_renderers(self) -> list[Fragment]:
        return [renderer["kustomize"] for renderer in self.holder["spec"]["postRenderers"].having("kustomize")]

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        yield from Writable.refusals(self, store)
        source = _source(store, self.holder)
        if source and source.get("kind") == "HelmRepository" and not store.patches(source):
            is_in_a_registry = str(source.get("spec", "url")).startswith("oci://")
            if is_in_a_registry and source.get("spec", "type") != "oci":
                message = "Flux takes this for a repository with an index, and finds no chart in it"
                yield Finding(
                    "invalid-value/chart-source", message, source.at("spec", "url"), "add type: oci beside it"
                )
        for item in self.holder["spec"]["valuesFrom"]:
            entry = _config_map_entry(store, self.holder, item)
            if entry is None or entry or item.get("optional") or store.patches(entry):
                continue
            key, keys = str(entry.path[-1]), entry.document.root["data"].entries()
            message = f"the ConfigMap {item.get('name')} has no key {key}, so Flux does not install the release"
            hint = suggestion(key, keys, "name one of its keys in valuesKey")
            if not any(map(is_unknown, (key, *keys))):
                yield Finding("invalid-value/lost-values", message, item.at("valuesKey"), hint)

    def references(self) -> Iterator[Reference]:
        """Without a namespace, each is looked for in that of the HelmRelease."""
        spec, own = self.holder["spec"], str(self.holder.get("metadata", "namespace", default=""))
        source = _reference(spec)
        yield from named(str(source.get("kind")), source["name"], str(source.get("namespace", default=own)))
        for other in spec["dependsOn"]:
            yield from named("HelmRelease", other["name"], str(other.get("namespace", default=own)))
        for item in (item for item in spec["valuesFrom"] if not item.get("optional")):
            for reference in named(str(item.get("kind")), item["name"], own):
                is_checked = item.get("kind") == "ConfigMap"  # with its values
                key = item["valuesKey"] or None
                yield reference if is_checked else reference._replace(key=key, key_sets=[["values.yaml"]])

    def gaps(self) -> Iterator[str]:
        if not self.namespace:
            yield f"the namespace of {self.name}, which whatever applies it decides; give it with --namespace"

    def fields(self) -> Data:
        spec, namespace = self.holder["spec"], self.holder.get("metadata", "namespace")
        reference = {
            key: value for key, value in without(_reference(spec)).items() if (key, value) != ("namespace", namespace)
        }
        template = without(spec["chart"]) | {
            "spec": without(spec["chart"]["spec"], "version") | {"sourceRef": reference}
        }
        storage = spec.get("storageNamespace", default=namespace)
        changed = {
            "storageNamespace": None if storage == spec.get("targetNamespace", default=namespace) else storage,
            "valuesFrom": [item.data for item in spec["valuesFrom"] if item.get("kind") == "Secret"],
            **({"chartRef": reference} if spec["chartRef"] else {"chart": template}),
        }
        stated = without(spec, "releaseName", "targetNamespace", "values", "valuesFrom")
        return {"metadata": applied_metadata(self.holder), "spec": without_empty(stated | changed)}

    @classmethod
    def render(cls, orders: Orders) -> None:
        if cls.needs_a_registry(orders.settings):
            with orders.output.attempt():
                _render_source(orders)
        for order in orders.each:
            orders.add_object(cls, order, partial(_sources, order, orders.settings.child("chart_version")))

    @classmethod
    def needs_a_registry(cls, settings: YamlNode) -> bool:
        return bool(settings.get("flux", "source", "kind") == _OCI)

    @classmethod
    def imported_settings(cls, releases: Sequence[Self], namespace: str) -> Data:
        """A HelmRelease installs into its own namespace unless it names another."""
        namespaces = (
            release.holder.get("metadata", "namespace")
            or (None if release.holder["spec"]["targetNamespace"] else release.namespace.get(default=namespace))
            for release in releases
        )
        settings = {
            "namespace": commonest(namespaces),
            "interval": commonest(release.holder.get("spec", "interval") for release in releases),
            "source": commonest(map(cls._nameable_source, releases)) or {"kind": "HelmRepository"},
        }
        return {cls.tool: without_none(settings)}

    def _nameable_source(self) -> Data | None:
        """The settings render an OCIRepository, so they can name one only if it is in the files."""
        reference = _reference(self.holder.derived(self.fields())["spec"])
        if reference.get("kind") == "HelmRepository" or (reference.get("kind") == _OCI and self.registry_address):
            return without_none({key: reference.get(key) for key in ("kind", "name", "namespace")})
        return None

    @classmethod
    def imported_sources(cls, settings: Data, objects: Sequence[Fragment]) -> Data:
        own = settings[cls.tool]
        namespaces = (None, own["source"].get("namespace", own["namespace"]))
        alike = (
            one for one in objects if (one.get("kind"), one.get("metadata", "name")) == (_OCI, own["source"]["name"])
        )
        found = next((root for root in alike if root.get("metadata", "namespace") in namespaces), None)
        if found is None or own["source"]["kind"] != _OCI:
            return {}
        spec = {
            "interval": own["interval"],
            "url": settings["chart"],
            "ref": {"tag": tag_of(settings["chart_version"])},
        }
        metadata = {key: value for key, value in applied_metadata(found).items() if key in ("labels", "annotations")}
        written = {"metadata": metadata, "spec": found.get("spec", default={})}
        fields = overriding({"metadata": {}, "spec": spec | {"layerSelector": _CHART_LAYER}}, written)
        refuse_credentials(fields, found)
        return {cls.tool: {"source_fields": fields}} if fields else {}

    @classmethod
    def rendered_fields(cls, name: str, settings: Data, cluster: str) -> Data:
        own = settings[cls.tool]
        spec = {"chart": split_address(settings["chart"])[1], "version": settings["chart_version"]}
        is_oci = own["source"]["kind"] == _OCI
        chart = {"chartRef": own["source"]} if is_oci else {"chart": {"spec": spec | {"sourceRef": own["source"]}}}
        return {
            "metadata": {"name": name, "namespace": own["namespace"]},
            "spec": {"interval": own["interval"], **chart},
        }

    def imported_fields(self, rendered: Data, version: str) -> Data:
        fields = self.fields()
        spec = fields["spec"]
        if "chart" in spec:
            spec["chart"]["spec"]["version"] = self.version.data or version
        if "valuesFrom" in spec:  # Flux could not set a key under what now is a Secret's name
            prefix = f"{self.chart.credential_key}."
            kept = [item for item in spec["valuesFrom"] if not str(item.get("targetPath")).startswith(prefix)]
            spec = without_none(spec | {"valuesFrom": kept or None})
        return {"metadata": rendered["metadata"] | fields["metadata"], "spec": spec}

    @classmethod
    def import_notes(cls, releases: Sequence[Self]) -> Iterator[str]:
        yield "The output has one OCIRepository at most. Keep deploying the other sources that the HelmReleases name."


WAYS = (FluxRelease,)


def _reference(spec: Fragment) -> Fragment:
    return spec["chartRef"] or spec["chart"]["spec"]["sourceRef"]


def _source(store: ObjectStore, root: Fragment) -> Fragment | None:
    """One of that name in another namespace still says which chart is meant."""
    reference = _reference(root["spec"])
    kind, name = f"source.toolkit.fluxcd.io/{reference.get('kind')}", str(reference.get("name"))
    namespace = reference.get("namespace", default=root.get("metadata", "namespace"))
    found = store.find_near(root, kind, name, namespace and str(namespace)) or store.find_near(root, kind, name, None)
    return found.root if found else None


def _chart(store: ObjectStore, root: Fragment) -> tuple[str, Fragment]:
    """Returns the chart's address and version."""
    source, reference = _source(store, root), _reference(root["spec"])
    kind, spec = reference.get("kind"), (source or root)["spec"]
    if source and kind == _OCI:
        return str(spec.get("url")), spec["ref"]["semver"] or spec["ref"]["tag"]
    chart = spec if source and kind == "HelmChart" else root["spec"]["chart"]["spec"]
    address = str(chart.get("chart", default=reference.get("name")))
    return address_of(spec.get("url"), address) if source and kind == "HelmRepository" else address, chart["version"]


def _read(store: ObjectStore, chart: Chart, root: Fragment, address: str, version: Fragment) -> FluxRelease:
    spec, metadata, layers = root["spec"], root["metadata"], Layers(store)
    for item in spec["valuesFrom"]:
        kind, name = item.get("kind"), str(item.get("name"))
        text, path = _config_map_entry(store, root, item), item.get("targetPath")
        if text and not path:
            layers.add(embedded_yaml(text))
        else:
            layers.unknown.append(
                Unknown(f"the values in the {kind} {name}", item.at("name"), kind != "Secret", path=str(path or ""))
            )
    layers.add(spec["values"])
    layers.note_unread(spec["chart"]["spec"]["valuesFiles"], "the HelmRelease's valuesFiles")
    name = "-".join(str(part) for part in (spec.get("targetNamespace"), metadata.get("name")) if part)
    if len(name) > LONGEST_RELEASE_NAME:
        name = f"{name[:40]}-{sha256(name.encode()).hexdigest()[:12]}"
    return FluxRelease(
        chart=chart,
        name=str(spec.get("releaseName") or name),
        named_at=spec["releaseName"] or metadata["name"],
        namespace=spec["targetNamespace"] or metadata["namespace"],
        version=version,
        values=layers.merged(spec),
        holder=root,
        unknown=[*layers.unknown, *store.patches(root)],
        address=address,
        installer=identity(root),
    )


def _config_map_entry(store: ObjectStore, release: Fragment, item: Fragment) -> Fragment | None:
    """What an item of `valuesFrom` names. None if the files do not have that ConfigMap."""
    name, namespace = str(item.get("name")), release.get("metadata", "namespace")
    found = store.find_near(release, "ConfigMap", name, namespace) if item.get("kind") == "ConfigMap" else None
    return found.root["data"][str(item.get("valuesKey", default="values.yaml"))] if found else None


def _render_source(orders: Orders) -> None:
    output, variables = orders.output, orders.variables
    at = partial(output.cluster.at, orders.engine)
    labels = {} if all(order.is_bare for order in orders.each) else output.labels(DEFAULT_MODULE)
    document = output.document(
        f"{orders.engine}/flux-source.yaml.j2",
        variables | {"labels": labels},
        [at("delivery")],
        overlays=[Overlay(blocks("source_fields", orders.settings.child("flux")))],
        sources=partial(_tag_source, variables["chart"]["tag"], at("chart_version")),
    )
    output.add_objects(f"manifests/{DEFAULT_MODULE}/{orders.engine}-chart.yaml", document)


def _tag_source(tag: str, origin: Origin) -> list[YamlNode]:
    return [source({"spec": {"ref": {"tag": source(tag, origin)}}})]


def _sources(order: Order, version: YamlNode | None) -> Data:
    return {"values": order.values.tree, "targetNamespace": order.namespace, "chart": {"spec": {"version": version}}}
