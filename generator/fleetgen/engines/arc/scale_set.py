"""A scale set: one release of ARC's chart. Its values are as they were written, and need not be valid."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from fleetgen.delivery.release import Installation
from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.references import CONFIG_MAP, NAMESPACE, SECRET, SERVICE_ACCOUNT, ObjectName, Reference, named
from fleetgen.model.finding import Origin, Sourced
from fleetgen.model.version import Version, parse_version
from fleetgen.project.runner import Runner

REQUIRED = ("githubConfigUrl", "githubConfigSecret")


class ScaleSet(Installation, frozen=True, eq=False, dict=True):
    runner: Runner | None = None
    """The def that it comes from."""
    controller_version: Sourced[str] | None = None

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.runner.owners if self.runner else ()

    @property
    def values(self) -> Fragment:
        return self.release.values

    @property
    def name(self) -> str:
        return str(self.values.get("runnerScaleSetName") or self.release.name)

    @cached_property
    def stated_name(self) -> Sourced[str] | None:
        written = self.values["runnerScaleSetName"]
        where = written if written.data else self.release.named_at
        return None if where is None or is_unknown(self.name) else Sourced(self.name, where)

    @property
    def namespace(self) -> str | None:
        namespace = self.values.get("namespaceOverride") or self.release.namespace.data
        return None if namespace is None else str(namespace)

    @property
    def pod_namespace(self) -> str:
        return "default" if not self.namespace or is_unknown(self.namespace) else self.namespace

    @property
    def url(self) -> str:
        """As GitHub compares it. Empty if there is none."""
        return str(self.values.get("githubConfigUrl", default="")).rstrip("/").lower()

    @property
    def group(self) -> str:
        return str(self.values.get("runnerGroup") or "default")

    @property
    def labels(self) -> list[str]:
        """Those beside its name."""
        return [str(label.data) for label in self.values["scaleSetLabels"]]

    @cached_property
    def mode(self) -> Sourced[str | None]:
        written = self.values["containerMode"]["type"]
        return Sourced(written.data if written.data in ("dind", *HOOK_MODES) else None, written)

    @cached_property
    def chart_version(self) -> Version | None:
        return parse_version(str(self.release.version.data))

    @cached_property
    def may_be_incomplete(self) -> bool:
        """Whether any value that is absent may come from elsewhere. Helm never merges lists, though."""
        is_a_part = self.release.is_last_resort and "githubConfigUrl" not in self.values.entries()
        fields = self.values.get("template", "spec")
        is_vague = self.runner is None and isinstance(fields, dict) and any(map(is_unknown, fields.values()))
        return bool(self.release.unread or is_a_part or is_vague)

    @property
    def unknown_paths(self) -> list[str]:
        lacking = [key for key in REQUIRED if self.release.unknown and not self.values.get(key)]
        return [*super().unknown_paths, *lacking]

    def mounted(self, objects: Sequence[Fragment]) -> list[Fragment]:
        """One of them may be the template of the job pods."""
        names = [
            name for volume in self.values["template"]["spec"]["volumes"] if (name := volume.get("configMap", "name"))
        ]
        return [root for root in objects if root.get("kind") == "ConfigMap" and root.get("metadata", "name") in names]

    @property
    def kinds(self) -> dict[tuple[str, str], Fragment]:
        return {("actions.github.com/v1alpha1", "AutoscalingRunnerSet"): self.release.version}

    def references(self) -> Iterator[Reference]:
        values, namespace = self.values, self.pod_namespace
        yield from named(NAMESPACE, values["namespaceOverride"] or self.release.namespace)
        controller = values["controllerServiceAccount"]
        yield from named(NAMESPACE, controller["namespace"])
        yield from named(SERVICE_ACCOUNT, controller["name"], controller.get("namespace"))
        if not values["keyVault"]:  # with a vault, these are names of its entries
            yield from named(SECRET, values["githubConfigSecret"], namespace)
            for scheme in ("http", "https"):
                yield from named(SECRET, values["proxy"][scheme]["credentialSecretRef"], namespace)
        certificate = values["githubServerTLS"]["certificateFrom"]["configMapKeyRef"]
        yield from named(CONFIG_MAP, certificate["name"], namespace)

    def creates(self) -> Iterator[ObjectName]:
        values, namespace = self.values, self.pod_namespace
        if not values.get("template", "spec", "serviceAccountName"):
            base = f"{self.name}-gha-rs"[:63].removesuffix("-").replace("_", "-")
            purpose = "kube-mode" if self.mode.value in HOOK_MODES else "no-permission"
            yield ObjectName(SERVICE_ACCOUNT, f"{base}-{purpose}", namespace)
