"""What the chart's own objects need in a cluster, and what it creates there for pods to name."""

from collections.abc import Iterator

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.references import (
    CONFIG_MAP,
    NAMESPACE,
    SECRET,
    SERVICE_ACCOUNT,
    Chart,
    ObjectName,
    Reference,
    named,
)


class ScaleSetChart(Chart, Struct, frozen=True, eq=False):
    release: HelmRelease
    name: str
    """The name of the scale set."""
    namespace: str

    @property
    def kinds(self) -> dict[tuple[str, str], Fragment]:
        return {("actions.github.com/v1alpha1", "AutoscalingRunnerSet"): self.release.version}

    def references(self) -> Iterator[Reference]:
        values = self.release.values
        yield from named(NAMESPACE, values["namespaceOverride"] or self.release.namespace)
        controller = values["controllerServiceAccount"]
        yield from named(NAMESPACE, controller["namespace"])
        yield from named(SERVICE_ACCOUNT, controller["name"], controller.get("namespace"))
        if not values["keyVault"]:  # with a vault, these are names of its entries
            yield from named(SECRET, values["githubConfigSecret"], self.namespace)
            for scheme in ("http", "https"):
                yield from named(SECRET, values["proxy"][scheme]["credentialSecretRef"], self.namespace)
        certificate = values["githubServerTLS"]["certificateFrom"]["configMapKeyRef"]
        yield from named(CONFIG_MAP, certificate["name"], self.namespace)

    def creates(self) -> Iterator[ObjectName]:
        values = self.release.values
        if not values.get("template", "spec", "serviceAccountName"):
            base = f"{self.name}-gha-rs"[:63].removesuffix("-").replace("_", "-")
            purpose = "kube-mode" if values.get("containerMode", "type") in HOOK_MODES else "no-permission"
            yield ObjectName(SERVICE_ACCOUNT, f"{base}-{purpose}", self.namespace)
